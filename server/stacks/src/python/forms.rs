//! The ways of calling these tools that matter in a loop. [`Form`] explains the columns.

use crate::forms::Effect::*;
use crate::forms::Form;
use crate::forms::Remedy::*;

#[rustfmt::skip]
pub const FORMS: &[Form] = &[
    Form(IgnoresFailure, "black|isort", "--diff", "--check --check-only -c", Add("--check")),
    Form(IgnoresFailure, "robot", "--nostatusrc", "", Drop),
    Form(IgnoresFailure, "pytest|py.test", "--suppress-tests-failed-exit-code", "", Drop),
    Form(IgnoresFailure, "autopep8", "--diff -d", "--exit-code -i --in-place", Add("--exit-code")),
    Form(IgnoresFailure, "bandit", "-no-fail --no-exit-on-warn", "", Drop),
    Form(SkipsTests, "pytest|py.test", "--collect-only --co --setup-plan", "", Drop),
    Form(SkipsTests, "tox", "--notest", "", Drop),
    Form(SkipsTests, "nox", "--install-only --list -l", "", Drop),
    Form(SkipsTests, "behave|robot", "--dry-run --dryrun", "", Drop),
    Form(Rewrites, "ruff format", "", "--check --diff", Add("--check")),
    Form(Rewrites, "pytest|py.test", "--snapshot-update --force-regen --inline-snapshot=fix", "", Drop),
    Form(Rewrites, "cog", "-r -rP", "--check", Unknown),
    Form(Rewrites, "pytest|py.test", "--inline-snapshot=create --inline-snapshot=update --inline-snapshot=create,fix --regen-all --update-golden", "", Drop),
    Form(Rewrites, "black|isort", "", "--check --check-only -c --diff", Add("--check")),
    Form(Rewrites, "autopep8|autoflake|yapf|docformatter", "-i --in-place", "", Unknown),
    Form(Rewrites, "pyupgrade|reorder-python-imports|add-trailing-comma|blacken-docs|django-upgrade", "", "--check --diff-only --dryrun", Unknown),
    Form(Waits, "pytest|py.test", "--pdb --trace --looponfail -f", "", Drop),
    Form(Waits, "pytest|py.test", "-xf -fx", "", Swap("-x")),
    Form(Waits, "ptw|pytest-watch|pytest-watcher", "", "", Unwrap(watched_pytest)),
    Form(Waits, "flask|streamlit run", "", "", Unknown),
    Form(Waits, "python|manage.py|django-admin", "runserver runserver_plus", "", Unknown),
    Form(Waits, "jupyter lab|notebook", "", "build clean", Unknown),
    Form(Waits, "celery", "worker beat flower", "--detach -D multi", Unknown),
    Form(Waits, "django-admin|manage.py|python", "createsuperuser", "--noinput --no-input", Unknown),
    Form(Waits, "marimo edit|run", "", "", Unknown),
    Form(Waits, "python * serve", "", "", Unknown),
    Form(Waits, "pdb|ipdb|uvicorn|gunicorn|hypercorn|http.server", "", "--daemon -D --check-config", Unknown),
    Form(Acts("publish"), "uv|poetry|hatch|flit|pdm|rye publish", "", "", Unknown),
    Form(Acts("publish"), "twine|maturin upload|publish", "", "", Unknown),
    Form(Acts("publish"), "python setup.py", "upload", "", Unknown),
    Form(Acts("deploy"), "mkdocs gh-deploy", "", "", Unknown),
    Form(Acts("deploy"), "mike deploy|set-default", "--push -p", "", Unknown),
    Form(Acts("deploy"), "ghp-import", "-p --push -np -nfp -fp", "", Unknown),
];

/// A watcher passes on what follows `--`.
fn watched_pytest(words: &loopspec_shell::Words) -> Option<String> {
    let arguments = words.after(&["--"]).map(|rest| format!(" {}", rest.quoted()));
    Some(format!("pytest{}", arguments.unwrap_or_default()))
}
