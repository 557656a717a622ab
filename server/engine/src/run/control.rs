//! Watches over every command of a run: its clock, its caps, and the user's wish to stop.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use loopspec_sandbox::{Exit, Job, Watcher};

use super::Observer;
use crate::os;
use crate::record::{Ending, Lock, Pulse, Spend};
use crate::secrets::Secrets;
use crate::text;
use loopspec_stacks::output::{Capture, Transcript};

const PULSE_INTERVAL: Duration = Duration::from_millis(40);
const MIN_FREE_BYTES: u64 = 256 * 1024;

/// Why work stops before it is done. It travels as an error, up to the runner.
#[derive(Debug)]
pub enum Halt {
    Cancelled,
    OutOfTime,
    Blocked(Box<Ending>),
}

impl Halt {
    pub fn blocked(ending: Ending) -> Self {
        Self::Blocked(ending.into())
    }
}

impl fmt::Display for Halt {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Cancelled => "interrupted",
            Self::OutOfTime => "`max_time` is used",
            Self::Blocked(ending) => &ending.detail,
        })
    }
}

impl std::error::Error for Halt {}

/// An item's part in its queue's caps.
#[derive(Clone)]
pub struct Share {
    /// What the whole queue has spent.
    pub pool: Arc<Mutex<Spend>>,
    /// The queue's working time when the item was given out.
    pub elapsed: f64,
}

impl Share {
    pub fn total(pool: &Mutex<Spend>) -> Spend {
        *pool.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Control<'a> {
    pub observer: &'a dyn Observer,
    pub secrets: Secrets,
    lock: &'a Lock,
    pulse: RefCell<Pulse>,
    last_pulse: Cell<Instant>,
    started: Instant,
    spent_before: f64,
    max_seconds: Cell<f64>,
    cancel: Arc<AtomicBool>,
    share: Option<Share>,
    /// Those that the log does not have yet.
    warnings: RefCell<Vec<String>>,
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

impl<'a> Control<'a> {
    pub fn new(
        lock: &'a Lock,
        before: Pulse,
        max_seconds: f64,
        cancel: Arc<AtomicBool>,
        observer: &'a dyn Observer,
        secrets: Secrets,
        share: Option<Share>,
    ) -> Self {
        let (spent_before, pulse, started) = (before.elapsed, RefCell::new(before), Instant::now());
        let max_seconds = Cell::new(max_seconds - share.as_ref().map_or(0.0, |share| share.elapsed - spent_before));
        Self {
            observer,
            secrets,
            lock,
            pulse,
            last_pulse: started.into(),
            started,
            spent_before,
            max_seconds,
            cancel,
            share,
            warnings: RefCell::default(),
        }
    }

    /// Tells the user of something that went wrong beside the run.
    pub fn warn(&self, message: &str) {
        self.warnings.borrow_mut().push(self.secrets.clean(message));
    }

    pub fn take_warnings(&self) -> Vec<String> {
        self.warnings.take()
    }

    /// The seconds and the spend of the rest of the queue.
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
        self.pulse.borrow().spend
    }

    /// It goes into the pulse at once, so that no `kill -9` can lose it.
    pub fn set_spend(&self, spend: Spend) {
        let before = std::mem::replace(&mut self.pulse.borrow_mut().spend, spend);
        if before != spend {
            self.beat();
            if let Some(mut total) =
                self.share.as_ref().map(|share| share.pool.lock().unwrap_or_else(PoisonError::into_inner))
            {
                *total = total.plus(spend).minus(before);
            }
        }
    }

    pub fn enter(&self, phase: &str) {
        self.pulse.borrow_mut().phase = text::one_line(phase, 120);
        self.observer.phase(&self.pulse.borrow().phase);
        self.beat();
    }

    pub fn finish(&self) {
        self.lock.finish();
    }

    fn beat(&self) {
        let mut pulse = self.pulse.borrow_mut();
        pulse.elapsed = self.elapsed();
        self.lock.pulse(&pulse);
        self.last_pulse.set(Instant::now());
        if self.lock.is_stop_requested() {
            self.cancel.store(true, Ordering::Relaxed);
        }
    }

    pub fn proceed(&self) -> Result<(), Halt> {
        if self.last_pulse.get().elapsed() >= PULSE_INTERVAL {
            self.beat();
        }
        match self.cancel.load(Ordering::Relaxed) {
            true => Err(Halt::Cancelled),
            false if self.elapsed() >= self.max_seconds.get() => Err(Halt::OutOfTime),
            false => Ok(()),
        }
    }

    pub fn pause(&self, length: Duration) -> Result<(), Halt> {
        if !length.is_zero() {
            self.enter(&format!("pausing for {}", text::seconds(length.as_secs_f64())));
        }
        self.sleep(length)
    }

    pub fn wait_out_limit(&self, length: Duration) -> Result<(), Halt> {
        self.enter(&format!("waiting {} for a rate or usage limit to end", text::seconds(length.as_secs_f64())));
        let started = Instant::now();
        let outcome = self.sleep(length);
        self.set_spend(self.spend().plus(Spend { waited: started.elapsed().as_secs_f64(), ..Spend::default() }));
        outcome
    }

    fn sleep(&self, length: Duration) -> Result<(), Halt> {
        let started = Instant::now();
        while let Some(rest) = length.checked_sub(started.elapsed()).filter(|rest| !rest.is_zero()) {
            self.proceed()?;
            std::thread::sleep(rest.min(PULSE_INTERVAL));
        }
        self.proceed()
    }

    /// An exit of `Ended` is a timeout, unless [`Control::proceed`] now fails. `disk` is where the job writes.
    pub fn run(&self, job: &Job, timeout: Duration, disk: &Path) -> Result<Finished> {
        self.run_heard(job, timeout, disk, &mut ())
    }

    /// The same, with a listener that may end the job too.
    pub fn run_heard(
        &self,
        job: &Job,
        timeout: Duration,
        disk: &Path,
        listener: &mut dyn Listener,
    ) -> Result<Finished> {
        let (started, capture) = (Instant::now(), Capture::default());
        let mut watch =
            Watch { control: self, listener, capture, started, timeout, last_news: None, shown: String::new() };
        let exit = job.run(&mut watch)?;
        // A verdict from a full disk says nothing about the code.
        ensure_room(disk)?;
        watch.tell_news();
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
    control: &'c Control<'a>,
    listener: &'c mut dyn Listener,
    capture: Capture,
    started: Instant,
    timeout: Duration,
    last_news: Option<Instant>,
    shown: String,
}

impl Watch<'_, '_> {
    fn tell_news(&mut self) {
        let Some(line) = self.listener.activity(&|| self.capture.last_line()) else { return };
        let spent = self.control.spend().words().map(|words| format!(" ({words})")).unwrap_or_default();
        let news = text::one_line(&self.control.secrets.clean(&line), 160) + &spent;
        if news != self.shown {
            self.control.observer.activity(&news);
            self.shown = news;
        }
    }
}

impl Watcher for Watch<'_, '_> {
    fn output(&mut self, bytes: &[u8], is_stdout: bool) {
        self.capture.push(bytes);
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
        is_told_to || self.control.proceed().is_err() || self.started.elapsed() >= self.timeout
    }
}
