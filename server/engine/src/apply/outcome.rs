use crate::text;

/// What `apply` did.
#[derive(Default)]
pub struct Applied {
    pub written: Vec<String>,
    pub deleted: Vec<String>,
    /// Why nobody has seen the checks pass on the checkout as it is now.
    pub unverified: Option<String>,
    pub(crate) is_empty_result: bool,
    pub(crate) unapplied_runs: Vec<u64>,
}

impl Applied {
    /// One sentence to a line. Every deleted file is named, and comes last, as the list may be long.
    pub fn message(&self) -> String {
        let mut lines = Vec::new();
        if !self.written.is_empty() {
            lines.push(format!("Applied to the checkout, uncommitted: {}", text::some_of(&self.written)));
        } else if !self.deleted.is_empty() {
            lines.push("Applied to the checkout, uncommitted.".to_owned());
        } else if self.is_empty_result {
            lines.push("Nothing to apply: this run has no change to take.".to_owned());
            lines.extend(
                self.unapplied_runs
                    .iter()
                    .map(|run| format!("Run {run} has one: `loopspec apply --run {run}` takes it.")),
            );
            return lines.join("\n");
        } else {
            return "Nothing to apply: the checkout already has the result.".to_owned();
        }
        lines.extend(self.unverified.iter().map(|why| format!("These files are not verified: {why}.")));
        if !self.deleted.is_empty() {
            let names: Vec<_> = self.deleted.iter().map(|path| text::one_line(path, 200)).collect();
            lines.push(format!("Deleted {}: {}.", text::count(names.len(), "file"), names.join(", ")));
        }
        lines.join("\n")
    }
}
