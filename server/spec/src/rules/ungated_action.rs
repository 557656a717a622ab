use loopspec_stacks::forms::Effect;

use super::commands::{CallName, MAX_FINDINGS_PER_COMMAND, SpecCommand, Split};
use super::{Rule, RuleReport, Subject, gate_entry};
use crate::Spec;

pub const RULE: Rule = Rule {
    code: "ungated-action",
    what: "A push, merge, publish, deploy, message, payment or write to a remote database in a check, `setup`, a \
           service, a data source or an agent's command. The wrappers, package scripts, make targets and shell scripts \
           that it calls are read too. A migration tool's reset gets a warning, unless the loop starts its own database.",
    why: "Those commands run again and again, on work that nobody has verified, and a rollback can't undo them.",
    advice: "Move the step to `[[gate.actions]]`. It then runs once, after the checks pass and you approve.",
    bad: "[[evaluation.checks]]\nrun = \"cargo test && git push\"",
    good: "[[evaluation.checks]]\nrun = \"cargo test\"\n\n[[gate.actions]]\nname = \"push\"\nrun = \"git push\"",
    check,
};

fn check(subject: &Subject, report: &mut RuleReport) {
    for command in &subject.commands {
        warn_of_resets(subject, command, report);
        let mut acts = command.acts();
        acts.truncate(MAX_FINDINGS_PER_COMMAND);
        if acts.is_empty() || report.is_full() {
            continue;
        }
        let parts: Vec<_> = acts.iter().map(|(call, _)| call.origin.clone()).collect();
        let split = command.split_off(&parts);
        for (call, verb) in acts {
            let act = CallName::of(call, None);
            let owner = command.owner();
            let message =
                format!("{act} cannot be undone, and {owner} runs it with no approval: move it to `[[gate.actions]]`");
            let finding = report.error(command.span(subject.text, &call.origin), message);
            let Some(Split { removal, moved, is_harmless }) = split.clone() else { continue };
            let actions = &subject.spec.gate.actions;
            let mut changes = vec![removal];
            if !actions.iter().any(|action| action.run.text() == Some(&moved)) {
                let pairs = [("name", &*gate_entry::free_name(subject, verb)), ("run", &moved)];
                changes.extend(gate_entry::add(subject, "actions", actions.place, &pairs));
            }
            finding.fix_if(is_harmless, "Move it to a gated action", changes);
        }
    }
}

/// A reset is harmless if the only database within reach is one that the loop has started for itself.
fn warn_of_resets(subject: &Subject, command: &SpecCommand, report: &mut RuleReport) {
    let Spec { guardrail, workspace, .. } = subject.spec;
    if guardrail.sandbox.get() && guardrail.network.is_empty() && !workspace.services.is_empty() {
        return;
    }
    if let Some((call, _)) = command.calls_with_effect(Effect::WipesDatabase).first() {
        let advice = "give the loop a database of its own with `workspace.services`";
        let message = format!("{} wipes whichever database its settings name: {advice}", CallName::of(call, None));
        report.warning(command.span(subject.text, &call.origin), message);
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{SOUND, codes, fixed, in_check, marks, marks_in};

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
            "«ssh prod ./deploy.sh»",
            "«docker buildx build --push .»",
            "«./gradlew :app:publishToSonatype»",
            "«npm publish --dry-run=false»",
            "«trap 'git push' EXIT»",
            "«dotenv -e .env.prod -- npx wrangler publish»",
            "«curl -d done \"$SLACK_WEBHOOK\"»",
            "«mysql -h ${RDS_HOST} app» < dump.sql",
            "«scp app.jar $USER@$HOST:/srv»",
            "«gh api repos/a/b/issues -f title=x»",
            "«nix develop -c cargo publish»",
            "«gsutil -m rsync dist gs://site»",
            "«go run github.com/goreleaser/goreleaser/v2@latest release»",
        ] {
            marks("ungated-action", &in_check(command));
        }
    }

    #[test]
    fn a_database_may_be_reset_only_if_it_is_the_loops_own() {
        for reset in ["npx prisma migrate reset --force", "bundle exec rails db:reset", "python manage.py flush"] {
            marks("ungated-action", &in_check(&format!("«{reset}» && make")));
            marks("ungated-action", &format!("workspace.services = ['postgres']\n{}", in_check(reset)));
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
            "git push /tmp/scratch.git HEAD",
            "curl -X POST https://api.example.com/graphql -d @query.json",
            "curl -d 1 \"$API_URL\" \"${HEADERS[@]}\"",
            "ssh -p 2222 app@localhost ./deploy.sh",
            "curl -d 1 -u $DEPLOY_TOKEN localhost:8080",
            "mysql -h $DB_HOST app < dump.sql",
            "aws --endpoint-url http://localhost:4566 dynamodb create-table",
            "gh api graphql -f query=@q",
            "gsutil cp gs://site/a .",
            "terraform plan # then terraform apply",
        ] {
            marks("ungated-action", &in_check(command));
        }
    }

    #[test]
    fn scripts_and_targets_are_looked_through() {
        let files = &[
            ("package.json", r#"{"scripts": {"test": "jest", "ship": "make release", "loop": "npm run loop"}}"#),
            ("Makefile", "GIT := $(shell which git)\ntest:\n\tpytest\nrelease: upload\nupload:\n\t@$(GIT) push\n"),
            ("app/ci.sh", "#!/bin/sh\ndocker push app\n"),
            ("tasks.sh", "case $1 in test) pytest;; ship) git push;; esac\n"),
        ];
        let command =
            "npm test && make test && npm run loop && sh tasks.sh test && «npm run ship» && cd app && «./ci.sh»";
        marks_in("ungated-action", &in_check(command), files);
    }

    #[test]
    fn a_step_behind_an_option_counts_only_if_that_is_given() {
        let files = &[
            (
                "ci.sh",
                "case $1 in test) pytest;; ship|deploy) git push;; esac\n\
                 if [ \"${PUBLISH:-0}\" = 1 ]; then git push; fi",
            ),
            ("Makefile", "all:\n\tpytest\nifdef RELEASE\n\tgit push\nendif\n"),
        ];
        marks_in("ungated-action", &in_check("make && sh ci.sh test"), files);
        marks_in("ungated-action", &in_check("«sh ci.sh deploy»"), files);
    }

    #[test]
    fn fix_all_leaves_a_move_that_others_may_depend_on() {
        for command in ["vercel deploy > url && npx playwright test", "git push"] {
            let analysis = crate::testing::analyse(&SOUND.replace("cargo test", command));
            assert!(analysis.errors().count() > 0 && analysis.fix_all(&crate::NoFiles).is_none(), "{command}");
        }
    }

    #[test]
    fn task_runners_are_looked_through() {
        let files = &[
            ("package.json", r#"{"scripts": {"ci:test": "jest", "ship:npm": "npm publish"}}"#),
            ("libs/core/package.json", r#"{"scripts": {"ship": "npm publish"}}"#),
            (
                "tox.ini",
                "[testenv:lint]\ncommands = ruff check\n[testenv:ship]\ncommands =\n  {envpython} -m twine upload x\n",
            ),
            ("justfile", "v := 'a'\ntest:\n    pytest\nship to='x': test\n    git push\n"),
        ];
        for command in [
            "just test && «just ship»",
            "tox -e lint && «tox -e ship»",
            "«pnpm jsr publish»",
            "run-s ci:* && «run-s ship:*»",
            "«yarn workspace @a/core ship»",
            "«concurrently jest 'git push'»",
        ] {
            marks_in("ungated-action", &in_check(command), files);
        }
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
        assert!(
            result.ends_with(
                "[gate]\n\n[[gate.actions]]\nname = \"push\"\nrun = \"cd app && git push && gh pr create\"\n"
            )
        );
        assert_eq!(codes(&result), [""; 0]);
    }

    #[test]
    fn the_fix_keeps_every_comment() {
        for (before, after) in [
            ("# quick\nmake  # see 12\ngit push\n", "# quick\nmake  # see 12\n"),
            ("make && git push # ship\n# end\n", "make # ship\n# end\n"),
            ("make &&\n  git push &&\n  # last\n  make lint\n", "make &&\n  # last\n  make lint\n"),
        ] {
            let result = fixed("ungated-action", &SOUND.replace("\"cargo test\"", &format!("'''\n{before}'''")));
            assert_eq!(crate::testing::analyse(&result).spec.evaluation.checks[0].run.text(), Some(after));
        }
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
