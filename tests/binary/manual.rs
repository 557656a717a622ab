//! The docs and `grammars/` are true of this build.

use std::fs;
use std::path::Path;

use loopspec_spec::{Analysis, NoFiles, Severity, manual, schema};
use tree_sitter::{Parser, Query, QueryCursor, StreamingIterator};

use crate::support::{Project, REPOSITORY};

fn read(path: &str) -> String {
    fs::read_to_string(Path::new(REPOSITORY).join(path)).unwrap()
}

#[test]
fn generated_files_are_current() {
    for (path, text) in [
        ("docs/keys.md", manual::keys_reference()),
        ("docs/rules.md", manual::rules_reference()),
        ("grammars/loopspec.schema.json", schema::json_schema()),
    ] {
        if std::env::var_os("REGENERATE").is_some() {
            fs::write(Path::new(REPOSITORY).join(path), &text).unwrap();
        }
        assert!(read(path) == text, "{path} is stale: run `REGENERATE=1 cargo test generated`");
    }
}

#[test]
fn the_readmes_spec_is_sound_and_runnable() {
    let readme = read("README.md");
    let analysis =
        Analysis::new(readme.split("```toml\n").nth(1).unwrap().split("```").next().unwrap().to_owned(), &NoFiles);
    assert!(analysis.findings.iter().all(|found| found.severity == Severity::Hint));
}

#[test]
fn the_demo_fails_progresses_and_passes_even_without_bubblewrap() {
    let mut project = Project::new(&[]);
    let demo = project.cli("demo first");
    let order = ["3 failures", "#1 · 1 file changed", "2 failures", "the change was undone", "✓ tests"]
        .map(|text| demo.stderr.find(text));
    assert!(
        demo.code == 0 && order[0].is_some() && order.is_sorted() && demo.stdout.contains("nvim fix-tests.loop.toml"),
        "{demo:?}"
    );
    project.cli("demo first").refuses("not empty");

    project.hide_bubblewrap();
    let demo = project.cli("demo second");
    assert!(
        demo.code == 0 && demo.stdout.contains("without the sandbox") && demo.stdout.contains("unguarded"),
        "{demo:?}"
    );
}

#[test]
fn each_familys_example_runs_with_no_key() {
    let project = Project::new(&[]);
    let in_demo = |family: &str, script: &str| {
        project.sh(&format!("$LOOPSPEC demo {family} --family {family} >&2 || [ $? = 3 ]; cd {family}; $LOOPSPEC check --strict >&2; {script}"))
    };
    assert_eq!(in_demo("self-refinement", "$LOOPSPEC apply >&2; cat style.css"), "body{margin:0;}a{color:#00f;}");
    assert_eq!(in_demo("multi-agent", "$LOOPSPEC apply >&2; head -qn 1 install.md usage.md"), "# install\n# usage\n");
    assert_eq!(
        in_demo(
            "human-checkpointed",
            "git ls-remote origin; ($LOOPSPEC approve; $LOOPSPEC run) >&2; git ls-remote origin | cut -f 2"
        ),
        "refs/heads/loop/release/1\n"
    );
}

#[test]
fn every_ending_is_explained_and_in_the_manual() {
    let (project, page) = (Project::new(&[]), read("docs/running.md"));
    for (reason, meaning) in loopspec_engine::Reason::ALL {
        assert!(project.cli(&format!("explain {}", reason.name())).stdout.contains(meaning));
        assert!(page.contains(&format!("`{}`", reason.name())), "{reason:?}");
    }
}

#[test]
fn every_command_has_an_example() {
    let project = Project::new(&[]);
    let help = project.cli("--help").stdout;
    let commands =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).map_while(|line| line.split_whitespace().next());
    let shown = commands
        .filter(|name| *name != "help")
        .map(|name| project.cli(&format!("{name} --help")).stdout.contains(&format!("  loopspec {name}")));
    let shown: Vec<_> = shown.collect();
    assert!(shown.len() > 10 && shown.iter().all(|has_example| *has_example), "{shown:?}");
}

#[test]
fn the_queries_match_the_real_grammar() {
    let source =
        "[goal]\n[tool]\nname = 'x'\n[[evaluation.checks]]\nrun = 'make'\n[channels]\ninstructions = '''\nHi'''\n";
    let (language, mut parser) = (tree_sitter_toml::LANGUAGE.into(), Parser::new());
    parser.set_language(&language).unwrap();
    let tree = parser.parse(source, None).unwrap();
    let matches = |file: &str| {
        let query = Query::new(&language, &read(&format!("grammars/queries/{file}.scm"))).unwrap();
        let mut found = Vec::new();
        QueryCursor::new().matches(&query, tree.root_node(), source.as_bytes()).for_each(|matched| {
            let language = query
                .property_settings(matched.pattern_index)
                .last()
                .and_then(|set| set.value.as_deref())
                .unwrap_or_default();
            found.push(format!("{} {language}", &source[matched.captures().last().unwrap().node.byte_range()]));
        });
        found
    };
    assert_eq!(matches("highlights"), ["goal ", "evaluation ", "channels "]);
    assert_eq!(matches("injections"), ["'make' bash", "'''\nHi''' markdown"]);
}
