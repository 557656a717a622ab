//! Calls an agent, a judge or a planner: waits out rate limits, and tries again after faults that pass.

mod process;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use loopspec_spec::format::Agent;

use crate::agents::{ApiError, Preset};
use crate::context::Context;
use crate::prompt::Prompt;
use crate::record::{Activity, AgentEnding, Cause, Refusal};
use crate::supervisor::Halt;
use crate::workbench::Workbench;
use crate::{text, untrusted};

const REPORT: &str = "report.json";
const MAX_RETRIES: u32 = 2;
const LONGEST_BACKOFF_SECONDS: f64 = 900.0;

pub struct Request<'a> {
    pub agent: &'a Agent,
    pub activity: Activity,
    /// The iteration's number, and the stem of the call's files in its record.
    pub iteration: u64,
    pub file_stem: String,
    pub prompt: &'a Prompt,
    pub timeout: Duration,
    /// A checkout that it gets, read-only, in the workspace's place.
    pub read_only_files: Option<&'a Path>,
}

pub struct Reply {
    pub ending: AgentEnding,
    /// A cap is set that its spend could not be held to.
    pub is_unmetered: bool,
    /// The folder that holds its report.
    exchange: PathBuf,
}

impl Reply {
    pub fn report(&self, max_bytes: usize) -> std::io::Result<Vec<u8>> {
        untrusted::read_beneath(&self.exchange, Path::new(REPORT), max_bytes)
    }
}

/// Blocks the run unless each of the spec's presets can be started as the user would start it.
pub fn require_presets(context: &Context) -> Result<()> {
    let spec = &context.contract.spec;
    match spec.agents().filter_map(Preset::of).find_map(|preset| preset.obstacle(spec)) {
        Some(advice) => Err(Halt::blocked(Cause::PresetUnusable(advice))),
        None => Ok(()),
    }
}

pub fn call(context: &Context, bench: &Workbench, request: &Request) -> Result<Reply> {
    let supervisor = &context.supervisor;
    let caps = process::Caps::for_next_call(context);
    let mut retries = 0;
    let mut waits = 0;
    let mut log = String::new();
    loop {
        let process::Ended { reply, api_error, limit_ends_at } = process::run(context, bench, request, caps, &mut log)?;
        let cleaned = |message: &str| text::one_line(&context.clean(message), 600);
        let ending = match api_error {
            None => return Ok(reply),
            Some(ApiError::Limit) => {
                waits += 1;
                wait_for_limit(context, limit_ends_at, waits)?;
                continue;
            }
            Some(ApiError::Transient(_)) if retries < MAX_RETRIES => {
                retries += 1;
                supervisor.pause(Duration::from_secs(retries.into()))?;
                continue;
            }
            Some(ApiError::Transient(message)) => AgentEnding::ServiceFailed { output: cleaned(&message) },
            Some(ApiError::BadKey(message)) => {
                let preset = Preset::of(request.agent).map(|preset| preset.program.to_owned());
                AgentEnding::Refused { what: Some(Refusal::Key(preset)), output: cleaned(&message) }
            }
            Some(ApiError::Refused(message)) => {
                AgentEnding::Refused { what: Some(Refusal::Request), output: cleaned(&message) }
            }
        };
        return Ok(Reply { ending, ..reply });
    }
}

/// Where the service does not say when its limit ends, each wait is twice the last.
fn wait_for_limit(context: &Context, ends_at: Option<f64>, waits: i32) -> Result<()> {
    let until_reset = ends_at.map(|at| at - jiff::Timestamp::now().as_second() as f64).filter(|wait| *wait > 0.0);
    let seconds = until_reset.unwrap_or(2f64.powi(waits).min(LONGEST_BACKOFF_SECONDS));
    if context.supervisor.spend().waited + seconds > context.contract.spec.budget.max_wait.0.0.as_secs_f64() {
        return Err(Halt::blocked(Cause::UsageLimit { wait_seconds: seconds }));
    }
    Ok(context.supervisor.wait_out_limit(Duration::from_secs_f64(seconds))?)
}
