//! The ways of calling a tool that matter in a loop, as data.

use std::collections::HashMap;
use std::sync::LazyLock;

use Habit::*;
use Remedy::*;

use crate::shell::Words;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Habit {
    /// It exits with 0 whatever it finds.
    IgnoresFailure,
    SkipsTests,
    /// It changes the files that it looks at.
    Rewrites,
    /// It waits for a person, or never ends.
    Waits,
    /// It does what this verb says, and that cannot be undone.
    Acts(&'static str),
}

/// What makes a call fit for a check.
#[derive(Clone, Copy, Debug)]
pub enum Remedy {
    Unknown,
    /// Leave out the word that gives it the habit.
    Drop,
    /// Write this in place of that word.
    Swap(&'static str),
    Add(&'static str),
}

/// A habit; the command, as for [`Words::strip`]; arguments of which it takes one, if any are listed; arguments that
/// make it harmless; and the remedy. Arguments are separated by spaces.
struct Form(Habit, &'static str, &'static str, &'static str, Remedy);

/// For spellings that mean the same in every tool that has them.
const ANY: &str = "*";
const MAVEN: &str = "mvn|mvnw";
const GRADLE: &str = "gradle|gradlew";

#[rustfmt::skip]
const FORMS: &[Form] = &[
    Form(IgnoresFailure, ANY, "--exit-zero", "", Drop),
    Form(IgnoresFailure, "golangci-lint", "--issues-exit-code=0", "", Drop),
    Form(IgnoresFailure, "gosec|brakeman|bandit", "-no-fail --no-exit-on-warn", "", Drop),
    Form(IgnoresFailure, "rspec", "--failure-exit-code=0", "", Drop),
    Form(IgnoresFailure, "mocha", "--pass-on-failing-test-suite", "", Drop),
    Form(IgnoresFailure, "jest", "--testFailureExitCode=0", "", Drop),
    Form(IgnoresFailure, "checkov|tfsec", "--soft-fail", "", Drop),
    Form(IgnoresFailure, "hadolint", "--no-fail", "", Drop),
    Form(IgnoresFailure, "make|gmake", "-i --ignore-errors", "", Drop),
    Form(IgnoresFailure, MAVEN, "-Dmaven.test.failure.ignore -DtestFailureIgnore --fail-never -fn", "", Drop),
    Form(IgnoresFailure, GRADLE, "-PignoreFailures -DignoreFailures -Dtest.ignoreFailures", "", Drop),
    Form(IgnoresFailure, "black|isort", "--diff", "--check --check-only -c", Add("--check")),
    Form(IgnoresFailure, "find", ";", "", Unknown),
    Form(IgnoresFailure, "golint", "", "-set_exit_status", Swap("golint -set_exit_status")),

    Form(SkipsTests, MAVEN, "-DskipTests -Dmaven.test.skip -Dmaven.test.skip.exec", "", Drop),
    Form(SkipsTests, GRADLE, "-x=test -x=check --exclude-task=test --dry-run -m", "", Drop),
    Form(SkipsTests, "pytest|py.test", "--collect-only --co --setup-plan", "", Drop),
    Form(SkipsTests, "cargo test|nextest", "--no-run --list", "", Drop),
    Form(SkipsTests, "go test", "-run=^$ -run=NONE -run=none -run=XXX -run=xxx -count=0", "-bench -fuzz", Drop),
    Form(SkipsTests, "jest", "--listTests", "", Drop),
    Form(SkipsTests, "playwright test", "--list", "", Drop),
    Form(SkipsTests, "rspec|cucumber|mocha", "--dry-run", "", Drop),
    Form(SkipsTests, "tox", "--notest", "", Drop),
    Form(SkipsTests, "dotnet test", "--list-tests", "", Drop),

    Form(Rewrites, ANY, "--fix --autofix --write --in-place --write-changes", "--diff --exit-non-zero-on-fix", Drop),
    Form(Rewrites, "jest|vitest|ava|react-scripts|playwright|bun", "-u --update --updateSnapshot --update-snapshots", "", Drop),
    Form(Rewrites, "npm|pnpm|yarn test|run", "-u --updateSnapshot", "", Drop),
    Form(Rewrites, "prettier", "--write -w", "", Swap("--check")),
    Form(Rewrites, "biome", "--apply --apply-unsafe", "", Drop),
    Form(Rewrites, "deno|dprint|terraform|tofu fmt", "", "--check -check", Add("--check")),
    Form(Rewrites, "cargo fmt", "", "--check --emit", Swap("fmt --check")),
    Form(Rewrites, "rustfmt", "", "--check --emit", Add("--check")),
    Form(Rewrites, "cargo clippy", "--fix", "", Drop),
    Form(Rewrites, "cargo fix", "", "", Swap("check")),
    Form(Rewrites, "cargo insta", "accept --accept", "", Unknown),
    Form(Rewrites, "black|isort|oxfmt|stylua", "", "--check --check-only -c --diff", Add("--check")),
    Form(Rewrites, "ruff format", "", "--check --diff", Add("--check")),
    Form(Rewrites, "autopep8|autoflake|yapf|docformatter|clang-format", "-i --in-place", "", Unknown),
    Form(Rewrites, "pytest|py.test", "--snapshot-update --force-regen --inline-snapshot=fix", "", Drop),
    Form(Rewrites, "gofmt|goimports|gofumpt|shfmt|misspell|codespell|typos|golines", "-w", "", Unknown),
    Form(Rewrites, "go fmt|fix", "", "-n -diff", Unknown),
    Form(Rewrites, "go mod tidy", "", "-diff", Add("-diff")),
    Form(Rewrites, "go test", "-update --update", "", Drop),
    Form(Rewrites, "rubocop", "-a -A -x --autocorrect --autocorrect-all --auto-correct --auto-correct-all --fix-layout", "", Drop),
    Form(Rewrites, "dotnet format", "", "--verify-no-changes --check --dry-run", Add("--verify-no-changes")),
    Form(Rewrites, "dotnet-format", "", "--verify-no-changes --check --dry-run", Add("--check")),
    Form(Rewrites, "cog", "-r -rP", "--check", Unknown),
    Form(Rewrites, MAVEN, "spotless:apply", "", Swap("spotless:check")),
    Form(Rewrites, MAVEN, "formatter:format java-formatter:format fmt:format license:format spring-javaformat:apply", "", Unknown),
    Form(Rewrites, GRADLE, "spotlessApply", "", Swap("spotlessCheck")),
    Form(Rewrites, GRADLE, "ktlintFormat", "", Swap("ktlintCheck")),

    Form(Waits, "vitest", "watch dev", "--run", Swap("run")),
    Form(Waits, "node|tsx|ts-node|python * serve", "", "", Unknown),
    Form(Waits, ANY, "--watch -watch --watchAll", "--run checks", Drop),
    Form(Waits, "* serve|watch", "", "--detach -d --daemon", Unknown),
    Form(Waits, "tsc|vue-tsc|mocha|rollup|webpack|esbuild|babel|sass|vitest|tailwindcss|tsup|vite", "-w", "--run", Drop),
    Form(Waits, "node|jest|vitest|mocha", "--inspect-brk", "", Drop),
    Form(Waits, "playwright test", "--ui --debug", "", Drop),
    Form(Waits, "playwright show-report|show-trace|codegen", "", "", Unknown),
    Form(Waits, "cypress open", "", "", Swap("run")),
    Form(Waits, "karma start", "--no-single-run --auto-watch", "--single-run", Swap("--single-run")),
    Form(Waits, "vite", "", "build optimize", Swap("vite build")),
    Form(Waits, "next|nuxt|nuxi|astro|gatsby|docusaurus|vitepress|react-scripts dev|develop|start|serve|preview", "", "", Swap("build")),
    Form(Waits, "ng|webpack|vue-cli-service|mkdocs|jekyll|mdbook|trunk serve", "", "--detach", Swap("build")),
    Form(Waits, "storybook|wrangler|netlify|vercel|fastapi dev", "", "--smoke-test", Unknown),
    Form(Waits, "nodemon|webpack-dev-server|http-server|live-server|serve|ts-node-dev|start-storybook|browser-sync", "", "", Unknown),
    Form(Waits, "watch|watchexec|entr|ptw|pytest-watch|guard|air|bacon|sphinx-autobuild", "", "", Unknown),
    Form(Waits, "pytest|py.test", "--pdb --trace --looponfail -f", "", Drop),
    Form(Waits, "pdb|ipdb|uvicorn|gunicorn|hypercorn|http.server|rackup|puma", "", "--daemon -D --check-config", Unknown),
    Form(Waits, "flask|streamlit run", "", "", Unknown),
    Form(Waits, "python|manage.py|django-admin", "runserver runserver_plus", "", Unknown),
    Form(Waits, "jupyter lab|notebook", "", "build clean", Unknown),
    Form(Waits, "rails|hugo server|s|serve|console", "", "-d --daemon", Unknown),
    Form(Waits, MAVEN, "spring-boot:run quarkus:dev jetty:run", "", Unknown),
    Form(Waits, GRADLE, "--continuous -t --debug-jvm", "", Drop),
    Form(Waits, GRADLE, "bootRun quarkusDev", "", Unknown),
    Form(Waits, "docker|podman compose up", "", "-d --detach --wait --abort-on-container-exit --exit-code-from", Unknown),
    Form(Waits, "docker-compose up", "", "-d --detach --wait --abort-on-container-exit --exit-code-from", Unknown),
    Form(Waits, "tail|journalctl", "-f -F --follow", "--pid", Drop),
    Form(Waits, "docker|kubectl logs", "-f --follow", "", Drop),
    Form(Waits, "sleep infinity", "", "", Unknown),
    Form(Waits, "read", "-p -rp", "-t", Unknown),
    Form(Waits, "git add|checkout|commit|rebase|stash|reset|clean", "-p --patch -i --interactive", "", Drop),
    Form(Waits, "npm|docker|az|gcloud|vercel|firebase login", "", "--password-stdin -p --password --service-principal --identity", Unknown),
    Form(Waits, "gh|gcloud auth login", "", "--with-token --cred-file", Unknown),
    Form(Waits, "apt|apt-get install|upgrade", "", "-y --yes -qq -qy -yq -yqq -qqy --assume-yes", Add("-y")),
    Form(Waits, "cargo doc|llvm-cov", "--open", "", Drop),
    Form(Waits, "cargo insta", "review --review", "", Unknown),
    Form(Waits, "go tool cover", "-html", "-o", Unknown),
    Form(Waits, "open|xdg-open|open-cli|webbrowser|vi|vim|nano", "", "-c -es -Nu -u", Unknown),

    Form(Acts("push"), "git push", "", "-n", Unknown),
    Form(Acts("push"), "git subtree push", "", "", Unknown),
    Form(Acts("push"), "docker|podman|helm|docker-compose|oras|buf|package_cloud push", "", "", Unknown),
    Form(Acts("push"), "docker|podman compose|image|manifest push", "", "", Unknown),
    Form(Acts("push"), "docker", "--push", "", Unknown),
    Form(Acts("merge"), "gh|glab pr|mr merge", "", "", Unknown),
    Form(Acts("send"), "gh|glab pr|mr|issue create|comment|close|review", "", "", Unknown),
    Form(Acts("send"), "gh workflow run", "", "", Unknown),
    Form(Acts("send"), "aws ses|sesv2|sns|sqs send-*|publish", "", "", Unknown),
    Form(Acts("send"), "sendmail|mail|mailx|msmtp|mutt", "", "", Unknown),
    Form(Acts("send"), "git send-email", "", "", Unknown),
    Form(Acts("publish"), "gh|glab release create|upload|delete|edit", "", "", Unknown),
    Form(Acts("publish"), "rake release|release:*", "", "", Unknown),
    Form(Acts("publish"), "cargo publish|yank", "", "-n", Unknown),
    Form(Acts("publish"), "cargo release", "--execute -x", "", Unknown),
    Form(Acts("publish"), "npm|pnpm|yarn|bun|deno|jsr|lerna|changeset|vsce|ovsx|wasm-pack publish|unpublish", "", "", Unknown),
    Form(Acts("publish"), "yarn npm publish", "", "", Unknown),
    Form(Acts("publish"), "uv|poetry|hatch|flit|pdm|rye publish", "", "", Unknown),
    Form(Acts("publish"), "twine|maturin upload|publish", "", "", Unknown),
    Form(Acts("publish"), "python setup.py", "upload", "", Unknown),
    Form(Acts("publish"), "gem|nuget push", "", "", Unknown),
    Form(Acts("publish"), "dotnet nuget push", "", "", Unknown),
    Form(Acts("publish"), "goreleaser", "", "--snapshot --skip=publish --skip-publish check build healthcheck", Unknown),
    Form(Acts("publish"), "semantic-release|release-it|np", "", "-d --noop --preview", Unknown),
    Form(Acts("deploy"), MAVEN, "deploy release:perform site-deploy jib:build", "-Dmaven.deploy.skip", Unknown),
    Form(Acts("deploy"), "mkdocs gh-deploy", "", "", Unknown),
    Form(Acts("deploy"), "gh-pages", "", "-n --no-push", Unknown),
    Form(Acts("deploy"), "terraform|tofu|terragrunt apply|destroy", "", "", Unknown),
    Form(Acts("deploy"), "pulumi up|destroy", "", "", Unknown),
    Form(Acts("deploy"), "kubectl apply|create|delete|replace|patch|scale|set", "", "", Unknown),
    Form(Acts("deploy"), "kubectl rollout restart|undo", "", "", Unknown),
    Form(Acts("deploy"), "helm install|upgrade|uninstall|rollback", "", "", Unknown),
    Form(Acts("deploy"), "fly|flyctl|vercel|netlify|firebase|wrangler|serverless|sls|cdk|sam|sst|kamal|eb|docusaurus deploy", "", "", Unknown),
    Form(Acts("deploy"), "vercel", "--prod", "build pull", Unknown),
    Form(Acts("deploy"), "gcloud|aws|az|cap|wrangler * deploy", "", "", Unknown),
    Form(Acts("deploy"), "aws lambda|ecs update-*", "", "", Unknown),
    Form(Acts("deploy"), "aws s3 rm|rb", "", "--dryrun", Unknown),
    Form(Acts("deploy"), "ansible-playbook", "", "--check -C --syntax-check --list-tasks", Unknown),
    Form(Acts("deploy"), "heroku run|restart|config:set|container:release|pg:reset", "", "", Unknown),
    Form(Acts("pay"), "stripe charges|payment_intents|refunds|payouts|transfers create", "", "", Unknown),
];

static BY_PROGRAM: LazyLock<HashMap<&str, Vec<&Form>>> = LazyLock::new(|| {
    let mut index: HashMap<_, Vec<_>> = HashMap::new();
    for form in FORMS {
        let programs = form.1.split(' ').next().unwrap_or_default().split('|');
        programs.for_each(|program| index.entry(program).or_default().push(form));
    }
    index
});

/// A habit that a call has.
#[derive(Clone, Debug)]
pub struct Found {
    pub habit: Habit,
    pub remedy: Remedy,
    /// The words that give it the habit: an argument with its value, or else the last word of the command's name.
    pub words: std::ops::Range<usize>,
}

pub fn habits(words: &Words) -> impl Iterator<Item = Found> {
    let takes_any_text = || super::is_plumbing(words) || words.is("grep|rg|test|git|find|sed|make|just|cd");
    let forms = [words.program(), ANY].into_iter().filter_map(|program| BY_PROGRAM.get(program)).flatten();
    forms.filter_map(move |&&Form(habit, command, with, unless, remedy)| {
        let end = words.strip(command)?;
        let given = |options: &str| options.split_ascii_whitespace().find_map(|option| words.find(option));
        let cause = if with.is_empty() { end - 1..end } else { given(with)? };
        let is_harmless =
            given(unless).or_else(|| given("--help --version")).is_some() || (command == ANY && takes_any_text());
        (!is_harmless).then_some(Found { habit, remedy, words: cause })
    })
}
