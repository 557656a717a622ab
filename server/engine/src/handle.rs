//! Finds a spec's runs, and starts new ones.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, bail, ensure};

use crate::freshness::Success;
use crate::git::{self, Repo, Untracked};
use crate::machine::workspaces_dir;
use crate::os;
use crate::paths::as_path;
use crate::record::{Event, FORMAT, Liveness, Lock, Log, Outcome, Outdated, Question, Reason, Start, Summary};
use crate::run::{Assignment, Runner};
use crate::workspace::Workspace;
use crate::{Contract, Observer, Options, Probe, Project, abandoned, text};

const STOP_PATIENCE: Duration = Duration::from_secs(30);

/// The runs of one spec. A spec is known by its path, so that editing it never starts its counters afresh.
#[derive(Clone)]
pub struct Loop {
    pub(crate) repo: Repo,
    pub(crate) spec: String,
    dir: PathBuf,
    /// The run to look at, in place of the latest.
    chosen: Option<u64>,
}

/// Changes whenever [`Loop::status`] has news, and is far cheaper to get.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Revision(u64, u64, SystemTime, Liveness);

pub struct Owner {
    pub spec: PathBuf,
    /// `None` for the latest.
    pub run: Option<u64>,
    pub item: Option<usize>,
}

fn repo_of(project: &Project) -> Result<Repo> {
    let advice =
        || format!("{} is not in a git repository: run `git init` there (no commit is needed)", project.root.display());
    Ok(Repo { root: project.root.clone(), git_dir: project.git_dir.clone().with_context(advice)?, scratch_store: None })
}

impl Loop {
    pub const NEVER_RUN: &str = "this loop has not run yet: `loopspec step` runs one iteration";

    /// Starts no process and writes nothing.
    pub fn of(spec: &Path, project: &Project) -> Result<Self> {
        let repo = repo_of(project)?;
        let folder = std::path::absolute(spec)?.parent().context("a spec must be a file")?.canonicalize()?;
        let spec =
            folder.strip_prefix(&repo.root)?.join(spec.file_name().unwrap_or_default()).to_string_lossy().into_owned();
        let dir = repo.records_dir().join(format!(
            "{}-{}",
            text::slug(spec.trim_end_matches(".toml")),
            &text::digest(&spec)[..8]
        ));
        Ok(Self { repo, spec, dir, chosen: None })
    }

    /// For looking at, or applying, the run of this number.
    pub fn at_run(self, chosen: Option<u64>) -> Result<Self> {
        let numbers = self.run_numbers();
        if let Some(number) = chosen.filter(|number| !numbers.contains(number)) {
            bail!("there is no run {number}: this loop has had {}", text::count(numbers.len(), "run"));
        }
        Ok(Self { chosen, ..self })
    }

    /// The spec, the run and the item that a file among the records belongs to.
    pub fn owner_of(file: &Path, project: &Project) -> Option<Owner> {
        let runs = Self::all(project).ok()?.into_iter().find(|runs| file.starts_with(&runs.dir))?;
        let mut parts = file.strip_prefix(&runs.dir).ok()?.iter().map(|part| part.to_string_lossy());
        let latest = runs.run_numbers().into_iter().max();
        let run = parts.next()?.parse().ok().filter(|number| Some(*number) != latest);
        let key = parts.next().filter(|part| part == "items").and_then(|_| parts.next());
        let history = runs.at_run(run).ok()?.require_latest().ok()?.history;
        let item = history.items.values().find(|item| Some(&*item.key) == key.as_deref()).map(|item| item.number);
        Some(Owner { spec: project.root.join(history.start.spec), run, item })
    }

    /// Every loop of a repository that has had a run, even if its spec is gone.
    pub fn all(project: &Project) -> Result<Vec<Self>> {
        let repo = repo_of(project)?;
        let entries = fs::read_dir(repo.records_dir()).into_iter().flatten().flatten();
        let dirs = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        let mut loops: Vec<_> = dirs
            .map(|entry| Self { repo: repo.clone(), spec: String::new(), dir: entry.path(), chosen: None })
            .collect();
        loops.sort_by(|a, b| a.dir.cmp(&b.dir));
        Ok(loops)
    }

    fn run_numbers(&self) -> Vec<u64> {
        let entries = fs::read_dir(&self.dir).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
    }

    fn latest(&self) -> Result<Option<(u64, Log)>> {
        let Some(number) = self.chosen.or_else(|| self.run_numbers().into_iter().max()) else { return Ok(None) };
        Ok(Some((number, Log::read(&self.dir.join(number.to_string()))?)).filter(|(_, log)| !log.is_empty()))
    }

    /// The same loop, with its latest run in view.
    pub(crate) fn at_latest(&self) -> Self {
        Self { chosen: None, ..self.clone() }
    }

    pub(crate) fn dir(&self) -> &Path {
        &self.dir
    }

    pub(crate) fn require_latest(&self) -> Result<Log> {
        Ok(self.latest()?.context(Self::NEVER_RUN)?.1)
    }

    fn workspace_dir(&self, number: u64) -> PathBuf {
        let project = text::slug(&self.repo.root.file_name().unwrap_or_default().to_string_lossy());
        workspaces_dir().join(format!("{project}-{}-{number}", text::digest(self.dir.as_os_str().as_encoded_bytes())))
    }

    /// `None` if it has never run. A success is held against the checkout; [`Summary::outdated_for`] adds the spec.
    pub fn status(&self) -> Result<Option<Summary>> {
        let Some((number, log)) = self.latest()? else { return Ok(None) };
        let mut summary = self.summary_of(number, &log);
        let Some(success) = Success::of(&log).filter(|_| self.chosen.is_none()) else { return Ok(Some(summary)) };
        summary.work = success.work_digests();
        Ok(Some(match success.outdated_by_files(&self.repo)? {
            Some(change) => summary.outdated_by(change),
            None => summary,
        }))
    }

    /// Whether `queue.run` now lists a task that the latest run has not seen. Only running the command can tell.
    pub fn lists_new_tasks(&self, contract: &Contract, options: &Options, observer: &dyn Observer) -> Result<bool> {
        let log = self.require_latest()?;
        self.in_scratch_run(contract, options, observer, |runner| runner.lists_tasks_unknown_to(&log))
    }

    /// The run as its records have it, whatever has changed since. It starts no process.
    pub fn recorded_status(&self) -> Result<Option<Summary>> {
        Ok(self.latest()?.map(|(number, log)| self.summary_of(number, &log)))
    }

    fn summary_of(&self, number: u64, log: &Log) -> Summary {
        let (liveness, pulse) = Lock::observe(&self.dir);
        let pulse = pulse.as_ref().filter(|pulse| pulse.run == number);
        let is_over = liveness == Liveness::Dead && (pulse.is_none() || log.history.ending.is_some());
        if is_over || (self.chosen.is_some() && pulse.is_none()) {
            return Summary::new(log, Liveness::Idle, None);
        }
        Summary::new(log, liveness, pulse)
    }

    pub fn revision(&self) -> Option<Revision> {
        let number = self.run_numbers().into_iter().max()?;
        let log = Log::file_in(&self.dir.join(number.to_string())).metadata().ok()?;
        Some(Revision(number, log.len(), log.modified().ok()?, Lock::observe(&self.dir).0))
    }

    pub fn run(&self, contract: &Contract, options: &Options, observer: &dyn Observer) -> Result<Summary> {
        ensure!(options.item.is_none() || contract.spec.has("queue"), "`--item` is for a spec that has a `[queue]`");
        let lock = Lock::acquire(&self.dir)?;
        self.hide_untracked_files_of_old_runs()?;
        let run = self.choose_run(contract, options, &lock)?;
        let summary = Runner::new(contract, run, &lock, options, observer).run()?;
        let item = summary.items.iter().find(|item| Some(item.number) == options.item && item.branch.is_some());
        let own = item.map(|item| self.require_latest()?.of_item(item)).transpose()?;
        Ok(own.map_or(summary, |log| Summary::new(&log, Liveness::Idle, None)))
    }

    fn choose_run(&self, contract: &Contract, options: &Options, lock: &Lock) -> Result<Assignment> {
        let next_number = self.run_numbers().into_iter().max().unwrap_or(0) + 1;
        let latest = if options.fresh { None } else { self.latest()? };
        let Some((number, log)) = latest else { return self.begin(contract, next_number) };
        if has_spent_nothing(&log) && lock.inherited.as_ref().is_none_or(|pulse| pulse.spend.tokens == 0) {
            return self.begin_again(contract, number, &log);
        }
        let Some(success) = Success::of(&log) else { return Ok(self.resume(number, log)) };
        let change = if success.work_digests().contains(&contract.work.spec) {
            success.outdated_by_files(&self.repo)?
        } else {
            Some(Outdated::Spec)
        };
        // Only running its command tells whether such a list has changed.
        let change = change.or(contract.spec.queue.run.is_some().then_some(Outdated::TaskList));
        let summary = Summary::new(&log, Liveness::Idle, None);
        match change {
            None => Ok(self.resume(number, log)),
            // New items may need the work of the finished ones, which only this run has.
            Some(Outdated::TaskList) if summary.has_changes && !summary.applied => {
                if success.has_checkout_changed(&self.repo)? {
                    return self.begin(contract, next_number);
                }
                Ok(Assignment { relists: true, ..self.resume(number, log) })
            }
            Some(Outdated::TaskList) => {
                let run = self.begin(contract, next_number)?;
                crate::run::carry_over_finished_tasks(&log, &run.log)?;
                Ok(run)
            }
            Some(Outdated::Spec | Outdated::Checkout) => self.begin(contract, next_number),
        }
    }

    fn hide_untracked_files_of_old_runs(&self) -> Result<()> {
        let dirs = self.run_numbers().into_iter().map(|number| self.dir.join(number.to_string()));
        let logs = dirs.filter(|dir| !Untracked::is_listed_in(dir)).filter_map(|dir| Log::read(&dir).ok());
        logs.filter(|log| !log.is_empty()).try_for_each(|log| log.publisher(&self.repo).hide_untracked_files())
    }

    /// Starts from the working tree once more, where the user has mended what blocked the run. An approval stands.
    fn begin_again(&self, contract: &Contract, number: u64, log: &Log) -> Result<Assignment> {
        let before = &log.history;
        let unchanged = log.publisher(&self.repo).twin_of(&before.start.snapshot.id)?;
        for branch in before.items.values().filter_map(|item| item.branch.as_ref()).chain([&before.start.branch]) {
            self.repo.ensure_not_checked_out(branch)?;
            // A branch that is gone, or that the user has moved, stays as it is.
            git::run(self.repo.users_git().args(["update-ref", "-d", &format!("refs/heads/{branch}"), &unchanged]))
                .ok();
        }
        let finished_tasks = crate::run::finished_tasks(log);
        let mut run = self.begin(contract, number)?;
        crate::run::set_finished_tasks(&run.log, finished_tasks)?;
        if let Some(contract) = before.gates.approved_start.clone() {
            run.log.note(Event::Approved { question: Question::Start, contract, again: false })?;
        }
        Ok(run)
    }

    fn resume(&self, number: u64, log: Log) -> Assignment {
        Assignment {
            number,
            repo: self.repo.clone(),
            log,
            workspace_dir: self.workspace_dir(number),
            listing: None,
            share: None,
            relists: false,
        }
    }

    fn begin(&self, contract: &Contract, number: u64) -> Result<Assignment> {
        let mut unapplied_runs = Vec::new();
        if let Ok(Some((previous, mut log))) = self.latest() {
            if abandoned::save_work(&self.repo, &mut log, &self.workspace_dir(previous))? {
                Workspace::remove(&self.workspace_dir(previous))?;
            }
            unapplied_runs = unapplied_runs_after(previous, &log);
        }
        // The worktrees of one repository share their branches, and two must not take the same number.
        let numbering = fs::File::create(self.repo.common_dir().join("loopspec.lock"))?;
        numbering.lock()?;
        let name = self.name(contract);
        let prefix = format!("loop/{}", text::slug(&name));
        let taken = self.repo.refs(&[
            "refs/heads/loop",
            &format!("refs/loopspec/{}", text::slug(&name)),
            &format!("refs/remotes/*/{prefix}/*"),
        ])?;
        if let Some(blocker) =
            taken.iter().find(|name| *name == "refs/heads/loop" || **name == format!("refs/heads/{prefix}"))
        {
            bail!(
                "results go on branches under `{prefix}/`, and the branch `{}` is in the way: rename it",
                &blocker["refs/heads/".len()..]
            );
        }
        // A gated push from another clone may have taken a number.
        let own = [format!("/{prefix}/"), format!("refs/loopspec/{}/", text::slug(&name))];
        let numbers = taken.iter().filter_map(|name| {
            own.iter().find_map(|own| name.split_once(own))?.1.split(['/', '-']).next()?.parse::<u64>().ok()
        });
        let branch = format!("{prefix}/{}", numbers.max().unwrap_or(0) + 1);
        let start = Start { name, branch, unapplied_runs, ..Start::default() };
        let run =
            self.snapshot(contract, start, number, self.dir.join(number.to_string()), self.workspace_dir(number))?;
        run.log.publisher(&self.repo).create_branch()?;
        Ok(run)
    }

    fn snapshot(
        &self,
        contract: &Contract,
        start: Start,
        number: u64,
        record: PathBuf,
        workspace_dir: PathBuf,
    ) -> Result<Assignment> {
        create_workspaces_dir()?;
        Workspace::remove(&workspace_dir)?;
        let mut listing = self.repo.list_working_tree()?;
        // Holdouts are often kept out of git.
        let hidden =
            self.repo.ignored_matching(&listing.ignored, &Vec::from_iter(contract.spec.hidden()), &contract.dir, true);
        let mode = |path: &[u8]| git::Mode::of(&self.repo.root.join(as_path(path)).symlink_metadata().ok()?);
        for path in hidden {
            listing.files.extend(mode(&path).map(|mode| (path.clone(), mode)));
            listing.untracked.insert(path);
        }
        let (snapshot, untracked) = self.repo.snapshot(&listing)?;
        crate::workspace::untrusted::remove(&record)?;
        fs::create_dir_all(&record)?;
        untracked.write(&record)?;
        let mut log = Log::read(&record)?;
        log.append(
            0.0,
            Default::default(),
            Event::Started(Start { format: FORMAT, spec: self.spec.clone(), snapshot, ..start }),
        )?;
        Ok(Assignment {
            number,
            repo: self.repo.clone(),
            log,
            workspace_dir,
            listing: Some(listing),
            share: None,
            relists: false,
        })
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

    /// Works on a run of the working tree as it is now, which leaves no record and no branch.
    fn in_scratch_run<T>(
        &self,
        contract: &Contract,
        options: &Options,
        observer: &dyn Observer,
        work: impl FnOnce(Runner) -> Result<T>,
    ) -> Result<T> {
        create_workspaces_dir()?;
        let scratch = tempfile::Builder::new().prefix("scratch-").tempdir_in(workspaces_dir())?;
        let lock = Lock::acquire(scratch.path())?;
        let (record, workspace) = (scratch.path().join("record"), scratch.path().join("workspace"));
        let start = Start { name: self.name(contract), ..Start::default() };
        let repo = Repo { scratch_store: Some(scratch.path().join("objects")), ..self.repo.clone() };
        let mut run = Self { repo, ..self.clone() }.snapshot(contract, start, 1, record, workspace.clone())?;
        if let Some(contract) = self.latest().ok().flatten().and_then(|(_, log)| log.history.gates.approved_start) {
            run.log.note(Event::Approved { question: Question::Start, contract, again: false })?;
        }
        let outcome = work(Runner::new(contract, run, &lock, options, observer));
        Workspace::remove(&workspace)?;
        outcome
    }

    /// The prompt that the agent would be given next. The agent is not called.
    pub fn prompt(&self, contract: &Contract, options: &Options, observer: &dyn Observer) -> Result<String> {
        let is_open =
            |log: &Log| !has_spent_nothing(log) && Summary::new(log, Liveness::Idle, None).can_go_on(&contract.spec);
        if !self.latest()?.is_some_and(|(_, log)| is_open(&log)) {
            return self.in_scratch_run(contract, options, observer, |runner| runner.next_prompt());
        }
        let lock = Lock::acquire(&self.dir)?;
        self.hide_untracked_files_of_old_runs()?;
        let (number, log) = self.latest()?.context("the run is gone")?;
        Runner::new(contract, self.resume(number, log), &lock, options, observer).next_prompt()
    }

    /// Runs the checks several times on the working tree as it is now.
    pub fn probe(
        &self,
        contract: &Contract,
        runs: usize,
        options: &Options,
        observer: &dyn Observer,
    ) -> Result<Vec<Probe>> {
        self.in_scratch_run(contract, options, observer, |runner| runner.probe(runs))
    }

    /// Saves a text beside the records, for an editor to open.
    pub fn save_view(&self, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        // Its place tells which run a command given from it is for.
        let dir = self.chosen.map_or(self.dir.clone(), |number| self.dir.join(number.to_string()));
        fs::create_dir_all(&dir)?;
        fs::write(dir.join(name), bytes)?;
        Ok(dir.join(name))
    }

    /// Asks the runner to halt, wherever it was started, and waits until it has. False if none was running.
    pub fn stop(&self) -> Result<bool> {
        let (asked, mut was_running) = (Instant::now(), false);
        while Lock::observe(&self.dir).0 == Liveness::Running {
            ensure!(asked.elapsed() < STOP_PATIENCE, "the runner has been asked to stop, and has not yet");
            was_running = true;
            Lock::request_stop(&self.dir)?;
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(was_running)
    }

    /// Removes the workspaces of finished and replaced runs, or with `all` of every idle one. Records and branches stay.
    pub fn clean(&self, all: bool) -> Result<usize> {
        let Ok(_lock) = Lock::acquire(&self.dir) else { return Ok(0) };
        self.hide_untracked_files_of_old_runs()?;
        let numbers = self.run_numbers();
        let mut removed = 0;
        for &number in &numbers {
            let dir = self.workspace_dir(number);
            // With a damaged log, nobody can tell whether the workspace holds the only copy of some work.
            let Some(mut log) = dir.exists().then(|| Log::read(&self.dir.join(number.to_string())).ok()).flatten()
            else {
                continue;
            };
            let is_open =
                numbers.iter().max() == Some(&number) && !Summary::new(&log, Liveness::Idle, None).is_finished();
            if (all || !is_open) && abandoned::save_work(&self.repo, &mut log, &dir)? {
                Workspace::remove(&dir)?;
                removed += 1;
            }
        }
        Ok(removed)
    }
}

/// The runs whose results wait to be applied, once the run `number` is replaced.
fn unapplied_runs_after(number: u64, log: &Log) -> Vec<u64> {
    const MOST_REMEMBERED: usize = 3;
    let summary = Summary::new(log, Liveness::Idle, None);
    let mut runs = summary.unapplied_runs.clone();
    let has_succeeded = summary.reason.is_some_and(Reason::is_success);
    if has_succeeded && summary.has_changes && !summary.applied && log.history.gates.actions.is_empty() {
        runs.push(number);
    }
    runs.split_off(runs.len().saturating_sub(MOST_REMEMBERED))
}

/// The agent was never called, and starting again would lose nothing.
fn has_spent_nothing(log: &Log) -> bool {
    log.history.iterations == 0
        && log.history.spend.tokens == 0
        && log.history.items.values().all(|item| item.branch.is_none() || item.ending.is_some())
        && !log.dir.join(crate::run::PLAN).exists()
        && log
            .history
            .ending
            .as_ref()
            .is_none_or(|ending| ending.reason.outcome() == Outcome::Blocked || ending.reason == Reason::AlreadyDone)
}

fn create_workspaces_dir() -> Result<()> {
    ensure!(cfg!(unix), loopspec_sandbox::USE_WSL);
    let dir = workspaces_dir();
    let created = fs::create_dir_all(&dir).and_then(|()| os::set_mode(&dir, 0o700));
    created.with_context(|| {
        format!("cannot make {}: set XDG_CACHE_HOME to a folder that you can write to", dir.display())
    })?;
    // Backup tools skip such a folder, and so does the snapshot of a repository that holds it.
    Ok(fs::write(dir.join("CACHEDIR.TAG"), "Signature: 8a477f597d28d172789f06886806bc55\n")?)
}
