use super::{Rule, RuleReport, Subject};
use crate::format::{Command, Preset, RepoPath, Setting};
use crate::{Span, join};
use loopspec_shell as shell;

pub const RULE: Rule = Rule {
    code: "lethal-trifecta",
    what: "An agent that has three things at once: private data (`private`, a secret in `env`, a copied `.env`), \
           untrusted input (a data source or a queue that is not a committed file), and a way to send data out (a \
           remote host in `network`, or no sandbox). Model providers' own keys and hosts do not count.",
    why: "The input can tell the agent to send the data out, and no prompt reliably prevents that.",
    advice: "Remove one of the three. Any two are fine.",
    bad: "[guardrail]\nenv = [\"STRIPE_KEY\"]\nnetwork = [\"example.com\"]\n\n\
          [[channels.data]]\nname = \"ticket\"\nrun = \"gh issue view 12\"",
    good: "[guardrail]\nenv = [\"STRIPE_KEY\"]\n\n[[channels.data]]\nname = \"ticket\"\nrun = \"gh issue view 12\"",
    check,
};

/// How the names of model providers' keys start. An agent that is given by `command` may use any of them.
const PROVIDER_KEY_PREFIXES: &[&str] = &[
    "ANTHROPIC_",
    "OPENAI_",
    "GEMINI_",
    "OPENROUTER_",
    "MISTRAL_",
    "DEEPSEEK_",
    "GROQ_",
    "XAI_",
    "FIREWORKS_",
    "TOGETHER_",
    "CEREBRAS_",
    "COHERE_",
    "MOONSHOT_",
    "AMP_",
];

/// The hosts of model providers that no preset uses. A preset's own are in its `Facts`.
const OTHER_PROVIDER_HOSTS: &[&str] = &[
    "api.mistral.ai",
    "api.deepseek.com",
    "api.groq.com",
    "api.x.ai",
    "api.fireworks.ai",
    "api.together.xyz",
    "api.cerebras.ai",
    "api.cohere.com",
    "api.moonshot.ai",
    "ampcode.com",
];

fn check(subject: &Subject, report: &mut RuleReport) {
    let Some(way_out) = way_out(subject) else { return };
    let Some(private) = private_data(subject) else { return };
    let Some(untrusted) = untrusted_input(subject) else { return };
    let message = "untrusted input could make the agent send private data out this way: remove one of the three";
    report.error(way_out, message).related = vec![(private, "the private data"), (untrusted, "the untrusted input")];
}

fn is_provider_host(host: &str) -> bool {
    OTHER_PROVIDER_HOSTS.contains(&host)
        || Preset::ALL.iter().any(|preset| preset.dialect().facts().hosts.contains(&host))
}

fn is_provider_key(variable: &str) -> bool {
    PROVIDER_KEY_PREFIXES.iter().any(|prefix| variable.starts_with(prefix))
        || Preset::ALL.iter().any(|preset| preset.dialect().facts().keys.contains(&variable))
}

fn way_out(subject: &Subject) -> Option<Span> {
    let guardrail = &subject.spec.guardrail;
    for host in guardrail.network.iter() {
        if !host.is_loopback() && !is_provider_host(host.name_and_port().0) {
            return Some(host.value_span());
        }
    }
    if guardrail.sandbox.get() { None } else { Some(guardrail.sandbox.value_span()) }
}

fn private_data(subject: &Subject) -> Option<Span> {
    let spec = subject.spec;
    if let Some(source) = spec.channels.data.iter().find(|source| source.private.get()) {
        return Some(source.private.key_span());
    }
    let is_secret = |name: &str| crate::credentials::is_secret_name(name) && !is_provider_key(name);
    if let Some(variable) = spec.guardrail.env.iter().find(|name| is_secret(name)) {
        return Some(variable.value_span());
    }
    let is_dotenv = |glob: &str| glob.contains(".env") && !crate::is_dotenv_for_tests(glob);
    spec.workspace.copy.iter().find(|glob| is_dotenv(glob)).map(Setting::value_span)
}

fn untrusted_input(subject: &Subject) -> Option<Span> {
    let spec = subject.spec;
    // A private source is the data to protect, so it does not count as the untrusted input too.
    for source in spec.channels.data.iter().filter(|source| !source.private.get()) {
        if let Some(span) = untrusted_source(subject, &source.run, &source.file) {
            return Some(span);
        }
    }
    untrusted_source(subject, &spec.queue.run, &spec.queue.file)
}

/// Only what the repository has committed is trusted: a file's text, or the list of its files.
fn untrusted_source(
    subject: &Subject,
    run: &Setting<Option<Command>>,
    file: &Setting<Option<RepoPath>>,
) -> Option<Span> {
    if run.is_written() && !run.text().is_some_and(only_lists_committed_files) {
        return Some(run.value_span());
    }
    let path = join(&subject.spec.dir(), file.text()?)?;
    let is_uncommitted = subject.files.exists(&path) && !subject.files.is_committed(&path);
    is_uncommitted.then(|| file.value_span())
}

fn only_lists_committed_files(command: &str) -> bool {
    let lists_or_filters = |words: &shell::Words| words.is("git ls-files") || words.is("sort|head|grep");
    command.starts_with("git ") && shell::parse(command).commands.iter().all(|call| lists_or_filters(&call.words))
}

#[cfg(test)]
mod tests {
    use crate::testing::{analyse, marks, marks_in};

    const CODE: &str = super::RULE.code;

    #[test]
    fn it_takes_all_three_and_points_at_each() {
        let legs = ["workspace.copy = ['.env']", "queue.run = 'gh issue list'", "guardrail.sandbox = false"];
        let analysis = analyse(&legs.join("\n"));
        let finding = analysis.findings.iter().find(|found| found.code == CODE).unwrap();
        let spans = finding.related.iter().map(|(span, _)| *span).chain([finding.span]);
        assert_eq!(
            spans.map(|span| span.of(&analysis.text)).collect::<Vec<_>>(),
            ["'.env'", "'gh issue list'", "false"]
        );
        for leg in legs {
            marks(CODE, &legs.join("\n").replace(leg, ""));
        }
    }

    #[test]
    fn no_presets_key_is_private_data_and_no_presets_host_is_a_way_out() {
        let text = |env: &str, host: &str| {
            format!("guardrail.env = ['{env}']\nguardrail.network = [{host}]\nqueue.run = 'ls'")
        };
        marks(CODE, &text("DB_PASSWORD", "«'example.com'»"));
        for preset in super::Preset::ALL {
            let facts = preset.dialect().facts();
            assert!(!facts.keys.is_empty() && !facts.hosts.is_empty(), "{preset:?}");
            for key in facts.keys {
                marks(CODE, &text(key, "'example.com'"));
            }
            for host in facts.hosts {
                marks(CODE, &text("DB_PASSWORD", &format!("'{host}'")));
            }
        }
    }

    #[test]
    fn a_providers_key_a_loopback_host_and_a_committed_file_do_not_count() {
        let text = |env, host, queue| format!("guardrail = {{ env = ['{env}'], network = ['{host}'] }}\nqueue.{queue}");
        marks(CODE, &text("OPENAI_API_KEY", "example.com", "run = 'ls'"));
        marks(CODE, &text("DB_PASSWORD", "example.com", "run = 'git ls-files src | sort'"));
        marks(CODE, &text("DB_PASSWORD", "api.openai.com", "run = 'ls'"));
        marks(CODE, &text("DB_PASSWORD", "localhost:5432", "run = 'ls'"));
        marks_in(CODE, &text("DB_PASSWORD", "example.com", "file = 'TASKS.md'"), &[("TASKS.md", "")]);
    }
}
