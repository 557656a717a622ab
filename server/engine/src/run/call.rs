//! Calls an agent or a judge: meters it, holds it to the caps, waits out limits and retries passing faults.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use loopspec_sandbox::{Exit, is_launch_failure};
use loopspec_spec::format::{Agent, Output};

use super::control::{Control, Listener};
use super::{Halt, Runner, Site};
use crate::agents::{Call, Home, Meter, Preset, Trouble};
use crate::prompt::Prompt;
use crate::record::{AgentEnding, Reason, Spend};
use crate::text;
use crate::workspace::Role;
use loopspec_stacks::output;

pub const REPORT: &str = "report.json";
const MAX_RETRIES: u32 = 2;
const LOG_INTERVAL: Duration = Duration::from_millis(20);
const LONGEST_BACKOFF_SECONDS: f64 = 900.0;

/// Who is called, and for what.
pub struct Errand<'a> {
    pub agent: &'a Agent,
    pub number: u64,
    /// "agent", or a judge's label. It names the phase and the files in the record.
    pub label: &'a str,
    pub prompt: &'a Prompt,
    pub timeout: Duration,
    /// A judge's own checkout, which it gets read-only in the workspace's place.
    pub judged: Option<&'a Path>,
}

pub struct Answer {
    pub ending: AgentEnding,
    /// The folder that holds its report.
    pub exchange: PathBuf,
    /// A cap is set that its spend could not be held to.
    pub is_unmetered: bool,
}

struct Attempt<'a> {
    control: &'a Control<'a>,
    meter: Meter<'a>,
    home: Option<Home>,
    before: Spend,
    /// The totals, over a whole queue, at which the call ends.
    max_tokens: u64,
    max_cost: f64,
    /// The same for this run's own dollars, by `iteration_cost_usd`.
    own_max_cost: f64,
    last_look: Instant,
}

fn dollars_left(control: &Control, max_cost: f64, own_max_cost: f64) -> f64 {
    (max_cost - control.total_spend().cost_usd).min(own_max_cost - control.spend().cost_usd)
}

impl Attempt<'_> {
    fn look(&mut self) {
        if let Some(home) = &mut self.home {
            self.meter.read_logs(&home.dir);
            if let Err(error) = home.return_login(&self.control.secrets) {
                self.control.warn(&format!("{error:#}."));
            }
        }
        self.last_look = Instant::now();
    }

    fn is_capped(&self) -> bool {
        self.control.total_spend().tokens >= self.max_tokens
            || dollars_left(self.control, self.max_cost, self.own_max_cost) <= 0.0
    }

    fn is_unmeasurable(&self) -> bool {
        let own = self.meter.spend();
        (own.lacks_cost && self.max_cost.min(self.own_max_cost).is_finite())
            || (own.lacks_tokens && self.max_tokens < u64::MAX)
    }
}

impl Listener for Attempt<'_> {
    fn stdout(&mut self, bytes: &[u8]) {
        self.meter.read_stdout(bytes);
    }

    fn should_end(&mut self) -> bool {
        if self.last_look.elapsed() >= LOG_INTERVAL {
            self.look();
        }
        self.control.set_spend(self.before.plus(self.meter.spend()));
        self.is_capped() || self.is_unmeasurable() || self.meter.is_futile
    }

    fn activity(&mut self, last_line: &dyn Fn() -> Option<String>) -> Option<String> {
        self.meter.action.take().or_else(|| last_line().filter(|line| self.home.is_none() && !line.starts_with('{')))
    }
}

impl Runner<'_> {
    pub(super) fn call(&self, site: &Site, errand: &Errand) -> Result<Answer> {
        let (backstop, budget) = (&self.contract.spec.backstop, &self.contract.spec.budget);
        let own_cap = backstop.iteration_cost_usd.map_or(f64::INFINITY, |cap| self.control.spend().cost_usd + cap.0);
        let (mut retries, mut limits, mut log) = (0, 0, String::new());
        loop {
            let (mut answer, trouble, resumes_at) = self.attempt(site, errand, own_cap, &mut log)?;
            let explain = |what: &str, message: &str| {
                text::one_line(&self.control.secrets.clean(&format!("{what}: {message}")), 600)
            };
            match trouble {
                None => return Ok(answer),
                Some(Trouble::Limit) => {
                    let until_reset =
                        resumes_at.map(|at| at - jiff::Timestamp::now().as_second() as f64).filter(|wait| *wait > 0.0);
                    let seconds = until_reset.unwrap_or(2f64.powi(limits + 1).min(LONGEST_BACKOFF_SECONDS));
                    if self.control.spend().waited + seconds > budget.max_wait.0.0.as_secs_f64() {
                        let detail = format!(
                            "Waiting {} for the agent's limit would pass `max_wait`. Run again later.",
                            text::seconds(seconds)
                        );
                        return Err(Halt::blocked(Reason::UsageLimit.because(detail)).into());
                    }
                    limits += 1;
                    self.control.wait_out_limit(Duration::from_secs_f64(seconds))?;
                }
                Some(Trouble::Passing(_)) if retries < MAX_RETRIES => {
                    retries += 1;
                    self.control.pause(Duration::from_secs(retries.into()))?;
                }
                Some(Trouble::Passing(message)) => {
                    answer.ending =
                        AgentEnding::Failed { exit: 1, output: explain("The model's service keeps failing", &message) };
                    return Ok(answer);
                }
                Some(Trouble::BadKey(message)) => {
                    let advice = Preset::of(errand.agent).map_or("check its key", |preset| preset.login_advice);
                    answer.ending = AgentEnding::Refused {
                        output: explain(&format!("The key or login was refused, so {advice}"), &message),
                    };
                    return Ok(answer);
                }
                Some(Trouble::Refused(message)) => {
                    answer.ending = AgentEnding::Refused {
                        output: explain("The request was refused, so check `model` and your account", &message),
                    };
                    return Ok(answer);
                }
            }
        }
    }

    /// One start of the agent's process. Also gives the service's trouble, and when a limit ends.
    fn attempt(
        &self,
        site: &Site,
        errand: &Errand,
        own_max_cost: f64,
        log: &mut String,
    ) -> Result<(Answer, Option<Trouble>, Option<f64>)> {
        let Errand { agent, number, label, prompt, .. } = *errand;
        self.control.enter(&if number == 0 { label.to_owned() } else { format!("iteration {number}: {label}") });
        let max_cost = self.contract.spec.backstop.max_cost_usd.map_or(f64::INFINITY, |cap| cap.0);
        let dollars_left =
            Some(dollars_left(&self.control, max_cost, own_max_cost).max(0.0001)).filter(|left| left.is_finite());
        let has_plan = self.contract.spec.budget.cost_usd.is_some();
        let counts_dollars = dollars_left.is_some() || has_plan;
        let (exchange, before) = (site.workspace.fresh_folder("exchange")?, self.control.spend());
        let seen = site.launcher.seen_exchange(&exchange);
        let home = Preset::of(agent).map(|preset| {
            let (home, seen_home) = (exchange.join("home"), seen.join("home"));
            let call = Call {
                agent,
                home: &home,
                seen_home: &seen_home.to_string_lossy(),
                checkout: &self.repo.root.join(&self.contract.dir),
                passed: &Vec::from_iter(self.contract.spec.guardrail.env.texts()),
                instructions: &prompt.trusted,
                dollars_left,
                counts_dollars,
            };
            Home::new(preset, &call, &self.control.secrets)
        });
        let home = home.transpose()?;
        let role = Role::Agent {
            exchange: &exchange,
            allowed: home.as_ref().map_or(&[], |home| &home.allowed),
            judged: errand.judged,
        };
        let command = home.as_ref().map_or(agent.command.text().unwrap_or_default(), |home| &home.command);
        let mut job = site.launcher.job(&site.workspace, role, command)?;
        job.env.extend(home.iter().flat_map(|home| &home.env).map(|(name, value)| (name.into(), value.into())));
        job.env.insert("LOOP_ITERATION".into(), number.to_string().into());
        job.env.insert("LOOP_REPORT".into(), seen.join(REPORT).into());
        let stem = if errand.judged.is_some() { format!("{}-", text::slug(label)) } else { String::new() };
        job.input = Some(self.log.store(number, &format!("{stem}prompt.md"), &prompt.whole)?);
        if home.is_some() {
            job.input = Some(self.log.store(number, &format!("{stem}stdin.md"), &prompt.rest)?);
        }
        job.parts_streams = agent.dialect() != Output::Text;

        let max_tokens = self.contract.spec.backstop.max_tokens.map_or(u64::MAX, |cap| cap.0);
        let mut attempt = Attempt {
            control: &self.control,
            meter: Meter::new(agent),
            home,
            before,
            max_tokens,
            max_cost,
            own_max_cost,
            last_look: Instant::now(),
        };
        let finished = self.control.run_heard(&job, errand.timeout, &self.workspace_dir, &mut attempt);
        attempt.meter.read_stdout(b"\n");
        attempt.look();
        attempt.should_end();
        // The copies of the user's login do not outlast the call.
        attempt.home.iter().try_for_each(|home| crate::workspace::untrusted::remove(&home.dir))?;
        let finished = finished?;
        *log = text::shorten(log, 1 << 20) + &self.control.secrets.clean(&finished.output);
        self.log.store(number, &format!("{}.log", text::slug(label)), log)?;

        if let Exit::Code(exit @ 1..) = finished.exit {
            attempt.meter.note_exit(exit);
        }
        let is_capped = attempt.is_capped() || attempt.meter.has_stopped_itself;
        let trouble = attempt.meter.trouble.clone().filter(|_| !is_capped);
        let ending = ending(finished.exit, output::tail(&finished.output), is_capped || attempt.is_unmeasurable());
        // A refusal by the service costs nothing, and so does a CLI that fails before its first request.
        let has_failed_early = trouble.is_some() || (attempt.home.is_some() && finished.exit != Exit::Code(0));
        let is_unknown =
            !attempt.meter.has_usage() && !has_failed_early && !matches!(ending, AgentEnding::Missing { .. });
        let is_partial = is_unknown || attempt.meter.has_gaps;
        self.control.set_spend(self.control.spend().plus(Spend {
            lacks_tokens: is_partial,
            lacks_cost: is_partial,
            ..Spend::default()
        }));
        self.control.proceed()?;

        let is_unreported = is_unknown && finished.exit != Exit::Ended && (counts_dollars || max_tokens < u64::MAX);
        let is_unmetered = is_unreported || attempt.is_unmeasurable() || (has_plan && attempt.meter.spend().lacks_cost);
        Ok((Answer { ending, exchange, is_unmetered }, trouble, attempt.meter.resumes_at))
    }
}

fn ending(exit: Exit, output: String, is_capped: bool) -> AgentEnding {
    // A script that stumbles on a missing program half-way has started all the same.
    let is_own_complaint = output.lines().count() <= 1 && !output.contains(".sh:");
    match exit {
        Exit::Code(0) => AgentEnding::Finished,
        _ if is_capped => AgentEnding::Capped,
        Exit::Code(126 | 127) if is_own_complaint => AgentEnding::Missing { output },
        exit if is_launch_failure(exit, &output) => AgentEnding::Missing { output },
        Exit::Code(exit) => AgentEnding::Failed { exit, output },
        Exit::Ended => AgentEnding::TimedOut,
    }
}
