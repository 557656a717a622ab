//! Watches over every command of a run: its clock, its caps, and the user's wish to stop.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use loopspec_sandbox::{Exit, Job, Watcher};

use crate::live_log::{LiveLog, LiveOutput};
use crate::observer::{Observer, Wording};
use crate::os;
use crate::record::{Activity, Cause, Heartbeat, Lock, Phase, Spend};
use crate::secrets::Secrets;
use crate::text;
use loopspec_stacks::output::{Capture, Transcript};

const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(40);
const MIN_FREE_BYTES: u64 = 256 * 1024;

/// Why work stops before it is done. It travels as an error, up to the runner.
#[derive(Debug)]
pub enum Halt {
    Cancelled,
    OutOfTime,
    Blocked(Box<Cause>),
}

impl Halt {
    pub fn blocked(cause: Cause) -> anyhow::Error {
        Self::Blocked(cause.into()).into()
    }
}

impl fmt::Display for Halt {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Cancelled => "interrupted",
            Self::OutOfTime => "`max_time` is used",
            Self::Blocked(_) => "blocked",
        })
    }
}

impl std::error::Error for Halt {}

/// For a run that shares its caps on time and spend with others.
#[derive(Clone)]
pub struct Share {
    /// What all of them have spent.
    pub pool: Arc<Mutex<Spend>>,
    /// Their working time when this one was started.
    pub elapsed: f64,
}

impl Share {
    pub fn total(pool: &Mutex<Spend>) -> Spend {
        *pool.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Supervisor<'a> {
    pub observer: &'a dyn Observer,
    pub secrets: Secrets,
    pub lock: &'a Lock,
    pub live: LiveLog,
    wording: &'static dyn Wording,
    heartbeat: RefCell<Heartbeat>,
    last_heartbeat: Cell<Instant>,
    started: Instant,
    spent_before: f64,
    max_seconds: Cell<f64>,
    cancel: Arc<AtomicBool>,
    share: Option<Share>,
    /// Those that the log does not have yet.
    login_errors: RefCell<Vec<String>>,
}

/// A command that has ended, one way or another.
pub struct Finished {
    pub exit: Exit,
    /// Free of escapes and secrets.
    pub output: String,
    /// The middle of a long output is left out.
    pub is_abridged: bool,
    pub seconds: f64,
}

/// All who are told how a run goes.
pub struct Audience<'a> {
    pub observer: &'a dyn Observer,
    pub live: LiveLog,
    pub wording: &'static dyn Wording,
}

impl<'a> Supervisor<'a> {
    pub fn new(
        lock: &'a Lock,
        before: Heartbeat,
        max_seconds: f64,
        cancel: Arc<AtomicBool>,
        Audience { observer, live, wording }: Audience<'a>,
        secrets: Secrets,
        share: Option<Share>,
    ) -> Self {
        let spent_before = before.elapsed;
        let heartbeat = RefCell::new(before);
        let started = Instant::now();
        let max_seconds = Cell::new(max_seconds - share.as_ref().map_or(0.0, |share| share.elapsed - spent_before));
        Self {
            observer,
            secrets,
            lock,
            live,
            wording,
            heartbeat,
            last_heartbeat: started.into(),
            started,
            spent_before,
            max_seconds,
            cancel,
            share,
            login_errors: RefCell::default(),
        }
    }

    pub fn note_login_error(&self, error: &anyhow::Error) {
        self.login_errors.borrow_mut().push(self.secrets.clean(&format!("{error:#}")));
    }

    pub fn take_login_errors(&self) -> Vec<String> {
        self.login_errors.take()
    }

    /// The seconds and the spend of the other runs that share the caps.
    pub fn elsewhere(&self) -> (f64, Spend) {
        let rest = |share: &Share| (share.elapsed - self.spent_before, Share::total(&share.pool).minus(self.spend()));
        self.share.as_ref().map(rest).unwrap_or_default()
    }

    /// What counts against the run's caps.
    pub fn total_spend(&self) -> Spend {
        self.share.as_ref().map_or(self.spend(), |share| Share::total(&share.pool))
    }

    pub fn lift_deadline(&self) {
        self.max_seconds.set(f64::INFINITY);
    }

    pub fn elapsed(&self) -> f64 {
        self.spent_before + self.started.elapsed().as_secs_f64()
    }

    pub fn spend(&self) -> Spend {
        self.heartbeat.borrow().spend
    }

    /// It goes into the heartbeat at once, so that no `kill -9` can lose it.
    pub fn set_spend(&self, spend: Spend) {
        let before = std::mem::replace(&mut self.heartbeat.borrow_mut().spend, spend);
        if before != spend {
            self.beat();
            if let Some(mut total) =
                self.share.as_ref().map(|share| share.pool.lock().unwrap_or_else(PoisonError::into_inner))
            {
                *total = total.plus(spend).minus(before);
            }
        }
    }

    pub fn enter(&self, activity: Activity) {
        self.live.heading(&self.wording.phase(&activity));
        self.enter_phase(Phase { item: None, activity });
    }

    /// A name from the spec, made fit for an [`Activity`].
    pub fn label(&self, name: &str) -> String {
        text::one_line(&self.secrets.clean(name), 80)
    }

    pub fn enter_phase(&self, phase: Phase) {
        self.heartbeat.borrow_mut().phase = phase;
        self.observer.phase(&self.heartbeat.borrow().phase);
        self.beat();
    }

    pub fn finish(&self) {
        self.lock.finish();
    }

    fn beat(&self) {
        let mut heartbeat = self.heartbeat.borrow_mut();
        heartbeat.elapsed = self.elapsed();
        self.lock.heartbeat(&heartbeat);
        self.last_heartbeat.set(Instant::now());
        if self.lock.is_stop_requested() {
            self.cancel.store(true, Ordering::Relaxed);
        }
    }

    /// Fails if the run must stop now.
    pub fn proceed(&self) -> Result<(), Halt> {
        if self.last_heartbeat.get().elapsed() >= HEARTBEAT_INTERVAL {
            self.beat();
        }
        if self.cancel.load(Ordering::Relaxed) {
            return Err(Halt::Cancelled);
        }
        if self.elapsed() >= self.max_seconds.get() { Err(Halt::OutOfTime) } else { Ok(()) }
    }

    pub fn pause(&self, length: Duration) -> Result<(), Halt> {
        self.pause_until(length, &|| false)
    }

    pub fn pause_until(&self, length: Duration, is_over: &dyn Fn() -> bool) -> Result<(), Halt> {
        if !length.is_zero() {
            self.enter(Activity::Pausing { seconds: length.as_secs_f64() });
        }
        self.sleep(length, is_over)
    }

    pub fn wait_out_limit(&self, length: Duration) -> Result<(), Halt> {
        self.enter(Activity::WaitingForLimit { seconds: length.as_secs_f64() });
        let started = Instant::now();
        let outcome = self.sleep(length, &|| false);
        self.set_spend(self.spend().plus(Spend { waited: started.elapsed().as_secs_f64(), ..Spend::default() }));
        outcome
    }

    fn sleep(&self, length: Duration, is_over: &dyn Fn() -> bool) -> Result<(), Halt> {
        let started = Instant::now();
        while let Some(rest) = length.checked_sub(started.elapsed()).filter(|rest| !rest.is_zero() && !is_over()) {
            self.proceed()?;
            std::thread::sleep(rest.min(HEARTBEAT_INTERVAL));
        }
        self.proceed()
    }

    /// An exit of `Ended` is a timeout, unless [`Supervisor::proceed`] now fails. `disk` is where the job writes.
    pub fn run(&self, job: &Job, timeout: Duration, disk: &Path) -> Result<Finished> {
        self.run_with_listener(job, timeout, disk, &mut ())
    }

    /// The same, with a listener that may end the job too.
    pub fn run_with_listener(
        &self,
        job: &Job,
        timeout: Duration,
        disk: &Path,
        listener: &mut dyn Listener,
    ) -> Result<Finished> {
        let started = Instant::now();
        let capture = Capture::default();
        let live = LiveOutput::new(&self.live, &self.secrets, listener.prints_events());
        let mut watch =
            Watch { supervisor: self, listener, capture, live, started, timeout, last_news: None, shown: None };
        let exit = job.run(&mut watch)?;
        // A verdict from a full disk says nothing about the code.
        ensure_room(disk)?;
        watch.tell_news();
        watch.live.finish();
        let seconds = text::to_millisecond(started.elapsed().as_secs_f64());
        let is_abridged = watch.capture.is_abridged();
        Ok(Finished { exit, output: self.secrets.clean(&watch.capture.into_text()), is_abridged, seconds })
    }
}

/// Follows an agent's job.
pub trait Listener {
    fn stdout(&mut self, _bytes: &[u8]) {}

    /// Stdout and stderr alike.
    fn output(&mut self, _bytes: &[u8]) {}

    fn should_end(&mut self) -> bool {
        false
    }

    /// Its lines of JSON are not for people.
    fn prints_events(&self) -> bool {
        false
    }

    /// What the agent has done since the last call.
    fn take_actions(&mut self) -> Vec<String> {
        Vec::new()
    }

    /// What the agent is doing, if there is news of that.
    fn activity(&mut self, _last_line: &dyn Fn() -> Option<String>) -> Option<String> {
        None
    }
}

impl Listener for () {}

impl Listener for Capture {
    fn stdout(&mut self, bytes: &[u8]) {
        self.push(bytes);
    }
}

impl Listener for Transcript {
    fn output(&mut self, bytes: &[u8]) {
        self.push(bytes);
    }
}

pub fn ensure_room(dir: &Path) -> Result<()> {
    let is_full = os::free_bytes(dir).is_some_and(|free| free < MIN_FREE_BYTES);
    ensure!(!is_full, "the disk that holds {} is full: make room, and the run can go on", dir.display());
    Ok(())
}

struct Watch<'c, 'a> {
    supervisor: &'c Supervisor<'a>,
    listener: &'c mut dyn Listener,
    capture: Capture,
    live: LiveOutput<'c>,
    started: Instant,
    timeout: Duration,
    last_news: Option<Instant>,
    shown: Option<(String, Spend)>,
}

impl Watch<'_, '_> {
    fn tell_news(&mut self) {
        self.live.catch_up();
        for action in self.listener.take_actions() {
            let line = text::one_line(&self.supervisor.secrets.clean(&action), 300);
            self.live.push_action(&line);
            self.supervisor.observer.action(&line);
        }
        let Some(line) = self.listener.activity(&|| self.capture.last_line()) else { return };
        let news = (text::one_line(&self.supervisor.secrets.clean(&line), 160), self.supervisor.spend());
        if self.shown.as_ref() != Some(&news) {
            self.supervisor.observer.activity(&news.0, news.1);
            self.shown = Some(news);
        }
    }
}

impl Watcher for Watch<'_, '_> {
    fn output(&mut self, bytes: &[u8], is_stdout: bool) {
        self.capture.push(bytes);
        self.live.push(bytes);
        self.listener.output(bytes);
        if is_stdout {
            self.listener.stdout(bytes);
        }
    }

    fn should_end(&mut self) -> bool {
        let is_told_to = self.listener.should_end();
        if self.last_news.is_none_or(|last| last.elapsed() > Duration::from_millis(100)) {
            self.last_news = Some(Instant::now());
            self.tell_news();
        }
        is_told_to || self.supervisor.proceed().is_err() || self.started.elapsed() >= self.timeout
    }
}
