//! The ways of calling these tools that matter in a loop. [`Form`] explains the columns.

use crate::forms::Effect::*;
use crate::forms::Form;
use crate::forms::Remedy::*;

#[rustfmt::skip]
pub const FORMS: &[Form] = &[
    Form(IgnoresFailure, "rspec", "--failure-exit-code=0", "", Drop),
    Form(IgnoresFailure, "brakeman|reek|bundler-audit", "--no-exit-on-error --failure-exit-code=0", "", Drop),
    Form(IgnoresFailure, "brakeman", "-no-fail --no-exit-on-warn", "", Drop),
    Form(SkipsTests, "rspec|cucumber", "--dry-run", "", Drop),
    Form(Rewrites, "rubocop", "-a -A -x --autocorrect --autocorrect-all --auto-correct --auto-correct-all --fix-layout", "", Drop),
    Form(Rewrites, "standardrb", "-a --fix-unsafely", "", Drop),
    Form(Rewrites, "rake|rails", "rubocop:autocorrect rubocop:autocorrect_all rubocop:auto_correct standard:fix", "", Unknown),
    Form(Rewrites, "erblint|erb_lint|haml-lint", "-a --autocorrect --auto-correct", "", Drop),
    Form(Rewrites, "stree|syntax_tree write", "", "", Swap("check")),
    Form(Waits, "rails c|dbconsole|db", "", "", Unknown),
    Form(Waits, "rackup|puma", "", "--daemon -D --check-config", Unknown),
    Form(Acts("publish"), "rake release|release:*", "", "", Unknown),
    Form(Acts("publish"), "gem yank", "", "", Unknown),
    Form(Acts("publish"), "fastlane release|beta|deploy|deliver|pilot|supply", "", "", Unknown),
    Form(Acts("publish"), "gem push", "", "", Unknown),
];
