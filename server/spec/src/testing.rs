//! Helpers for this crate's tests, and the properties that hold across all rules.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::rules::{RULES, commands};
use crate::{Analysis, NoFiles, Severity, edit, template};

pub const SOUND: &str = "[agent]\ncommand = \"my-agent\"\n\n[goal]\nobjective = \"Make the tests pass.\"\n\n\
    [backstop]\nmax_iterations = 10\n\n[[evaluation.checks]]\nrun = \"cargo test\"\n\n\
    [gate]\nnone = \"It stays on a branch.\"\n";

type FileList = &'static [(&'static str, &'static str)];

pub use loopspec_stacks::ListedFiles as Project;

pub fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() }
}

pub fn analyse(text: &str) -> Analysis {
    analyse_in(text, &[])
}

pub fn analyse_in(text: &str, files: FileList) -> Analysis {
    Analysis::new(text.to_owned(), &Project(files))
}

pub fn in_check(command: &str) -> String {
    format!("[[evaluation.checks]]\nrun = '''{command}'''\n")
}

/// The codes of the errors and warnings.
pub fn codes(text: &str) -> Vec<&'static str> {
    analyse(text).findings.iter().filter(|found| found.severity != Severity::Hint).map(|found| found.code).collect()
}

/// Asserts that the findings of `code` are exactly the parts between `«` and `»`.
#[track_caller]
pub fn marks(code: &str, fixture: &str) {
    marks_in(code, fixture, &[]);
}

#[track_caller]
pub fn marks_in(code: &str, fixture: &str, files: FileList) {
    let analysis = analyse_in(&fixture.replace(['«', '»'], ""), files);
    assert!(RULES.iter().any(|rule| rule.code == code), "there is no rule `{code}`");
    if !fixture.contains('«') {
        assert_fully_read(&analysis);
    }
    let mut marked = analysis.text.clone();
    for finding in analysis.findings.iter().rev().filter(|finding| finding.code == code) {
        marked.insert(finding.span.end(), '»');
        marked.insert(finding.span.start(), '«');
    }
    assert_eq!(marked, fixture);
}

/// These rules report a line or a value that could not be read, and that the other rules therefore never see.
const UNREADABLE: &[&str] = &["syntax", "unknown-key", "invalid-value", "placeholder"];

/// A fixture with no mark proves nothing if the rule never saw it.
#[track_caller]
fn assert_fully_read(analysis: &Analysis) {
    let text = &analysis.text;
    if let Some(error) = analysis.errors().find(|error| UNREADABLE.contains(&error.code)) {
        panic!("the fixture is broken: {}\n{text}", error.message);
    }
    let mut all = commands::inside_loop(&analysis.spec, &NoFiles);
    all.extend(commands::of_gated_actions(&analysis.spec, &NoFiles));
    for command in all {
        let tree = loopspec_shell::tree(command.text).unwrap();
        assert!(!tree.root_node().has_error(), "the fixture is broken: a command is not valid bash\n{text}");
    }
}

#[test]
fn a_broken_fixture_with_no_mark_fails() {
    for fixture in [
        "guardrail.sandbox = fals",
        "guardrail.sandbx = false",
        "guardrail.sandbox = 'false'",
        "agent.command = 'if x; then'",
    ] {
        assert!(std::panic::catch_unwind(|| marks("no-sandbox", fixture)).is_err(), "{fixture}");
    }
}

/// The text after the first fix of the first finding of `code`, which must leave valid TOML.
#[track_caller]
pub fn fixed(code: &str, text: &str) -> String {
    let analysis = analyse(text);
    let finding = analysis.findings.iter().find(|finding| finding.code == code).expect("the finding");
    let result = edit::apply(text, &analysis.edits(&finding.fixes[0]));
    assert!(!codes(&result).contains(&"syntax"), "{result}");
    result
}

/// One spec with many faults, as `(table, key, value)`.
const FAULTY: &[(&str, &str, &str)] = &[
    ("agent", "comand", "'my-agent'"),
    ("goal", "done_when", "'é😀'"),
    ("backstop", "max_iterations", "'4'"),
    ("backstop", "max_time", "90"),
    ("evaluation", "no_progress_after", "9"),
    (
        "evaluation",
        "checks",
        "[{ run = 'make && git push' }, { run = 'npm publish', timeout = '2h' }, \
         { run = 'jest -u --watch || true' }, { run = 'tsc && open a.html' }]",
    ),
    ("guardrail", "protect", "'nothing'"),
    ("gate", "none", "'x'"),
    ("budget", "iterations", "5"),
    ("stop", "when", "'Signel'"),
];

/// `FAULTY` with each table spelled as its number says: 0 with a header, 1 dotted, 2 inline, 3 inline over lines.
fn spell(spellings: &[u8], line_end: &str) -> String {
    let mut top = String::new();
    let mut sections = String::new();
    for (pairs, spelling) in FAULTY.chunk_by(|a, b| a.0 == b.0).zip(spellings) {
        let table = pairs[0].0;
        let pairs: Vec<_> = pairs.iter().map(|(_, key, value)| format!("{key} = {value}")).collect();
        match spelling {
            0 => sections += &format!("[{table}] # note\n{} # note\n", pairs.join("\n")),
            1 => top += &format!("{table}.{} # note\n", pairs.join(&format!("\n{table}."))),
            2 => top += &format!("{table} = {{ {} }} # note\n", pairs.join(", ")),
            _ => top += &format!("{table} = {{\n  {}, # note\n}}\n", pairs.join(",\n  ")),
        }
    }
    (top + &sections).replace('\n', line_end)
}

fn any_spelling() -> impl Strategy<Value = String> {
    (
        prop::collection::vec(0..4u8, 8),
        prop::sample::select(vec!["\n", "\r\n"]),
        prop::sample::select(vec!["", "\u{feff}"]),
    )
        .prop_map(|(spellings, line_end, mark)| mark.to_owned() + &spell(&spellings, line_end))
}

fn messages(text: &str) -> Vec<String> {
    let mut messages: Vec<_> = analyse(text).findings.into_iter().map(|finding| finding.message).collect();
    messages.sort();
    messages
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, ..seeded() })]

    #[test]
    fn any_spelling_gives_the_same_findings(text in any_spelling()) {
        prop_assert_eq!(messages(&text), messages(&spell(&[0; 8], "\n")));
    }

    #[test]
    fn fixing_all_leaves_only_what_needs_a_choice(original in any_spelling()) {
        let (fixed, _) = analyse(&original).fix_all(&Project(&[])).unwrap();
        let mut left = codes(&fixed.text);
        left.sort();
        prop_assert_eq!(left, ["dead-glob", "invalid-value", "placeholder"], "{}", fixed.text);
        prop_assert_eq!(fixed.text.matches("# note").count(), original.matches("# note").count());
    }

    #[test]
    fn fixes_converge_and_keep_comments_and_line_ends(original in any_spelling()) {
        let mut text = original.clone();
        for round in 0.. {
            let analysis = analyse(&text);
            prop_assert!(round < 30 && !codes(&text).contains(&"syntax"), "{}", text);
            let Some(fix) = analysis.findings.iter().find_map(|finding| finding.fixes.first()) else { break };
            text = edit::apply(&text, &analysis.edits(fix));
        }
        prop_assert!(codes(&text).iter().all(|code| *code == "placeholder"), "{}", text);
        prop_assert_eq!(text.matches("# note").count(), original.matches("# note").count());
        let line_ends = if original.contains('\r') { text.matches('\n').count() } else { 0 };
        prop_assert_eq!(text.matches("\r\n").count(), line_ends);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, ..seeded() })]

    #[test]
    fn damaged_text_never_panics(
        text in any_spelling(),
        at in 0..500usize,
        cut in 0..12usize,
        junk in "[\\[\\]{}=.,'\"#\\\\\n\r é]{0,4}",
    ) {
        let mut text = text;
        let range = text.floor_char_boundary(at)..text.floor_char_boundary(at + cut);
        text.replace_range(range.clone(), &junk);
        let analysis = analyse(&text);
        analysis.layout().cursor(&text, range.start);
        for finding in &analysis.findings {
            prop_assert!(text.get(finding.span.range()).is_some());
            for fix in &finding.fixes {
                edit::apply(&text, &analysis.edits(fix));
            }
        }
    }
}

#[test]
fn a_filled_in_template_has_no_findings() {
    for template in template::TEMPLATES {
        let text = template::plain(&template.snippet());
        assert!(codes(&text).iter().all(|code| *code == "placeholder"), "{text}");
        let filled = analyse_in(&text.replace("TODO: ", ""), &[("a task list", "")]);
        assert_eq!(filled.findings.len(), 0, "{:?}", filled.findings);
    }
}

#[test]
fn every_keys_example_is_valid() {
    fn visit(path: &[&str]) {
        for key in crate::format::keys_of(path) {
            let pair = template::plain(&template::pair(key));
            let text = (0..path.len()).rev().fold(pair, |inner, depth| {
                let is_list =
                    matches!(crate::format::lookup(&path[..=depth]).unwrap().kind, crate::format::Kind::List(_));
                format!(
                    "{} = {}",
                    path[depth],
                    if is_list { format!("[{{ {inner} }}]") } else { format!("{{ {inner} }}") }
                )
            });
            let is_free_text = text.contains("\"\"");
            assert!(
                is_free_text
                    || !codes(&text).iter().any(|code| ["syntax", "invalid-value", "unknown-key"].contains(code)),
                "{text}"
            );
            visit(&[path, &[key.name]].concat());
        }
    }
    visit(&[]);
}
