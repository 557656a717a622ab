//! The answer to `loopspec/review`: the result's files and hunks, in the order in which they need a reader.

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result};
use loopspec_engine::record::Liveness;
use loopspec_engine::{Loop, ReviewedFile, RunStatus, text};
use loopspec_view::{HunkView, RunView, Tone};
use serde::Serialize;

use crate::commands::Arguments;
use crate::lsp::Url;

/// Hunks are tried unasked only if that takes no longer.
const QUICK_TRIAL_SECONDS: f64 = 20.0;
/// As git does, a file counts as binary if it has a zero byte this early.
const SNIFFED_BYTES: u64 = 8000;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Review {
    /// The spec, and the arguments that ask for this review again.
    uri: Option<Url>,
    arguments: Arguments,
    title: String,
    /// What the person is asked, and the arguments for `approve` and `reject`.
    request: Option<&'static str>,
    answer: Option<Arguments>,
    /// Set if nobody has found out yet which hunks the checks need, and that would be quick. The client runs `hunks`
    /// once for each value.
    untried: Option<String>,
    files: Vec<File>,
}

#[derive(Serialize)]
struct File {
    path: String,
    /// As in "deleted", for a file that is not simply edited.
    note: String,
    /// Neither is given for a binary file.
    before: Option<PathBuf>,
    after: Option<PathBuf>,
    hunks: Vec<Hunk>,
}

#[derive(Serialize)]
struct Hunk {
    line: usize,
    label: String,
    remark: String,
    tone: Tone,
    read: bool,
    /// For `take`, `drop`, `read` and `tell`.
    arguments: Arguments,
}

impl Review {
    pub fn of(runs: &Loop, arguments: &Arguments) -> Result<Self> {
        let run = RunView::new(runs.status()?.context(Loop::NEVER_RUN)?);
        let reviewed = runs.review(arguments.item)?;
        let hunks = || reviewed.iter().flat_map(|file| &file.hunks);
        let is_for_review = |item| arguments.item.is_none_or(|number| item == Some(number));
        let shown_items: Vec<_> = hunks().map(|hunk| hunk.item).collect();
        let is_of_one_run = shown_items.windows(2).all(|pair| pair[0] == pair[1]);
        let asked = run
            .waiting
            .iter()
            .find(|waiting| is_of_one_run && waiting.facts.takes_approval() && is_for_review(waiting.facts.item));
        let own = Arguments { run: arguments.run, item: arguments.item, ..Arguments::default() };
        let is_untried = hunks().all(|hunk| hunk.is_needed.is_none());
        let read = hunks().filter(|hunk| hunk.is_read).count();
        Ok(Self {
            uri: Url::from_file_path(runs.spec_file()).ok(),
            title: format!(
                "{}: {} · {read} of {} read",
                run.name,
                run.headline,
                text::count(shown_items.len(), "hunk")
            ),
            request: asked.map(|waiting| waiting.request),
            answer: asked.map(|waiting| Arguments {
                item: waiting.facts.item,
                question: Some(waiting.facts.token()),
                ..own.clone()
            }),
            untried: (is_untried
                && is_of_one_run
                && own.run.is_none()
                && is_trial_quick(&run.status, shown_items.len()))
            .then(|| format!("{}{:?}", run.status.history.head.id, own.item)),
            files: reviewed.iter().map(|file| File::of(file, &own)).collect(),
            arguments: own,
        })
    }
}

fn is_trial_quick(status: &RunStatus, hunks: usize) -> bool {
    let checks = status.shown_checks();
    let seconds: f64 = checks.iter().map(|check| check.seconds).sum();
    let is_at_rest = status.runner == Liveness::Idle && status.history.iterations > 0;
    is_at_rest
        && !checks.is_empty()
        && hunks > 1
        && checks.iter().all(|check| check.passed())
        && seconds * (hunks + 1) as f64 <= QUICK_TRIAL_SECONDS
}

fn is_binary(path: &PathBuf) -> bool {
    let mut start = Vec::new();
    std::fs::File::open(path).and_then(|file| file.take(SNIFFED_BYTES).read_to_end(&mut start)).is_ok()
        && start.contains(&0)
}

impl File {
    fn of(ReviewedFile { sides, hunks }: &ReviewedFile, review: &Arguments) -> Self {
        let is_binary = sides.before.iter().chain(&sides.after).any(is_binary);
        let change = match (&sides.before, &sides.after) {
            (None, None) => "a link",
            (None, Some(_)) => "added",
            (Some(_), None) => "deleted",
            (Some(_), Some(_)) => "",
        };
        let item = hunks.first().and_then(|hunk| hunk.item).map(|number| format!("item {number}")).unwrap_or_default();
        let notes = [&*item, change, if is_binary { "binary" } else { "" }];
        let hunks = hunks.iter().map(HunkView::new).map(|hunk| Hunk {
            line: hunk.line,
            label: format!(
                "line {} (+{} -{}){}",
                hunk.line,
                hunk.added,
                hunk.removed,
                if hunk.taken { ", taken" } else { "" }
            ),
            remark: if hunk.tone() == Tone::Pending { String::new() } else { hunk.remark().to_owned() },
            tone: hunk.tone(),
            read: hunk.read,
            arguments: Arguments {
                item: hunk.item.or(review.item),
                hunk: Some(hunk.id),
                path: Some(hunk.path),
                ..review.clone()
            },
        });
        Self {
            path: sides.path.clone(),
            note: Vec::from_iter(notes.into_iter().filter(|note| !note.is_empty())).join(", "),
            before: sides.before.clone().filter(|_| !is_binary),
            after: sides.after.clone().filter(|_| !is_binary),
            hunks: hunks.collect(),
        }
    }
}
