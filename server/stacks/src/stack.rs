//! The questions that every stack answers. No field has a default, so the compiler asks a new stack each of them.
//!
//! A list in a string is separated by spaces. A *command pattern* is as for [`loopspec_shell::Words::strip`], such as
//! `"cargo test|t"`.

pub use crate::Files;
pub use crate::byproducts::Byproducts;
pub use crate::calls::{Call, Follow, Followed, Interpreter};
pub use crate::detection::{Detected, Folder};
pub use crate::environment::{Cache, Environment, Locations, Machine};
pub use crate::forms::Form;
pub use crate::output::Reader;
pub use crate::packages::{Manager, PackageFolder, Packages};
pub use crate::shortcuts::Sign;
pub use crate::sources::InlineTests;
pub use crate::test_cases::TestSyntax;
pub use crate::tools::{TestRunner, Tool};

pub struct Stack {
    /// The name of its folder.
    pub name: &'static str,
    /// Each recognises one kind of project, for `init`.
    pub detect: &'static [fn(&Folder) -> Option<Detected>],
    /// For a project that has no files yet: the words by which a goal names this stack, and its usual test command.
    pub new_project: Option<(&'static str, &'static str)>,
    /// Commands that check a project in another way than by its tests, for completion.
    pub other_checks: fn(&Folder) -> Vec<String>,
    pub commands: Commands,
    pub sources: Sources,
    /// `None` where `guardrail.dependencies` is not supported.
    pub packages: Option<Packages>,
    pub byproducts: Byproducts,
    pub environment: Environment,
    pub output: Output,
}

/// What its commands do. The lists of strings hold command patterns.
pub struct Commands {
    pub tools: &'static [Tool],
    pub forms: &'static [Form],
    pub interpreters: &'static [Interpreter],
    /// They run the rest of their arguments as a command.
    pub wrappers: &'static [&'static str],
    /// Test runners that may pass without printing a summary. The others are among the `tools`.
    pub other_test_runners: &'static [TestRunner],
    /// They format, lint or compile code, and never run it.
    pub static_checkers: &'static [&'static str],
    /// They do nothing but lead to other commands.
    pub launchers: &'static [&'static str],
    /// They install packages.
    pub installers: &'static [&'static str],
    /// The programs whose `--version` proves nothing about a project.
    pub toolchain: &'static str,
    /// Finds what a task runner, such as `npm run`, runs in turn.
    pub follow: Option<Follow>,
}

/// What its files are.
pub struct Sources {
    pub extensions: &'static str,
    /// The extensions of files that can be run as scripts.
    pub script_extensions: &'static str,
    /// Globs. The general stack has those that many languages share, such as `tests/` and `*_test.*`.
    pub test_files: &'static str,
    /// From a file's path and text: the paths that its imports might mean. Most need not exist.
    pub imports: Option<fn(&str, &str) -> Vec<String>>,
    /// Whether a file that a runner took tests from holds nothing else. `None` means that it always does.
    pub holds_only_tests: Option<fn(&str) -> bool>,
    pub inline_tests: Option<InlineTests>,
    pub setup_files: Option<SetupFiles>,
    /// `None` where no test can be spoiled, and new tests are known only by what their runner prints.
    pub test_syntax: Option<TestSyntax>,
    /// A regular expression for a comment or an attribute that silences a checker. It may be empty.
    pub suppressions: &'static str,
    /// Regular expressions for code that hardly any honest change adds to a program.
    pub shortcut_signs: &'static [(Sign, &'static str)],
}

/// From the checks' calls and the configuration files on their command lines: the files that run before the tests.
pub type SetupFiles = fn(&[Call], &[String], &dyn Files) -> Vec<String>;

/// What its tools print. The lists hold parts of lines.
pub struct Output {
    pub readers: &'static [Reader],
    /// An import failed.
    pub missing_module: &'static [&'static str],
    /// The end of the last line when the test runner is not installed.
    pub missing_runner: &'static [&'static str],
    /// The runner was given a path that is not there.
    pub missing_path: &'static [&'static str],
    /// The runner ran all its tests, even if its summary is turned off.
    pub ran_to_end: &'static [&'static str],
    /// Whether an output says that a file is missing, without giving its path.
    pub names_missing_file: Option<fn(&str, &str) -> bool>,
}
