//! [`Loop`], the handle for one spec's runs. Each file here holds one kind of thing that a person does with them.

mod answering;
mod applying;
mod cleaning;
mod committing;
mod copies;
mod detaching;
mod diffs;
mod identity;
mod looking;
mod moving;
mod reviewing;
mod running;
mod selection;
mod starting;
mod telling;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, bail, ensure};

pub use answering::{Addressee, Answer, Approval};
pub use committing::Committed;
pub use copies::Sides;
pub use detaching::leave_terminal;
pub use moving::Moved;
pub use reviewing::{ReviewedFile, ReviewedHunk};
pub use selection::Selection;
pub use telling::Delivery;

use crate::contract::Contract;
use crate::freshness::Success;
use crate::git::Repo;
use crate::journal::Journal;
use crate::machine::workspaces_dir;
use crate::observer::Wording;
use crate::project::Project;
use crate::record::{Line, Liveness, Lock, Log};
use crate::status::RunStatus;
use crate::steering::Inbox;
use crate::text;

const STOP_PATIENCE: Duration = Duration::from_secs(30);

/// The runs of one spec. Neither editing the spec nor moving it starts their counters afresh.
#[derive(Clone)]
pub struct Loop {
    pub(crate) repo: Repo,
    pub(crate) spec: String,
    dir: PathBuf,
    /// The run to look at, in place of the latest.
    chosen: Option<u64>,
    wording: &'static dyn Wording,
}

/// Changes whenever [`Loop::status`] has news, and is far cheaper to get.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Revision(u64, u64, SystemTime, Liveness);

impl Revision {
    fn has_same_log(self, other: Self) -> bool {
        (self.0, self.1) == (other.0, other.1)
    }
}

pub struct Owner {
    pub spec: PathBuf,
    /// `None` for the latest.
    pub run: Option<u64>,
    pub item: Option<usize>,
    /// For a file of one iteration's diff.
    pub iteration: Option<u64>,
}

fn repo_of(project: &Project) -> Result<Repo> {
    let advice =
        || format!("{} is not in a git repository: run `git init` there (no commit is needed)", project.root.display());
    Ok(Repo { root: project.root.clone(), git_dir: project.git_dir.clone().with_context(advice)?, scratch_store: None })
}

impl Loop {
    pub const NEVER_RUN: &str = "this loop has not run yet: `loopspec step` runs one iteration";

    /// Starts no process and writes nothing.
    pub fn of(spec: &Path, project: &Project, wording: &'static dyn Wording) -> Result<Self> {
        let repo = repo_of(project)?;
        let folder = std::path::absolute(spec)?.parent().context("a spec must be a file")?.canonicalize()?;
        let spec =
            folder.strip_prefix(&repo.root)?.join(spec.file_name().unwrap_or_default()).to_string_lossy().into_owned();
        Ok(Self { dir: identity::dir_for(&repo, &spec), repo, spec, chosen: None, wording })
    }

    /// Every loop of a repository that has had a run, even if its spec is gone.
    pub fn all(project: &Project, wording: &'static dyn Wording) -> Result<Vec<Self>> {
        let repo = repo_of(project)?;
        let loops = identity::loop_dirs(&repo).into_iter().map(|dir| Self {
            repo: repo.clone(),
            spec: identity::spec_of(&dir).unwrap_or_default(),
            dir,
            chosen: None,
            wording,
        });
        let mut loops: Vec<_> = loops.collect();
        if loops.iter().any(|runs| !runs.spec_file().exists()) {
            // A spec may have been moved since it last ran.
            for moved in Project::specs_in(&repo.root).iter().flat_map(|spec| Self::of(spec, project, wording)) {
                loops.iter_mut().filter(|runs| runs.is_same(&moved)).for_each(|runs| runs.spec.clone_from(&moved.spec));
            }
        }
        Ok(loops)
    }

    pub fn spec_file(&self) -> PathBuf {
        self.repo.root.join(&self.spec)
    }

    /// Whether the two are handles for the same runs.
    pub fn is_same(&self, other: &Self) -> bool {
        self.dir == other.dir
    }

    /// Each of its runs whose log can be read, oldest first.
    pub fn runs(&self) -> Vec<RunStatus> {
        let mut numbers = self.run_numbers();
        numbers.sort();
        let status_of = |number| Self { chosen: Some(number), ..self.clone() }.recorded_status().ok().flatten();
        numbers.into_iter().filter_map(status_of).collect()
    }

    /// Brings up to date what changes between two of a run's events: its time, its spend and its phase.
    pub fn refresh(&self, status: &mut RunStatus) {
        let (runner, heartbeat) = Lock::observe(&self.dir);
        let heartbeat = heartbeat.filter(|heartbeat| heartbeat.run == status.number);
        let is_long_gone = runner == Liveness::Dead && (heartbeat.is_none() || status.history.ending.is_some());
        let is_on_other_run = self.chosen.is_some() && heartbeat.is_none();
        (status.runner, status.heartbeat) =
            if is_long_gone || is_on_other_run { (Liveness::Idle, None) } else { (runner, heartbeat) };
        status.waiting_notes = if self.chosen.is_some() { 0 } else { Inbox::of(&self.dir).notes().len() };
    }

    /// For looking at, or applying, the run of this number.
    pub fn at_run(self, chosen: Option<u64>) -> Result<Self> {
        let numbers = self.run_numbers();
        if let Some(number) = chosen
            && !numbers.contains(&number)
        {
            bail!("there is no run {number}: this loop has had {}", text::count(numbers.len(), "run"));
        }
        Ok(Self { chosen, ..self })
    }

    /// The spec, the run and the item that a file among the records belongs to.
    pub fn owner_of(file: &Path, project: &Project, wording: &'static dyn Wording) -> Option<Owner> {
        let runs = Self::all(project, wording).ok()?.into_iter().find(|runs| file.starts_with(&runs.dir))?;
        let folder = file.strip_prefix(&runs.dir).ok()?.iter().next()?;
        let run = folder.to_string_lossy().parse().ok().filter(|number| Some(*number) != runs.latest_number());
        let log = runs.at_run(run).ok()?.require_log().ok()?;
        let item = log.history.items.values().find(|item| file.starts_with(item.dir_in(&log.dir)));
        let inner = file.strip_prefix(item.map_or(log.dir.clone(), |item| item.dir_in(&log.dir)));
        let iteration = inner.ok().and_then(copies::iteration_of);
        Some(Owner {
            spec: project.root.join(&log.history.start.spec),
            run,
            item: item.map(|item| item.number),
            iteration,
        })
    }

    fn run_numbers(&self) -> Vec<u64> {
        let entries = fs::read_dir(&self.dir).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
    }

    fn latest_number(&self) -> Option<u64> {
        self.run_numbers().into_iter().max()
    }

    fn run_dir(&self, number: u64) -> PathBuf {
        self.dir.join(number.to_string())
    }

    fn workspace_dir(&self, number: u64) -> PathBuf {
        let project = text::slug(&self.repo.root.file_name().unwrap_or_default().to_string_lossy());
        workspaces_dir().join(format!("{project}-{}-{number}", text::digest(self.dir.as_os_str().as_encoded_bytes())))
    }

    fn workspace_of(&self, journal: &Journal) -> PathBuf {
        self.workspace_dir(RunStatus::of(journal.log()).number)
    }

    /// The chosen run, or else the latest, with its number.
    fn current(&self) -> Result<Option<(u64, Log)>> {
        let Some(number) = self.chosen.or_else(|| self.latest_number()) else { return Ok(None) };
        let mut log = Log::read(&self.run_dir(number))?;
        // The spec may have been moved.
        if !self.spec.is_empty() {
            Arc::make_mut(&mut log.history).start.spec.clone_from(&self.spec);
        }
        Ok(if log.is_empty() { None } else { Some((number, log)) })
    }

    fn require_log(&self) -> Result<Log> {
        Ok(self.current()?.context(Self::NEVER_RUN)?.1)
    }

    fn journal(&self, log: Log) -> Journal {
        Journal::new(&self.repo, log)
    }

    /// For changing a run that is not at work.
    fn lock_run(&self) -> Result<(Lock, Journal)> {
        self.require_log()?;
        let lock = Lock::acquire(&self.dir)?;
        Ok((lock, self.journal(self.require_log()?)))
    }

    pub(crate) fn name(&self, contract: &Contract) -> String {
        if let Some(name) = contract.spec.name.text() {
            return text::one_line(name, 100);
        }
        let path = self.repo.root.join(&self.spec);
        let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        match name(&path).trim_end_matches(".toml") {
            "loop" => path.parent().map(name).unwrap_or_default(),
            stem => stem.trim_end_matches(".loop").to_owned(),
        }
    }

    /// `None` if it has never run. A success is held against the checkout; [`RunStatus::outdated_for`] adds the spec.
    pub fn status(&self) -> Result<Option<RunStatus>> {
        let Some((_, log)) = self.current()? else { return Ok(None) };
        let mut status = self.with_runner(&log);
        if self.chosen.is_none()
            && let Some(success) = Success::of(&log)
        {
            status.work = success.work_digests();
            status.outdated = success.outdated_by_files(&self.repo)?;
        }
        Ok(Some(status))
    }

    /// The run as its records have it, whatever has changed since. It starts no process.
    pub fn recorded_status(&self) -> Result<Option<RunStatus>> {
        Ok(self.current()?.map(|(_, log)| self.with_runner(&log)))
    }

    fn with_runner(&self, log: &Log) -> RunStatus {
        let mut status = RunStatus::of(log);
        self.refresh(&mut status);
        status
    }

    /// Shows `visit` each line of the run's log, or of one item's, and gives where that run stands.
    pub fn replay(&self, item: Option<usize>, visit: &mut dyn FnMut(&Line)) -> Result<RunStatus> {
        let whole = self.status()?.context(Self::NEVER_RUN)?;
        match item {
            Some(number) => Ok(RunStatus::of(&Log::replay(
                &diffs::started_item(&whole.history, number)?.dir_in(&whole.dir),
                visit,
            )?)),
            None => Log::replay(&whole.dir, visit).map(|_| whole),
        }
    }

    pub fn revision(&self) -> Option<Revision> {
        let number = self.latest_number()?;
        let log = Log::file_in(&self.run_dir(number)).metadata().ok()?;
        Some(Revision(number, log.len(), log.modified().ok()?, Lock::observe(&self.dir).0))
    }

    /// Saves a text beside the records, for an editor to open. Its place tells which run it is about.
    pub fn save_view(&self, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        let dir = self.chosen.map_or(self.dir.clone(), |number| self.run_dir(number));
        fs::create_dir_all(&dir)?;
        fs::write(dir.join(name), bytes)?;
        Ok(dir.join(name))
    }

    /// Asks the runner to halt, wherever it was started, and waits until it has. False if none was running.
    pub fn stop(&self) -> Result<bool> {
        let asked = Instant::now();
        let mut was_running = false;
        while self.is_running() {
            ensure!(asked.elapsed() < STOP_PATIENCE, "the runner has been asked to stop, and has not yet");
            was_running = true;
            Lock::request_stop(&self.dir)?;
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(was_running)
    }
}
