//! Arguments and rendering. Every decision is made in the crates below this one.

mod args;
mod check;
mod demo;
mod loops;
mod render;
mod specs;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use args::{Cli, Command};
use clap::Parser;

/// The exit code for an unusable spec, arguments or repository.
const UNUSABLE: u8 = 2;

fn main() -> ExitCode {
    if let Some(code) = loopspec_sandbox::run_helper_if_asked() {
        return code;
    }
    ExitCode::from(dispatch(Cli::parse().command).unwrap_or_else(|error| {
        let is_closed_pipe =
            error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe);
        if !is_closed_pipe {
            render::error(&error);
        }
        UNUSABLE
    }))
}

fn dispatch(command: Command) -> Result<u8> {
    match command {
        Command::Lsp { .. } => loopspec_lsp::serve(),
        Command::Demo { dir } => demo::run(dir),
        Command::Check { paths, format } => check::run(paths, format),
        Command::Schema => Ok(io::stdout().write_all(loopspec_spec::schema::json_schema().as_bytes()).map(|()| 0)?),
        Command::Doctor { spec, json } => loops::doctor(spec, json),
        Command::Step(args) => loops::run(args, true),
        Command::Run(args) => loops::run(args, false),
        Command::Status { spec, json } => loops::status(spec, json),
        Command::Diff { spec } => loops::diff(spec),
        Command::Apply { spec } => loops::apply(spec),
        Command::Stop { spec, all } => loops::stop(spec, all),
        Command::Prompt { spec } => loops::prompt(spec),
        Command::Probe { spec, json } => loops::probe(spec, json),
        Command::Clean { all } => loops::clean(all),
    }
}
