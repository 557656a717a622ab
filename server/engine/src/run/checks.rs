//! Runs one check, and turns its output into a verdict.

use std::path::Path;

use anyhow::Result;
use loopspec_sandbox::{Exit, SERVICE_COMPLAINT, is_launch_failure};

use super::control::{Finished, Listener};
use super::plan::Plan;
use super::{Halt, Runner, Site};
use crate::guard::{Roster, UsersTests};
use crate::record::{CheckResult, Failure, NOT_JUDGED, NOT_RUN, Reason, Stage, Verdict};
use crate::text;
use crate::workspace::{Role, untrusted};
use loopspec_stacks::output::{self, Capture, Found, MAX_FAILURES, MAX_TRANSCRIPT_BYTES, Reading, Transcript};

const MAX_JUNIT_BYTES: usize = 256 * 1024 * 1024;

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
            Some((check, better)) => self.measure(check, better, number == 0, run),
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

    /// Gives what it printed too.
    fn run_once(&self, site: &Site, plan: &Plan, number: u64, stage: Stage) -> Result<(Checked, String)> {
        let (activity, log_name) = match stage {
            Stage::Workspace if number == 0 => ("baseline".to_owned(), "check"),
            Stage::Workspace => (format!("iteration {number}: checking"), "check"),
            Stage::CleanCheckout => (format!("iteration {number}: verifying"), "clean"),
            Stage::UsersTests => (format!("iteration {number}: verifying with your tests"), "original-tests"),
            Stage::Start => (format!("iteration {number}: verifying without the change"), "start"),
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
        job.parts_streams = plan.is_metric;
        let mut stdout = Capture::default();
        let mut transcript = Transcript::default();
        let listener: &mut dyn Listener = if plan.is_metric { &mut stdout } else { &mut transcript };
        let mut finished = self.control.run_heard(&job, plan.timeout, &self.workspace_dir, listener)?;
        // A warning may come after the number. `time` and its like print theirs on stderr.
        let printed = Some(self.control.secrets.clean(&stdout.into_text())).filter(|text| !text.trim().is_empty());
        if plan.only_counts && finished.exit == Exit::Code(1) && finished.output.trim() == "0" {
            finished.exit = Exit::Code(0);
        }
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
        let has_report = junit.is_some();
        let mut reading = junit.map_or_else(|| self.read_output(plan, &finished, &transcript), Ok)?;
        // A metric may well be a count of failing tests.
        let had_failures =
            reading.failures_in_summary > 0 && (has_report || !(plan.is_metric || plan.expects_failures));
        let roster = self
            .log
            .history
            .baseline
            .as_ref()
            .filter(|_| number > 0)
            .and_then(|baseline| baseline.rosters.get(&plan.name));
        // Configuration can mute pytest's summary, and its progress line then shows that it ran to the end.
        let is_muted = output::ran_to_end(&finished.output) && !roster.is_some_and(|roster| roster.reported);
        let must_report =
            (plan.must_report && !is_muted) || roster.is_some_and(|roster| roster.reported && !plan.is_captured);
        let fail = |problem: &str| (Verdict::Fail, Some(problem.to_owned()));
        let (verdict, problem) = match finished.exit {
            _ if let Some(obstacle) = self.obstacle(site, plan, number, &finished) => obstacle,
            Exit::Ended => fail(&format!("timed out after {}", text::seconds(plan.timeout.as_secs_f64()))),
            Exit::Code(0) if junit_problem.is_some() => fail(junit_problem.unwrap_or_default()),
            Exit::Code(0) if had_failures => fail("exited with 0, but its test runner reports failures"),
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
            result.output = output::explanation(&finished.output);
            result.no_test_failed = reading.reported && reading.has_only_loose_failures;
            result.fingerprint = crate::text::fingerprint(&finished.output);
        }
        Ok((Checked { result, reading }, printed.unwrap_or(finished.output)))
    }

    /// Output that cannot be read blocks the run, as any verdict on it would blame the agent.
    fn read_output(&self, plan: &Plan, finished: &Finished, transcript: &Transcript) -> Result<Reading, Halt> {
        let whole = (finished.is_abridged && !plan.is_metric).then(|| self.control.secrets.clean(&transcript.text()));
        let output = whole.as_ref().unwrap_or(&finished.output);
        let blocked =
            |problem: &str| Halt::blocked(Reason::CheckError.because(format!("The check `{}` {problem}", plan.name)));
        let reading = std::panic::catch_unwind(|| Reading::of_runner(output, plan.sole_runner.as_ref()));
        let reading = reading.map_err(|_| {
            blocked("printed something that made loopspec's reader fail. Give the check a `junit` report, which is read instead.")
        })?;
        if transcript.is_incomplete && reading.reported {
            let limit = MAX_TRANSCRIPT_BYTES >> 20;
            return Err(blocked(&format!(
                "printed over {limit} MB of test results, so not all of its tests can be seen. Make it quieter, or give it a `junit` report."
            )));
        }
        Ok(reading)
    }

    /// The verdict if the check never got to its work. It is an error unless the agent could mend the cause.
    fn obstacle(
        &self,
        site: &Site,
        plan: &Plan,
        number: u64,
        finished: &Finished,
    ) -> Option<(Verdict, Option<String>)> {
        let Finished { exit, output, .. } = finished;

        let hidden = site.bounds.hidden.iter().filter(|_| number == 0 && !plan.is_holdout && *exit != Exit::Code(0));
        let needed = hidden.map(|path| path.to_string()).find(|path| output::names_file(output, path));
        let (verdict, problem) = match () {
            _ if output.starts_with(SERVICE_COMPLAINT) && is_launch_failure(*exit, output) => {
                let places =
                    Reading::of(output).failures.into_iter().flat_map(|found| found.places).map(|(file, _)| file);
                let quoted = output.lines().skip(1).flat_map(|line| line.split('"').nth(1)).map(str::to_owned);
                let is_projects = places.chain(quoted).any(|file| site.locate(&self.contract.dir, &file).is_some());
                (if is_projects { Verdict::Fail } else { Verdict::Error }, "a service did not start".to_owned())
            }
            _ if is_launch_failure(*exit, output) || lacks_tool(*exit, output) => {
                (Verdict::Error, "could not start".to_owned())
            }
            _ if plan.is_holdout && number == 0 && output::misses_given_path(output) => {
                (Verdict::Error, "names a path that is not there".to_owned())
            }
            _ => (Verdict::Error, format!("needs {}, which `hidden` keeps out of the workspace", needed?)),
        };
        Some((verdict, Some(problem)))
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
    absentees.extend(changes.altered_examples.iter().filter(|_| plan.runs_doctests).map(|file| Failure {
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
    let is_unfound =
        |line: &str| line.ends_with("not found") && !line.rsplit(": ").nth(1).unwrap_or_default().contains('/');
    (exit == Exit::Code(127) && output.lines().any(is_unfound))
        || (exit == Exit::Code(1) && output::misses_runner(output))
}
