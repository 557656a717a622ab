//! Commands whose effect leaves the machine, and cannot be rolled back with the workspace.

use crate::shell::Words;

/// How each act is called, and the arguments that make it harmless.
const ACTS: &[(&str, &str, &[&str])] = &[
    ("push", "git push", &["-n"]),
    ("push", "docker|podman|helm push", &[]),
    ("push", "docker|podman compose|image push", &[]),
    ("publish", "rake release", &[]),
    ("deploy", "mkdocs gh-deploy", &[]),
    ("deploy", "gh-pages", &["-n", "--no-push"]),
    ("merge", "gh|glab pr|mr merge", &[]),
    ("send", "gh|glab pr|mr|issue create|comment|close|review", &[]),
    ("publish", "gh|glab release create|upload|delete", &[]),
    ("publish", "cargo publish|yank", &["-n"]),
    ("publish", "npm|pnpm|yarn|bun|lerna|changeset|vsce|ovsx publish|unpublish", &[]),
    ("publish", "yarn npm publish", &[]),
    ("publish", "uv|poetry|hatch|flit|pdm publish", &[]),
    ("publish", "twine|maturin upload|publish", &[]),
    ("publish", "gem|nuget push", &[]),
    ("publish", "dotnet nuget push", &[]),
    ("publish", "goreleaser release", &["--snapshot"]),
    ("publish", "semantic-release", &["-d"]),
    ("deploy", "mvn|mvnw deploy", &["-Dmaven.deploy.skip"]),
    ("deploy", "mvn|mvnw * deploy", &["-Dmaven.deploy.skip"]),
    ("deploy", "terraform|tofu|terragrunt apply|destroy", &[]),
    ("deploy", "pulumi up|destroy", &[]),
    ("deploy", "kubectl apply|create|delete|replace|patch|scale", &[]),
    ("deploy", "helm install|upgrade|uninstall|rollback", &[]),
    ("deploy", "fly|flyctl|vercel|netlify|firebase|wrangler|serverless|sls|cdk|sam|kamal|eb deploy", &[]),
    ("deploy", "gcloud|aws|az|cap * deploy", &[]),
    ("deploy", "aws lambda|ecs update-*", &[]),
    ("deploy", "aws s3 rm|rb", &["--dryrun"]),
    ("deploy", "ansible-playbook", &["--check", "-C", "--syntax-check", "--list-tasks"]),
    ("send", "aws ses|sesv2|sns|sqs send-*|publish", &[]),
    ("send", "sendmail|mail|mailx|msmtp|mutt", &[]),
    ("send", "git send-email", &[]),
    ("pay", "stripe charges|payment_intents|refunds|payouts|transfers create", &[]),
];

/// The verb for what the command does that cannot be undone, if it does.
pub fn irreversible_act(words: &Words) -> Option<&'static str> {
    let act = match words.program() {
        "curl" | "wget" => sends_request(words).then_some("send"),
        "psql" | "mysql" | "mariadb" | "mongosh" | "redis-cli" => writes_remote_database(words).then_some("write"),
        "scp" | "rsync" => (copies_out(words) && !words.has(&["-n"])).then_some("deploy"),
        "aws" if words.is("aws s3 cp|sync|mv") => (copies_out(words) && !words.has(&["--dryrun"])).then_some("deploy"),
        "docker" if words.has(&["--push"]) => Some("push"),
        "gh" if words.is("gh api") => {
            words.value_of(&["-X", "--method"]).filter(|method| *method != "GET").map(|_| "send")
        }
        "gradle" | "gradlew" => {
            let mut tasks = words.operands().filter_map(|(_, task)| task.rsplit(':').next());
            tasks.any(|task| task.starts_with("publish") && !task.contains("Local")).then_some("publish")
        }
        "vercel" if words.has(&["--prod"]) && !words.is("vercel build") => Some("deploy"),
        _ => ACTS.iter().find(|(_, command, harmless)| words.is(command) && !words.has(harmless)).map(|act| act.0),
    };
    let is_rehearsal =
        words.has(&["--dry-run", "--help", "--version"]) && words.value_of(&["--dry-run"]) != Some("false");
    let names_local_registry = |word: &String| ["localhost:", "127.0.0.1:"].iter().any(|host| word.contains(host));
    let stays_here = matches!(act, Some("push" | "publish")) && words.args().iter().any(names_local_registry);
    act.filter(|_| !is_rehearsal && !stays_here)
}

/// A host that is named outright and is not this machine. One behind a variable is given the benefit of the doubt.
fn is_remote(host: &str) -> bool {
    let is_local = ["localhost", "0.0.0.0", "::1"].contains(&host) || host.ends_with(".localhost");
    !is_local && !host.is_empty() && !host.starts_with(['/', '[']) && !host.starts_with("127.") && !host.contains('$')
}

fn url_hosts(words: &Words) -> impl Iterator<Item = &str> {
    words.args().iter().filter(|word| !word.contains([' ', '{', '"'])).filter_map(|word| {
        let authority = word.split_once("://")?.1.split(['/', '?']).next()?;
        authority.rsplit('@').next()?.split(':').next()
    })
}

fn sends_request(words: &Words) -> bool {
    let (method, bodies): (_, &[&str]) = match words.program() {
        "curl" => (
            words.value_of(&["-X", "--request"]),
            &["-d", "--data", "--data-raw", "--data-binary", "--data-urlencode", "--json", "-F", "--form", "-T"],
        ),
        _ => (words.value_of(&["--method"]), &["--post-data", "--post-file"]),
    };
    let has_body = words.has(bodies) && !words.has(&["-G", "--get"]);
    let writes = method.map_or(has_body, |method| !["GET", "HEAD", "OPTIONS"].contains(&&*method.to_uppercase()));
    writes && url_hosts(words).any(is_remote)
}

fn writes_remote_database(words: &Words) -> bool {
    const WRITES: &[&str] = &[
        "insert", "update", "delete", "drop", "alter", "truncate", "create", "grant", "set", "del", "flushall",
        "flushdb",
    ];
    let starts_a_write = |statement: &str| {
        statement
            .split_whitespace()
            .next()
            .is_some_and(|verb| WRITES.iter().any(|write| verb.eq_ignore_ascii_case(write)))
    };
    let writes = words.args().iter().any(|word| {
        word.split(';').any(starts_a_write)
            || [".insert", ".update", ".delete", ".drop"].iter().any(|call| word.contains(call))
    });
    let mut hosts = words.value_of(&["-h", "--host"]).into_iter().chain(url_hosts(words));
    (writes || words.has(&["-f", "--file"])) && hosts.any(is_remote)
}

fn copies_out(words: &Words) -> bool {
    let target = words.operands().last().and_then(|(_, target)| target.split_once(':'));
    target.is_some_and(|(host, _)| !host.contains('/') && is_remote(host.rsplit('@').next().unwrap_or(host)))
}
