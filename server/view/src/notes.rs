//! What a person should know of a run, beside how it stands.

use std::collections::BTreeSet;

use loopspec_engine::{NotifyProblem, Outdated, RunStatus, text};

/// Of the files that a result lacks, no more than this are named.
const MOST_PATHS: usize = 30;

pub fn on_being_outdated(status: &RunStatus) -> Option<String> {
    let what = match status.outdated? {
        Outdated::Spec => "The goal, the instructions or the checks have",
        Outdated::TaskList => "The task list has",
        Outdated::Checkout => "The files that the checks read have",
    };
    let run = status.number;
    let mut detail = format!("{what} changed since run {run} finished, so its result no longer counts.");
    if status.has_unapplied_changes() {
        detail += &format!(" It was never applied: `loopspec apply --run {run}` takes it.");
    }
    Some(detail)
}

pub fn of(status: &RunStatus) -> Vec<String> {
    let history = &*status.history;
    let mut notes = Vec::new();
    if let Some(baseline) = &history.baseline {
        notes.extend(baseline.notes.iter().cloned());
        if let Some(paths) = listed(&baseline.missing_products) {
            notes.push(format!(
                "The checks seem to need what git ignores and the workspace therefore lacks: {paths}. Build it in the \
                 check or in `workspace.setup`, or list it in `workspace.copy`."
            ));
        }
    }
    if !history.sandbox {
        notes.push("Commands ran unguarded: `sandbox = false`.".to_owned());
    }
    if !history.unseen_edits.is_empty() {
        let paths = text::some_of(&history.unseen_edits);
        notes.push(format!("The run does not see your later edits ({paths}). A fresh run starts from them."));
    }
    if let Some(last) = history.last()
        && !last.edited_tests.is_empty()
    {
        notes.push(format!("The agent edited existing tests: {}.", text::some_of(&last.edited_tests)));
    }
    notes.extend(on_verification(status));
    notes.extend(history.login_errors.iter().map(|error| format!("{error}.")));
    if let Some(paths) = listed(history.left_out.iter().chain(history.items.values().flat_map(|item| &item.left_out))) {
        notes.push(format!(
            "The agent wrote files that are not in the result, as git ignores them or the checks write them: {paths}."
        ));
    }
    if let Some(paths) = listed(&history.kept_off_branch) {
        notes.push(format!(
            "Your untracked files stay off the branch, so only `diff` and `apply` have the agent's changes to: {paths}."
        ));
    }
    for run in &history.start.unapplied_runs {
        notes.push(format!("The result of run {run} was never applied. `loopspec apply --run {run}` takes it."));
    }
    if !history.conflicts.is_empty() {
        notes.push(format!("The agent has yet to resolve the conflicts in {}.", text::some_of(&history.conflicts)));
    }
    if let Some((branch, _)) = &history.committed {
        notes.push(format!("You have committed it to the branch {branch}."));
    }
    if status.waiting_notes > 0 {
        notes.push(format!("The agent has yet to get {} from you.", text::count(status.waiting_notes, "note")));
    }
    if status.was_already_finished {
        notes.push("This run had already finished, so nothing was run. `--fresh` starts a new one.".to_owned());
    }
    notes.extend(status.notify_problem.as_ref().map(|problem| match problem {
        NotifyProblem::StartUnapproved => {
            "`gate.notify` has no sandbox, so it runs only once the start is approved.".to_owned()
        }
        NotifyProblem::Failed(output) => format!("`gate.notify` failed: {output}"),
    }));
    notes
}

fn on_verification(status: &RunStatus) -> Vec<String> {
    let history = &*status.history;
    let findings = &history.findings;
    let mut notes = Vec::new();
    let edited_tests = history.last().map_or(&[][..], |last| &last.edited_tests);
    let is_harmless =
        |path: &&String| !edited_tests.contains(path) && findings.doubts.iter().all(|doubt| doubt.path != **path);
    if let Some(paths) = listed(findings.check_files.iter().filter(is_harmless)) {
        notes.push(format!(
            "The agent changed files that steer the checks, which pass without those changes too: {paths}."
        ));
    }
    notes.extend(crate::doubt::on_new_tests(&status.new_tests()));
    if history.draft.tries > 0 && history.draft.files.is_empty() && history.iterations > 0 {
        notes.push("`tests_first` gave no test that fails, so the run went on without one.".to_owned());
    }
    if status.would_gain_from_tests_first() {
        notes.push(
            "To get evidence for such a goal, set `tests_first = true` under `[evaluation]` and `before_start = true` \
             under `[gate]`: you then approve failing tests before the work begins."
                .to_owned(),
        );
    }
    notes
}

fn listed<'a>(paths: impl IntoIterator<Item = &'a String>) -> Option<String> {
    let paths: BTreeSet<_> = paths.into_iter().cloned().collect();
    (!paths.is_empty()).then(|| text::first_of(&Vec::from_iter(paths), MOST_PATHS))
}
