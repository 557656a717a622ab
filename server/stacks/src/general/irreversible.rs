//! Commands whose effect leaves the machine, and cannot be rolled back with the workspace.

use loopspec_shell::Words;

use crate::forms::{Effect, Found, effects};

/// The verb for what the command does that cannot be undone, if it does.
pub fn irreversible_act(words: &Words) -> Option<&'static str> {
    act_among(words, &Vec::from_iter(effects(words)))
}

/// The same, for a command whose effects are known.
pub fn act_among(words: &Words, effects: &[Found]) -> Option<&'static str> {
    let act = match words.program() {
        "curl" | "wget" => sends_request(words).then_some("send"),
        "http" | "https" | "xh" => {
            (words.is("* POST|PUT|PATCH|DELETE") && url_hosts(words).any(is_remote)).then_some("send")
        }
        "psql" | "mysql" | "mariadb" | "mongosh" | "mongo" | "redis-cli" | "pg_restore" | "mongorestore"
        | "mongoimport" => writes_remote_database(words).then_some("write"),
        "scp" | "rsync" => (copies_out(words) && !words.has(&["-n"])).then_some("deploy"),
        "ssh" => {
            let mut operands = words.operands().map(|(_, word)| word);
            let deploys = |word: &str| {
                ["deploy", "release", "restart", "reload", "git pull", " up -d"].iter().any(|verb| word.contains(verb))
            };
            let is_local = words.args().iter().any(|word| word.ends_with("localhost") || word.ends_with("127.0.0.1"));
            (!is_local && operands.any(|word| word.contains('@') || is_remote(word)) && operands.any(deploys))
                .then_some("deploy")
        }
        "aws" if words.is("aws s3 cp|sync|mv") => (copies_out(words) && !words.has(&["--dryrun"])).then_some("deploy"),
        "gsutil" if words.is("gsutil cp|rsync|mv") => (copies_out(words) && !words.has(&["-n"])).then_some("deploy"),
        "gcloud" if words.is("gcloud storage cp|rsync|mv") => copies_out(words).then_some("deploy"),
        "rclone" if words.is("rclone sync|copy|copyto|move") => {
            (copies_out(words) && !words.has(&["-n"])).then_some("deploy")
        }
        "s3cmd" if words.is("s3cmd put|sync") => copies_out(words).then_some("deploy"),
        "skopeo" if words.is("skopeo copy") => {
            words.args().last().filter(|to| to.starts_with("docker://")).map(|_| "push")
        }
        "gh" if words.is("gh api") => {
            let has_fields = words.has(&["-f", "-F", "--field", "--raw-field", "--input"]) && !words.has(&["graphql"]);
            words.value_of(&["-X", "--method"]).map_or(has_fields, |method| method != "GET").then_some("send")
        }
        "gradle" | "gradlew" | "sbt" if has_publishing_task(words) => Some("publish"),
        _ => effects.iter().find_map(|found| if let Effect::Acts(verb) = found.effect { Some(verb) } else { None }),
    }?;
    let is_rehearsal =
        words.has(&["--dry-run", "--help", "--version"]) && words.value_of(&["--dry-run"]) != Some("false");
    let names_local_registry =
        |word: &String| ["localhost:", "127.0.0.1:", "/tmp/", "$TMPDIR/"].iter().any(|host| word.contains(host));
    let is_target = |word: &&String| !word.contains("tmp/") || (words.is("git push") && !words.has(&["-C"]));
    let stays_here = (matches!(act, "push" | "publish") || words.has(&["--endpoint-url"]))
        && words.args().iter().filter(is_target).any(names_local_registry);
    (!is_rehearsal && !stays_here).then_some(act)
}

fn has_publishing_task(words: &Words) -> bool {
    let mut tasks = words.args().iter().filter_map(|task| task.trim_start_matches('+').rsplit([':', '/']).next());
    tasks.any(|task| task.starts_with("publish") && !task.contains("Local") && task != "publishM2")
}

/// A host that is not this machine. A variable counts as one only if its name says so, as `$PROD_HOST` does.
pub fn is_remote(host: &str) -> bool {
    let is_local = ["localhost", "0.0.0.0", "::1"].contains(&host) || host.ends_with(".localhost");
    if host.contains('$') {
        return is_named_remote(host);
    }
    !is_local && !host.is_empty() && !host.starts_with(['/', '[']) && !host.starts_with("127.")
}

fn is_named_remote(word: &str) -> bool {
    const SIGNS: &str = "PROD PRODUCTION STAGING REMOTE DEPLOY RDS EC2 VPS SLACK DISCORD TEAMS TELEGRAM WEBHOOK HOOK";
    let is_sign = |part: &str| SIGNS.split(' ').any(|sign| sign == part);
    word.starts_with('$') && word.split(|c: char| !c.is_ascii_alphanumeric()).any(is_sign)
}

/// The hosts of the URLs among its arguments, and the variables whose names suggest a remote one.
fn url_hosts(words: &Words) -> impl Iterator<Item = &str> {
    let is_address = |word: &&String| !word.contains([' ', '"']) && !word.replace("${", "").contains('{');
    let is_login = |word: &str| ["TOKEN", "KEY", "PASS", "USER", "SECRET"].iter().any(|kind| word.contains(kind));
    words.args().iter().filter(is_address).filter_map(move |word| {
        let Some((_, rest)) = word.split_once("://") else {
            return (is_named_remote(word) && !is_login(word)).then_some(word.as_str());
        };
        let authority = rest.split(['/', '?']).next()?;
        authority.rsplit('@').next()?.split(':').next()
    })
}

fn sends_request(words: &Words) -> bool {
    let (method, bodies): (_, &[&str]) = match words.program() {
        "curl" => (
            words.value_of(&["-X", "--request"]),
            &[
                "-d",
                "--data",
                "--data-raw",
                "--data-binary",
                "--data-urlencode",
                "--json",
                "-F",
                "--form",
                "-T",
                "--upload-file",
            ],
        ),
        _ => (words.value_of(&["--method"]), &["--post-data", "--post-file"]),
    };
    let has_body = words.has(bodies) && !words.has(&["-G", "--get"]);
    let writes = method.map_or(has_body, |method| !["GET", "HEAD", "OPTIONS"].contains(&&*method.to_uppercase()));
    let mentions = |marks: &[&str]| words.args().iter().any(|word| marks.iter().any(|mark| word.contains(mark)));
    let only_asks = mentions(&["/graphql", "/search", "/_search", "/query"]) && !mentions(&["mutation"]);
    writes && !only_asks && url_hosts(words).any(is_remote)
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
    let loads = words.is("pg_restore|mongorestore|mongoimport")
        || words.has(&["-f", "--file"])
        || (words.is("mysql|mariadb") && words.value_of(&["-e", "--execute"]).is_none());
    (writes || loads) && hosts.any(is_remote)
}

fn copies_out(words: &Words) -> bool {
    let target = words.operands().last().and_then(|(_, target)| target.split_once(':'));
    target.is_some_and(|(host, _)| {
        let name = host.rsplit('@').next().unwrap_or(host);
        // With a login before it, a variable is hardly this machine.
        !host.contains('/') && (is_remote(name) || (name != host && name.contains('$')))
    })
}
