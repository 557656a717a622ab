//! What the tools need from the user's machine: variables, toolchains and package caches.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::STACKS;

pub struct Environment {
    /// The user's variables that commands get.
    pub inherited: &'static str,
    /// Variables that commands always get.
    pub fixed: &'static [(&'static str, &'static str)],
    /// Those that they get while no registry is in reach. Without them the tools stall, or fail, on trying.
    pub offline: &'static [(&'static str, &'static str)],
    /// Folders of a project whose programs link to a toolchain elsewhere.
    pub project_bins: &'static str,
    pub locations: fn(&Machine) -> Locations,
}

pub struct Machine {
    pub home: PathBuf,
    pub variable: fn(&str) -> Option<OsString>,
}

impl Machine {
    /// The absolute path that a variable holds.
    pub fn folder(&self, variable: &str) -> Option<PathBuf> {
        (self.variable)(variable).map(PathBuf::from).filter(|path| path.is_absolute())
    }

    pub fn folder_or(&self, variable: &str, in_home: &str) -> PathBuf {
        self.folder(variable).unwrap_or_else(|| self.home.join(in_home))
    }
}

/// Paths outside the project. They need not exist.
#[derive(Default)]
pub struct Locations {
    pub caches: Vec<Cache>,
    /// What programs find by convention, and not through a link. Commands may read it.
    pub toolchains: Vec<PathBuf>,
    /// Folders that a tool writes to as it would to the home folder. Commands get an empty one.
    pub tool_homes: Vec<PathBuf>,
    /// The user's files that may name another registry.
    pub registry_settings: Vec<PathBuf>,
}

/// A folder of packages or build products that a tool keeps outside the project.
pub struct Cache {
    /// A command pattern for the commands that use it.
    pub tool: &'static str,
    pub path: PathBuf,
    /// A name for the workspace's own, writable copy.
    pub private: &'static str,
    /// The parts that are shown from the machine, read-only, unless `setup` fills the copy. `""` is all of it.
    pub shared: &'static [&'static str],
    /// A variable that tells the tool where it is, and what goes before the path.
    pub pointer: Option<(&'static str, &'static str)>,
}

impl Cache {
    pub(crate) fn new(
        tool: &'static str,
        path: PathBuf,
        private: &'static str,
        shared: &'static [&'static str],
    ) -> Self {
        Self { tool, path, private, shared, pointer: None }
    }
}

pub fn all() -> impl Iterator<Item = &'static Environment> {
    STACKS.iter().map(|stack| &stack.environment)
}

pub fn locations(machine: &Machine) -> Locations {
    let mut found = Locations::default();
    for own in all().map(|environment| (environment.locations)(machine)) {
        found.caches.extend(own.caches);
        found.toolchains.extend(own.toolchains);
        found.tool_homes.extend(own.tool_homes);
        found.registry_settings.extend(own.registry_settings);
    }
    found
}
