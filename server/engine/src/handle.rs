//! Finds a spec's runs, and starts new ones.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, bail, ensure};

use crate::git::{self, Repo};
use crate::os;
use crate::record::{Event, FORMAT, History, Liveness, Lock, Log, Outcome, Question, Start, Summary};
use crate::run::{Assignment, Runner};
use crate::workspace::{Workspace, as_path, workspaces_dir};
use crate::{Contract, Observer, Options, Probe, Project, text};

const STOP_PATIENCE: Duration = Duration::from_secs(30);

/// The runs of one spec. A spec is known by its path, so that editing it never starts its counters afresh.
#[derive(Clone)]
pub struct Loop {
    pub(crate) repo: Repo,
    pub(crate) spec: String,
    dir: PathBuf,
}

/// Changes whenever [`Loop::status`] has news, and is far cheaper to get.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Revision(u64, u64, SystemTime, Liveness);

fn repo_of(project: &Project) -> Result<Repo> {
    let advice =
        || format!("{} is not in a git repository: run `git init` there (no commit is needed)", project.root.display());
    Ok(Repo { root: project.root.clone(), git_dir: project.git_dir.clone().with_context(advice)? })
}

impl Loop {
    pub const NEVER_RUN: &str = "this loop has not run yet: `loopspec step` runs one iteration";

    /// Starts no process and writes nothing.
    pub fn of(spec: &Path, project: &Project) -> Result<Self> {
        let repo = repo_of(project)?;
        let folder = std::path::absolute(spec)?.parent().context("a spec must be a file")?.canonicalize()?;
        let spec =
            folder.strip_prefix(&repo.root)?.join(spec.file_name().unwrap_or_default()).to_string_lossy().into_owned();
        let dir = repo.git_dir.join("loopspec").join(format!(
            "{}-{}",
            text::slug(spec.trim_end_matches(".toml")),
            &text::digest(&spec)[..8]
        ));
        Ok(Self { repo, spec, dir })
    }

    /// Every loop of a repository that has had a run, even if its spec is gone.
    pub fn all(project: &Project) -> Result<Vec<Self>> {
        let repo = repo_of(project)?;
        let dirs = fs::read_dir(repo.git_dir.join("loopspec")).into_iter().flatten().flatten();
        let mut loops: Vec<_> =
            dirs.map(|entry| Self { repo: repo.clone(), spec: String::new(), dir: entry.path() }).collect();
        loops.sort_by(|a, b| a.dir.cmp(&b.dir));
        Ok(loops)
    }

    fn run_numbers(&self) -> Vec<u64> {
        let entries = fs::read_dir(&self.dir).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
    }

    fn latest(&self) -> Result<Option<(u64, Log)>> {
        let Some(number) = self.run_numbers().into_iter().max() else { return Ok(None) };
        Ok(Some((number, Log::read(&self.dir.join(number.to_string()))?)).filter(|(_, log)| !log.is_empty()))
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

    /// `None` if it has never run.
    pub fn status(&self) -> Result<Option<Summary>> {
        let (liveness, pulse) = Lock::observe(&self.dir);
        let summary = |(number, log): (u64, Log)| {
            let pulse = pulse.as_ref().filter(|pulse| pulse.run == number);
            let is_over = liveness == Liveness::Dead && (pulse.is_none() || log.history.ending.is_some());
            if is_over { Summary::new(&log, Liveness::Idle, None) } else { Summary::new(&log, liveness, pulse) }
        };
        Ok(self.latest()?.map(summary))
    }

    pub fn revision(&self) -> Option<Revision> {
        let number = self.run_numbers().into_iter().max()?;
        let log = Log::file_in(&self.dir.join(number.to_string())).metadata().ok()?;
        Some(Revision(number, log.len(), log.modified().ok()?, Lock::observe(&self.dir).0))
    }

    pub fn run(&self, contract: &Contract, options: &Options, observer: &dyn Observer) -> Result<Summary> {
        ensure!(options.item.is_none() || contract.spec.has("queue"), "`--item` is for a spec that has a `[queue]`");
        let lock = Lock::acquire(&self.dir)?;
        let run = match if options.fresh { None } else { self.latest()? } {
            Some((number, log))
                if has_spent_nothing(&log) && lock.inherited.as_ref().is_none_or(|pulse| pulse.spend.tokens == 0) =>
            {
                self.begin_again(contract, number, &log.history)?
            }
            Some((number, log)) => self.resume(number, log),
            None => self.begin(contract, self.run_numbers().into_iter().max().unwrap_or(0) + 1)?,
        };
        let summary = Runner::new(contract, run, &lock, options, observer).run()?;
        let item = summary.items.iter().find(|item| Some(item.number) == options.item && item.branch.is_some());
        let own = item.map(|item| self.require_latest()?.of_item(item)).transpose()?;
        Ok(own.map_or(summary, |log| Summary::new(&log, Liveness::Idle, None)))
    }

    /// Starts from the working tree once more, where the user has mended what blocked the run. An approval stands.
    fn begin_again(&self, contract: &Contract, number: u64, before: &History) -> Result<Assignment> {
        let start = &before.start;
        for branch in before.items.values().filter_map(|item| item.branch.as_ref()).chain([&start.branch]) {
            self.repo.ensure_not_checked_out(branch)?;
            git::run(self.repo.git().args(["update-ref", "-d", &format!("refs/heads/{branch}"), &start.snapshot.id]))
                .ok();
        }
        let mut run = self.begin(contract, number)?;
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
        }
    }

    fn begin(&self, contract: &Contract, number: u64) -> Result<Assignment> {
        // The last run's workspace is of no more use, unless it holds work that a killed runner never stored.
        if let Ok(Some((previous, _))) = self.latest().map(|run| run.filter(|(_, log)| !log.history.in_flight)) {
            Workspace::remove(&self.workspace_dir(previous))?;
        }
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
        let run = self.snapshot(
            contract,
            name,
            branch.clone(),
            number,
            self.dir.join(number.to_string()),
            self.workspace_dir(number),
        )?;
        self.repo.set_ref(&format!("refs/heads/{branch}"), &run.log.history.head.id, Some(""))?;
        Ok(run)
    }

    fn snapshot(
        &self,
        contract: &Contract,
        name: String,
        branch: String,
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
        listing
            .files
            .extend(hidden.into_iter().filter_map(|path| Some((mode(&path)?, path))).map(|(mode, path)| (path, mode)));
        let snapshot = self.repo.snapshot(&listing)?;
        crate::workspace::untrusted::remove(&record)?;
        fs::create_dir_all(&record)?;
        let mut log = Log::read(&record)?;
        log.append(
            0.0,
            Default::default(),
            Event::Started(Start { format: FORMAT, name, spec: self.spec.clone(), branch, snapshot, queue: None }),
        )?;
        Ok(Assignment { number, repo: self.repo.clone(), log, workspace_dir, listing: Some(listing), share: None })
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
        let run = self.snapshot(contract, self.name(contract), String::new(), 1, record, workspace.clone())?;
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
        fs::create_dir_all(&self.dir)?;
        fs::write(self.dir.join(name), bytes)?;
        Ok(self.dir.join(name))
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
        // What an action has left in its checkout cannot be made again.
        let is_acting = |history: &History| {
            !history.gates.actions.is_empty() || history.items.values().any(|item| item.is_at_gate && !item.is_done())
        };
        let is_in_use = |log: &Log| {
            log.history.in_flight
                || (!Summary::new(log, Liveness::Idle, None).is_finished() && (!all || is_acting(&log.history)))
        };
        let spared = self.latest()?.filter(|(_, log)| is_in_use(log)).map(|(number, _)| number);
        let numbers = self.run_numbers().into_iter().filter(|number| Some(*number) != spared);
        let dirs: Vec<_> = numbers.map(|number| self.workspace_dir(number)).filter(|dir| dir.exists()).collect();
        dirs.iter().try_for_each(|dir| Workspace::remove(dir))?;
        Ok(dirs.len())
    }
}

/// The agent was never called, and nothing was decided.
fn has_spent_nothing(log: &Log) -> bool {
    log.history.iterations == 0
        && log.history.spend.tokens == 0
        && log.history.items.values().all(|item| item.branch.is_none() || item.ending.is_some())
        && !log.dir.join(crate::run::PLAN).exists()
        && log.history.ending.as_ref().is_none_or(|ending| ending.reason.outcome() == Outcome::Blocked)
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
