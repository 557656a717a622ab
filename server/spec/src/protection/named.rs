//! The files that a check's commands name, told apart by the part that they play.

use crate::{Files, join};
use loopspec_stacks::calls::Call;
use loopspec_stacks::{sources, tools};

const VERIFYING: &[&str] = &["test", "tests", "check", "checks", "verify", "lint", "assert", "compare", "ci"];
const HELPING: &[&str] = &["helper", "helpers", "common"];
const GRADING: &[&str] = &[
    "score",
    "scoring",
    "scorer",
    "grade",
    "grader",
    "grading",
    "eval",
    "evaluate",
    "evaluation",
    "bench",
    "benchmark",
];
const STAGING: &[&str] = &["mock", "fake", "stub", "seed", "fixture", "fixtures"];

const EXPECTING: &[&str] = &["expected", "expect", "golden", "want", "wanted", "reference"];
const COMPARERS: &str = "diff|cmp";
const CONFIG_OPTIONS: &[&str] = &["--config", "--config-file", "-c", "--project", "-p", "-f", "--require", "--rcfile"];

fn has_word(path: &str, words: &[&str]) -> bool {
    path.to_lowercase().split(|c: char| !c.is_alphabetic()).any(|word| words.contains(&word))
}

pub fn says_it_verifies(path: &str) -> bool {
    has_word(path, VERIFYING)
}

/// Whether the call's script is part of the check, and not the program under test, which the agent must be free to
/// change. A script counts as the program under test if its name has no word such as "test" or "check", and either
/// its output is compared or a shell script calls it.
pub fn is_verifier(call: &Call) -> bool {
    let path = call.script.as_deref().unwrap_or_default();
    let is_further_script = path.ends_with(".sh") && !call.context.captured && !call.words.is("source|.");
    let is_subject = call.context.compared || (call.in_shell_script && !is_further_script);
    let is_module = loopspec_stacks::calls::module_call(&call.words).is_some();
    says_it_verifies(path) || (!is_subject && (!is_module || has_word(path, GRADING)))
}

/// Whether a service's script is a start script or a mock. Any other is often the very program under development.
pub fn is_test_support(service: &str) -> bool {
    service.ends_with(".sh") || has_word(service, STAGING) || has_word(service, VERIFYING)
}

/// The modules that the calls' Python scripts import from their own folder, and whose names suggest grading or testing.
pub fn graders(calls: &[Call], files: &dyn Files) -> Vec<String> {
    let scripts = calls.iter().filter_map(|call| call.script.as_ref()).filter(|script| script.ends_with(".py"));
    let imported = scripts.flat_map(|script| {
        let text = files.read(script).unwrap_or_default();
        let lines = text
            .lines()
            .filter_map(|line| line.strip_prefix("import ").or_else(|| line.strip_prefix("from ")?.split(' ').next()));
        let modules = lines
            .flat_map(|names| names.split([',', ' ']))
            .filter(|name| has_word(name, GRADING) || has_word(name, VERIFYING));
        Vec::from_iter(modules.filter_map(|name| join(&format!("{script}/.."), &format!("{name}.py"))))
    });
    imported.filter(|path| files.exists(path)).collect()
}

/// The source files that a check mentions or sources, and whose names suggest testing.
pub fn verifying_code(calls: &[Call], files: &dyn Files) -> Vec<String> {
    let mentioned = calls.iter().flat_map(|call| {
        let paths = call.words.0.iter().filter_map(|word| join(&call.dir, word));
        let modules = join(&call.dir, &format!("{}.py", call.words.program()));
        paths.chain(modules).chain(call.script.clone())
    });

    let is_outside_source =
        |path: &str| !path.contains('/') || has_word(path.split('/').next().unwrap_or_default(), &["scripts", "tools"]);
    let verifies = |path: &String| {
        sources::is_source_file(path)
            && is_outside_source(path)
            && (has_word(path, VERIFYING) || has_word(path, HELPING))
    };
    mentioned.filter(verifies).filter(|path| files.exists(path)).collect()
}

/// The files that a check compares a program's output with.
pub fn expected_outputs(calls: &[Call], files: &dyn Files) -> Vec<String> {
    let runs_program = calls.iter().any(|call| !call.is_plumbing && !call.leads_on && !call.words.is(COMPARERS));
    let mut found = Vec::new();
    for call in calls.iter().filter(|call| call.words.is(COMPARERS)) {
        let operands = call.words.operands().filter_map(|(_, word)| join(&call.dir, word));
        let existing: Vec<_> = operands.filter(|path| files.exists(path)).collect();
        // Of two files of the project, either may be the one that the agent is to mend.
        let is_only_one = runs_program && existing.len() == 1;
        found.extend(existing.into_iter().filter(|path| is_only_one || has_word(path, EXPECTING)));
    }
    found
}

/// Configuration that a known tool is given on its command line, and the set-up files that any of it names.
pub fn configuration(calls: &[Call], files: &dyn Files) -> Vec<String> {
    let of_tools = calls.iter().filter(|call| tools::tools_of(&call.words).any(|tool| !tool.config.is_empty()));
    let given = of_tools
        .flat_map(|call| CONFIG_OPTIONS.iter().filter_map(|option| join(&call.dir, call.words.value_of(&[option])?)));
    let mut found: Vec<_> = given.filter(|path| files.exists(path)).collect();
    found.extend(sources::setup_files(calls, &found, files));
    found
}
