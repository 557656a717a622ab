use super::{Report, Rule, Subject};
use crate::join;

pub const RULE: Rule = Rule {
    code: "missing-file",
    what: "An input file or folder that is not there.",
    why: "The agent would work without its instructions or its data. Paths are relative to the repository's root, or to \
          `workspace.dir`.",
    bad: "[channels]\ninstructions_file = \"PROMT.md\"",
    good: "[channels]\ninstructions_file = \"PROMPT.md\"",
    check,
};

fn check(subject: &Subject, report: &mut Report) {
    let (spec, dir) = (subject.spec, subject.spec.dir());
    let is_missing = |path: &String| subject.files.is_known() && !subject.files.exists(path);
    if !dir.is_empty() && is_missing(&dir) {
        report.error(spec.workspace.dir.value_span(), format!("the repository has no folder `{}`", dir.escape_debug()));
        return;
    }
    let data = spec.channels.data.iter().map(|source| &source.file);
    for input in [&spec.channels.instructions_file, &spec.state.schema, &spec.queue.file].into_iter().chain(data) {
        if let Some(path) = input.text().and_then(|path| join(&dir, path)).filter(is_missing) {
            report.error(input.value_span(), format!("the repository has no file `{}`", path.escape_debug()));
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
