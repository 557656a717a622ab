use super::{Report, Rule, Subject};
use crate::format::{RepoPath, Setting};
use crate::{Span, join};
use loopspec_shell as shell;

pub const RULE: Rule = Rule {
    code: "lethal-trifecta",
    what: "Three things within the agent's reach at once: private data (`private`, a secret in `env`, a copied `.env`), \
           untrusted input (a data source or a queue that is not a committed file), and a way out (`network` beyond \
           loopback, or no sandbox). A model provider's own key and host do not count.",
    why: "The input can order the agent to send the data out, and no prompt reliably prevents that. Any two are fine.",
    bad: "[guardrail]\nenv = [\"STRIPE_KEY\"]\nnetwork = [\"example.com\"]\n\n[[channels.data]]\nname = \"ticket\"\nrun = \"gh issue view 12\"",
    good: "[guardrail]\nenv = [\"STRIPE_KEY\"]\n\n[[channels.data]]\nname = \"ticket\"\nrun = \"gh issue view 12\"",
    check,
};

const PROVIDERS: &[(&str, &str)] = &[
    ("ANTHROPIC_", "api.anthropic.com"),
    ("OPENAI_", "api.openai.com"),
    ("GEMINI_", "generativelanguage.googleapis.com"),
    ("OPENROUTER_", "openrouter.ai"),
    ("MISTRAL_", "api.mistral.ai"),
    ("DEEPSEEK_", "api.deepseek.com"),
    ("GROQ_", "api.groq.com"),
    ("XAI_", "api.x.ai"),
    ("FIREWORKS_", "api.fireworks.ai"),
    ("TOGETHER_", "api.together.xyz"),
    ("CEREBRAS_", "api.cerebras.ai"),
    ("COHERE_", "api.cohere.com"),
    ("MOONSHOT_", "api.moonshot.ai"),
    ("AMP_", "ampcode.com"),
];

fn check(subject: &Subject, report: &mut Report) {
    let Some((way_out, private)) = way_out(subject).and_then(|span| Some((span, private_data(subject)?))) else {
        return;
    };
    let Some(untrusted) = untrusted_input(subject) else { return };
    let message = "with this way out, untrusted input could make the agent leak private data: remove one of the three";
    report.error(way_out, message).related = vec![(private, "the private data"), (untrusted, "the untrusted input")];
}

fn way_out(subject: &Subject) -> Option<Span> {
    let guardrail = &subject.spec.guardrail;
    let is_provider = |name: &str| PROVIDERS.iter().any(|(_, host)| *host == name);
    let host = guardrail.network.iter().find(|host| !host.is_loopback() && !is_provider(host.name_and_port().0));
    host.map(Setting::value_span).or((!guardrail.sandbox.get()).then(|| guardrail.sandbox.value_span()))
}

fn private_data(subject: &Subject) -> Option<Span> {
    let spec = subject.spec;
    let marked = spec.channels.data.iter().find(|source| source.private.get()).map(|source| source.private.key_span());
    let is_secret = |name: &str| {
        crate::credentials::is_secret_name(name) && !PROVIDERS.iter().any(|(prefix, _)| name.starts_with(prefix))
    };
    let is_dotenv = |glob: &str| glob.contains(".env") && !crate::is_dotenv_for_tests(glob);
    let variable = spec.guardrail.env.iter().find(|name| is_secret(name)).map(Setting::value_span);
    marked.or(variable).or(spec.workspace.copy.iter().find(|glob| is_dotenv(glob)).map(Setting::value_span))
}

fn untrusted_input(subject: &Subject) -> Option<Span> {
    let (spec, files) = (subject.spec, subject.files);
    let is_uncommitted = |file: &&Setting<Option<RepoPath>>| {
        file.text()
            .and_then(|path| join(&spec.dir(), path))
            .is_some_and(|path| files.exists(&path) && !files.is_committed(&path))
    };
    // The private source is the thing to protect, and not also the attacker.
    let sources =
        spec.channels.data.iter().filter(|source| !source.private.get()).map(|source| (&source.run, &source.file));
    sources.chain([(&spec.queue.run, &spec.queue.file)]).find_map(|(run, file)| {
        let lists_files = |command: &str| {
            shell::parse(command)
                .commands
                .iter()
                .all(|call| call.words.is("git ls-files") || call.words.is("sort|head|grep"))
        };
        run.place
            .filter(|_| !run.text().is_some_and(|command| command.starts_with("git ") && lists_files(command)))
            .or(Some(file).filter(is_uncommitted).and_then(|file| file.place))
            .map(|place| place.value)
    })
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
        legs.iter().for_each(|leg| marks(CODE, &legs.join("\n").replace(leg, "")));
    }

    #[test]
    fn an_agents_own_key_a_loopback_and_a_committed_file_are_no_legs() {
        let text = |env, host, queue| format!("guardrail = {{ env = ['{env}'], network = ['{host}'] }}\nqueue.{queue}");
        marks(CODE, &text("OPENAI_API_KEY", "example.com", "run = 'ls'"));
        marks(CODE, &text("DB_PASSWORD", "example.com", "run = 'git ls-files src | sort'"));
        marks(CODE, &text("DB_PASSWORD", "api.openai.com", "run = 'ls'"));
        marks(CODE, &text("DB_PASSWORD", "localhost:5432", "run = 'ls'"));
        marks_in(CODE, &text("DB_PASSWORD", "example.com", "file = 'TASKS.md'"), &[("TASKS.md", "")]);
    }
}
