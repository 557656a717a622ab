//! One start of an agent's process, metered and held to the caps as it runs.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use loopspec_sandbox::{Exit, Job, is_launch_failure};
use loopspec_spec::format::Output;
use loopspec_stacks::output;

use super::{REPORT, Reply, Request};
use crate::agents::{ApiError, Home, Invocation, Meter, Preset};
use crate::context::Context;
use crate::record::{Activity, AgentEnding, Spend};
use crate::supervisor::{Listener, Supervisor};
use crate::workbench::Workbench;
use crate::workspace::Role;
use crate::{text, untrusted};

const LOG_INTERVAL: Duration = Duration::from_millis(20);
const MAX_EARLIER_LOG_BYTES: usize = 1024 * 1024;

/// The totals at which a call is ended.
#[derive(Clone, Copy)]
pub struct Caps {
    /// Over all the runs that share the caps.
    tokens: Option<u64>,
    cost: Option<f64>,
    /// For this run's own dollars, by `iteration_cost_usd`.
    own_cost: Option<f64>,
}

impl Caps {
    pub fn for_next_call(context: &Context) -> Self {
        let backstop = &context.contract.spec.backstop;
        Self {
            tokens: backstop.max_tokens.map(|cap| cap.0),
            cost: backstop.max_cost_usd.map(|cap| cap.0),
            own_cost: backstop.iteration_cost_usd.map(|cap| context.supervisor.spend().cost_usd + cap.0),
        }
    }

    fn dollars_left(&self, supervisor: &Supervisor) -> Option<f64> {
        let shared = self.cost.map(|cap| cap - supervisor.total_spend().cost_usd);
        let own = self.own_cost.map(|cap| cap - supervisor.spend().cost_usd);
        shared.into_iter().chain(own).reduce(f64::min)
    }
}

pub struct Ended {
    pub reply: Reply,
    pub api_error: Option<ApiError>,
    /// In Unix seconds, if the service said.
    pub limit_ends_at: Option<f64>,
}

struct Metering<'a> {
    supervisor: &'a Supervisor<'a>,
    meter: Meter<'a>,
    home: Option<Home>,
    spend_before: Spend,
    caps: Caps,
    last_log_read: Instant,
    prints_events: bool,
    last_action: Option<String>,
}

impl Metering<'_> {
    fn read_logs(&mut self) {
        if let Some(home) = &mut self.home {
            self.meter.read_logs(&home.dir);
            if let Err(error) = home.return_login(&self.supervisor.secrets) {
                self.supervisor.note_login_error(&error);
            }
        }
        self.last_log_read = Instant::now();
    }

    fn update_spend(&self) {
        self.supervisor.set_spend(self.spend_before.plus(self.meter.spend()));
    }

    fn is_capped(&self) -> bool {
        self.caps.tokens.is_some_and(|cap| self.supervisor.total_spend().tokens >= cap)
            || self.caps.dollars_left(self.supervisor).is_some_and(|left| left <= 0.0)
    }

    /// A cap is set on something that the agent's usage does not tell.
    fn is_unmeasurable(&self) -> bool {
        let spend = self.meter.spend();
        (spend.lacks_cost && self.caps.cost.or(self.caps.own_cost).is_some())
            || (spend.lacks_tokens && self.caps.tokens.is_some())
    }
}

impl Listener for Metering<'_> {
    fn stdout(&mut self, bytes: &[u8]) {
        self.meter.read_stdout(bytes);
    }

    fn should_end(&mut self) -> bool {
        if self.last_log_read.elapsed() >= LOG_INTERVAL {
            self.read_logs();
        }
        self.update_spend();
        self.is_capped() || self.is_unmeasurable() || self.meter.is_futile
    }

    fn prints_events(&self) -> bool {
        self.prints_events
    }

    fn take_actions(&mut self) -> Vec<String> {
        self.last_action = self.meter.actions.last().cloned();
        std::mem::take(&mut self.meter.actions)
    }

    fn activity(&mut self, last_line: &dyn Fn() -> Option<String>) -> Option<String> {
        self.last_action.take().or_else(|| last_line().filter(|line| self.home.is_none() && !line.starts_with('{')))
    }
}

/// `log` holds what earlier tries of the same call printed.
pub fn run(context: &Context, bench: &Workbench, request: &Request, caps: Caps, log: &mut String) -> Result<Ended> {
    let supervisor = &context.supervisor;
    supervisor.enter(request.activity.clone());
    let dollars_left = caps.dollars_left(supervisor).map(|left| left.max(0.0001));
    let plans_dollars = context.contract.spec.budget.cost_usd.is_some();
    let counts_dollars = dollars_left.is_some() || plans_dollars;
    let exchange = bench.workspace.fresh_folder("exchange")?;
    let mut home = None;
    if let Some(preset) = Preset::of(request.agent) {
        let seen_home = bench.launcher.seen_exchange(&exchange).join("home");
        let invocation = Invocation {
            agent: request.agent,
            home: &exchange.join("home"),
            seen_home: &seen_home.to_string_lossy(),
            checkout: &context.repo.root.join(&context.contract.dir),
            passed: &Vec::from_iter(context.contract.spec.guardrail.env.texts()),
            instructions: &request.prompt.trusted,
            dollars_left,
            counts_dollars,
        };
        home = Some(Home::new(preset, &invocation, &supervisor.secrets)?);
    }
    let job = job(context, bench, request, &exchange, home.as_ref())?;

    let meter = Meter::new(request.agent);
    let mut metering = Metering {
        supervisor,
        meter,
        home,
        spend_before: supervisor.spend(),
        caps,
        last_log_read: Instant::now(),
        prints_events: job.parts_streams,
        last_action: None,
    };
    let finished = supervisor.run_with_listener(&job, request.timeout, &context.workspace_dir, &mut metering);
    metering.meter.read_stdout(b"\n");
    metering.read_logs();
    metering.update_spend();
    if let Some(home) = &metering.home {
        // The copies of the user's login do not outlast the call.
        untrusted::remove(&home.dir)?;
    }
    let finished = finished?;
    *log = text::shorten(log, MAX_EARLIER_LOG_BYTES) + &context.clean(&finished.output);
    context.outputs.store(request.iteration, &format!("{}.log", request.file_stem), log)?;

    if let Exit::Code(exit @ 1..) = finished.exit {
        metering.meter.note_exit(exit);
    }
    let is_capped = metering.is_capped() || metering.meter.has_stopped_itself;
    let api_error = if is_capped { None } else { metering.meter.api_error.clone() };
    let ending = ending(finished.exit, output::tail(&finished.output), is_capped || metering.is_unmeasurable());
    // A refusal by the service costs nothing, and so does a CLI that fails before its first request.
    let has_failed_early = api_error.is_some() || (metering.home.is_some() && finished.exit != Exit::Code(0));
    let is_unknown = !metering.meter.has_usage() && !has_failed_early && !matches!(ending, AgentEnding::Missing { .. });
    if is_unknown || metering.meter.has_gaps {
        supervisor.set_spend(Spend { lacks_tokens: true, lacks_cost: true, ..supervisor.spend() });
    }
    supervisor.proceed()?;

    let is_unreported = is_unknown && finished.exit != Exit::Ended && (counts_dollars || caps.tokens.is_some());
    let is_unmetered =
        is_unreported || metering.is_unmeasurable() || (plans_dollars && metering.meter.spend().lacks_cost);
    Ok(Ended { reply: Reply { ending, is_unmetered, exchange }, api_error, limit_ends_at: metering.meter.resumes_at })
}

fn job(context: &Context, bench: &Workbench, request: &Request, exchange: &Path, home: Option<&Home>) -> Result<Job> {
    let Request { agent, iteration, prompt, read_only_files, .. } = *request;
    let role = Role::Agent { exchange, allowed: home.map_or(&[], |home| &home.allowed), judged: read_only_files };
    let command = home.map_or(agent.command.text().unwrap_or_default(), |home| &home.command);
    let mut job = bench.launcher.job(&bench.workspace, role, command)?;
    job.env.extend(home.iter().flat_map(|home| &home.env).map(|(name, value)| (name.into(), value.into())));
    job.env.insert("LOOP_ITERATION".into(), iteration.to_string().into());
    job.env.insert("LOOP_REPORT".into(), bench.launcher.seen_exchange(exchange).join(REPORT).into());
    let role = match request.activity {
        Activity::WritingTests => "tests",
        Activity::Judge { .. } => "judge",
        Activity::Planner => "planner",
        _ => "work",
    };
    job.env.insert("LOOP_ROLE".into(), role.into());
    let prefix = if role == "work" { String::new() } else { format!("{}-", request.file_stem) };
    job.input = Some(context.outputs.store(iteration, &format!("{prefix}prompt.md"), &prompt.whole)?);
    if home.is_some() {
        job.input = Some(context.outputs.store(iteration, &format!("{prefix}stdin.md"), &prompt.rest)?);
    }
    job.parts_streams = agent.dialect() != Output::Text;
    Ok(job)
}

fn ending(exit: Exit, output: String, is_capped: bool) -> AgentEnding {
    // A script that stumbles on a missing program half-way has started all the same.
    let is_shells_complaint = output.lines().count() <= 1 && !output.contains(".sh:");
    match exit {
        Exit::Code(0) => AgentEnding::Finished,
        _ if is_capped => AgentEnding::Capped,
        Exit::Code(126 | 127) if is_shells_complaint => AgentEnding::Missing { output },
        exit if is_launch_failure(exit, &output) => AgentEnding::Missing { output },
        Exit::Code(exit) => AgentEnding::Failed { exit, output },
        Exit::Ended => AgentEnding::TimedOut,
    }
}
