//! What a script does that cannot be undone, and where it waits for a person.

use std::collections::HashSet;

use super::reading::Reading;
use super::values::FILE_MARK;
use super::{Import, code};
use loopspec_shell as shell;
use loopspec_spec::syntax::quote;
use loopspec_stacks::irreversible;

impl Reading<'_> {
    pub(super) fn gate(&mut self, import: &mut Import) {
        let (mut first, mut seen) = (None, HashSet::new());
        for step in self.trace.steps.iter().filter(|step| !step.place.is_dead) {
            let may_act =
                (step.words.is("curl") && step.words.has(&["-d", "--data", "--json"]) && step.source.contains('$'))
                    || (step.words.0.first().is_some_and(|program| program.contains('/'))
                        && ["deploy", "release", "publish"].iter().any(|word| step.words.program().contains(word)));
            let Some(verb) = irreversible::irreversible_act(&step.words).or(may_act.then_some("act")) else { continue };
            first = first.or(Some(step.line));
            let (is_known, is_push) = (!step.words.0.concat().contains(['$', FILE_MARK]), step.words.is("git push"));
            let remote = step
                .words
                .operands()
                .nth(1)
                .map(|(_, remote)| remote)
                .filter(|remote| !remote.contains('$'))
                .unwrap_or("origin");
            let command = if is_push { format!("git push {} HEAD", shell::quote(remote)) } else { step.words.quoted() };
            let is_doubtful = step.place.gives_up || (step.place.is_guarded && !is_push);
            let command = if step.dir.is_empty() || is_push {
                command
            } else {
                format!("cd {} && {command}", shell::quote(&step.dir))
            };
            if is_doubtful && self.used.insert(step.start) {
                import.leave(
                    Some(step.line),
                    format!(
                        "{}, which runs only on some condition: a gated action runs after every success",
                        code(&step.source)
                    ),
                );
                continue;
            } else if !self.used.insert(step.start) || !seen.insert(command.clone()) {
                continue;
            } else if !is_known && !is_push {
                import.leave(
                    Some(step.line),
                    format!(
                        "{}, whose words are known only when the script runs: make it a gated action",
                        code(&step.source)
                    ),
                );
                continue;
            } else if is_push {
                import.leave(
                    Some(step.line),
                    format!(
                        "the branch and any condition of {}: the gated action pushes the run's own branch",
                        code(&step.source)
                    ),
                );
            }
            import.draft.put(
                "gate.actions",
                "name",
                quote(&if seen.len() > 1 { format!("{verb}-{}", seen.len()) } else { verb.to_owned() }),
            );
            import.draft.put("gate.actions", "run", quote(&command));
        }
        if let Some(step) = self.find(|step| {
            step.words.is("read")
                && step.words.args().iter().any(|word| word.starts_with('-') && word.contains('p'))
                && !step.place.is_conditional
        }) {
            import.draft.put("gate", "review_every", 1);
            self.used.insert(step.start);
        }
        let text = if first.is_some() {
            "it does what cannot be undone, with no approval"
        } else {
            "no irreversible act was recognised in the script itself"
        };
        import.judge("gate", first.is_none(), first, text);
    }
}
