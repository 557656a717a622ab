//! The answer to `loopspec/failures`: each check, and its failures in the run's own version of their files.

use std::path::PathBuf;

use anyhow::Result;
use loopspec_engine::Loop;
use loopspec_view::{RunView, Tone};
use serde::Serialize;

#[derive(Clone, Serialize)]
pub struct CheckNode {
    name: String,
    tone: Tone,
    headline: String,
    evidence: String,
    failures: Vec<FailureNode>,
}

#[derive(Clone, Serialize)]
struct FailureNode {
    name: String,
    message: String,
    file: Option<PathBuf>,
    line: Option<u32>,
}

impl CheckNode {
    pub fn all(runs: &Loop, run: &RunView) -> Result<Vec<Self>> {
        let files = runs.failing_files(&run.status)?;
        let nodes = run.checks.iter().map(|check| Self {
            name: check.result.name.clone(),
            tone: check.tone,
            headline: check.headline.clone(),
            evidence: check.evidence(10),
            failures: Vec::from_iter(check.failures.iter().map(|failure| FailureNode {
                name: failure.name.clone(),
                message: failure.message.clone(),
                file: failure.file.as_ref().and_then(|path| files.get(path).cloned()),
                line: failure.line,
            })),
        });
        Ok(nodes.collect())
    }
}
