//! Writes a first spec, from what a project holds or from a shell loop. Each assumption is marked by a comment.

mod goal;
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

/// A spec that is being written: each table's header and lines.
#[derive(Default)]
pub struct Draft {
    tables: Vec<(&'static str, Vec<Line>)>,
    model: Option<String>,
    goal: String,
}

const TABLE_ORDER: &[&str] = &[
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
    /// Adds a key to the last table called `table`. The key `name` starts a new one, as in a list of checks.
    fn put(&mut self, table: &'static str, key: &str, value: impl std::fmt::Display) -> &mut Line {
        let index = match self.tables.iter().rposition(|(name, _)| *name == table) {
            Some(index) if key != "name" => index,
            _ => {
                self.tables.push((table, Vec::new()));
                self.tables.len() - 1
            }
        };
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
        self.goal = goal.to_owned();
    }

    /// A preset's name, or else a command. `why` marks it as an assumption.
    pub fn set_agent(&mut self, agent: &str, why: Option<String>) {
        let is_preset = serde_json::from_value::<Preset>(agent.into()).is_ok();
        self.put("agent", if is_preset { "preset" } else { "command" }, quote(agent)).assumption = why;
    }

    /// Fills in what is still missing, for the project in `dir`, and gives the text.
    pub fn finish(mut self, files: &dyn Files, dir: &str) -> String {
        self.add_from_project(files, dir);
        self.add_from_goal(files, dir);
        self.add_defaults();
        // The project's own test script may watch files or rewrite snapshots, which the automatic fixes correct.
        let analysis = Analysis::new(self.render(), files);
        // A fix with several changes turns the check into a handoff, which is for the user to choose.
        let would_add_handoff = analysis
            .errors()
            .any(|error| error.code == "human-wait" && error.fixes.iter().all(|fix| fix.changes.len() > 1));
        if !would_add_handoff && let Some((fixed, _)) = analysis.fix_all(files) {
            return fixed.text;
        }
        analysis.text
    }

    fn add_from_project(&mut self, files: &dyn Files, dir: &str) {
        if !dir.is_empty() {
            self.assume("workspace", "dir", quote(dir), "the loop is about this folder");
        }
        let projects = detection::projects(files, dir);
        let setups: Vec<_> = projects.iter().filter_map(|project| project.setup.clone()).collect();
        if !setups.is_empty() {
            let setup = quote(&setups.join(" && "));
            self.assume("workspace", "setup", setup, "the dependencies are installed for each run");
        }
        if self.has("evaluation.checks", "run") {
            return;
        }
        let others = detection::passed_over(files, dir, &projects).join(", ");
        for (index, project) in projects.iter().enumerate() {
            let mut why = format!("from {}", project.sign);
            if index == 0 && !others.is_empty() {
                why += &format!("; the tests of {others} may need checks of their own");
            }
            self.put("evaluation.checks", "name", quote(&project.name));
            self.assume("evaluation.checks", "run", quote(&project.check), why);
        }
    }

    fn add_from_goal(&mut self, files: &dyn Files, dir: &str) {
        let is_new_project = !self.has("evaluation.checks", "run");
        if is_new_project
            && let Some((language, check)) =
                detection::first_check_for(&self.goal, &goal::named_texts(&self.goal, files, dir))
        {
            self.put("evaluation.checks", "name", quote("tests"));
            self.assume("evaluation.checks", "run", quote(check), format!("the new project is in {language}"));
            self.put_default("guardrail", "dependencies", true, Some("a new project needs packages"));
        }
        if goal::is_about_packages(&self.goal) {
            self.put_default("guardrail", "dependencies", true, Some("the goal is about packages"));
        }
        if let Some((file, tasks)) = goal::task_list(&self.goal, files, dir).filter(|_| !self.has("queue", "max_items"))
        {
            self.assume("queue", "file", quote(&file), "each open task in it gets a loop of its own");
            self.put("queue", "max_items", tasks.next_multiple_of(10));
            self.assume("queue", "stack", true, "later tasks build on earlier ones");
            self.put_default("stop", "when", quote("signal"), Some("the checks may pass before a task is done"));
        }
    }

    fn add_defaults(&mut self) {
        let has_preset = self.has("agent", "preset");
        let lacks_price = self.model.as_ref().is_some_and(|model| {
            loopspec_spec::prices::sample_price(model).is_none() && !["opus", "sonnet"].contains(&&**model)
        });
        if !has_preset {
            let command = quote("TODO: a command that reads the prompt on stdin");
            self.put_default("agent", "command", command, Some("no agent was found; you can use a `preset` instead"));
        }
        self.put_default("goal", "objective", quote("TODO: what the agent must achieve"), None);
        self.put_default("stop", "when", quote("auto"), None);
        self.put_default("backstop", "max_iterations", DEFAULT_ITERATIONS, Some("enough for a first try"));
        if lacks_price {
            let why = "this is what you can afford, in tokens as the model has no known price";
            self.put_default("backstop", "max_tokens", "3_000_000", Some(why));
        } else if has_preset {
            self.put_default("backstop", "max_cost_usd", "10.0", Some("this is what you can afford"));
        }
        self.put_default("state", "context_tokens", 8000, None);
        let check = quote("TODO: a command that fails until the goal is met");
        self.put_default("evaluation.checks", "run", check, Some("no tests were found"));
        let why = "the checks fail until the goal is met; if they pass now, `true` has failing tests written first";
        self.put_default("evaluation", "tests_first", false, Some(why));
        self.put_default("guardrail", "sandbox", true, None);
        if !self.has("channels", "instructions_file") {
            self.put_default("channels", "instructions", quote("Make the smallest change that meets the goal."), None);
        }
        if !self.has("gate.actions", "run") {
            self.put_default("gate", "none", quote("The result stays on a branch."), None);
        }
        self.put_default("budget", "cadence", quote("0s"), None);
        self.put_default("failure", "drift", quote("revert"), None);
    }

    /// Adds the key unless it is set already. `why` marks it as an assumption.
    fn put_default(&mut self, table: &'static str, key: &str, value: impl std::fmt::Display, why: Option<&str>) {
        if !self.has(table, key) {
            self.put(table, key, value).assumption = why.map(str::to_owned);
        }
    }

    fn render(mut self) -> String {
        self.tables.sort_by_key(|(name, _)| {
            (TABLE_ORDER.iter().position(|slot| name.split('.').next() == Some(slot)), name.contains('.'))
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
            if let Some(goal) = goal {
                draft.set_goal(goal);
            }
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
