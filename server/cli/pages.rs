//! The commands that only read: `assess` and `explain`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use loopspec_engine::{Project, text};
use loopspec_spec::manual;
use loopspec_spec::rules::RULES;
use loopspec_spec::verdict::Assessment;

use crate::{check, render, specs};

pub fn assess(spec: Option<PathBuf>, json: bool) -> Result<u8> {
    let path = specs::locate(spec)?;
    let project = Project::of_spec(&path);
    let analysis = specs::analyse(&path, &project)?;
    if !analysis.is_toml() {
        check::report(&path, &analysis);
        bail!("a spec that is not TOML cannot be assessed");
    }
    let assessment = Assessment::of(&analysis, &project);
    if json {
        render::json(&assessment)?;
        return Ok(0);
    }
    render::markdown(&assessment.markdown())?;
    let errors = analysis.errors().count();
    if errors > 0 {
        writeln!(io::stdout(), "\nIt cannot run yet: `loopspec check` shows {}.", text::count(errors, "error"))?;
    }
    Ok(0)
}

pub fn explain(topic: Option<String>) -> Result<u8> {
    let page = match topic {
        Some(topic) => page_about(&topic)?,
        None => RULES.iter().map(|rule| format!("**{}**\n  {}\n", rule.code, rule.what)).collect(),
    };
    render::markdown(&page)?;
    Ok(0)
}

fn page_about(topic: &str) -> Result<String> {
    let manual_page = manual::explain(topic);
    // A reason for a run's end may share its name with a rule or a key.
    if let Some((_, meaning)) = loopspec_view::REASONS.iter().find(|(reason, _)| reason.name() == topic) {
        return Ok(format!("**{topic}** is a way for a run to end. {meaning}\n\n{}", manual_page.unwrap_or_default()));
    }
    manual_page.map_err(|problem| anyhow!(problem))
}
