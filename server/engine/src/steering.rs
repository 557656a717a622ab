//! How a person reaches a runner that is at work: by notes, by asking it to stop, and by saving the spec.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use loopspec_spec::Analysis;

use crate::contract::{Contract, read_named};
use crate::os;
use crate::project::Project;
use crate::record::{Lock, Note};

/// Notes that no run's log has yet, each in a file of its own.
#[derive(Clone)]
pub struct Inbox(PathBuf);

impl Inbox {
    /// `dir` is the folder of all of one loop's runs.
    pub fn of(dir: &Path) -> Self {
        Self(dir.join("notes"))
    }

    pub fn put(&self, text: &str, item: Option<usize>) -> Result<Note> {
        let id = format!("{}-{}", jiff::Timestamp::now().as_nanosecond(), std::process::id());
        let note = Note { id, text: text.to_owned(), item };
        fs::create_dir_all(&self.0)?;
        os::write_whole(&self.path(&note), serde_json::to_vec(&note)?)?;
        Ok(note)
    }

    /// Oldest first.
    pub fn notes(&self) -> Vec<Note> {
        let paths = fs::read_dir(&self.0).into_iter().flatten().flatten().map(|entry| entry.path());
        let whole = paths.filter(|path| path.extension().is_some_and(|extension| extension == "json"));
        let mut notes: Vec<Note> =
            whole.filter_map(|path| serde_json::from_slice(&fs::read(path).ok()?).ok()).collect();
        notes.sort_by(|a, b| a.id.cmp(&b.id));
        notes
    }

    pub fn remove(&self, note: &Note) -> Result<()> {
        Ok(fs::remove_file(self.path(note))?)
    }

    fn path(&self, note: &Note) -> PathBuf {
        self.0.join(format!("{}.json", note.id))
    }
}

/// What all the runs of one command share.
pub struct Steering {
    loop_dir: PathBuf,
    spec_file: PathBuf,
    /// The spec and its instructions as they were last seen on disk. An editor may have given the runner a newer text.
    seen: Mutex<String>,
    /// A saved edit that can be run, and that the runner has yet to take up.
    edited: Mutex<Option<Contract>>,
    /// A saved edit cannot be run, and nobody has been told yet.
    has_unusable_edit: AtomicBool,
    /// A queue's notes, from which each item takes its own.
    pub queue_notes: Mutex<Vec<Note>>,
}

pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Steering {
    pub fn new(loop_dir: &Path, root: &Path, spec: &str, contract: &Contract) -> Self {
        let spec_file = root.join(spec);
        Self {
            loop_dir: loop_dir.to_owned(),
            seen: Mutex::new(on_disk(&spec_file, root, contract)),
            spec_file,
            edited: Mutex::default(),
            has_unusable_edit: AtomicBool::new(false),
            queue_notes: Mutex::default(),
        }
    }

    pub fn inbox(&self) -> Inbox {
        Inbox::of(&self.loop_dir)
    }

    pub fn is_asked_to_stop(&self) -> bool {
        Lock::is_stop_after_requested(&self.loop_dir)
    }

    /// Whether no further iteration is to start under `contract`.
    pub fn should_pause(&self, root: &Path, contract: &Contract) -> bool {
        self.is_asked_to_stop() || self.has_edit(root, contract)
    }

    /// A spec that has errors, or that a run cannot change to, is passed over until it is saved again.
    pub fn has_edit(&self, root: &Path, contract: &Contract) -> bool {
        let now = on_disk(&self.spec_file, root, contract);
        let mut seen = locked(&self.seen);
        if *seen != now {
            *seen = now;
            let usable = self.read(contract).filter(|new| new.can_follow(contract));
            self.has_unusable_edit.store(usable.is_none(), Ordering::Relaxed);
            *locked(&self.edited) = usable.filter(|new| new.version != contract.version);
        }
        locked(&self.edited).is_some()
    }

    pub fn take_unusable_edit(&self) -> bool {
        self.has_unusable_edit.swap(false, Ordering::Relaxed)
    }

    pub fn take_edit(&self) -> Option<Contract> {
        locked(&self.edited).take()
    }

    fn read(&self, current: &Contract) -> Option<Contract> {
        let project = Project::of_spec(&self.spec_file);
        let analysis = Analysis::new(fs::read_to_string(&self.spec_file).ok()?, &project);
        Contract::new(&analysis, &project).ok()?.sharded(current.shard.0, current.shard.1).ok()
    }
}

fn on_disk(spec_file: &Path, root: &Path, contract: &Contract) -> String {
    let spec = &contract.spec;
    let named =
        [&spec.channels.instructions_file, &spec.state.schema].map(|file| read_named(root, spec, file).ok().flatten());
    fs::read_to_string(spec_file).into_iter().chain(named.into_iter().flatten()).collect()
}
