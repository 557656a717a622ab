//! The answer to `loopspec/loops`: every loop, run, item and iteration, each with its state and its own commands.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::Result;
use loopspec_engine::record::{Liveness, Reason};
use loopspec_engine::{Loop, Project, Revision, RunStatus};
use loopspec_spec::{Analysis, NoFiles};
use loopspec_view::{English, ItemView, RunView, Tone, WaitingView};
use serde::{Deserialize, Serialize};

use super::failures::CheckNode;
use crate::commands::{Arguments, Command};
use crate::lsp::Url;
use crate::state::State;

const MAX_LOOPS: usize = 200;
/// In a longer queue the items' own logs are not read.
const MAX_EXPANDED_ITEMS: usize = 30;

#[derive(Deserialize)]
pub struct Params {
    folders: Vec<PathBuf>,
}

#[derive(Clone, Serialize)]
pub struct Node {
    /// It stays the same while the state changes.
    id: String,
    label: String,
    description: String,
    state: NodeState,
    uri: Url,
    arguments: Arguments,
    commands: Vec<&'static str>,
    children: Vec<Node>,
    /// Only a loop has these two.
    checks: Vec<CheckNode>,
    waiting: usize,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
enum NodeState {
    Running,
    Waiting,
    Good,
    Warning,
    Bad,
    Pending,
    Kept,
    RolledBack,
}

/// A loop's node holds for as long as this is the same.
pub type Version = (Option<Revision>, Option<SystemTime>, String);

pub async fn of(state: &Arc<State>, Params { folders }: Params) -> Result<Vec<Node>> {
    let state = Arc::clone(state);
    let build = move || {
        let in_folder = |folder: &PathBuf| {
            let base = if folders.len() > 1 { folder.parent().unwrap_or(folder) } else { folder }.to_owned();
            Project::specs_in(folder).into_iter().map(move |spec| (label(&spec, &base), spec))
        };
        let specs = folders.iter().flat_map(in_folder).take(MAX_LOOPS);
        let mut nodes: Vec<_> = specs.filter_map(|(label, spec)| remembered_loop(&state, label, &spec)).collect();
        nodes.sort_by_key(|node| node.waiting == 0);
        nodes
    };
    Ok(tokio::task::spawn_blocking(build).await?)
}

fn label(spec: &Path, base: &Path) -> String {
    spec.strip_prefix(base).unwrap_or(spec).to_string_lossy().trim_end_matches(".loop.toml").to_owned()
}

fn remembered_loop(state: &State, label: String, spec: &Path) -> Option<Node> {
    let runs = Loop::of(spec, &Project::of_spec(spec), &English).ok();
    let version = (
        runs.as_ref().and_then(Loop::revision),
        spec.metadata().and_then(|found| found.modified()).ok(),
        label.clone(),
    );
    if let Some(known) = state.loop_nodes.get(spec).filter(|known| known.0 == version) {
        return Some(known.1.clone());
    }
    let uri = Url::from_file_path(spec).ok()?;
    let mut node = Node {
        id: uri.to_string(),
        label,
        description: "not run yet".to_owned(),
        state: NodeState::Pending,
        uri,
        arguments: Arguments::default(),
        commands: ids(&[(Command::Step, true), (Command::Run, true)]),
        children: Vec::new(),
        checks: Vec::new(),
        waiting: 0,
    };
    if let Some(Err(error)) = runs.map(|runs| node.add_runs(&runs)) {
        node.description = format!("{error:#}");
    }
    state.loop_nodes.insert(spec.to_owned(), (version, node.clone()));
    Some(node)
}

fn ids(commands: &[(Command, bool)]) -> Vec<&'static str> {
    commands.iter().filter(|(_, applies)| *applies).map(|(command, _)| command.id()).collect()
}

impl From<Tone> for NodeState {
    fn from(tone: Tone) -> Self {
        match tone {
            Tone::Good => Self::Good,
            Tone::Warning => Self::Warning,
            Tone::Bad => Self::Bad,
            Tone::Pending => Self::Pending,
        }
    }
}

impl Node {
    fn child(
        &self,
        key: String,
        label: String,
        state: NodeState,
        arguments: Arguments,
        commands: &[(Command, bool)],
    ) -> Self {
        Self {
            id: format!("{} {key}", self.id),
            label,
            description: String::new(),
            state,
            uri: self.uri.clone(),
            arguments,
            commands: ids(commands),
            children: Vec::new(),
            checks: Vec::new(),
            waiting: 0,
        }
    }

    fn add_runs(&mut self, runs: &Loop) -> Result<()> {
        let Some(status) = runs.status()? else { return Ok(()) };
        let spec = Analysis::new(std::fs::read_to_string(runs.spec_file())?, &NoFiles).spec;
        let run = RunView::new(status.outdated_for(&spec).unwrap_or(status));
        let status = &run.status;
        let is_running = status.runner == Liveness::Running;
        let (is_idle, is_current) = (!is_running, status.outdated.is_none());
        let has_result = is_current && status.has_changes();
        self.description.clone_from(&run.headline);
        self.waiting = if is_running { 0 } else { run.waiting.len() };
        self.state = match self.waiting {
            _ if is_running => NodeState::Running,
            0 if status.ending().is_none() => NodeState::Pending,
            0 => run.tone.into(),
            _ => NodeState::Waiting,
        };
        self.commands = ids(&[
            (Command::Step, is_idle),
            (Command::Run, is_idle),
            (Command::Log, true),
            (Command::Tell, true),
            (Command::Stop, is_running),
            (Command::StopAfter, is_running),
            (Command::Review, has_result),
            (Command::Diff, has_result),
            (Command::Apply, is_idle && has_result),
            (Command::Commit, is_idle && has_result),
            (Command::Update, is_idle && has_result),
            (Command::Fresh, is_idle),
            (Command::Report, true),
        ]);
        if is_current {
            self.checks = CheckNode::all(runs, &run)?;
            let questions = run.waiting.iter().filter(|_| is_idle).map(|waiting| self.question(waiting));
            let items = run.items.iter().map(|item| self.item(status, item, is_idle));
            self.children = questions.chain(items).chain(self.iterations(&run, None, is_idle)).collect();
        }
        for earlier in runs.runs().into_iter().rev().filter(|earlier| earlier.number != status.number || !is_current) {
            self.children.push(self.earlier_run(RunView::new(earlier), is_idle));
        }
        Ok(())
    }

    fn question(&self, WaitingView { facts, title, .. }: &WaitingView) -> Self {
        let label = facts.item.map_or((*title).to_owned(), |number| format!("item {number}: {title}"));
        let arguments = Arguments { item: facts.item, question: Some(facts.token()), ..Arguments::default() };
        let commands = [(Command::Review, true), (Command::Approve, facts.takes_approval()), (Command::Reject, true)];
        self.child(format!("question {:?}", facts.item), label, NodeState::Waiting, arguments, &commands)
    }

    fn item(&self, queue: &RunStatus, ItemView { facts, tone, line, .. }: &ItemView, is_idle: bool) -> Self {
        let commands = [
            (Command::Review, facts.has_changes),
            (Command::Diff, facts.has_changes),
            (Command::Apply, is_idle && facts.has_changes),
            (Command::Run, is_idle && !facts.is_done() && facts.reason() != Some(Reason::Rejected)),
            (Command::Tell, true),
        ];
        let state = if queue.phase_of(facts).is_some() { NodeState::Running } else { (*tone).into() };
        let arguments = Arguments { item: Some(facts.number), ..Arguments::default() };
        let mut node = self.child(format!("item {}", facts.number), line.clone(), state, arguments, &commands);
        if queue.history.items.len() <= MAX_EXPANDED_ITEMS
            && let Some(own) = queue.of_item(facts)
        {
            node.children = node.iterations(&RunView::new(own), Some(facts.number), is_idle);
        }
        node
    }

    /// The latest first.
    fn iterations(&self, run: &RunView, item: Option<usize>, is_idle: bool) -> Vec<Self> {
        let iterations = run.status.history.recent.iter().zip(&run.recent).rev();
        let nodes = iterations.map(|(iteration, line)| {
            let state = if iteration.kept { NodeState::Kept } else { NodeState::RolledBack };
            let arguments = Arguments { item, iteration: Some(iteration.number), ..Arguments::default() };
            let commands = [(Command::Diff, true), (Command::Rewind, is_idle), (Command::Apply, is_idle)];
            self.child(format!("iteration {}", iteration.number), line.clone(), state, arguments, &commands)
        });
        nodes.collect()
    }

    fn earlier_run(&self, run: RunView, is_idle: bool) -> Self {
        let label = format!("run {}", run.status.number);
        let has_changes = run.status.has_changes();
        let commands = [
            (Command::Diff, has_changes),
            (Command::Apply, has_changes && is_idle),
            (Command::Commit, has_changes && is_idle),
            (Command::Log, true),
            (Command::Report, true),
        ];
        let arguments = Arguments { run: Some(run.status.number), ..Arguments::default() };
        Self { description: run.headline, ..self.child(label.clone(), label, run.tone.into(), arguments, &commands) }
    }
}
