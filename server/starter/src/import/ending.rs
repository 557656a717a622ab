//! What ends a script's loop: its checks, its phrase for done, and its cap.

use std::collections::HashSet;

use super::agent::AgentCall;
use super::agent_loop::{AgentLoop, number};
use super::values::FILE_MARK;
use super::{Import, code};
use loopspec_shell as shell;
use loopspec_spec::syntax::quote;
use loopspec_stacks::calls::Expander;
use loopspec_stacks::tools;

impl AgentLoop<'_> {
    /// Carries over the commands that are checks. Returns the line of the first one.
    pub(super) fn checks(&mut self, import: &mut Import) -> Option<usize> {
        let expander = Expander::new(self.files);
        let mut seen = HashSet::new();
        let mut first = None;
        for step in &self.round {
            if AgentCall::of(step).is_some() || step.words.0.concat().contains(['$', FILE_MARK]) {
                continue;
            }
            let command = step.words.quoted();
            let calls = expander.expand(&command, &step.dir);
            let is_named_so =
                |word: &str| ["test", "lint", "check", "verify"].iter().any(|name| word.to_lowercase().contains(name));
            let is_task = step.words.is("npm|pnpm|yarn|bun|make|just|bash|sh")
                || step.words.0.first().is_some_and(|program| program.contains('/'));
            let is_check = calls.iter().any(tools::is_test_runner)
                || tools::only_inspects(&calls)
                || (is_task && is_named_so(&format!("{command} {}", step.source)));
            if !is_check {
                continue;
            }
            self.handled.insert(step.start);
            let mut command = [&step.variables[..], &[command]].concat().join(" ");
            if !step.dir.is_empty() {
                command = format!("cd {} && {command}", shell::quote(&step.dir));
            }
            if step.context.is_negated && step.context.ends_loop {
                import.note_not_carried(
                    Some(step.line),
                    format!("{}, on whose failure the loop ends", code(&step.source)),
                );
            } else if seen.insert(command.clone()) {
                import.draft.put("evaluation.checks", "name", quote(&command));
                import.draft.put("evaluation.checks", "run", quote(&command));
                first = first.or(Some(step.line));
            }
        }
        let text = if first.is_some() {
            "the script runs a check itself"
        } else {
            "the script runs no check, so only the agent judges its work"
        };
        import.rate_slot("evaluation", first.is_some(), first, text);
        first
    }

    pub(super) fn stop(&mut self, import: &mut Import, check: Option<usize>) {
        let is_phrase = |word: &String| {
            ["COMPLETE", "DONE", "FINISHED", "APPROVED", "<promise>", "EXIT_SIGNAL"]
                .iter()
                .any(|phrase| word.contains(phrase))
        };
        let phrase = self.find(|step| step.words.is("grep|rg|test") && step.words.args().iter().any(is_phrase));
        if phrase.is_some() || check.is_none() {
            import.draft.put("stop", "when", quote("signal"));
        }
        match (phrase, check) {
            (Some(step), _) => {
                self.handled.insert(step.start);
                import.rate_slot("stop", false, Some(step.line), "it stops on a phrase that the agent writes");
                import.note_not_carried(
                    Some(step.line),
                    "the phrase for done: the agent is told to report `done` instead, and the checks must pass too",
                );
            }
            (None, Some(line)) => import.rate_slot("stop", true, Some(line), "a check can end it"),
            (None, None) => import.rate_slot("stop", false, self.loop_line(), "nothing tells it that the work is done"),
        }
    }

    pub(super) fn backstop(&mut self, import: &mut Import) {
        let shell_loop = &self.trace.loops[self.call.step.context.loops[0]];
        let head = shell_loop
            .head
            .replace("..", " .. ")
            .replace("<=", " -le ")
            .replace('<', " -lt ")
            .replace("$(seq", " seq ");
        let words: Vec<_> = head.split([' ', ';', '\n']).filter(|word| !word.is_empty()).collect();
        let is_timed = head.contains("SECONDS") || head.contains("date +");
        let in_body = self.cap_in_body();
        let in_head = match cap_in_head(&head, &words) {
            Some(cap) if cap > 0 && !is_timed => Some((cap, shell_loop.line)),
            _ => None,
        };
        let is_given = head.contains('$') && words_after(&words, &["seq", "-lt", "-le"]).is_some();
        match in_head.or(in_body) {
            None if is_timed => {
                import.rate_slot("backstop", true, Some(shell_loop.line), "it has a limit on time");
                import.note_not_carried(Some(shell_loop.line), "its limit on time: set `max_time`");
            }
            Some((cap, line)) => {
                import.draft.put("backstop", "max_iterations", cap);
                import.rate_slot(
                    "backstop",
                    true,
                    Some(line),
                    format!("at most {cap} iterations, though with no cap on time or spend"),
                );
            }
            None if is_given => {
                import.rate_slot(
                    "backstop",
                    true,
                    Some(shell_loop.line),
                    "the cap is given when the script is started",
                );
                import.note_not_carried(Some(shell_loop.line), "the cap, which is known only when the script runs");
            }
            None if shell_loop.input.is_some() || (head.starts_with("for") && !head.contains("((")) => {
                import.rate_slot("backstop", true, Some(shell_loop.line), "one pass over a list")
            }
            None if self.trace.counts_down => {
                import.rate_slot(
                    "backstop",
                    false,
                    Some(shell_loop.line),
                    "no cap was found, though `((...))` may hold one",
                );
                import.note_not_carried(Some(shell_loop.line), "any cap in `((...))`: set `max_iterations`");
            }
            None => import.rate_slot("backstop", false, Some(shell_loop.line), "by default it has no cap"),
        }
        if let Some(timeout) = agent_timeout(&self.call.step.words) {
            import.draft.put("backstop", "iteration_timeout", quote(&timeout));
        }
    }

    /// The cap in a test such as `[ $i -ge 10 ]` inside the loop, and its line.
    fn cap_in_body(&mut self) -> Option<(u64, usize)> {
        let mut first = None;
        for step in self.round.iter().filter(|step| step.words.is("test")) {
            let operand = step.words.0.get(1).map(|word| word.replace(['{', '}'], ""));
            let tests_counter = operand.is_some_and(|operand| self.trace.counters.contains(&operand));
            let source = step.source.to_uppercase();
            if !tests_counter && !["ITER", "LOOP", "ROUND", "RUNS"].iter().any(|word| source.contains(word)) {
                continue;
            }
            self.handled.insert(step.start);
            for pair in step.words.0.windows(2) {
                let is_limit = ["-ge", "-gt", "-eq", ">=", ">", "=="].contains(&&*pair[0]);
                if first.is_none()
                    && is_limit
                    && let Some(cap) = number(&pair[1])
                    && cap > 1
                {
                    first = Some((cap, step.line));
                }
            }
        }
        first
    }
}

/// The number of rounds in a loop's head, such as `for i in $(seq 10)`, `while [ $i -lt 10 ]` or `for i in 1 2 3`.
fn cap_in_head(head: &str, words: &[&str]) -> Option<u64> {
    let end_of_seq = || number(words_after(words, &["seq"])?.iter().find(|word| word.contains(')'))?);
    let upper_bound = || number(words_after(words, &["..", "-lt", "-le"])?.first()?);
    // A comparison with `$#` counts the script's arguments, and not rounds.
    if !head.contains("$#")
        && let Some(last) = end_of_seq().or_else(upper_bound)
    {
        let starts_at_zero = head.contains("{0 ..") || head.contains(" seq  0 ");
        return Some(last.saturating_add(u64::from(starts_at_zero)));
    }
    let listed = words_after(words, &["in"])?;
    listed.iter().all(|word| number(word).is_some()).then_some(listed.len() as u64)
}

fn words_after<'w>(words: &'w [&'w str], marks: &[&str]) -> Option<&'w [&'w str]> {
    let at = words.iter().position(|word| marks.contains(word))?;
    Some(&words[at + 1..])
}

/// The duration in `timeout 20m claude ...`, with its unit.
fn agent_timeout(words: &shell::Words) -> Option<String> {
    let length = &words.0[words.strip("timeout|gtimeout *")? - 1];
    if number(length.trim_end_matches(['s', 'm', 'h']))? == 0 {
        return None;
    }
    let lacks_unit = number(length).is_some();
    Some(if lacks_unit { format!("{length}s") } else { length.clone() })
}
