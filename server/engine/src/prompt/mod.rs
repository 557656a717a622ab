//! Builds an iteration's prompt: the user's words as they are, then data in blocks that it cannot break out of.

mod blocks;
mod context;

use crate::Contract;
use crate::decide::Terms;
use crate::record::Log;
use crate::secrets::Secrets;
use crate::workspace::Folder;

/// Code and logs take more tokens than prose, which has about four bytes to each.
const BYTES_PER_TOKEN: usize = 3;
const MAX_LISTED_CHECKS: usize = 10;

/// `data` holds each data source's name and text.
pub fn build(
    contract: &Contract,
    terms: Terms,
    log: &Log,
    folder: &Folder,
    data: Vec<(String, String)>,
    secrets: &Secrets,
) -> String {
    let (spec, history) = (&contract.spec, &log.history);
    let mut prompt = format!("# Goal\n\n{}\n", spec.goal.objective.text().unwrap_or_default().trim_end());
    prompt.extend(spec.goal.done_when.text().map(|sign| format!("\nDone when: {}\n", sign.trim_end())));
    if !contract.instructions.is_empty() {
        prompt += &format!("\n# Instructions\n\n{}\n", contract.instructions.trim_end());
    }

    prompt += &format!(
        "\n# This loop\n\nThis is iteration {} of at most {}. Edit the files here; then these checks are run:\n\n",
        history.iterations + 1,
        terms.max_iterations
    );
    let commands: Vec<_> = spec.checks().filter_map(|check| check.run.text()).collect();
    prompt.extend(
        commands.iter().take(MAX_LISTED_CHECKS).map(|command| format!("- {}\n", crate::text::code_span(command))),
    );
    prompt.extend(commands.len().checked_sub(MAX_LISTED_CHECKS + 1).map(|more| format!("- and {} more\n", more + 1)));
    prompt += "\nYou may add tests, but the original ones must pass. Changes to manifests, check scripts and test or agent \
               configuration are undone.\n";
    let globs = |globs: &loopspec_spec::format::List<loopspec_spec::format::Glob>| {
        globs.iter().map(|glob| &*glob.value).collect::<Vec<_>>().join(" ")
    };
    let guardrail = &spec.guardrail;
    prompt.extend(guardrail.writable.as_ref().map(|writable| format!("Change only: {}\n", globs(writable))));
    prompt.extend((!guardrail.protect.is_empty()).then(|| format!("Do not change: {}\n", globs(&guardrail.protect))));
    prompt.extend(
        (!guardrail.unprotect.is_empty())
            .then(|| format!("You may change, all the same: {}\n", globs(&guardrail.unprotect))),
    );
    prompt.extend(guardrail.max_changed_lines.map(|limit| format!("Change at most {} lines.\n", limit.0)));
    prompt += "\nLast, write JSON to the file named by $LOOP_REPORT: {\"status\": \"continue\" or \"done\" or \"blocked\", \
               \"summary\": one line, \"notes\": for the next iteration}.\n";
    prompt.extend(
        spec.state.schema.text().map(|path| format!("Add \"state\", which must meet the JSON Schema in {path}.\n")),
    );
    if history.baseline.as_ref().is_some_and(|baseline| terms.awaits_signal(baseline)) {
        prompt += "The loop goes on until you report \"done\": do so only when the whole goal is met.\n";
    }

    let ceiling = usize::try_from(spec.state.context_tokens.0).unwrap_or(usize::MAX).saturating_mul(BYTES_PER_TOKEN);
    let mut blocks = context::gather(contract, log, folder, data, ceiling);
    for block in &mut blocks {
        (block.label, block.text) = (secrets.clean(&block.label), secrets.clean(&block.text));
    }
    secrets.redact(prompt) + &blocks::render(&blocks, ceiling)
}
