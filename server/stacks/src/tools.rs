//! What a command is for: testing, checking code without running it, or only preparing and tidying.

use loopspec_shell::Words;

use crate::STACKS;
use crate::calls::{Call, module_call};
use crate::detection::Folder;
use crate::stack::Commands;

/// Files that steer the next iteration's agent.
pub const AGENT_FILES: &str = "CLAUDE.md CLAUDE.local.md AGENTS.md AGENTS.override.md GEMINI.md .claude .mcp.json \
    .agents .codex .gemini .opencode opencode.json opencode.jsonc";

/// Lists of files that checkers pass over.
pub const IGNORE_LISTS: &str = ".ignore .*ignore";

const ALWAYS_PASSING: &str = "true|:|echo|printf|sleep|date|pwd|set";
const PLUMBING: &str = "cat|tee|head|tail|wc|sort|mkdir|rm|cp|mv|touch|chmod|kill|pkill|source|.|pushd|popd|trap|wait";
const ARGUMENT_FINDERS: &[&str] =
    &["ls|find|grep|sed|awk|cut|tr|dirname|basename|realpath|readlink|uname|nproc|which|git", "go list"];

/// The files that steer a tool, and what it prints. A command may match several.
#[derive(Debug)]
pub struct Tool {
    /// A command pattern.
    pub command: &'static str,
    /// Globs of the files that make a project one of this tool's. A project with none yet may be given its first.
    pub manifests: &'static str,
    /// Globs of its other configuration. If there are any, the stack's lock files count as configuration too.
    pub config: &'static str,
    /// Files that would stand in for it or hook into it. The project's own may be edited, but none may be added.
    pub shadows: &'static str,
    /// Marks a test runner, which must print its summary to pass, unless it is given one of these options.
    pub reports_unless: Option<&'static [&'static str]>,
    /// Whether a call, or the configuration in its folder, picks a reporter whose output is not read.
    pub(crate) has_unknown_reporter: Option<fn(&Words, &Folder) -> bool>,
    /// A variable, and words to add to it so that the runner names every test that it runs.
    pub listing: Option<(&'static str, &'static str)>,
}

impl Tool {
    pub(crate) const PLAIN: Self = Self {
        command: "",
        manifests: "",
        config: "",
        shadows: "",
        reports_unless: None,
        has_unknown_reporter: None,
        listing: None,
    };

    /// Globs of all its configuration but the manifests.
    pub fn config_files(&self) -> Vec<&'static str> {
        let mut globs: Vec<_> = self.config.split_whitespace().collect();
        let owner = STACKS.iter().find(|stack| stack.commands.tools.iter().any(|tool| tool.command == self.command));
        if !globs.is_empty()
            && let Some(packages) = owner.and_then(|stack| stack.packages.as_ref())
        {
            globs.extend(packages.lock_files());
        }
        globs
    }
}

pub struct TestRunner {
    /// A command pattern.
    pub command: &'static str,
    /// If any are listed, it runs tests only with one of these arguments. A `*` may stand at an argument's start.
    pub with_one_of: &'static str,
}

impl TestRunner {
    fn is_called_by(&self, words: &Words) -> bool {
        let fits =
            |word: &str, argument: &str| argument.strip_prefix('*').map_or(word == argument, |end| word.ends_with(end));
        let is_given = |argument| words.args().iter().any(|word| fits(word, argument));
        words.is(self.command) && (self.with_one_of.is_empty() || self.with_one_of.split(' ').any(is_given))
    }
}

pub fn all() -> impl Iterator<Item = &'static Tool> {
    STACKS.iter().flat_map(|stack| stack.commands.tools)
}

pub fn tools_of(words: &Words) -> impl Iterator<Item = &'static Tool> {
    all().filter(|tool| words.is(tool.command))
}

fn is_among(words: &Words, list: fn(&Commands) -> &'static [&'static str]) -> bool {
    STACKS.iter().flat_map(|stack| list(&stack.commands)).any(|pattern| words.is(pattern))
}

/// Whether the call is to a test runner that usually prints a summary.
pub fn runs_tests(call: &Call) -> bool {
    tools_of(&call.words).any(|tool| tool.reports_unless.is_some())
}

/// Whether the call runs tests, by a runner whose output may not be known.
pub fn is_test_runner(call: &Call) -> bool {
    let mut others = STACKS.iter().flat_map(|stack| stack.commands.other_test_runners);
    runs_tests(call) || others.any(|runner| runner.is_called_by(&call.words))
}

/// Whether the call runs the examples in documentation, which cannot be put back as other tests are.
pub fn runs_examples(call: &Call) -> bool {
    call.words.0.iter().any(|word| word.contains("doctest"))
}

/// The test runner, if the calls run it once and do no other work.
pub fn sole_runner(calls: &[Call]) -> Option<&Words> {
    let workers: Vec<_> = calls.iter().filter(|call| !call.is_plumbing && call.made(calls).is_empty()).collect();
    let [only] = workers[..] else { return None };
    let is_repeated = only.context.conditional || calls.iter().any(|call| call.words.is("xargs"));
    (is_test_runner(only) && !is_repeated).then_some(&only.words)
}

/// Whether the command passes whatever the project holds.
pub fn is_inert(words: &Words) -> bool {
    let asks_version =
        words.args().first().is_some_and(|first| ["--version", "-version", "version", "-v"].contains(&&**first))
            && words.operands().count() <= usize::from(words.is("* version"))
            && STACKS.iter().any(|stack| words.is(stack.commands.toolchain));
    let lists_folder = words.is("ls") && words.operands().next().is_none();
    let exits_well = words.is("exit") && words.args().iter().all(|code| code == "0");
    words.is(ALWAYS_PASSING) || asks_version || lists_folder || exits_well
}

/// Whether the command only prepares, tidies or shows, and so is not what a check is for.
pub fn is_plumbing(words: &Words) -> bool {
    is_inert(words) || words.is(PLUMBING) || is_among(words, |commands| commands.installers)
}

/// Whether the command, inside `$(...)`, only finds arguments for another.
pub fn only_gathers(words: &Words) -> bool {
    ARGUMENT_FINDERS.iter().any(|pattern| words.is(pattern))
}

pub(crate) fn has_unknown_reporter(words: &Words, folder: &Folder) -> bool {
    tools_of(words).filter_map(|tool| tool.has_unknown_reporter).any(|has| has(words, folder))
}

/// Whether the call is to a test runner whose summary is sure to be in the output.
pub fn must_report(call: &Call) -> bool {
    let is_muted = |options: &[&str]| call.words.has(options) || call.words.has(&["-h", "--help", "--version"]);
    !call.context.captured
        && !call.context.conditional
        && !call.has_unknown_reporter
        && tools_of(&call.words).any(|tool| tool.reports_unless.is_some_and(|options| !is_muted(options)))
}

/// Whether a command's calls only format, lint or compile.
pub fn only_inspects(calls: &[Call]) -> bool {
    let inspects = |call: &Call| is_among(&call.words, |commands| commands.static_checkers);
    let passes_on =
        |call: &Call| is_among(&call.words, |commands| commands.launchers) || module_call(&call.words).is_some();
    let lists_files = |call: &Call| call.words.is("git ls-files") || call.words.is("ls|find|xargs|cd");
    calls.iter().any(inspects) && calls.iter().all(|call| inspects(call) || passes_on(call) || lists_files(call))
}

/// Whether a command's calls only search files and count.
pub fn only_searches(calls: &[Call]) -> bool {
    let searches = |call: &Call| call.words.is("grep|rg") || call.words.is("git grep");
    calls.iter().any(searches) && calls.iter().all(|call| searches(call) || call.words.is("wc|cat|sort|uniq|cut"))
}
