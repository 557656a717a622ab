//! Hands any bytes to each of the project's parsers. `tests/fuzz/run` explores them, and a seeded test damages examples.

use loopspec_engine::record::{History, Line};
use loopspec_engine::{RunStatus, parse_task_list, spend_in_stream};
use loopspec_spec::verdict::Assessment;
use loopspec_spec::{Analysis, Files, NoFiles, edit, syntax};
use loopspec_stacks::output;
use loopspec_stacks::sources::{self, ChangedSource};
use loopspec_starter::import::Import;
use loopspec_view::RunView;

type Parser = fn(&str);

pub const PARSERS: &[(&str, Parser)] = &[
    ("spec", spec),
    ("command", command),
    ("output", test_output),
    ("stream", agent_stream),
    ("list", |text| drop(["a.md", "a.json", ""].map(|name| parse_task_list(text, name)))),
    ("import", import),
    ("log", event_log),
    ("rust", rust_source),
];

/// A project in which every file has this text.
struct Everywhere<'a>(&'a str);

impl Files for Everywhere<'_> {
    fn exists(&self, _: &str) -> bool {
        true
    }

    fn read(&self, _: &str) -> Option<String> {
        Some(self.0.to_owned())
    }

    fn any(&self, condition: &dyn Fn(&str) -> bool) -> bool {
        ["a/package.json", "tests/a.rs"].into_iter().any(condition)
    }
}

fn examine(text: &str, files: &dyn Files) {
    let analysis = Analysis::new(text.to_owned(), files);
    analysis.layout().cursor(text, text.floor_char_boundary(text.len() / 2));
    for finding in analysis.findings.iter().take(8) {
        assert!(text.get(finding.span.range()).is_some());
        for fix in &finding.fixes {
            let fixed = Analysis::new(edit::apply(text, &analysis.edits(fix)), &NoFiles);
            assert!(fixed.is_toml() || !analysis.is_toml(), "`{}` broke the TOML", fix.title);
        }
    }
    if analysis.is_toml() {
        Assessment::of(&analysis, files).markdown();
        assert!(analysis.fix_all(files).is_none_or(|(fixed, _)| fixed.is_toml()), "a fix broke the TOML");
    }
}

fn spec(text: &str) {
    examine(text, &NoFiles);
}

fn command(text: &str) {
    let check = |command: &str| format!("[[evaluation.checks]]\nrun = {}\n", syntax::quote(command));
    examine(&check(text), &NoFiles);
    examine(&check("make; just; npm test; tox -e a; sh a.sh a"), &Everywhere(text));
}

fn test_output(text: &str) {
    let reading = output::Reading::of(text);
    assert!(reading.failures.len() <= reading.failure_count);
    drop((output::read_junit(text), output::last_number(text), output::without_noise(text), output::explanation(text)));
}

fn agent_stream(text: &str) {
    for dialect in loopspec_spec::format::Preset::NAMES.iter().chain(&["jsonl"]) {
        let spec = Analysis::new(format!("agent.output = '{dialect}'"), &NoFiles).spec;
        assert!(spend_in_stream(&spec.agent, text.as_bytes()).cost_usd >= 0.0);
    }
}

fn import(text: &str) {
    if let Ok(import) = Import::of(text, "", None, &NoFiles) {
        let analysis = Analysis::new(import.draft.finish(&NoFiles, ""), &NoFiles);
        assert!(analysis.is_toml(), "{}", analysis.text);
    }
}

fn event_log(text: &str) {
    let mut history = History::default();
    text.lines().flat_map(Line::parse).for_each(|line| history.absorb(line));
    RunView::new(RunStatus::new(history.into(), Default::default(), 1)).markdown();
}

fn rust_source(text: &str) {
    let (before, after) = text.split_at(text.floor_char_boundary(text.len() / 2));
    sources::compare_inline_tests(&[ChangedSource { path: "src/lib.rs", before, after }], &NoFiles);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    const EXAMPLES: &[&str] = &[
        include_str!("../../docs/examples/human-checkpointed/release.loop.toml"),
        include_str!("../../docs/examples/multi-agent/TASKS.md"),
        include_str!("../records/format-1.jsonl"),
        include_str!("../editors/project/tests/parse.rs"),
        "for n in $(seq 3); do claude -p \"$(cat P.md)\" && npm test || true; git push; done",
        "test a ... FAILED\n---- a stdout ----\nthread 'a' panicked at a.rs:1:2:\ntest result: FAILED. 0 passed; 1 failed;",
        "{\"type\": \"result\", \"usage\": {\"input_tokens\": 9, \"output_tokens\": 1}, \"total_cost_usd\": 0.1}\n",
    ];

    #[test]
    fn a_log_whose_counts_make_no_sense_is_still_read() {
        super::event_log(
            &EXAMPLES[2].lines().take(4).collect::<Vec<_>>().join("\n").replace("\"number\":1", "\"number\":0"),
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_parser_panics_on_a_damaged_example(
            example in prop::sample::select(EXAMPLES),
            damage in prop::collection::vec((any::<prop::sample::Index>(), 0..9usize, "[-0-9{}\\[\\]()$\"'`:,=é😀 \n\r]{0,4}"), 1..4),
        ) {
            let mut text = example.to_owned();
            for (at, cut, junk) in damage {
                let at = at.index(text.len());
                text.replace_range(text.floor_char_boundary(at)..text.floor_char_boundary(at + cut), &junk);
            }
            super::PARSERS.iter().for_each(|(_, parse)| parse(&text));
        }
    }
}
