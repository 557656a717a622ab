//! What every part of a run is given. Nothing here can write the log or move a ref.

use std::path::PathBuf;

use crate::contract::Contract;
use crate::decision::Limits;
use crate::git::Repo;
use crate::observer::Wording;
use crate::record::{Item, Outputs};
use crate::supervisor::Supervisor;

pub struct Context<'a> {
    pub contract: &'a Contract,
    pub repo: Repo,
    pub supervisor: Supervisor<'a>,
    pub wording: &'static dyn Wording,
    pub outputs: Outputs,
    pub workspace_dir: PathBuf,
    /// The part of the goal that this run is for, if it is not for all of it.
    pub task: Option<Task>,
    /// From the command line. It can only lower the spec's cap.
    pub max_iterations: Option<u64>,
    /// `gate.before_start` waits for a person, so nothing may run outside the sandbox.
    pub awaits_approval: bool,
}

#[derive(Clone)]
pub struct Task {
    pub id: String,
    pub title: String,
    /// It holds the whole text.
    pub file: PathBuf,
    /// In a stack: the items that were worked on before it.
    pub earlier: Vec<Item>,
}

impl Task {
    pub fn of(item: &Item, queue_dir: &std::path::Path) -> Self {
        Self { id: item.id.clone(), title: item.title.clone(), file: item.file_in(queue_dir), earlier: Vec::new() }
    }
}

impl<'a> Context<'a> {
    /// With what other runs have used of the same caps by now.
    pub fn limits(&self) -> Limits<'a> {
        Limits { elsewhere: self.supervisor.elsewhere(), ..Limits::new(&self.contract.spec, self.max_iterations) }
    }

    /// Outside text without escapes or secrets.
    pub fn clean(&self, text: &str) -> String {
        self.supervisor.secrets.clean(text)
    }

    pub fn task_text(&self) -> std::io::Result<Option<String>> {
        self.task.as_ref().map(|task| std::fs::read_to_string(&task.file)).transpose()
    }
}
