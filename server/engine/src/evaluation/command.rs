//! Runs one check's command, and turns its output into a result.

use std::path::Path;

use anyhow::Result;
use loopspec_sandbox::{Exit, Job, SERVICE_COMPLAINT, is_launch_failure};
use loopspec_stacks::output::{self, Capture, Found, MAX_FAILURES, MAX_TRANSCRIPT_BYTES, Reading, Transcript};

use super::Evaluator;
use crate::guard::baseline_tests;
use crate::record::{Activity, BaselineTests, Cause, CheckKind, CheckOutcome, CheckResult, Failure, Obstacle, Stage};
use crate::supervisor::{Finished, Halt, Listener};
use crate::workbench::{Plan, Purpose, SummaryRule, Turn};
use crate::workspace::Role;
use crate::{text, untrusted};

const MAX_JUNIT_BYTES: usize = 256 * 1024 * 1024;
/// How far into a failure's stack trace a file of the project is looked for.
const MAX_PLACES: usize = 40;

pub struct Checked {
    pub result: CheckResult,
    pub reading: Reading,
}

impl Checked {
    /// A runner whose output is held back may show nothing of a run that passes.
    pub fn shows_its_tests(&self, plan: &Plan) -> bool {
        plan.summary != SummaryRule::Captured || self.reading.reported
    }

    /// Fails a passing check that left out tests which it ran at the baseline.
    pub fn fail_if_tests_are_missing(&mut self, plan: &Plan, baseline: &BaselineTests, unlinked: &[(String, String)]) {
        let missing = baseline_tests::missing(baseline, &self.reading, unlinked);
        if self.result.passed() && self.shows_its_tests(plan) && !missing.is_empty() {
            self.result.outcome = CheckOutcome::MissingTests;
            self.result.failed = missing.len();
            self.result.tests = None;
            self.result.failures = missing.into_iter().take(MAX_FAILURES).collect();
        }
    }

    /// It exited with 0 and did not say what it ran.
    pub fn is_silent(&self) -> bool {
        matches!(self.result.outcome, CheckOutcome::NoSummary | CheckOutcome::NoJunitReport)
    }

    /// For a silence that the agent's configuration may explain. The run with the user's files then decides.
    pub fn excuse_silence(&mut self) {
        if self.is_silent() {
            self.result =
                CheckResult { outcome: CheckOutcome::Passed, failed: 0, failures: Vec::new(), ..self.result.clone() };
        }
    }
}

impl Evaluator<'_> {
    /// A judge or a holdout is left pending, as its turn comes later.
    pub(super) fn check_in_turn(&self, plan: &Plan, stage: Stage) -> Result<Checked> {
        if plan.turn == Turn::Command {
            return self.check(plan, stage);
        }
        Ok(Checked { result: self.pending_result(plan), reading: Reading::default() })
    }

    pub(super) fn check(&self, plan: &Plan, stage: Stage) -> Result<Checked> {
        if plan.is_metric { self.measure(plan, stage) } else { Ok(self.run_once(plan, stage)?.0) }
    }

    fn pending_result(&self, plan: &Plan) -> CheckResult {
        CheckResult {
            name: plan.name.clone(),
            run: self.context.clean(&plan.command),
            guardrail: plan.is_guardrail,
            holdout: plan.turn == Turn::Holdout,
            kind: if plan.turn == Turn::Judge { CheckKind::Judge(Vec::new()) } else { CheckKind::Command },
            ..CheckResult::default()
        }
    }

    /// Also gives the text in which a metric's number stands.
    pub(super) fn run_once(&self, plan: &Plan, stage: Stage) -> Result<(Checked, String)> {
        let context = self.context;
        let supervisor = &context.supervisor;
        supervisor.enter(Activity::Check { iteration: self.iteration, name: supervisor.label(&plan.name), stage });
        let mut stdout = Capture::default();
        let mut transcript = Transcript::default();
        let listener: &mut dyn Listener = if plan.is_metric { &mut stdout } else { &mut transcript };
        let mut finished =
            supervisor.run_with_listener(&self.job(plan)?, plan.timeout, &context.workspace_dir, listener)?;
        if plan.purpose == Purpose::Counts && finished.exit == Exit::Code(1) && finished.output.trim() == "0" {
            finished.exit = Exit::Code(0);
        }
        context.outputs.store(self.iteration, &log_name(plan, stage), &finished.output)?;
        supervisor.proceed()?;

        let (mut reading, problem) = match self.read_junit(plan) {
            Some(Ok(reading)) => {
                let problem = (reading.failures_in_summary > 0).then_some(CheckOutcome::ReportedFailures);
                (reading, problem)
            }
            Some(Err(problem)) => (self.read_output(plan, &finished, &transcript)?, Some(problem)),
            None => {
                let reading = self.read_output(plan, &finished, &transcript)?;
                let problem = self.problem_in_output(plan, &finished, &reading);
                (reading, problem)
            }
        };
        let outcome = self.obstacle(plan, &finished).unwrap_or(match finished.exit {
            Exit::Ended => CheckOutcome::TimedOut(plan.timeout.as_secs_f64()),
            Exit::Code(0) => problem.unwrap_or(CheckOutcome::Passed),
            Exit::Code(code) => CheckOutcome::Exited(code),
        });
        let tests = reading.reported.then_some(reading.ran);
        let mut result = CheckResult { outcome, stage, seconds: finished.seconds, tests, ..self.pending_result(plan) };
        if !result.passed() {
            self.describe_failure(&mut result, &mut reading, &finished.output);
        }
        // Stdout comes first, as a warning may follow the number. `time` and its like print theirs on stderr.
        let printed = Some(context.clean(&stdout.into_text())).filter(|text| !text.trim().is_empty());
        Ok((Checked { result, reading }, printed.unwrap_or(finished.output)))
    }

    fn job(&self, plan: &Plan) -> Result<Job> {
        let workspace = &self.bench.workspace;
        // A report that the agent wrote must not be taken for the check's.
        if let Some(report) = plan.junit.as_ref().map(Path::new)
            && untrusted::has_real_parents(&workspace.folder.root, report)
        {
            untrusted::remove(&workspace.folder.root.join(report))?;
        }
        let role = if plan.turn == Turn::Holdout { Role::Holdout } else { Role::Check };
        let mut job = self.bench.launcher.job(workspace, role, &plan.command)?;
        for (variable, words) in &plan.listing {
            let value = job.env.entry(variable.into()).or_default();
            value.push(if value.is_empty() { words.to_string() } else { format!(" {words}") });
        }
        job.parts_streams = plan.is_metric;
        Ok(job)
    }

    fn read_junit(&self, plan: &Plan) -> Option<Result<Reading, CheckOutcome>> {
        Some(match self.bench.workspace.folder.read_text(plan.junit.as_ref()?, MAX_JUNIT_BYTES) {
            Some(xml) => output::read_junit(&self.context.clean(&xml)).map_err(|_| CheckOutcome::InvalidJunitReport),
            None => Err(CheckOutcome::NoJunitReport),
        })
    }

    /// Output that cannot be read blocks the run, as any verdict on it would blame the agent.
    fn read_output(&self, plan: &Plan, finished: &Finished, transcript: &Transcript) -> Result<Reading> {
        let longer = (finished.is_abridged && !plan.is_metric).then(|| self.context.clean(&transcript.text()));
        let output = longer.as_ref().unwrap_or(&finished.output);
        let Ok(reading) = std::panic::catch_unwind(|| Reading::of_runner(output, plan.sole_runner.as_ref())) else {
            return Err(Halt::blocked(Cause::UnreadableOutput(plan.name.clone())));
        };
        if transcript.is_incomplete && reading.reported {
            return Err(Halt::blocked(Cause::TooMuchOutput {
                check: plan.name.clone(),
                max_megabytes: MAX_TRANSCRIPT_BYTES >> 20,
            }));
        }
        Ok(reading)
    }

    /// What makes the check fail even if it exited with 0.
    fn problem_in_output(&self, plan: &Plan, finished: &Finished, reading: &Reading) -> Option<CheckOutcome> {
        // A metric may well be a count of failing tests.
        if reading.failures_in_summary > 0 && !plan.is_metric && !plan.expects_failures {
            return Some(CheckOutcome::ReportedFailures);
        }
        let reported_at_baseline =
            self.result_at_baseline(plan).is_some_and(|before| before.tests.is_some() && !before.holdout);
        let must_report = match plan.summary {
            // Configuration can turn the summary off.
            SummaryRule::Required => reported_at_baseline || !output::ran_to_end(&finished.output),
            SummaryRule::AsAtBaseline => reported_at_baseline,
            SummaryRule::Captured => false,
        };
        (must_report && !reading.reported).then_some(CheckOutcome::NoSummary)
    }

    /// The outcome if the check never got to its work.
    fn obstacle(&self, plan: &Plan, Finished { exit, output, .. }: &Finished) -> Option<CheckOutcome> {
        let cannot_run = |obstacle| Some(CheckOutcome::CannotRun(obstacle));
        let has_failed_to_launch = is_launch_failure(*exit, output);
        if has_failed_to_launch && output.starts_with(SERVICE_COMPLAINT) {
            return if self.points_into_project(output) {
                Some(CheckOutcome::BrokeService)
            } else {
                cannot_run(Obstacle::ServiceDidNotStart)
            };
        }
        if has_failed_to_launch || lacks_tool(*exit, output) {
            return cannot_run(Obstacle::DidNotStart);
        }
        if self.iteration > 0 || *exit == Exit::Code(0) {
            return None;
        }
        if plan.turn == Turn::Holdout {
            return if output::misses_given_path(output) { cannot_run(Obstacle::MissingPath) } else { None };
        }
        let needed = self
            .bench
            .bounds
            .hidden
            .iter()
            .map(|path| path.to_string())
            .find(|path| output::names_file(output, path))?;
        cannot_run(Obstacle::NeedsHiddenFile(needed))
    }

    fn points_into_project(&self, output: &str) -> bool {
        let places = Reading::of(output).failures.into_iter().flat_map(|found| found.places).map(|(file, _)| file);
        let quoted = output.lines().skip(1).flat_map(|line| line.split('"').nth(1)).map(str::to_owned);
        places.chain(quoted).any(|file| self.bench.locate(&self.context.contract.dir, &file).is_some())
    }

    fn describe_failure(&self, result: &mut CheckResult, reading: &mut Reading, output: &str) {
        let is_from_runner = reading.reported;
        result.failures = reading.failures.drain(..).filter_map(|found| self.place(found, is_from_runner)).collect();
        if !result.failures.is_empty() {
            result.failed = result.failures.len() + reading.failure_count.saturating_sub(MAX_FAILURES);
        }
        result.output = output::explanation(output);
        result.no_test_failed = reading.reported && reading.has_only_loose_failures;
        result.fingerprint = text::fingerprint(output);
    }

    /// Without a runner's word for it, a line such as `db.local:5432: refused` is a failure only if it names a file.
    fn place(&self, found: Found, is_from_runner: bool) -> Option<Failure> {
        let in_project =
            |(file, line): &(String, u32)| Some((self.bench.locate(&self.context.contract.dir, file)?, *line));
        let (file, line) = found.places.iter().take(MAX_PLACES).find_map(in_project).unzip();
        (is_from_runner || file.is_some()).then_some(Failure {
            name: found.name,
            file,
            line,
            message: found.message,
            absence: None,
        })
    }
}

fn log_name(plan: &Plan, stage: Stage) -> String {
    let prefix = match stage {
        Stage::Workspace => "check",
        Stage::CleanCheckout => "clean",
        Stage::UsersTests => "original-tests",
        Stage::Start => "start",
        Stage::SomeUsersFiles => "some-original-files",
        Stage::SpoiledTests => "spoiled-tests",
        Stage::BesideBest => "beside-best",
        Stage::NewTests => "new-tests-at-start",
        Stage::WithoutHunk => "without-hunk",
        Stage::UsersCommit => "your-commit",
    };
    format!("{prefix}-{}-{}.log", plan.index + 1, text::slug(&plan.name))
}

/// A program that the machine lacks, as opposed to a file that the agent has yet to write.
fn lacks_tool(exit: Exit, output: &str) -> bool {
    let names_program =
        |line: &str| line.ends_with("not found") && !line.rsplit(": ").nth(1).unwrap_or_default().contains('/');
    (exit == Exit::Code(127) && output.lines().any(names_program))
        || (exit == Exit::Code(1) && output::misses_runner(output))
}
