//! Writes a first spec, from what a project holds or from a shell loop. Each assumption is marked by a comment.

pub mod import;
#[cfg(test)]
mod testing;

use loopspec_spec::format::{Preset, lookup};
use loopspec_spec::syntax::quote;
use loopspec_spec::{Analysis, Files};
use loopspec_stacks::detection;

/// A TOML line, and why it is there if that is only an assumption.
#[derive(Clone, Default)]
struct Line {
    pair: String,
    assumption: Option<String>,
}

/// A spec in the making: each table's header and lines.
#[derive(Default)]
pub struct Draft {
    tables: Vec<(&'static str, Vec<Line>)>,
    model: Option<String>,
}

const ORDER: &[&str] = &[
    "agent",
    "workspace",
    "goal",
    "stop",
    "backstop",
    "state",
    "evaluation",
    "guardrail",
    "channels",
    "gate",
    "budget",
    "failure",
    "queue",
];
const DEFAULT_ITERATIONS: u64 = 10;

impl Draft {
    /// `table` is a header's path. A list of tables gets a new one each time that `key` is `name`.
    fn put(&mut self, table: &'static str, key: &str, value: impl std::fmt::Display) -> &mut Line {
        let known = self.tables.iter().rposition(|(name, _)| *name == table).filter(|_| key != "name");
        let index = known.unwrap_or_else(|| {
            self.tables.push((table, Vec::new()));
            self.tables.len() - 1
        });
        self.tables[index].1.push_mut(Line { pair: format!("{key} = {value}"), assumption: None })
    }

    fn assume(&mut self, table: &'static str, key: &str, value: impl std::fmt::Display, why: impl Into<String>) {
        self.put(table, key, value).assumption = Some(why.into());
    }

    fn has(&self, table: &str, key: &str) -> bool {
        let lines = self.tables.iter().filter(|(name, _)| *name == table).flat_map(|(_, lines)| lines);
        lines.into_iter().any(|line| line.pair.split(' ').next() == Some(key))
    }

    pub fn set_goal(&mut self, goal: &str) {
        self.put("goal", "objective", quote(goal));
    }

    /// A preset's name, or else a command. `why` marks it as an assumption.
    pub fn set_agent(&mut self, agent: &str, why: Option<String>) {
        let is_preset = serde_json::from_value::<Preset>(agent.into()).is_ok();
        self.put("agent", if is_preset { "preset" } else { "command" }, quote(agent)).assumption = why;
    }

    /// Fills in what is still missing, for the project in `dir`, and gives the text.
    pub fn finish(mut self, files: &dyn Files, dir: &str) -> String {
        if !dir.is_empty() {
            self.assume("workspace", "dir", quote(dir), "the loop is about this folder");
        }
        let (stacks, has_checks) = (detection::projects(files, dir), self.has("evaluation.checks", "run"));
        let setups: Vec<_> = stacks.iter().filter_map(|stack| stack.setup.clone()).collect();
        if !setups.is_empty() {
            self.assume(
                "workspace",
                "setup",
                quote(&setups.join(" && ")),
                "the dependencies are installed for each run",
            );
        }
        let others = detection::passed_over(files, dir, &stacks).join(", ");
        let mut remark = (!others.is_empty()).then(|| format!("; the tests of {others} may need checks of their own"));
        for stack in stacks.iter().filter(|_| !has_checks) {
            self.put("evaluation.checks", "name", quote(&stack.name));
            self.assume(
                "evaluation.checks",
                "run",
                quote(&stack.check),
                format!("from {}{}", stack.sign, remark.take().unwrap_or_default()),
            );
        }
        let is_metered = self.has("agent", "preset");
        let lacks_price = self.model.as_ref().is_some_and(|model| {
            loopspec_spec::prices::sample_price(model).is_none() && !["opus", "sonnet"].contains(&&**model)
        });
        let defaults = [
            (
                "agent",
                "command",
                quote("TODO: a command that reads the prompt on stdin"),
                "no agent was found; a `preset` may stand here",
            ),
            ("goal", "objective", quote("TODO: what the agent must achieve"), ""),
            ("stop", "when", quote("auto"), ""),
            ("backstop", "max_iterations", DEFAULT_ITERATIONS.to_string(), "enough for a first try"),
            ("backstop", "max_cost_usd", "10.0".to_owned(), "what you can spare"),
            ("backstop", "max_tokens", "3_000_000".to_owned(), "what you can spare, as the model has no known price"),
            ("state", "context_tokens", "8000".to_owned(), ""),
            (
                "evaluation.checks",
                "run",
                quote("TODO: a command that fails until the goal is met"),
                "no tests were found",
            ),
            ("guardrail", "sandbox", "true".to_owned(), ""),
            ("channels", "instructions", quote("Make the smallest change that meets the goal."), ""),
            ("gate", "none", quote("The result stays on a branch."), ""),
            ("budget", "cadence", quote("0s"), ""),
            ("failure", "drift", quote("revert"), ""),
        ];
        for (table, key, value, why) in defaults {
            let is_moot = match key {
                "command" => is_metered,
                "max_cost_usd" => !is_metered || lacks_price,
                "max_tokens" => !lacks_price,
                "instructions" => self.has(table, "instructions_file"),
                "none" => self.has("gate.actions", "run"),
                _ => false,
            };
            if !is_moot && !self.has(table, key) {
                self.put(table, key, value).assumption = Some(why.to_owned()).filter(|why| !why.is_empty());
            }
        }
        // A project's own test script may watch, or rewrite snapshots.
        let analysis = Analysis::new(self.render(), files);
        let needs_a_person = analysis
            .errors()
            .any(|error| error.code == "human-wait" && error.fixes.iter().all(|fix| fix.changes.len() > 1));
        analysis.fix_all(files).filter(|_| !needs_a_person).map_or(analysis.text.clone(), |(fixed, _)| fixed.text)
    }

    fn render(mut self) -> String {
        self.tables.sort_by_key(|(name, _)| {
            (ORDER.iter().position(|slot| name.split('.').next() == Some(slot)), name.contains('.'))
        });
        let tables = self.tables.iter().filter_map(|(name, lines)| {
            let path: Vec<_> = name.split('.').collect();
            let lines = lines.iter().map(|Line { pair, assumption }| match assumption {
                Some(why) => format!("# Assumed: {}.\n{pair}\n", why.replace(char::is_control, " ")),
                None => format!("{pair}\n"),
            });
            Some(format!("{}\n{}", loopspec_spec::template::header(&path, lookup(&path)?), lines.collect::<String>()))
        });
        tables.collect::<Vec<_>>().join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Project, analyse_in};

    #[test]
    fn tests_that_are_passed_over_are_named() {
        let files = &[("go.mod", ""), ("web/package.json", r#"{"scripts": {"test": "jest"}}"#), ("tool/go.mod", "")];
        assert!(
            Draft::default().finish(&Project(files), "").contains("from go.mod; the tests of web/package.json may")
        );
    }

    #[test]
    fn only_the_goal_is_left_and_with_it_there_is_no_finding() {
        let files = &[("app/package.json", r#"{"scripts": {"test": "jest --watch"}}"#), ("app/node_modules/a", "")];
        let text = |goal: Option<&str>| {
            let mut draft = Draft::default();
            draft.set_agent("codex", None);
            goal.inspect(|goal| draft.set_goal(goal));
            draft.finish(&Project(files), "app")
        };
        assert_eq!(
            analyse_in(&text(None), files).findings.iter().map(|found| found.code).collect::<Vec<_>>(),
            ["placeholder"]
        );
        let whole = text(Some("Say \"hi\"."));
        assert!(
            analyse_in(&whole, files).findings.is_empty()
                && whole.contains("# Assumed: from package.json.\nrun = \"npx jest\""),
            "{whole}"
        );
    }
}
