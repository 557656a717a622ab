use super::{Rule, RuleReport, Subject};
use crate::join;

pub const RULE: Rule = Rule {
    code: "missing-file",
    what: "An input file or folder that does not exist.",
    why: "The agent would work without its instructions or its data.",
    advice: "Create it, or correct the path. Paths are relative to `workspace.dir`, or else to the repository's root.",
    bad: "[channels]\ninstructions_file = \"PROMT.md\"",
    good: "[channels]\ninstructions_file = \"PROMPT.md\"",
    check,
};

fn check(subject: &Subject, report: &mut RuleReport) {
    let spec = subject.spec;
    let dir = subject.spec.dir();
    let is_missing = |path: &String| subject.files.is_known() && !subject.files.exists(path);
    if !dir.is_empty() && is_missing(&dir) {
        let message = format!("the repository has no folder `{}`: create it, or correct the path", dir.escape_debug());
        report.error(spec.workspace.dir.value_span(), message);
        return;
    }
    let data = spec.channels.data.iter().map(|source| &source.file);
    for input in [&spec.channels.instructions_file, &spec.state.schema, &spec.queue.file].into_iter().chain(data) {
        if let Some(path) = input.text().and_then(|path| join(&dir, path)).filter(is_missing) {
            let message =
                format!("the repository has no file `{}`: create it, or correct the path", path.escape_debug());
            report.error(input.value_span(), message);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::marks_in;

    #[test]
    fn paths_are_relative_to_the_workspace_dir() {
        let text = "workspace.dir = 'app'\nchannels.instructions_file = './P.md'\nstate.schema = «'s.json'»";
        marks_in("missing-file", text, &[("app/P.md", ""), ("s.json", "")]);
        marks_in("missing-file", "workspace.dir = «'ap'»\nstate.schema = 's.json'", &[("app/s.json", "")]);
    }
}
