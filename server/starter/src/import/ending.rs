//! What ends a script's loop: its checks, its phrase for done, and its cap.

use std::collections::HashSet;

use super::agent::Call;
use super::reading::{Reading, number};
use super::trace::Step;
use super::values::FILE_MARK;
use super::{Import, code};
use loopspec_shell as shell;
use loopspec_spec::syntax::quote;
use loopspec_stacks::calls::Expander;
use loopspec_stacks::tools;

impl Reading<'_> {
    /// Gives the line of the first.
    pub(super) fn checks(&mut self, import: &mut Import) -> Option<usize> {
        let (expander, mut seen, mut first) = (Expander::new(self.files), HashSet::new(), None);
        for step in self
            .round
            .iter()
            .filter(|step| Call::of(step).is_none() && !step.words.0.concat().contains(['$', FILE_MARK]))
        {
            let command = step.words.quoted();
            let calls = expander.expand(&command, &step.dir);
            let is_named_so =
                |word: &str| ["test", "lint", "check", "verify"].iter().any(|name| word.to_lowercase().contains(name));
            let is_task = step.words.is("npm|pnpm|yarn|bun|make|just|bash|sh")
                || step.words.0.first().is_some_and(|program| program.contains('/'));
            let is_check = calls.iter().any(tools::is_test_runner)
                || tools::only_inspects(&calls)
                || (is_task && is_named_so(&format!("{command} {}", step.source)));
            let enter = (!step.dir.is_empty()).then(|| format!("cd {} &&", shell::quote(&step.dir)));
            let command = Vec::from_iter(enter.into_iter().chain(step.variables.clone()).chain([command])).join(" ");
            if is_check && step.place.is_negated && step.place.ends_loop {
                import.leave(Some(step.line), format!("{}, on whose failure the loop is left", code(&step.source)));
            } else if is_check && seen.insert(command.clone()) {
                import.draft.put("evaluation.checks", "name", quote(&command));
                import.draft.put("evaluation.checks", "run", quote(&command));
                first = first.or(Some(step.line));
            }
            self.used.extend(is_check.then_some(step.start));
        }
        let text = if first.is_some() {
            "the script runs a check itself"
        } else {
            "the script runs no check, so only the agent judges its work"
        };
        import.judge("evaluation", first.is_some(), first, text);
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
                self.used.insert(step.start);
                import.judge("stop", false, Some(step.line), "it stops on a phrase that the agent writes");
                import.leave(
                    Some(step.line),
                    "the phrase for done: the agent is told to report `done` instead, and the checks must pass too",
                );
            }
            (None, Some(line)) => import.judge("stop", true, Some(line), "a check can end it"),
            (None, None) => import.judge("stop", false, self.loop_line(), "nothing tells it that the work is done"),
        }
    }

    pub(super) fn backstop(&mut self, import: &mut Import) {
        let own = &self.trace.loops[self.call.step.place.loops[0]];
        let head =
            own.head.replace("..", " .. ").replace("<=", " -le ").replace('<', " -lt ").replace("$(seq", " seq ");
        let words: Vec<_> = head.split([' ', ';', '\n']).filter(|word| !word.is_empty()).collect();
        let after = |marks: &[&str]| words.iter().position(|word| marks.contains(word)).map(|at| &words[at + 1..]);
        let in_head = after(&["seq"]).and_then(|rest| number(rest.iter().find(|word| word.contains(')'))?));
        let listed =
            after(&["in"]).filter(|rest| rest.iter().all(|word| number(word).is_some())).map(|rest| rest.len() as u64);
        let from_zero = u64::from(head.contains("{0 ..") || head.contains(" seq  0 "));
        let in_head =
            in_head.or_else(|| number(after(&["..", "-lt", "-le"])?.first()?)).filter(|_| !head.contains("$#"));
        let in_head = in_head.map(|cap| cap.saturating_add(from_zero)).or(listed);
        let is_timed = head.contains("SECONDS") || head.contains("date +");
        let names_cap = |step: &Step| {
            let name = step.source.to_uppercase();
            let counts =
                step.words.0.get(1).is_some_and(|word| self.trace.counters.contains(&word.replace(['{', '}'], "")));
            step.words.is("test")
                && (counts || ["ITER", "LOOP", "ROUND", "RUNS"].iter().any(|word| name.contains(word)))
        };
        let in_body = self.round.iter().filter(|step| names_cap(step)).find_map(|step| {
            let limits =
                step.words.0.windows(2).filter(|pair| ["-ge", "-gt", "-eq", ">=", ">", "=="].contains(&&*pair[0]));
            limits.filter_map(|pair| number(&pair[1])).find(|cap| *cap > 1).map(|cap| (cap, step.line))
        });
        self.used.extend(self.round.iter().filter(|step| names_cap(step)).map(|step| step.start).collect::<Vec<_>>());
        let is_given = head.contains('$') && after(&["seq", "-lt", "-le"]).is_some();
        match in_head.filter(|cap| *cap > 0 && !is_timed).map(|cap| (cap, own.line)).or(in_body) {
            None if is_timed => {
                import.judge("backstop", true, Some(own.line), "it has a limit on time");
                import.leave(Some(own.line), "its limit on time: set `max_time`");
            }
            Some((cap, line)) => {
                import.draft.put("backstop", "max_iterations", cap);
                import.judge(
                    "backstop",
                    true,
                    Some(line),
                    format!("at most {cap} iterations, though with no cap on time or spend"),
                );
            }
            None if is_given => {
                import.judge("backstop", true, Some(own.line), "the cap is given when the script is started");
                import.leave(Some(own.line), "the cap, which is known only when the script runs");
            }
            None if own.input.is_some() || (head.starts_with("for") && !head.contains("((")) => {
                import.judge("backstop", true, Some(own.line), "one pass over a list")
            }
            None if self.trace.counts_down => {
                import.judge("backstop", false, Some(own.line), "no cap was found, though `((...))` may hold one");
                import.leave(Some(own.line), "any cap in `((...))`: set `max_iterations`");
            }
            None => import.judge("backstop", false, Some(own.line), "by default it has no cap"),
        }
        let timeout = self.call.step.words.strip("timeout|gtimeout *").map(|after| &self.call.step.words.0[after - 1]);
        if let Some(timeout) =
            timeout.filter(|length| number(length.trim_end_matches(['s', 'm', 'h'])).is_some_and(|count| count > 0))
        {
            import.draft.put(
                "backstop",
                "iteration_timeout",
                quote(&if number(timeout).is_some() { format!("{timeout}s") } else { timeout.clone() }),
            );
        }
    }
}
