//! The commands that only read: `assess` and `explain`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use loopspec_engine::Project;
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
        return render::json(&assessment).map(|()| 0);
    }
    render::markdown(&assessment.markdown())?;
    if let count @ 1.. = analysis.errors().count() {
        writeln!(
            io::stdout(),
            "\nIt cannot run yet: `loopspec check` shows {}.",
            loopspec_engine::text::count(count, "error")
        )?;
    }
    Ok(0)
}

pub fn explain(topic: Option<String>) -> Result<u8> {
    let index = || RULES.iter().map(|rule| format!("**{}**\n  {}\n", rule.code, rule.what)).collect();
    let page = |topic: String| match loopspec_view::REASONS.iter().find(|(reason, _)| reason.name() == topic) {
        Some((_, meaning)) => Ok(format!(
            "**{topic}** is a way for a run to end. {meaning}\n\n{}",
            manual::explain(&topic).unwrap_or_default()
        )),
        None => manual::explain(&topic),
    };
    let page = topic.map_or_else(|| Ok(index()), page).map_err(|problem| anyhow!(problem))?;
    Ok(render::markdown(&page).map(|()| 0)?)
}
