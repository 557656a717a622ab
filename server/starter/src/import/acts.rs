//! What a script does that cannot be undone, and where it waits for a person.

use std::collections::HashSet;

use super::agent_loop::AgentLoop;
use super::trace::Step;
use super::values::FILE_MARK;
use super::{Import, code};
use loopspec_shell as shell;
use loopspec_spec::syntax::quote;
use loopspec_stacks::irreversible;

impl AgentLoop<'_> {
    pub(super) fn gate(&mut self, import: &mut Import) {
        let first_act = self.gated_actions(import);
        if let Some(step) = self.find(asks_a_person) {
            import.draft.put("gate", "review_every", 1);
            self.handled.insert(step.start);
        }
        let text = if first_act.is_some() {
            "it does something that cannot be undone, with no approval"
        } else {
            "no irreversible act was recognised in the script itself"
        };
        import.rate_slot("gate", first_act.is_none(), first_act, text);
    }

    /// Turns the script's irreversible acts into gated actions. Returns the line of the first act.
    fn gated_actions(&mut self, import: &mut Import) -> Option<usize> {
        let mut first_line = None;
        let mut commands = HashSet::new();
        for step in self.trace.steps.iter().filter(|step| !step.context.is_unreachable) {
            let Some(verb) = verb_of_act(step) else { continue };
            let line = Some(step.line);
            first_line = first_line.or(line);
            if !self.handled.insert(step.start) {
                continue;
            }
            let source = code(&step.source);
            let is_push = step.words.is("git push");
            if step.context.gives_up || (step.context.is_guarded && !is_push) {
                let text =
                    format!("{source}, which runs only on some condition: a gated action runs after every success");
                import.note_not_carried(line, text);
                continue;
            }
            let command = action_command(step);
            if !commands.insert(command.clone()) {
                continue;
            }
            if is_push {
                let text =
                    format!("the branch and any condition of {source}: the gated action pushes the run's own branch");
                import.note_not_carried(line, text);
            } else if step.words.0.concat().contains(['$', FILE_MARK]) {
                let text = format!("{source}, whose words are known only when the script runs: make it a gated action");
                import.note_not_carried(line, text);
                continue;
            }
            let name = if commands.len() > 1 { format!("{verb}-{}", commands.len()) } else { verb.to_owned() };
            import.draft.put("gate.actions", "name", quote(&name));
            import.draft.put("gate.actions", "run", quote(&command));
        }
        first_line
    }
}

/// Such as "push", if the step is irreversible. One that only looks so gets "act".
fn verb_of_act(step: &Step) -> Option<&'static str> {
    let words = &step.words;
    if let Some(verb) = irreversible::irreversible_act(words) {
        return Some(verb);
    }
    let may_send = words.is("curl") && words.has(&["-d", "--data", "--json"]) && step.source.contains('$');
    let is_script = words.0.first().is_some_and(|program| program.contains('/'));
    let may_deploy = is_script && ["deploy", "release", "publish"].iter().any(|word| words.program().contains(word));
    (may_send || may_deploy).then_some("act")
}

/// The `run` of the gated action that replaces the step.
fn action_command(step: &Step) -> String {
    if step.words.is("git push") {
        let remote = match step.words.operands().nth(1) {
            Some((_, remote)) if !remote.contains('$') => remote,
            _ => "origin",
        };
        return format!("git push {} HEAD", shell::quote(remote));
    }
    if step.dir.is_empty() {
        return step.words.quoted();
    }
    format!("cd {} && {}", shell::quote(&step.dir), step.words.quoted())
}

/// Whether it is a `read -p` that runs in every round.
fn asks_a_person(step: &Step) -> bool {
    let has_prompt = step.words.args().iter().any(|word| word.starts_with('-') && word.contains('p'));
    step.words.is("read") && has_prompt && !step.context.is_conditional
}
