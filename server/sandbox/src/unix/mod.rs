//! How jobs run on Linux and macOS.

mod bubblewrap;
mod keeper;
mod launch;
mod processes;
mod proxy;
mod relay;
mod services;
mod srt;

use std::process::ExitCode;

/// Acts as a keeper, a relay or a starter of services if the process was started as one.
pub fn run_helper_if_asked() -> Option<ExitCode> {
    let mut args = std::env::args_os().skip(1);
    let outcome = match args.next()?.to_str()? {
        keeper::COMMAND => keeper::main(args.collect()),
        relay::COMMAND => relay::main(args.collect()),
        services::COMMAND => services::main(args.collect()),
        _ => return None,
    };
    Some(outcome.unwrap_or_else(|error| {
        eprintln!("loopspec: cannot start the command: {error}");
        ExitCode::from(126)
    }))
}

const BASH: &[&str] = &["bash", "--noprofile", "--norc", "-e", "-o", "pipefail", "-c", "--"];

/// The number that a shell would give for a process's ending.
fn exit_code(code: Option<i32>, signal: Option<i32>) -> u8 {
    code.or(signal.map(|signal| 128 + signal)).unwrap_or(1) as u8
}
