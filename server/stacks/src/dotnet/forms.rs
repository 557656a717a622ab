//! The ways of calling these tools that matter in a loop. [`Form`] explains the columns.

use crate::forms::Effect::*;
use crate::forms::Form;
use crate::forms::Remedy::*;

#[rustfmt::skip]
pub const FORMS: &[Form] = &[
    Form(SkipsTests, "dotnet test", "--list-tests", "", Drop),
    Form(Rewrites, "dotnet format", "", "--verify-no-changes --check --dry-run", Add("--verify-no-changes")),
    Form(Rewrites, "csharpier", "", "check --check", Unknown),
    Form(Rewrites, "dotnet csharpier", "", "check --check", Unknown),
    Form(Rewrites, "dotnet-format", "", "--verify-no-changes --check --dry-run", Add("--check")),
    Form(Acts("publish"), "dotnet nuget push", "", "", Unknown),
    Form(Acts("publish"), "nuget push", "", "", Unknown),
];
