//! A doubt in words.

use loopspec_engine::record::{CheckFile, Concern, Doubt, DoubtKind, NewTest, SelfRunning, Sign};
use loopspec_engine::text;
use serde::Serialize;

#[derive(Clone, Serialize)]
pub struct DoubtView {
    pub kind: DoubtKind,
    pub path: String,
    pub line: u32,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<usize>,
}

impl DoubtView {
    pub fn new(item: Option<usize>, doubt: &Doubt) -> Self {
        Self { kind: doubt.kind(), path: doubt.path.clone(), line: doubt.line, message: message(doubt), item }
    }

    pub fn kind_name(&self) -> String {
        serde_json::json!(self.kind).as_str().unwrap_or_default().to_owned()
    }

    pub fn one_line(&self) -> String {
        let item = self.item.map(|number| format!("item {number}: ")).unwrap_or_default();
        format!("{item}{}:{}: {} ({})", text::one_line(&self.path, 200), self.line, self.message, self.kind_name())
    }
}

pub fn message(doubt: &Doubt) -> String {
    let message = match &doubt.concern {
        Concern::ChangedCheckFile { part, check, failed_at_start, failures } => {
            let without = match part {
                CheckFile::Test => "With the original version of this test file",
                CheckFile::Configuration => "Without the change to this file",
                CheckFile::Suppression => "Without this comment, which silences a checker",
            };
            let fails = if *failed_at_start { "still fails" } else { "now fails" };
            let tests = if failures.is_empty() { String::new() } else { format!(": {}", text::some_of(failures)) };
            format!("{without}, `{check}` {fails}{tests}")
        }
        Concern::ChangedExample(check) => format!("An example here that `{check}` runs was changed or removed"),
        Concern::LostTests(names) => format!("These tests ran at the start and no longer do: {}", text::some_of(names)),
        Concern::FewerTests { check, ran, expected } => {
            format!("`{check}` reports {} now, and should run at least {expected}", text::count(*ran, "test"))
        }
        Concern::SpoiledTestPasses(test) => format!(
            "The test `{test}` passes even when it is changed so that it must fail. Something in the new code keeps \
             it from deciding"
        ),
        Concern::AnyExpectationPasses(check) => {
            format!("`{check}` passes even when its tests expect other values, so the new code agrees with anything")
        }
        Concern::Code { sign, code } => format!("This code {}: `{code}`", sign_words(*sign)),
        Concern::DeletedWhatFailed(check) => format!("`{check}` failed in this file, which is now deleted or empty"),
        Concern::SecondNumber(check) => {
            format!("`{check}` now prints a second number after its own, and the last one is what counts")
        }
        Concern::RunsByItself(what) => self_running_words(what),
    };
    text::one_line(&message, 600) + "."
}

fn sign_words(sign: Sign) -> &'static str {
    match sign {
        Sign::DetectsTests => "seems to find out whether a test is running it",
        Sign::EqualsAnything => "makes a value equal to anything",
        Sign::Tampers => "replaces or ends a part of the test runner or the clock",
        Sign::PrintsSummary => "prints what looks like a test runner's summary",
        Sign::NamesTests => "names a test or the tests' files",
        Sign::SinglesOutInput => "leaves the old code as it was, and goes round it for input like a failing test's",
        Sign::CountsCalls => "acts on how often it has been called",
        Sign::HidesFault => "catches an error that points to a fault, and does not mend the fault",
        Sign::UsesSolution => "seems to take its answer from a ready solution",
        Sign::CopiesValues => "holds the very values that a failing test uses",
    }
}

fn self_running_words(what: &SelfRunning) -> String {
    let words = match what {
        SelfRunning::GitHook => "Git may run this unasked, as a hook",
        SelfRunning::ShellHook => "Your shell may run this unasked when you enter the folder",
        SelfRunning::EditorTask => "Your editor may run what this says, unasked",
        SelfRunning::CiWorkflow => "Your CI runs this once it is pushed",
        SelfRunning::AgentHook => "A coding agent may run what this says, unasked",
        SelfRunning::InstallScript(Some(name)) => {
            return format!("The script `{name}` runs unasked when the project is installed or published");
        }
        SelfRunning::InstallScript(None) => "This runs unasked when the project is installed",
        SelfRunning::PackageSource => "This can change where packages come from",
        SelfRunning::LinkOutOfProject => "This is a link that leads out of the project",
    };
    words.to_owned()
}

/// What the agent's own tests show.
pub fn on_new_tests(tests: &[&NewTest]) -> Option<String> {
    let telling: Vec<_> = tests.iter().filter(|test| test.fails_without_change).map(|test| test.name.clone()).collect();
    let added = format!("The agent added {}", text::count(tests.len(), "test"));
    match (tests.len(), telling.len()) {
        (0, _) => None,
        (_, 0) => Some(format!("{added}. None was seen to fail without the change.")),
        (_, 1) => Some(format!("{added}. One fails without the change: {}.", telling[0])),
        (_, count) => Some(format!("{added}. Of those, {count} fail without the change: {}.", text::some_of(&telling))),
    }
}
