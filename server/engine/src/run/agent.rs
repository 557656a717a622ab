//! Has the agent work, and reads its report as data.

use std::io;
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use super::call::{Answer, Errand, REPORT};
use super::{Runner, Site};
use crate::prompt::Prompt;
use crate::record::{Iteration, Status, Violation, ViolationKind};
use crate::text;
use crate::workspace::untrusted;

const MAX_REPORT_BYTES: usize = 1024 * 1024;
const MAX_NOTES_BYTES: usize = 32 * 1024;

#[derive(Default, Deserialize)]
struct Report {
    status: Option<String>,
    summary: Option<String>,
    notes: Option<String>,
    handoff: Option<String>,
    state: Option<serde_json::Value>,
}

impl Runner<'_> {
    /// Fills in what the agent said, and how it ended.
    pub(super) fn call_agent(&self, site: &Site, prompt: &Prompt, iteration: &mut Iteration) -> Result<()> {
        let (spec, number) = (&self.contract.spec, iteration.number);
        let timeout = spec.backstop.iteration_timeout.0;
        let errand = Errand { agent: &spec.agent, number, label: "agent", prompt, timeout, judged: None };
        let Answer { ending, exchange, is_unmetered } = self.call(site, &errand)?;
        (iteration.agent, iteration.unmetered) = (ending, is_unmetered);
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
        iteration.handoff = report.handoff.map(|name| text::one_line(&clean(&name), 200));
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
