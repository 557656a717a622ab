//! The ways of calling these tools that matter in a loop. [`Form`] explains the columns.

use crate::forms::Effect::*;
use crate::forms::Form;
use crate::forms::Remedy::*;

#[rustfmt::skip]
pub const FORMS: &[Form] = &[
    Form(Waits, "cargo watch", "", "", Unwrap(watched_cargo)),
    Form(IgnoresFailure, "cargo test|llvm-cov", "--ignore-run-fail", "", Drop),
    Form(SkipsTests, "cargo test|nextest", "--no-run --list", "", Drop),
    Form(Rewrites, "cargo fmt", "", "--check --emit", Swap("fmt --check")),
    Form(Rewrites, "rustfmt|cargo-fmt", "", "--check --emit", Add("--check")),
    Form(Rewrites, "cargo clippy", "--fix", "", Drop),
    Form(Rewrites, "cargo fix", "", "", Swap("check")),
    Form(Rewrites, "cargo insta", "accept --accept", "", Unknown),
    Form(Rewrites, "cargo sort", "", "--check -c", Add("--check")),
    Form(Waits, "cargo doc|llvm-cov", "--open", "", Drop),
    Form(Waits, "cargo insta", "review --review", "", Unknown),
    Form(Waits, "cargo tarpaulin|flamegraph|criterion", "--open", "", Drop),
    Form(Acts("publish"), "cargo publish|yank", "", "-n", Unknown),
    Form(Acts("publish"), "cargo release", "--execute -x", "", Unknown),
    Form(Acts("publish"), "cargo workspaces|ws|mono publish", "", "", Unknown),
    Form(Acts("publish"), "cargo smart-release", "--execute -e", "", Unknown),
    Form(Acts("publish"), "release-plz release|release-pr", "", "", Unknown),
];

/// Each `-x` names a command of cargo's, and each `-s` one of the shell's.
fn watched_cargo(words: &loopspec_shell::Words) -> Option<String> {
    let steps = words.0.windows(2).filter_map(|pair| match &*pair[0] {
        "-x" | "--exec" => Some(format!("cargo {}", pair[1])),
        "-s" | "--shell" => Some(pair[1].clone()),
        _ => None,
    });
    steps.reduce(|earlier, next| format!("{earlier} && {next}")).or(words.after(&["--"]).map(|rest| rest.quoted()))
}
