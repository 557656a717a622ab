use std::ops::Range;

use super::{Report, Rule, Subject};
use crate::edit::Change;
use crate::format::{Command, Setting};
use crate::shell::{self, Call, Expander};
use crate::syntax::{quote, source_span};
use crate::{Span, tools};

pub const RULE: Rule = Rule {
    code: "ungated-action",
    what: "A push, merge, publish, deploy, message, payment or write to another host's database in a check, `setup`, \
           a service, a data source or an agent's command. Wrappers, package scripts, make targets and the repository's \
           shell scripts are looked through.",
    why: "Those commands run in every iteration, on work that nobody has verified, and a rollback can't take the act \
          back. A gated action runs once, after success and approval.",
    bad: "[[evaluation.checks]]\nrun = \"cargo test && git push\"",
    good: "[[evaluation.checks]]\nrun = \"cargo test\"\n\n[[gate.actions]]\nname = \"push\"\nrun = \"git push\"",
    check,
};

/// A command that runs inside the loop.
struct Site<'a> {
    role: &'static str,
    command: &'a str,
    value: Span,
    /// What to remove if nothing is left of the command. Without it a placeholder is left.
    removable: Option<Span>,
}

fn sites<'a>(subject: &Subject<'a>) -> impl Iterator<Item = Site<'a>> {
    let spec = subject.spec;
    let site = |role, setting: &'a Setting<Option<Command>>, removable| {
        setting.text().map(|command| Site { role, command, value: setting.value_span(), removable })
    };
    let checks = [(&spec.guardrail.checks, 0), (&spec.evaluation.checks, 1)].into_iter().flat_map(move |(checks, needed)| {
        checks.iter().flat_map(move |check| {
            let judge = check.judge.as_deref().and_then(|judge| site("a judge's command", &judge.command, None));
            [site("a check", &check.run, (checks.len() > needed).then(|| check.value_span())), judge]
        })
    });
    let data = spec.channels.data.iter().map(move |data| site("a data source", &data.run, Some(data.value_span())));
    let services = spec.workspace.services.iter().map(|service| {
        Some(Site { role: "a service", command: service, value: service.value_span(), removable: None })
    });
    let single = [
        site("the agent's command", &spec.agent.command, None),
        site("`setup`", &spec.workspace.setup, Some(spec.workspace.setup.key_span())),
        site("the queue's command", &spec.queue.run, None),
        spec.queue.planner.as_ref().and_then(|planner| site("the planner's command", &planner.command, None)),
    ];
    checks.chain(data).chain(services).chain(single).flatten()
}

fn check(subject: &Subject, report: &mut Report) {
    let (mut expander, dir) = (Expander::new(subject.files), subject.spec.dir());
    for site in sites(subject) {
        let calls = expander.expand(site.command, &dir);
        let is_reached = |call: &&Call| !(call.context.dormant && call.via.is_some());
        let mut acts: Vec<_> =
            calls.iter().filter(is_reached).filter_map(|call| Some((call, tools::irreversible_act(&call.words)?))).collect();
        acts.dedup_by_key(|(call, _)| call.origin.clone());
        for (call, verb) in &acts {
            let shown: Vec<_> = [call.words.program()].into_iter().chain(subcommands(call)).collect();
            let via = call.via.as_ref().map(|file| format!(" (in {})", file.escape_debug())).unwrap_or_default();
            let message = format!(
                "`{}`{via} cannot be undone, and {} runs it with no approval: move it to `[[gate.actions]]`",
                shown.join(" "),
                site.role
            );
            let origins: Vec<_> = acts.iter().map(|(call, _)| call.origin.clone()).collect();
            let finding = report.error(source_span(subject.text, site.value, call.origin.clone()), message);
            if let Some(changes) = move_behind_gate(subject, &site, &origins, verb) {
                finding.fix("Move it to a gated action", changes);
            }
        }
    }
}

fn subcommands(call: &Call) -> impl Iterator<Item = &str> {
    let is_word = |word: &&str| word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
    let depth = if call.words.is("gh|glab|aws|gcloud|stripe|dotnet") { 2 } else { 1 };
    call.words.operands().map(|(_, word)| word).take(depth).take_while(is_word)
}

/// Moves the steps that hold an act. There is no fix for an act inside a larger construct, where it would change meaning.
fn move_behind_gate(subject: &Subject, site: &Site, acts: &[Range<usize>], verb: &str) -> Option<Vec<Change>> {
    let script = shell::parse(site.command);
    let holds_act = |step: &Range<usize>| acts.iter().any(|act| step.contains(&act.start));
    let is_nested = |command: &&_| matches!(command, shell::SimpleCommand { context, .. } if context.conditional);
    if script.commands.iter().filter(is_nested).any(|command| acts.contains(&command.span)) {
        return None;
    }
    // The grammar reads `a && b 2>&1 | c` as one pipeline, and `a` must not be moved with it.
    let hides_steps = |step: &Range<usize>| acts.iter().any(|act| step.contains(&act.start) && site.command[step.start..act.start].contains("&&"));
    if script.steps.iter().any(hides_steps) {
        return None;
    }
    let last_act = script.steps.iter().rposition(holds_act)?;
    let (mut kept, mut moved) = (Vec::new(), Vec::new());
    for (index, step) in script.steps.iter().enumerate() {
        let text = &site.command[step.clone()];
        let first_word = text.split_whitespace().next().unwrap_or_default();
        let is_assignment = first_word.contains('=') && !script.commands.iter().any(|c| c.span.start == step.start);
        let prepares = ["cd", "export", "source", ".", "set"].contains(&first_word) || is_assignment;
        if holds_act(step) || (prepares && index < last_act) {
            moved.push(text);
        }
        if !holds_act(step) {
            kept.push((text, prepares));
        }
    }
    while kept.pop_if(|(_, prepares)| *prepares).is_some() {}
    let glue = if site.command.trim().contains('\n') { "\n" } else { " && " };
    let kept: Vec<_> = kept.into_iter().map(|(text, _)| text).collect();
    let mut changes = vec![match (kept.is_empty(), site.removable) {
        (true, Some(whole)) => Change::Remove(whole),
        (true, None) => Change::Replace(site.value, quote("TODO")),
        (false, _) => Change::Replace(site.value, quote(&kept.join(glue))),
    }];
    changes.extend(add_action(subject, verb, &moved.join(glue)));
    Some(changes)
}

fn add_action(subject: &Subject, verb: &str, command: &str) -> Vec<Change> {
    let gate = &subject.spec.gate;
    if gate.actions.iter().any(|action| action.run.text() == Some(command)) {
        return Vec::new();
    }
    let is_taken = |name: &String| gate.actions.iter().any(|action| action.name.text() == Some(name));
    let mut names = [verb.to_owned()].into_iter().chain((2..).map(|number| format!("{verb}-{number}")));
    let (name, run) = (quote(&names.find(|name| !is_taken(name)).unwrap_or_default()), quote(command));
    let element = format!("{{ name = {name}, run = {run} }}");
    let follows_key = |key: Span, value: Span| value.start() > key.end() && value.of(subject.text).starts_with(['{', '[']);
    let none = gate.none.place.map(|none| none.key.to(none.value));
    let addition = if follows_key(gate.actions.key_span(), gate.actions.value_span()) {
        Change::AddElement { array: gate.actions.value_span(), element }
    } else if !follows_key(gate.key_span(), gate.value_span()) {
        Change::Append(format!("[[gate.actions]]\nname = {name}\nrun = {run}\n"))
    } else if let Some(none) = none {
        return vec![Change::Replace(none, format!("actions = [{element}]"))];
    } else {
        Change::AddPair { table: gate.key_span(), pair: format!("actions = [{element}]") }
    };
    none.map(Change::Remove).into_iter().chain([addition]).collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::{SOUND, codes, fixed, marks, marks_in};

    fn in_check(command: &str) -> String {
        format!("[[evaluation.checks]]\nrun = '''{command}'''\n")
    }

    #[test]
    fn acts_are_marked_where_they_stand() {
        for command in [
            "cargo test && «git push origin main»",
            "«git -C app push»",
            "«env A=1 timeout 60 npx vercel --prod»",
            "«bash -ec \"npm publish\"»",
            "if make; then «gh pr merge 1»; fi",
            "«curl -sS -X POST https://hooks.example.com/x -d done»",
            "«psql -h db.example.com -c \"DELETE FROM users\"»",
            "«rsync -a dist/ web.example.com:/srv»",
            "echo done | «mail -s result team@example.com»",
            "«uv run twine upload dist/*»",
            "«docker buildx build --push .»",
            "«./gradlew :app:publishToSonatype»",
            "«npm publish --dry-run=false»",
            "«trap 'git push' EXIT»",
        ] {
            marks("ungated-action", &in_check(command));
        }
    }

    #[test]
    fn harmless_forms_are_left_alone() {
        for command in [
            "cargo publish --dry-run",
            "pytest -k \"publish or push\"",
            "echo git push",
            "git stash push",
            "docker push localhost:5000/app",
            "./gradlew publishToMavenLocal",
            "command -v sendmail",
            "npm test || { echo failed; exit 1; }",
            "curl -X POST http://localhost:8080/x -d 1",
            "curl https://example.com/health",
            "psql -h localhost -c \"DROP TABLE t\"",
            "psql -h db.example.com -c \"SELECT 1\"",
            "kubectl apply --dry-run=client -f app.yaml",
            "rsync -a web.example.com:/srv/ dist",
            "terraform plan # then terraform apply",
        ] {
            marks("ungated-action", &in_check(command));
        }
    }

    #[test]
    fn scripts_and_targets_are_looked_through() {
        let files = &[
            ("package.json", r#"{"scripts": {"test": "jest", "ship": "make release", "loop": "npm run loop"}}"#),
            ("Makefile", "GIT = git\ntest:\n\tpytest\nrelease: upload\nupload:\n\t@$(GIT) push\n"),
            ("app/ci.sh", "#!/bin/sh\ndocker push app\n"),
            ("tasks.sh", "case $1 in test) pytest;; ship) git push;; esac\n"),
        ];
        let command = "npm test && make test && npm run loop && sh tasks.sh test && «npm run ship» && cd app && «./ci.sh»";
        marks_in("ungated-action", &in_check(command), files);
    }

    #[test]
    fn escapes_do_not_shift_the_mark() {
        marks("ungated-action", "agent.command = \"echo \\\"\\u00e9😀\\\"\\t&& «git push»\"");
        marks("ungated-action", "workspace.setup = \"\"\"\r\nnpm ci \\\r\n  && true\r\n«git push»\r\n\"\"\"");
    }

    #[test]
    fn the_fix_moves_the_act_and_its_directory() {
        let text = SOUND.replace("cargo test", "cd app && cargo test && git push && gh pr create");
        let result = fixed("ungated-action", &text);
        assert!(result.contains("run = \"cd app && cargo test\"\n"), "{result}");
        assert!(result.ends_with("[gate]\n\n[[gate.actions]]\nname = \"push\"\nrun = \"cd app && git push && gh pr create\"\n"));
        assert_eq!(codes(&result), [""; 0]);
    }

    #[test]
    fn the_fix_follows_the_files_spelling() {
        assert_eq!(
            fixed("ungated-action", "gate = { none = 'x' }\nevaluation.checks = [{ run = 'git push' }, { run = 'a' }]"),
            "gate = { actions = [{ name = \"push\", run = \"git push\" }] }\nevaluation.checks = [{ run = 'a' }]"
        );
        assert_eq!(
            fixed("ungated-action", "workspace.setup = 'git push'\ngate.actions = [{ name = 'push', run = 'x' }]"),
            "gate.actions = [{ name = 'push', run = 'x' }, { name = \"push-2\", run = \"git push\" }]"
        );
    }
}
