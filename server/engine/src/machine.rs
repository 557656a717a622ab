//! The user's folders on this machine.

use std::env;
use std::path::PathBuf;

use loopspec_stacks::environment::Machine;

pub fn home() -> PathBuf {
    env::home_dir().unwrap_or_else(|| "/nonexistent".into())
}

pub fn machine() -> Machine {
    Machine { home: home(), variable: |name| env::var_os(name) }
}

pub fn cache_dir() -> PathBuf {
    machine().folder_or("XDG_CACHE_HOME", ".cache").join("loopspec")
}

pub fn workspaces_dir() -> PathBuf {
    cache_dir().join("workspaces")
}
