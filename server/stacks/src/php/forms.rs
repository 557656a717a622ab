//! The ways of calling these tools that matter in a loop. [`Form`] explains the columns.

use crate::forms::Effect::*;
use crate::forms::Form;
use crate::forms::Remedy::*;

#[rustfmt::skip]
pub const FORMS: &[Form] = &[
    Form(SkipsTests, "phpunit|pest", "--list-tests --list-tests-xml --list-groups --list-suites", "", Drop),
    Form(Rewrites, "php-cs-fixer fix", "", "--dry-run", Add("--dry-run")),
    Form(Rewrites, "phpcbf", "", "", Swap("phpcs")),
    Form(Rewrites, "rector", "", "--dry-run -n", Add("--dry-run")),
    Form(Rewrites, "pint", "", "--test", Add("--test")),
    Form(Rewrites, "pest", "--update-snapshots", "", Drop),
    Form(Rewrites, "phpstan", "--generate-baseline -b", "", Drop),
    Form(Rewrites, "psalm", "--alter --set-baseline --update-baseline", "--dry-run", Drop),
    Form(Rewrites, "composer normalize", "", "--dry-run", Add("--dry-run")),
    Form(Waits, "php", "-S", "", Unknown),
    Form(Waits, "artisan tinker|queue:listen", "", "--execute", Unknown),
];
