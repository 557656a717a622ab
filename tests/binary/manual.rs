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

fn blocks(page: &str, language: &str) -> Vec<String> {
    let (text, fence) = (read(page), format!("```{language}\n"));
    text.split(&fence).skip(1).map(|rest| rest.split("```").next().unwrap().to_owned()).collect()
}

#[test]
fn each_command_of_the_tutorial_ends_as_it_says() {
    let expect = |line: &str| match line.split_once("# exits with ") {
        Some((command, rest)) => format!("code=0; {command} || code=$?; [ $code = {} ]\n", &rest[..1]),
        None => format!("{line}\n"),
    };
    let script: String = blocks("docs/tutorial.md", "sh").concat().lines().map(expect).collect();
    let identity = "git config --global user.name t; git config --global user.email t@t";
    let shown = Project::new(&[]).sh(&format!("cd; PATH=$(dirname $LOOPSPEC):$PATH; {identity}\n{script}"));
    assert!(shown.contains("Task fit: green") && shown.contains("\trefs/heads/loop/slugs/2\n"), "{shown}");
}

#[test]
fn the_recipes_have_no_finding_but_for_what_they_leave_out() {
    for recipe in blocks("docs/recipes.md", "toml") {
        let findings = Analysis::new(recipe, &NoFiles).findings;
        assert!(findings.iter().all(|found| found.code == "missing-slot"), "{findings:?}");
    }
}

#[test]
fn every_link_leads_to_a_page_and_a_heading() {
    let docs = fs::read_dir(Path::new(REPOSITORY).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let top = ["README.md", "CHANGELOG.md"].map(|name| Path::new(REPOSITORY).join(name));
    for page in docs.chain(top).filter(|path| path.extension().is_some_and(|found| found == "md")) {
        let text = fs::read_to_string(&page).unwrap();
        for link in
            text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap()).filter(|link| !link.contains(':'))
        {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = || {
                fs::read_to_string(&target)
                    .unwrap()
                    .to_lowercase()
                    .contains(&format!("# {}\n", heading.replace('-', " ")))
            };
            assert!(target.exists() && (heading.is_empty() || has_heading()), "{link} in {}", page.display());
        }
    }
}

#[test]
fn the_readmes_spec_is_sound_and_runnable() {
    let analysis = Analysis::new(blocks("README.md", "toml").remove(0), &NoFiles);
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
    for (reason, meaning) in loopspec_view::REASONS {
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
