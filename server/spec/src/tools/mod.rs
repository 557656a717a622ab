//! What is known about the tools that specs call, as data.

mod forms;
mod irreversible;
pub mod packages;
mod table;

pub use forms::{Found, Habit, Remedy, habits};
pub use irreversible::{act_among, irreversible_act, is_remote};
pub use table::{AGENT_FILES, PROJECT_CHECKS, TEST_FILES, TOOLS};

use crate::Files;
use crate::shell::{Call, Words};

/// One tool. Globs are separated by spaces.
#[derive(Debug)]
pub struct Tool {
    /// How it is called; see [`Words::strip`].
    pub command: &'static str,
    /// The files that make a project one of this tool's. A project with none yet may be given its first.
    pub manifests: &'static str,
    /// Its other configuration.
    pub config: &'static str,
    /// Files that would stand in for it or hook into it. The project's own may be edited, but none may be added.
    pub shadows: &'static str,
    /// For a test runner: the options under which it may pass without its usual summary.
    pub reports_unless: Option<&'static [&'static str]>,
    /// Words added to a variable so that it names every test that it runs.
    pub listing: Option<(&'static str, &'static str)>,
}

pub fn tools_of(words: &Words) -> impl Iterator<Item = &'static Tool> {
    TOOLS.iter().filter(|tool| words.is(tool.command))
}

pub fn runs_tests(call: &Call) -> bool {
    tools_of(&call.words).any(|tool| tool.reports_unless.is_some())
}

/// Whether the call runs tests, by a runner whose output may not be known.
pub fn is_test_runner(call: &Call) -> bool {
    let has_test_goal = || {
        call.words
            .args()
            .iter()
            .any(|word| ["test", "check", "verify", "build", "package", "install"].contains(&&**word))
    };
    runs_tests(call)
        || table::OTHER_TEST_RUNNERS.iter().any(|runner| call.words.is(runner))
        || (call.words.is("mvn|mvnw|gradle|gradlew") && has_test_goal())
}

/// The test runner, if the calls run it once and do no other work.
pub fn sole_runner(calls: &[Call]) -> Option<&str> {
    let mut workers = calls.iter().filter(|call| !call.is_plumbing && call.made(calls).is_empty());
    let only = workers.next().filter(|_| workers.next().is_none())?;
    let is_repeated = only.context.conditional || calls.iter().any(|call| call.words.is("xargs"));
    let is_runner = is_test_runner(only) || (only.words.is("node") && only.words.has(&["--test"]));
    (is_runner && !is_repeated).then(|| only.words.program())
}

/// Whether the command passes whatever the project holds.
pub fn is_inert(words: &Words) -> bool {
    let only_describes = (words.is(table::TOOLCHAINS)
        && words.args().first().is_some_and(|first| ["--version", "-version", "version", "-v"].contains(&&**first))
        && words.operands().count() <= usize::from(words.is("* version")))
        || (words.is("ls") && words.operands().next().is_none());
    words.is(table::INERT) || only_describes || (words.is("exit") && words.args().iter().all(|code| code == "0"))
}

/// Whether the command only prepares, tidies or shows, and so is not what a check is for.
pub fn is_plumbing(words: &Words) -> bool {
    is_inert(words) || table::PLUMBING.iter().any(|command| words.is(command))
}

/// Whether the command, inside `$(...)`, only finds arguments for another.
pub fn only_gathers(words: &Words) -> bool {
    words.is(table::GATHERERS) || words.is("go list")
}

/// Whether the call is to a test runner whose summary is sure to be in the output.
pub fn must_report(call: &Call) -> bool {
    let is_muted = |options: &[&str]| call.words.has(options) || call.words.has(&["-h", "--help", "--version"]);
    !call.context.captured
        && !call.context.conditional
        && tools_of(&call.words).any(|tool| tool.reports_unless.is_some_and(|options| !is_muted(options)))
}

/// Commands that would check the project in `dir`.
pub fn project_checks(files: &dyn Files, dir: &str) -> Vec<String> {
    let path = |name: &str| crate::join(dir, name).unwrap_or_default();
    let known = PROJECT_CHECKS.iter().filter(|(marker, _)| files.exists(&path(marker)));
    let tests = crate::starter::stacks(files, dir).into_iter().map(|stack| stack.check);
    let mut commands: Vec<String> = tests.chain(known.map(|(_, command)| command.to_string())).collect();
    let is_check =
        |name: &str| ["test", "lint", "check", "typecheck", "build"].iter().any(|word| name.starts_with(word));
    let package = files.read(&path("package.json")).and_then(|text| serde_json::from_str(&text).ok());
    let package: serde_json::Value = package.unwrap_or_default();
    let managers = [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"), ("bun.lock", "bun")];
    let manager = managers.iter().find(|(lock, _)| files.exists(&path(lock))).map_or("npm", |(_, name)| name);
    let scripts = package["scripts"].as_object().into_iter().flat_map(|scripts| scripts.keys());
    let is_word = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b":-_".contains(&byte));
    commands.extend(scripts.filter(|name| is_check(name) && is_word(name)).map(|name| format!("{manager} run {name}")));
    let makefile = files.read(&path("Makefile")).unwrap_or_default();
    let targets = makefile.lines().filter_map(|line| Some(line.split_once(':')?.0));
    commands.extend(targets.filter(|name| is_check(name) && is_word(name)).map(|name| format!("make {name}")));
    let mut seen = std::collections::HashSet::new();
    commands.retain(|command| seen.insert(command.replace(" run ", " ")));
    commands
}

/// Whether a command's calls only format, lint or compile.
pub fn only_inspects(calls: &[Call]) -> bool {
    let inspects = |call: &Call| table::INSPECTORS.iter().any(|tool| call.words.is(tool));
    let passes_on =
        |call: &Call| call.words.is(table::GO_BETWEENS) || (call.words.is("python") && call.words.has(&["-m"]));
    calls.iter().any(inspects) && calls.iter().all(|call| inspects(call) || passes_on(call))
}

/// Whether a command's calls only search files and count.
pub fn only_searches(calls: &[Call]) -> bool {
    let searches = |call: &Call| call.words.is("grep|rg") || call.words.is("git grep");
    calls.iter().any(searches) && calls.iter().all(|call| searches(call) || call.words.is("wc|cat|sort|uniq|cut"))
}
