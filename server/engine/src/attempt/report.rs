//! Reads the agent's report as data.

use std::io;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::agent_call::Reply;
use crate::context::Context;
use crate::record::Status;
use crate::text;

const MAX_REPORT_BYTES: usize = 1024 * 1024;
const MAX_NOTES_BYTES: usize = 32 * 1024;

#[derive(Default)]
pub struct Report {
    pub status: Status,
    pub summary: Option<String>,
    pub notes: Option<String>,
    pub handoff: Option<String>,
    /// Why it has changed tests or configuration.
    pub check_changes: Option<String>,
    pub state: Option<Value>,
}

#[derive(Deserialize)]
struct Written {
    status: Option<String>,
    summary: Option<String>,
    notes: Option<String>,
    handoff: Option<String>,
    /// Models also write a list or an object here.
    #[serde(default)]
    check_changes: Value,
    state: Option<Value>,
}

impl Report {
    /// After an error it holds the parts that could be read.
    pub(super) fn read(&mut self, context: &Context, reply: &Reply) -> Result<()> {
        let bytes = match reply.report(MAX_REPORT_BYTES + 1) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            bytes => bytes?,
        };
        ensure!(bytes.len() <= MAX_REPORT_BYTES, "it is over 1 MB");
        let json = context.clean(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}'));
        if json.trim().is_empty() {
            return Ok(());
        }
        let written: Written = serde_json::from_str(&json)?;
        // JSON's own escapes can hide what the first cleaning looked for.
        let line = |text: String| text::one_line(&context.clean(&text), 200);
        self.summary = written.summary.map(line).filter(|line| !line.is_empty());
        self.handoff = written.handoff.map(line);
        self.check_changes =
            reason_in(&written.check_changes).map(|reason| text::one_line(&context.clean(&reason), 600));
        self.notes = written.notes.map(|notes| text::shorten(&context.clean(&notes), MAX_NOTES_BYTES));
        if let Some(state) = written.state {
            let state = context.clean(&state.to_string());
            ensure!(state.len() <= MAX_NOTES_BYTES, "its state is over 32 KB");
            self.state = Some(serde_json::from_str(&state)?);
        }
        if let Some(status) = written.status {
            self.status = serde_json::from_value(status.to_lowercase().into())?;
        }
        Ok(())
    }
}

/// `None` for the ways in which a model says that there is none.
fn reason_in(value: &Value) -> Option<String> {
    let reason = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let words = reason.trim_matches(|character: char| !character.is_alphanumeric()).to_lowercase();
    (!["", "null", "false", "none", "no", "n/a", "no changes"].contains(&&*words)).then_some(reason)
}
