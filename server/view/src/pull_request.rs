//! A run as the body of a pull request: what changed, the evidence, the doubts and the cost.

use anyhow::{Context, Result};
use loopspec_engine::text::{self, code_block, code_span};
use loopspec_engine::{Loop, Selection};

use crate::{DoubtView, RunView, doubt, spend};

const MAX_STEPS: usize = 30;
const MAX_FILES: usize = 100;

/// Text from agents and commands stands only in code spans and blocks, where it can mention nobody and link nowhere.
pub fn pull_request(runs: &Loop, item: Option<usize>) -> Result<String> {
    let run = RunView::new(runs.replay(item, &mut |_| {})?);
    let history = &*run.status.history;
    let mut files = Vec::new();
    runs.diff(&Selection::of_item(item), true, &mut files)?;
    let files = String::from_utf8(files).ok().context("a changed file's name is not UTF-8")?;
    let files: Vec<_> = files.lines().collect();

    let mut parts = vec![run.status.goal()];
    parts.extend(history.start.queue.as_ref().map(|item| format!("This is the item {}.", code_span(&item.title))));
    parts.push("## What changed".to_owned());
    let kept = history.attempts.iter().filter(|attempt| attempt.rollback.is_none() && attempt.changed_files > 0);
    let mut steps: Vec<_> = kept.filter_map(|attempt| Some(code_span(attempt.summary.as_ref()?))).collect();
    steps.extend(run.items.iter().filter(|item| item.facts.branch.is_some()).map(|item| code_span(&item.line)));
    parts.push(bullets(steps.split_off(steps.len().saturating_sub(MAX_STEPS))));
    parts.push(if files.is_empty() {
        "No file.".to_owned()
    } else {
        code_block(&files[files.len().saturating_sub(MAX_FILES)..].join("\n"))
    });

    parts.extend([
        "## Evidence".to_owned(),
        format!("**{}**", run.headline.trim_start_matches(|c: char| "# ".contains(c) || c.is_ascii_digit())),
    ]);
    parts.extend(run.detail.as_deref().map(code_block));
    let at_start = |name: &str| history.baseline.as_ref()?.check(name).map(crate::check::headline);
    parts.push(bullets(run.checks.iter().map(|check| {
        let before =
            at_start(&check.result.name).map(|before| format!(" (at the start: {before})")).unwrap_or_default();
        format!("{} {}: {}{before}", check.tone.mark(), code_span(&check.result.name), check.headline)
    })));
    parts.extend(doubt::on_new_tests(&run.status.new_tests()).as_deref().map(code_block));

    parts.push("## Doubts".to_owned());
    let doubts: Vec<_> = run.doubts.iter().map(DoubtView::one_line).collect();
    parts.push(if doubts.is_empty() { "None.".to_owned() } else { code_block(&doubts.join("\n")) });

    let cost = spend::words(run.status.spend()).unwrap_or("spend not reported by the agent".to_owned());
    parts.push("## Cost".to_owned());
    parts.push(format!(
        "{} · {} · {cost}",
        text::count(history.iterations, "iteration"),
        text::seconds(run.status.seconds())
    ));
    parts.retain(|part| !part.is_empty());
    Ok(parts.join("\n\n") + "\n")
}

fn bullets(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| format!("- {line}")).collect::<Vec<_>>().join("\n")
}
