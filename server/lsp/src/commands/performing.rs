//! What each command asks of the engine.

use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use loopspec_engine::{Addressee, Answer, Contract, Delivery, LiveReader, Loop, Observer, Options, RunStatus, text};
use loopspec_view::{ProbeView, RunView, Tone, steering};

use super::{Arguments, Command, Reply};
use crate::document::{Home, View};
use crate::lsp::MessageType;
use crate::progress::{News, Reporter};
use crate::{StartRunner, asking};

const RUNNER_POLL: Duration = Duration::from_millis(100);
const HUNKS_BUDGET: Duration = Duration::from_mins(2);

pub struct Work {
    pub runs: Loop,
    pub view: View,
    pub home: Home,
    pub arguments: Arguments,
    pub options: Options,
    pub reporter: Reporter,
    pub start_runner: StartRunner,
}

fn inform(message: impl Into<String>) -> Reply {
    Reply::Say(MessageType::INFO, message.into())
}

fn outcome(status: RunStatus) -> Reply {
    let run = RunView::new(status);
    Reply::Say(if run.tone == Tone::Bad { MessageType::WARNING } else { MessageType::INFO }, run.one_line())
}

impl Work {
    pub fn perform(&self, command: Command) -> Result<Reply> {
        let Self { runs, arguments, options, reporter, .. } = self;
        let item = arguments.item;
        let addressee = item.map_or(Addressee::TheOnlyOne, Addressee::Item);
        let hunk = || arguments.hunk.as_deref().context("this command needs a hunk: use it in a review");
        Ok(match command {
            Command::Step | Command::Run | Command::Fresh => self.run(command)?,
            Command::Approve => {
                let waiting = runs.recorded_status()?.map(|status| status.waiting()).unwrap_or_default();
                let is_asked = |shown: &String| waiting.iter().any(|waiting| waiting.token() == *shown);
                ensure!(
                    arguments.question.as_ref().is_none_or(is_asked),
                    "nothing was approved, as the question has changed since it was shown: read it again"
                );
                let approval = arguments.approval.unwrap_or_default();
                outcome(runs.approve_and_act(approval, addressee, &self.contract()?, options, reporter)?)
            }
            Command::Reject => {
                outcome(runs.answer(&Answer::Reject { note: arguments.note.clone() }, addressee, None)?)
            }
            Command::Stop => inform(if runs.stop()? { "Stopped." } else { "Nothing is running." }),
            Command::StopAfter => inform(steering::stopped(runs.stop_after()?.into(), true)),
            Command::Tell => self.tell()?,
            Command::Rewind => {
                runs.rewind(arguments.iteration.context("name the iteration to go back to")?, item)?;
                self.check_again(item)?
            }
            Command::Drop => {
                runs.drop_hunk(hunk()?, item)?;
                self.check_again(item)?
            }
            Command::Update => {
                runs.update(&self.contract()?)?;
                self.check_again(None)?
            }
            Command::Read => runs.mark_read(hunk()?, item, arguments.read != Some(false)).map(|()| Reply::Nothing)?,
            Command::Hunks => {
                let tried =
                    runs.try_hunks(&self.contract()?, HUNKS_BUDGET, &Options { item, ..options.clone() }, reporter);
                tried.or_else(|error| if options.cancel.load(Ordering::Relaxed) { Ok(()) } else { Err(error) })?;
                Reply::Nothing
            }
            Command::Take => hunk().and_then(|_| self.apply())?,
            Command::Apply => self.apply()?,
            Command::Commit => inform(steering::committed(&runs.commit(&arguments.selection(), None)?)),
            Command::Status => {
                let markdown = RunView::new(self.status()?.context(Loop::NEVER_RUN)?).markdown();
                runs.save_view("result.diff", &self.patch()?)?;
                Reply::Show(runs.save_view("STATUS.md", markdown.as_bytes())?)
            }
            Command::Diff | Command::Review => match self.patch()? {
                patch if patch.is_empty() => inform("The run has changed nothing."),
                patch => Reply::Show(runs.save_view(&asking::diff_name(arguments), &patch)?),
            },
            Command::Log => {
                let log = LiveReader::path_in(&runs.recorded_status()?.context(Loop::NEVER_RUN)?.dir);
                if log.exists() { Reply::Show(log) } else { inform("This run has no live log.") }
            }
            Command::Report => {
                Reply::Show(runs.save_view("report.html", loopspec_view::report(runs, item)?.0.as_bytes())?)
            }
            Command::Prompt => {
                let prompt = runs.prompt(&self.contract()?, options, reporter)?;
                Reply::Show(runs.save_view("next-prompt.txt", prompt.as_bytes())?)
            }
            Command::Check => self.probe(1)?,
            Command::Probe => self.probe(10)?,
            Command::Assess | Command::Init => Reply::Nothing,
        })
    }

    fn contract(&self) -> Result<Contract> {
        Contract::new(&self.view.analysis, &self.home.project)
    }

    fn status(&self) -> Result<Option<RunStatus>> {
        Ok(self.runs.status()?.map(|status| status.outdated_for(&self.view.analysis.spec).unwrap_or(status)))
    }

    fn patch(&self) -> Result<Vec<u8>> {
        let mut patch = Vec::new();
        self.runs.diff(&self.arguments.selection(), false, &mut patch).map(|()| patch)
    }

    fn run(&self, command: Command) -> Result<Reply> {
        let contract = self.contract()?;
        let item = self.arguments.item;
        // The engine itself knows how to go on from a success that is out of date.
        let is_over = |last: RunStatus| last.outdated.is_none() && !last.can_go_on(&self.view.analysis.spec);
        let fresh = command == Command::Fresh || (item.is_none() && self.status()?.is_some_and(is_over));
        let options = Options { fresh, single_step: command != Command::Run, item, ..self.options.clone() };
        if options.single_step {
            return self.runs.run(&contract, &options, &self.reporter).map(outcome);
        }
        (self.start_runner)(&self.runs, &options, self.view.text())?;
        self.reporter.0.send(News::Detached).ok();
        self.follow_runner()?;
        Ok(outcome(self.status()?.context(Loop::NEVER_RUN)?))
    }

    /// Reports from the records what a runner in another process does, until it ends.
    fn follow_runner(&self) -> Result<()> {
        let Self { runs, reporter, .. } = self;
        let (mut revision, mut phase) = (None, None);
        let mut followed: Option<(RunStatus, LiveReader)> = None;
        while runs.is_running() {
            if self.options.cancel.load(Ordering::Relaxed) {
                runs.stop()?;
            }
            if std::mem::replace(&mut revision, runs.revision()) != revision
                && let Some(status) = runs.recorded_status()?
            {
                reporter.result(&status);
                let reader = followed.take().filter(|(earlier, _)| earlier.dir == status.dir).map(|(_, reader)| reader);
                let reader = reader.unwrap_or_else(|| LiveReader::new(&status.dir, 1024));
                followed = Some((status, reader));
            }
            if let Some((status, reader)) = &mut followed {
                runs.refresh(status);
                let now = status.heartbeat.as_ref().map(|heartbeat| loopspec_view::phase_line(&heartbeat.phase));
                if let Some(now) = now.filter(|now| phase.as_ref() != Some(now)) {
                    reporter.0.send(News::Phase(phase.insert(now).clone())).ok();
                }
                let printed = reader.read_new()?;
                if let Some((_, line)) = printed.lines().last().and_then(|line| line.split_once("  | ")) {
                    reporter.activity(&text::one_line(line, 160), status.spend());
                }
            }
            std::thread::sleep(RUNNER_POLL);
        }
        Ok(())
    }

    /// After the user has changed the run's files.
    fn check_again(&self, item: Option<usize>) -> Result<Reply> {
        let options = Options { without_agent: true, item, ..self.options.clone() };
        self.runs.run(&self.contract()?, &options, &self.reporter).map(outcome)
    }

    fn tell(&self) -> Result<Reply> {
        let Arguments { note, path, line, item, .. } = &self.arguments;
        let mut note = note.clone().filter(|note| !note.trim().is_empty()).context("a note needs some text")?;
        if let Some((path, line)) = path.as_ref().zip(*line) {
            // The agent chose the file's name, so it stays a quotation.
            note = format!("About line {line} of {}: {note}", text::code_span(path));
        }
        Ok(inform(match self.runs.tell(&note, *item, self.contract().ok().as_ref())? {
            Delivery::NextRun => "Noted. The agent gets it when you run the loop.",
            delivery => steering::told(delivery),
        }))
    }

    fn apply(&self) -> Result<Reply> {
        let applied =
            self.runs.apply(&self.arguments.selection(), Some(&self.view.analysis.spec), &self.options.cancel)?;
        let needs_a_look = applied.unverified.is_some() || !applied.deleted.is_empty();
        let kind = if needs_a_look { MessageType::WARNING } else { MessageType::INFO };
        Ok(Reply::Say(kind, loopspec_view::applied_message(&applied)))
    }

    fn probe(&self, times: usize) -> Result<Reply> {
        let mut contract = self.contract()?;
        if let Some(name) = &self.arguments.check {
            contract = contract.with_only_check(name)?;
        }
        let probes = self.runs.probe(&contract, times, &self.options, &self.reporter)?;
        let probes: Vec<_> = probes.iter().map(ProbeView::new).collect();
        let message = probes.iter().map(ProbeView::line).collect::<Vec<_>>().join("; ");
        self.reporter.0.send(News::Probed(probes)).ok();
        Ok(inform(message))
    }
}
