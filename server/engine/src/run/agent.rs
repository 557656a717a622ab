//! Calls the agent once, and reads its report as data.

use std::io;
use std::path::Path;

use anyhow::Result;
use loopspec_sandbox::{Exit, is_launch_failure};
use serde::Deserialize;

use super::{Runner, Site};
use crate::record::{AgentEnding, Iteration, Status, Violation, ViolationKind};
use crate::workspace::{Role, untrusted};
use crate::{output, text};

const REPORT: &str = "report.json";
const MAX_REPORT_BYTES: usize = 1024 * 1024;
const MAX_NOTES_BYTES: usize = 32 * 1024;

#[derive(Default, Deserialize)]
struct Report {
    status: Option<String>,
    summary: Option<String>,
    notes: Option<String>,
    state: Option<serde_json::Value>,
}

impl Runner<'_> {
    /// Fills in what the agent said, and how it ended.
    pub(super) fn call_agent(&self, site: &Site, prompt: &str, iteration: &mut Iteration) -> Result<()> {
        let (spec, number) = (&self.contract.spec, iteration.number);
        self.control.enter(&format!("iteration {number}: agent"));
        let exchange = site.workspace.fresh_exchange()?;
        let command = spec.agent.command.text().unwrap_or_default();
        let mut job = site.launcher.job(&site.workspace, Role::Agent { exchange: &exchange }, command)?;
        job.env.insert("LOOP_ITERATION".into(), number.to_string().into());
        job.env.insert("LOOP_REPORT".into(), site.launcher.seen_exchange(&exchange).join(REPORT).into());
        job.input = Some(self.log.store(number, "prompt.md", prompt)?);
        let finished = self.control.run(&job, spec.backstop.iteration_timeout.0, &self.workspace_dir, true)?;
        self.log.store(number, "agent.log", &finished.output)?;
        self.control.proceed()?;

        let output = output::tail(&finished.output);
        // A script that stumbles on a missing program half-way has started all the same.
        let is_own_complaint = output.lines().count() <= 1 && !output.contains(".sh:");
        iteration.agent = match finished.exit {
            Exit::Code(0) => AgentEnding::Finished,
            Exit::Code(126 | 127) if is_own_complaint => AgentEnding::Missing { output },
            exit if is_launch_failure(exit, &output) => AgentEnding::Missing { output },
            Exit::Code(exit) => AgentEnding::Failed { exit, output },
            Exit::Ended => AgentEnding::TimedOut,
        };
        if let Err(problem) = self.read_report(&exchange, iteration) {
            let message =
                format!("wrote a report that could not be used: {}", text::one_line(&problem.to_string(), 200));
            iteration.violations.push(Violation::general(ViolationKind::Report, message));
        }
        Ok(())
    }

    fn read_report(&self, exchange: &Path, iteration: &mut Iteration) -> Result<()> {
        let bytes = match untrusted::read_beneath(exchange, Path::new(REPORT), MAX_REPORT_BYTES + 1) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            bytes => bytes?,
        };
        anyhow::ensure!(bytes.len() <= MAX_REPORT_BYTES, "it is over 1 MB");
        let clean = |text: &str| self.control.secrets.clean(text);
        let json = clean(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}'));
        let report: Report = if json.trim().is_empty() { Report::default() } else { serde_json::from_str(&json)? };
        // JSON's own escapes can hide what the first cleaning looked for.
        iteration.summary =
            report.summary.map(|summary| text::one_line(&clean(&summary), 200)).filter(|line| !line.is_empty());
        if let Some(notes) = report.notes {
            iteration.notes = Some(text::shorten(&clean(&notes), MAX_NOTES_BYTES));
        }
        if let Some(state) = report.state {
            let state = clean(&state.to_string());
            anyhow::ensure!(state.len() <= MAX_NOTES_BYTES, "its state is over 32 KB");
            iteration.state = Some(serde_json::from_str(&state)?);
        }
        let status = report.status.map(|status| serde_json::from_value(status.to_lowercase().into()));
        iteration.status = status.transpose()?.unwrap_or(Status::Continue);
        Ok(())
    }
}
