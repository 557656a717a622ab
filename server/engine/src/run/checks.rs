//! Runs one check, and turns its output into a verdict.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use loopspec_sandbox::{Exit, is_launch_failure};
use loopspec_spec::shell::Call;
use loopspec_spec::{Files, Globs, join, tools};

use super::{Runner, Site};
use crate::guard::{Roster, UsersTests};
use crate::output::{self, Found, MAX_FAILURES, Reading};
use crate::record::{CheckResult, Failure, NOT_JUDGED, NOT_RUN, Stage, Verdict};
use crate::workspace::{Role, untrusted};
use crate::{Contract, text};

const MAX_JUNIT_BYTES: usize = 16 * 1024 * 1024;

/// One check, with what is inferred from its command.
pub struct Plan {
    pub name: String,
    pub is_guardrail: bool,
    pub is_judge: bool,
    pub is_holdout: bool,
    /// Its place among the spec's checks.
    index: usize,
    /// It runs tests, as opposed to building or linting.
    pub runs_tests: bool,
    /// It only formats, lints or compiles, so it runs none of the user's tests and may well be about them.
    pub is_static: bool,
    pub runs_doctests: bool,
    /// Scripts that it runs, and manifests that it needs, which the snapshot lacks.
    pub unwritten: Vec<Globs>,
    command: String,
    timeout: Duration,
    junit: Option<String>,
    must_report: bool,
    /// The runner's output is held back, perhaps to be shown only if it fails.
    pub is_captured: bool,
    listing: Vec<(&'static str, &'static str)>,
}

impl Plan {
    /// `calls` holds each check's expansion.
    pub fn all(contract: &Contract, calls: &[Vec<Call>], snapshot: &dyn Files) -> Vec<Self> {
        let spec = &contract.spec;
        let mut lacks = std::collections::HashMap::new();
        let mut plan = |index, check: &loopspec_spec::format::Check, name, calls: &[Call]| {
            let tools = || calls.iter().flat_map(|call| tools::tools_of(&call.words));
            let manifests = tools().filter(|tool| !tool.manifests.is_empty()).filter_map(|tool| {
                let lacking = || {
                    Some(Globs::new("", tool.manifests.split_whitespace())).filter(|g| !snapshot.any(&|p| g.matches(p)))
                };
                lacks.entry(tool.manifests).or_insert_with(lacking).clone()
            });
            let scripts =
                calls.iter().filter_map(|call| call.script.as_ref()).filter(|script| !snapshot.exists(script));
            Self {
                name,
                is_guardrail: index < spec.guardrail.checks.len(),
                is_judge: !check.rubric.is_empty(),
                is_holdout: !check.hidden.is_empty(),
                index,
                runs_tests: calls.iter().any(tools::runs_tests) || check.junit.is_some(),
                is_static: tools::only_inspects(calls),
                runs_doctests: calls.iter().any(|call| call.words.0.iter().any(|word| word.contains("doctest"))),
                unwritten: manifests.chain(scripts.map(|script| Globs::new("", [&*format!("/{script}")]))).collect(),
                command: check.run.text().unwrap_or_default().to_owned(),
                timeout: check.timeout.0,
                junit: check.junit.text().and_then(|path| join(&contract.dir, path)),
                must_report: check.direction().is_none() && calls.iter().any(tools::must_report),
                is_captured: calls.iter().any(|call| tools::runs_tests(call) && call.context.captured),
                listing: tools().filter_map(|tool| tool.listing).collect(),
            }
        };
        let checks = spec.checks().zip(spec.check_names()).zip(calls).enumerate();
        checks.map(|(index, ((check, name), calls))| plan(index, check, name, calls)).collect()
    }
}

pub struct Checked {
    pub result: CheckResult,
    pub reading: Reading,
}

impl Runner<'_> {
    /// `number` is the iteration's, or 0 for the baseline. A judge or a holdout only gets its place marked.
    pub(super) fn check(&self, site: &Site, plan: &Plan, number: u64, stage: Stage) -> Result<Checked> {
        if !plan.is_judge && !plan.is_holdout {
            return self.check_now(site, plan, number, stage);
        }
        let problem = Some(if plan.is_judge { NOT_JUDGED } else { NOT_RUN }.to_owned());
        Ok(Checked { result: CheckResult { problem, ..self.blank_result(plan) }, reading: Reading::default() })
    }

    /// The same for any command, a holdout too.
    pub(super) fn check_now(&self, site: &Site, plan: &Plan, number: u64, stage: Stage) -> Result<Checked> {
        let run = || self.run_once(site, plan, number, stage);
        match self.contract.spec.checks().nth(plan.index).and_then(|check| Some((check, check.direction()?))) {
            Some((check, better)) => self.measure(check, better, run),
            None => Ok(run()?.0),
        }
    }

    fn blank_result(&self, plan: &Plan) -> CheckResult {
        let (name, run) = (plan.name.clone(), self.control.secrets.clean(&plan.command));
        CheckResult {
            name,
            run,
            guardrail: plan.is_guardrail,
            judge: plan.is_judge,
            holdout: plan.is_holdout,
            ..CheckResult::default()
        }
    }

    /// Gives its output too.
    fn run_once(&self, site: &Site, plan: &Plan, number: u64, stage: Stage) -> Result<(Checked, String)> {
        let (activity, log_name) = match stage {
            Stage::Workspace if number == 0 => ("baseline".to_owned(), "check"),
            Stage::Workspace => (format!("iteration {number}: checking"), "check"),
            Stage::CleanCheckout => (format!("iteration {number}: verifying"), "clean"),
            Stage::UsersTests => (format!("iteration {number}: verifying with your tests"), "original-tests"),
            Stage::UsersCommit => ("verifying on your commit".to_owned(), "your-commit"),
        };
        self.control.enter(&format!("{activity}: {}", self.control.secrets.clean(&plan.name)));
        let folder = &site.workspace.folder;
        // A report that the agent wrote must not be taken for the check's.
        if let Some(report) =
            plan.junit.as_ref().map(Path::new).filter(|report| untrusted::has_real_parents(&folder.root, report))
        {
            untrusted::remove(&folder.root.join(report))?;
        }
        let mut job = site.launcher.job(
            &site.workspace,
            if plan.is_holdout { Role::Holdout } else { Role::Check },
            &plan.command,
        )?;
        for (variable, words) in &plan.listing {
            let value = job.env.entry(variable.into()).or_default();
            value.push(if value.is_empty() { words.to_string() } else { format!(" {words}") });
        }
        let finished = self.control.run(&job, plan.timeout, &self.workspace_dir)?;
        let position = plan.index + 1;
        self.log.store(number, &format!("{log_name}-{position}-{}.log", text::slug(&plan.name)), &finished.output)?;
        self.control.proceed()?;

        let junit = plan.junit.as_ref().map(|path| {
            let xml = folder.read_text(path, MAX_JUNIT_BYTES).ok_or("wrote no JUnit report")?;
            output::read_junit(&self.control.secrets.clean(&xml))
                .map_err(|_| "wrote a JUnit report that is not valid XML")
        });
        let (junit, junit_problem) =
            junit.map_or((None, None), |read| read.map_or_else(|e| (None, Some(e)), |r| (Some(r), None)));
        let had_failures = junit.as_ref().is_some_and(|junit| junit.failure_count > 0);
        let mut reading = junit.unwrap_or_else(|| Reading::of(&finished.output));
        let roster = self
            .log
            .history
            .baseline
            .as_ref()
            .filter(|_| number > 0)
            .and_then(|baseline| baseline.rosters.get(&plan.name));
        // Configuration can mute pytest's summary, and its progress line then shows that it ran to the end.
        let is_muted = finished.output.contains("[100%]") && !roster.is_some_and(|roster| roster.reported);
        let must_report =
            (plan.must_report && !is_muted) || roster.is_some_and(|roster| roster.reported && !plan.is_captured);
        let fail = |problem: &str| (Verdict::Fail, Some(problem.to_owned()));
        let (verdict, problem) = match finished.exit {
            exit if is_launch_failure(exit, &finished.output) || lacks_tool(exit, &finished.output) => {
                (Verdict::Error, Some("could not start".to_owned()))
            }
            Exit::Ended => fail(&format!("timed out after {}", text::seconds(plan.timeout.as_secs_f64()))),
            Exit::Code(0) if junit_problem.is_some() => fail(junit_problem.unwrap_or_default()),
            Exit::Code(0) if had_failures => fail("exited with 0, but its report has failures"),
            Exit::Code(0) if must_report && !reading.reported => fail("exited with 0 without reporting its tests"),
            Exit::Code(0) => (Verdict::Pass, None),
            Exit::Code(code) => fail(&format!("exited with {code}")),
        };
        let mut result = CheckResult {
            verdict,
            stage,
            seconds: finished.seconds,
            tests: reading.reported.then_some(reading.ran),
            problem,
            ..self.blank_result(plan)
        };
        if !result.passed() {
            let found = std::mem::take(&mut reading.failures);
            result.failures = found.into_iter().filter_map(|found| self.place(site, found, reading.reported)).collect();
            result.failed = if result.failures.is_empty() {
                0
            } else {
                result.failures.len() + reading.failure_count.saturating_sub(MAX_FAILURES)
            };
            result.output = output::tail(&finished.output);
            result.fingerprint = output::fingerprint(&finished.output);
        }
        Ok((Checked { result, reading }, finished.output))
    }

    /// Without a runner's word for it, a line such as `db.local:5432: refused` is a failure only if it names a file.
    fn place(&self, site: &Site, found: Found, is_from_runner: bool) -> Option<Failure> {
        let place =
            found.places.iter().take(40).find_map(|(file, line)| Some((site.locate(&self.contract.dir, file)?, *line)));
        let (file, line) = place.unzip();
        (is_from_runner || file.is_some()).then_some(Failure { name: found.name, file, line, message: found.message })
    }
}

/// Fails a passing check that left out tests which it ran at the baseline.
pub fn hold_to_roster(Checked { result, reading }: &mut Checked, plan: &Plan, roster: &Roster, changes: &UsersTests) {
    let is_silent = plan.is_captured && !reading.reported;
    let mut absentees = if is_silent { Vec::new() } else { roster.absentees(reading, changes) };
    absentees.extend(changes.altered_doctests.iter().filter(|_| plan.runs_doctests).map(|file| Failure {
        name: file.clone(),
        message: "a doctest that was there at the start has been changed or removed".to_owned(),
        ..Failure::default()
    }));
    if result.passed() && !absentees.is_empty() {
        (result.verdict, result.failed, result.tests) = (Verdict::Fail, absentees.len(), None);
        result.failures = absentees.into_iter().take(MAX_FAILURES).collect();
    }
}

/// A program that the machine lacks, as opposed to a file that the agent has yet to write.
fn lacks_tool(exit: Exit, output: &str) -> bool {
    let last = output.trim_end().lines().next_back().unwrap_or_default();
    let is_unfound =
        |line: &str| line.ends_with("not found") && !line.rsplit(": ").nth(1).unwrap_or_default().contains('/');
    (exit == Exit::Code(127) && output.lines().any(is_unfound))
        || (exit == Exit::Code(1) && last.ends_with(": No module named pytest"))
}
