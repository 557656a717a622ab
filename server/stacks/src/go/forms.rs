//! The ways of calling these tools that matter in a loop. [`Form`] explains the columns.

use crate::forms::Effect::*;
use crate::forms::Form;
use crate::forms::Remedy::*;

#[rustfmt::skip]
pub const FORMS: &[Form] = &[
    Form(IgnoresFailure, "golangci-lint", "--issues-exit-code=0", "", Drop),
    Form(IgnoresFailure, "golint", "", "-set_exit_status", Swap("golint -set_exit_status")),
    Form(IgnoresFailure, "gosec", "-no-fail --no-exit-on-warn", "", Drop),
    Form(SkipsTests, "go test", "-run=^$ -run=NONE -run=none -run=XXX -run=xxx -count=0", "-bench -fuzz", Drop),
    Form(Rewrites, "go fmt|fix", "", "-n -diff", Unknown),
    Form(Rewrites, "go mod tidy", "", "-diff", Add("-diff")),
    Form(Rewrites, "go test", "-update --update", "", Drop),
    Form(Rewrites, "golangci-lint fmt", "", "--diff -d", Add("--diff")),
    Form(Rewrites, "gci write", "", "", Swap("diff")),
    Form(Rewrites, "gofmt|goimports|gofumpt|golines", "-w", "", Unknown),
    Form(Waits, "go tool cover", "-html", "-o", Unknown),
    Form(Waits, "dlv debug|test|exec|attach", "", "", Unknown),
    Form(Waits, "go tool pprof", "-http", "", Unknown),
    Form(Acts("publish"), "goreleaser", "", "--snapshot --skip=publish --skip-publish check build healthcheck", Unknown),
];
