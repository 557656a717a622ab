//! Commands whose effect leaves the machine, and cannot be rolled back with the workspace.

use super::{Found, Habit, habits};
use crate::shell::Words;

/// The verb for what the command does that cannot be undone, if it does.
pub fn irreversible_act(words: &Words) -> Option<&'static str> {
    act_among(words, &Vec::from_iter(habits(words)))
}

/// The same, for a command whose habits are known.
pub fn act_among(words: &Words, habits: &[Found]) -> Option<&'static str> {
    let act = match words.program() {
        "curl" | "wget" => sends_request(words).then_some("send"),
        "psql" | "mysql" | "mariadb" | "mongosh" | "redis-cli" => writes_remote_database(words).then_some("write"),
        "scp" | "rsync" => (copies_out(words) && !words.has(&["-n"])).then_some("deploy"),
        "ssh" => {
            let mut operands = words.operands().map(|(_, word)| word);
            let deploys = |word: &str| ["deploy", "release", "restart"].iter().any(|verb| word.contains(verb));
            (operands.next().is_some_and(is_remote) && operands.any(deploys)).then_some("deploy")
        }
        "aws" if words.is("aws s3 cp|sync|mv") => (copies_out(words) && !words.has(&["--dryrun"])).then_some("deploy"),
        "gh" if words.is("gh api") => {
            words.value_of(&["-X", "--method"]).filter(|method| *method != "GET").map(|_| "send")
        }
        "gradle" | "gradlew" | "sbt" => {
            let mut tasks = words.operands().filter_map(|(_, task)| task.rsplit([':', '/']).next());
            tasks
                .any(|task| task.starts_with("publish") && !task.contains("Local") && task != "publishM2")
                .then_some("publish")
        }
        _ => habits.iter().find_map(|found| if let Habit::Acts(verb) = found.habit { Some(verb) } else { None }),
    }?;
    let is_rehearsal =
        words.has(&["--dry-run", "--help", "--version"]) && words.value_of(&["--dry-run"]) != Some("false");
    let names_local_registry =
        |word: &String| ["localhost:", "127.0.0.1:", "/tmp/", "$TMPDIR/"].iter().any(|host| word.contains(host));
    let is_target = |word: &&String| !word.contains("tmp/") || (words.is("git push") && !words.has(&["-C"]));
    let stays_here =
        matches!(act, "push" | "publish") && words.args().iter().filter(is_target).any(names_local_registry);
    (!is_rehearsal && !stays_here).then_some(act)
}

/// A host that is named outright and is not this machine. One behind a variable is given the benefit of the doubt.
pub fn is_remote(host: &str) -> bool {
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
    (writes || words.has(&["-f", "--file"])) && hosts.any(is_remote)
}

fn copies_out(words: &Words) -> bool {
    let target = words.operands().last().and_then(|(_, target)| target.split_once(':'));
    target.is_some_and(|(host, _)| !host.contains('/') && is_remote(host.rsplit('@').next().unwrap_or(host)))
}
