//! Package managers: their files, their install commands, their registries, and what counts as a dependency.

mod manifest;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

pub use manifest::{
    changes_only_dependencies, install_scripts, requirements, with_dependencies_of, without_install_scripts,
};

use crate::{Files, Globs, STACKS, join, tools};

pub struct Packages {
    /// A command pattern for the commands that show that a spec is about this language.
    pub commands: &'static str,
    /// Globs.
    pub manifests: &'static str,
    /// Where a project shows signs of several, the first is taken.
    pub managers: &'static [Manager],
    /// The keys of a JSON or TOML manifest that name packages, beside those that end in `dependencies`.
    pub dependency_keys: &'static str,
    /// For a manifest that is neither JSON nor TOML: each package that a line asks for, with its version.
    pub requirement_in_line: Option<fn(&str) -> Option<String>>,
    /// The entries of a manifest's `scripts` that run unasked, when the project is installed or published.
    pub install_scripts: &'static str,
    /// Spellings of a package that comes from the workspace, where the agent could put its own test runner.
    pub(crate) local_sources: &'static [&'static str],
    pub registries: &'static str,
    /// The project's files that may name another registry. `FILE:TABLE` means one table of a TOML file.
    pub settings: &'static str,
    /// A variable that names a registry, and the file in the home folder that may hold the same setting.
    pub user_settings: &'static [(&'static str, &'static str)],
    /// Files of `NAME=value` lines that hold logins.
    pub credential_files: &'static str,
    pub folders: &'static [PackageFolder],
    pub leftovers: Option<Leftovers>,
}

pub struct Manager {
    pub program: &'static str,
    pub lock_files: &'static str,
    /// A file that shows that a project uses it, beside its lock files.
    pub used_when: &'static str,
    /// Installs what the manifests name, and brings the lock file up to date.
    pub install: &'static str,
    /// Installs exactly what the lock file names.
    pub install_locked: &'static str,
}

/// A folder of installed packages inside a project. It is known by the end of its path, or by a file in it.
pub struct PackageFolder {
    pub path_ending: &'static str,
    pub marker: &'static str,
    /// The folder in it that goes on `PATH`.
    pub bin: Option<&'static str>,
    /// A variable that tells tools where it is.
    pub variable: Option<&'static str>,
    /// Folders in it that test runners write to.
    pub scratch: &'static [&'static str],
    /// Whether a file in it names the project's folder, and so must be rewritten in a copy.
    pub holds_absolute_paths: Option<fn(&Path) -> bool>,
}

/// For a manager that does not remove a package which a manifest no longer names.
pub struct Leftovers {
    /// How the names of its manifests end.
    pub extension: &'static str,
    pub names: fn(&str) -> Vec<String>,
    /// From names, a line of shell that removes them.
    pub uninstall: fn(&str) -> String,
}

impl Packages {
    pub fn lock_files(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.managers.iter().flat_map(|manager| manager.lock_files.split_whitespace())
    }

    /// For the project in `dir`, if it is one of this kind. A monorepo's lock file is at its root.
    pub fn install_command(&self, files: &dyn Files, dir: &str) -> Option<&'static str> {
        let has = |name: &str| [dir, ""].iter().any(|dir| join(dir, name).is_some_and(|path| files.exists(&path)));
        let is_used = |manager: &&Manager| {
            [manager.lock_files, manager.used_when].iter().any(|names| names.split_whitespace().any(has))
        };
        self.managers.iter().find(is_used).map(|manager| manager.install)
    }
}

pub fn all() -> impl Iterator<Item = &'static Packages> {
    STACKS.iter().filter_map(|stack| stack.packages.as_ref())
}

/// The manifests and lock files of every kind of project.
pub fn manifests() -> Globs {
    Globs::new("", all().flat_map(|kind| kind.manifests.split(' ').chain(kind.lock_files())))
}

pub fn is_lock_file(path: &str) -> bool {
    all().flat_map(Packages::lock_files).any(|name| path.rsplit('/').next() == Some(name))
}

pub fn is_credential_file(name: &str) -> bool {
    all().any(|kind| kind.credential_files.split_whitespace().any(|known| known == name))
}

/// Installs the dependencies of each kind of project in `dir`.
pub fn install_command(files: &dyn Files, dir: &str) -> Option<String> {
    let commands: Vec<_> = all().filter_map(|kind| kind.install_command(files, dir)).collect();
    (!commands.is_empty()).then(|| commands.join(" && "))
}

/// What kind of installed packages the folder holds, if it holds any.
pub fn folder_at(dir: &Path) -> Option<&'static PackageFolder> {
    all().flat_map(|kind| kind.folders).find(|folder| {
        if folder.marker.is_empty() {
            dir.ends_with(folder.path_ending) && dir.is_dir()
        } else {
            dir.join(folder.marker).is_file()
        }
    })
}

fn leftovers() -> impl Iterator<Item = &'static Leftovers> {
    all().filter_map(|kind| kind.leftovers.as_ref())
}

/// The packages that a manifest names, if its manager would leave them installed once they are dropped from it.
pub fn lingering_names(path: &str, read: impl FnOnce() -> String) -> Vec<String> {
    leftovers().find(|kind| path.ends_with(kind.extension)).map(|kind| (kind.names)(&read())).unwrap_or_default()
}

/// Shell that removes the packages which are installed and no longer wanted. It goes before an install.
pub fn uninstall_command(installed: &BTreeSet<String>, wanted: &BTreeSet<String>) -> String {
    let dropped = Vec::from_iter(installed.difference(wanted).map(String::as_str)).join(" ");
    if dropped.is_empty() { String::new() } else { leftovers().map(|kind| (kind.uninstall)(&dropped)).collect() }
}

/// Whether a package manager or a build tool reads the file when it installs the project's packages.
pub fn steers_installs(path: &str) -> bool {
    static FILES: LazyLock<Globs> = LazyLock::new(|| {
        let of_tools = tools::all().flat_map(|tool| tool.manifests.split_whitespace().chain(tool.config_files()));
        Globs::new("", of_tools)
    });
    FILES.matches(path)
}
