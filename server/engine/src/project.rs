//! The user's files around a spec, found without starting a process.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once, OnceLock, mpsc};
use std::time::Duration;

use anyhow::{Context, ensure};
use loopspec_spec::syntax::MAX_BYTES;
use loopspec_spec::{Files, is_spec_name};

/// A checkout as it stood when its files were first listed.
pub struct Project {
    /// The repository's root; outside a repository, the folder itself.
    pub root: PathBuf,
    pub(crate) git_dir: Option<PathBuf>,
    listing: Arc<OnceLock<Vec<String>>>,
    /// How long the first search waits for the listing. With `None`, it waits until the listing is complete.
    max_wait: Option<Duration>,
    lister: Once,
    /// A search was answered before the listing was complete.
    has_guessed: AtomicBool,
}

/// A project with more files than this is taken to hold whatever is looked for.
const MAX_LISTED: usize = 500_000;

impl Project {
    pub fn around(dir: &Path) -> Self {
        let dir = dir.canonicalize().unwrap_or_else(|_| dir.to_owned());
        let repository = dir.ancestors().find_map(|root| Some((root.to_owned(), Some(git_dir(root)?))));
        let (root, git_dir) = repository.unwrap_or((dir, None));
        Self { root, git_dir, listing: Arc::default(), max_wait: None, lister: Once::new(), has_guessed: false.into() }
    }

    /// For an editor: a huge project is listed in the background, and until then searches find nothing.
    pub fn impatient(self) -> Self {
        Self { max_wait: Some(Duration::from_millis(25)), ..self }
    }

    /// Whether the listing is now complete, after a search was answered without it. This is true only once.
    pub fn has_caught_up(&self) -> bool {
        self.listing.get().is_some() && self.has_guessed.swap(false, Ordering::Relaxed)
    }

    fn listing(&self) -> Option<&Vec<String>> {
        let Some(max_wait) = self.max_wait else { return Some(self.listing.get_or_init(|| list(&self.root))) };
        self.lister.call_once(|| {
            let listing = Arc::clone(&self.listing);
            let root = self.root.clone();
            let (done, waiting) = mpsc::channel();
            std::thread::spawn(move || done.send(listing.set(list(&root)).is_ok()));
            waiting.recv_timeout(max_wait).ok();
        });
        let listing = self.listing.get();
        self.has_guessed.fetch_or(listing.is_none(), Ordering::Relaxed);
        listing
    }

    /// Makes `dir` a repository with its files committed, and with a remote that lies inside its own git folder.
    pub fn init_for_demo(dir: &Path) -> anyhow::Result<Self> {
        let commit = "-c user.name=loopspec -c user.email=loopspec@localhost commit -q --no-gpg-sign -m Start";
        for words in
            ["init -q", "add -Af", commit, "init -q --bare .git/remote.git", "remote add origin .git/remote.git"]
        {
            crate::git::run(crate::git::git_in(dir).args(words.split(' ')))?;
        }
        Ok(Self::around(dir))
    }

    pub fn of_spec(spec: &Path) -> Self {
        Self::around(spec.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new(".")))
    }

    pub fn is_repository(&self) -> bool {
        self.git_dir.is_some()
    }

    /// The specs in and below `dir`, in order. One that git ignores is found only directly in `dir`.
    pub fn specs_in(dir: &Path) -> Vec<PathBuf> {
        let beside = fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
        let is_spec = |path: &PathBuf| path.file_name().is_some_and(|name| is_spec_name(&name.to_string_lossy()));
        let mut specs: Vec<_> = walk(dir).chain(beside).filter(is_spec).filter(|path| path.is_file()).collect();
        specs.sort();
        specs.dedup();
        specs
    }

    /// The path of a folder from the root, if it is inside.
    pub fn inner(&self, dir: &Path) -> Option<String> {
        Some(dir.canonicalize().ok()?.strip_prefix(&self.root).ok()?.to_str()?.replace(std::path::MAIN_SEPARATOR, "/"))
    }
}

/// Reads a file of the checkout whose text may reach a prompt. A cloned repository can hold a link to any of the user's
/// files, so a link that leads out of the checkout is refused.
pub(crate) fn read_inside(root: &Path, path: &str, limit: usize) -> anyhow::Result<Vec<u8>> {
    let name = crate::text::one_line(path, 200);
    let real = root.join(path).canonicalize().with_context(|| format!("cannot read `{name}`"))?;
    ensure!(
        real.strip_prefix(root).is_ok_and(|inner| !inner.iter().any(|part| part == ".git")),
        "`{name}` is a link that leads out of the repository, so it is not read: put a copy of the file in its place"
    );
    let found = real.metadata()?;
    ensure!(found.is_file() && found.len() <= limit as u64, "`{name}` must be a file of at most {} MB", limit >> 20);
    Ok(fs::read(real)?)
}

fn git_dir(root: &Path) -> Option<PathBuf> {
    let dot_git = root.join(".git");
    if dot_git.is_file() {
        return root.join(fs::read_to_string(dot_git).ok()?.strip_prefix("gitdir:")?.trim()).canonicalize().ok();
    }
    dot_git.join("HEAD").is_file().then_some(dot_git)
}

fn walk(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut builder = ignore::WalkBuilder::new(dir);
    builder.hidden(false).ignore(false).filter_entry(|entry| entry.file_name() != ".git");
    builder
        .build()
        .flatten()
        .filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()))
        .map(|e| e.into_path())
}

fn list(root: &Path) -> Vec<String> {
    let relative =
        |path: PathBuf| Some(path.strip_prefix(root).ok()?.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"));
    walk(root).filter_map(relative).take(MAX_LISTED).collect()
}

impl Files for Project {
    fn exists(&self, path: &str) -> bool {
        self.root.join(path).exists()
    }

    fn read(&self, path: &str) -> Option<String> {
        let path = self.root.join(path);
        if !path.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_BYTES as u64) {
            return None;
        }
        fs::read_to_string(path).ok()
    }

    fn names_in(&self, dir: &str) -> Vec<String> {
        let entries = fs::read_dir(self.root.join(dir)).into_iter().flatten().flatten().take(2000);
        let name = |entry: fs::DirEntry| {
            Some(entry.file_name().into_string().ok()? + if entry.path().is_dir() { "/" } else { "" })
        };
        entries.filter_map(name).filter(|name| name != ".git/").collect()
    }

    fn is_committed(&self, path: &str) -> bool {
        let mut git = crate::git::git_in(&self.root);
        crate::git::run(git.args(["--literal-pathspecs", "ls-files", "--error-unmatch", "--", path])).is_ok()
    }

    fn any(&self, condition: &dyn Fn(&str) -> bool) -> bool {
        self.listing().is_some_and(|listing| listing.len() == MAX_LISTED || listing.iter().any(|path| condition(path)))
    }

    fn is_known(&self) -> bool {
        !self.has_guessed.load(Ordering::Relaxed)
    }
}
