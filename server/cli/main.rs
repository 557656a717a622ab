//! Arguments and rendering. Every decision is made in the crates below this one.

mod args;
mod check;
mod demo;
mod loops;
mod pages;
mod render;
mod results;
mod specs;
mod starters;
mod steering;
mod watch;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use args::{Cli, Command};
use clap::{CommandFactory, Parser};
use loopspec_engine::Approval;

/// The exit code for an unusable spec, arguments or repository.
const UNUSABLE: u8 = 2;

fn main() -> ExitCode {
    if let Some(code) = loopspec_sandbox::run_helper_if_asked() {
        return code;
    }
    // Building the parser of all commands would take a tenth of the server's start.
    let is_server = std::env::args_os().nth(1).is_some_and(|first| first == "lsp") && std::env::args_os().len() == 2;
    ExitCode::from(
        if is_server { loopspec_lsp::serve(steering::start_editors_runner) } else { dispatch(Cli::parse().command) }
            .unwrap_or_else(|error| {
                let is_closed_pipe =
                    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe);
                // The broken pipe may be another one than stdout.
                if !is_closed_pipe || writeln!(io::stdout()).is_ok() {
                    render::error(&error);
                }
                UNUSABLE
            }),
    )
}

fn dispatch(command: Command) -> Result<u8> {
    match command {
        Command::Lsp { .. } => loopspec_lsp::serve(steering::start_editors_runner),
        Command::Demo { dir, family } => demo::run(dir, family),
        Command::Init(args) => starters::init(args),
        Command::Import(args) => starters::import(args),
        Command::Export(args) => starters::export(args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "loopspec", &mut script);
            Ok(io::stdout().write_all(&script).map(|()| 0)?)
        }
        Command::Check(args) => check::run(args),
        Command::Assess { spec, json } => pages::assess(spec, json),
        Command::Explain { topic } => pages::explain(topic),
        Command::Schema => Ok(io::stdout().write_all(loopspec_spec::schema::json_schema().as_bytes()).map(|()| 0)?),
        Command::Doctor { spec, json } => loops::doctor(spec, json),
        Command::Step(args) => loops::run(args, true),
        Command::Run { args, detach: true, .. } => steering::detach(args),
        Command::Run { args, detached, .. } => {
            if detached {
                loopspec_engine::leave_terminal();
            }
            loops::run(args, false)
        }
        Command::Watch { spec } => watch::run(spec),
        Command::Log { spec, run, follow } => steering::log(spec, run, follow),
        Command::Tell { text, target } => steering::tell(&text, target),
        Command::List { json } => results::list(json),
        Command::Rewind { iteration, target } => steering::rewind(iteration, target),
        Command::Update { spec, json } => steering::update(spec, json),
        Command::Status { spec, run, json } => loops::status(spec, run, json),
        Command::Diff { part, stat } => results::diff(part, stat),
        Command::Report { result, format, output } => results::report(result, format, output),
        Command::Approve { to, again, took_effect, now, shard } => {
            let approval = match (again, took_effect) {
                (true, _) => Approval::Again,
                (_, true) => Approval::TookEffect,
                _ => Approval::Plain,
            };
            loops::approve(to, approval, now, shard)
        }
        Command::Reject { to, note } => loops::reject(to, note),
        Command::Apply { part, check } => results::apply(part, check),
        Command::Commit { part, branch } => results::commit(part, branch.as_deref()),
        Command::Stop { spec, all, after } => steering::stop(spec, all, after),
        Command::Prompt { spec } => loops::prompt(spec),
        Command::Probe { spec, json } => loops::probe(spec, json),
        Command::Hunks(args) => loops::hunks(args),
        Command::Clean { all } => loops::clean(all),
    }
}
