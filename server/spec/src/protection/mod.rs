//! Which files the agent may change, inferred from what the checks run.

mod named;

use std::collections::BTreeSet;

use crate::shell::{Call, Expander};
use crate::tools::{self, AGENT_FILES, TEST_FILES};
use crate::{Files, Globs, Spec, join};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Free,
    /// The agent may write it, but the user's version decides.
    Test,
    /// A test that `unprotect` hands over to the agent.
    FreedTest,
    /// A change is undone.
    Locked,
    /// Outside `writable`: a change is undone.
    NotWritable,
}

pub struct Protection {
    /// Files that the spec is made of.
    contract: BTreeSet<String>,
    protected: Globs,
    scripts: BTreeSet<String>,
    /// Code that verifies and is not simply executed. It counts as tests.
    helpers: BTreeSet<String>,
    /// Scripts that a check executes and that `writable` lists.
    released: BTreeSet<String>,
    inferred: Globs,
    shadows: Vec<Globs>,
    tests: Globs,
    unprotected: Globs,
    writable: Option<Globs>,
}

impl Protection {
    /// `files` is the project as it stands before the agent runs, and `spec_path` is relative to its root. `heard`
    /// names tools that the checks were seen to run, in case their commands do not show it.
    pub fn infer(spec: &Spec, spec_path: &str, files: &dyn Files, heard: &BTreeSet<String>) -> Self {
        let dir = spec.dir();
        let mut expander = Expander::new(files);
        let checks = spec.checks().filter_map(|check| check.run.text());
        let actions = spec.gate.actions.iter().flat_map(|action| [&action.run, &action.preview, &action.verify]);
        let commands = checks.chain(actions.filter_map(|command| command.text()));
        let commands = commands.chain(heard.iter().map(String::as_str));
        let calls: Vec<Call> = commands.flat_map(|command| expander.expand(command, &dir)).collect();
        let agent_calls = spec.agent.command.text().map(|command| expander.expand(command, &dir)).unwrap_or_default();

        let mut inferred: Vec<&str> = AGENT_FILES.split_whitespace().chain(["loop.toml", "*.loop.toml"]).collect();
        let mut shadows = Vec::new();
        let is_there = |patterns: &str| {
            let globs = Globs::new("", patterns.split_whitespace());
            files.any(&|path| globs.matches(path))
        };
        let mut tests = Globs::new("", TEST_FILES.split_whitespace());
        // A project that lives below a folder called `test` is not all tests.
        if !dir.is_empty() && tests.matches(&format!("{dir}/")) {
            tests = Globs::new(&dir, TEST_FILES.split_whitespace());
        }
        let used = || tools::TOOLS.iter().filter(|tool| calls.iter().any(|call| call.words.is(tool.command)));
        let has_project = || files.any(&|path| tests.matches(path)) || used().any(|tool| is_there(tool.manifests));
        for tool in used() {
            let is_new_project = match tool.manifests {
                "" => !is_there(tool.config) && !has_project(),
                manifests => !is_there(manifests),
            };
            if !is_new_project {
                inferred.extend(tool.manifests.split_whitespace().chain(tool.config.split_whitespace()));
            }
            let callers = calls.iter().filter(|call| call.words.is(tool.command) && !tool.shadows.is_empty());
            let dirs: BTreeSet<_> = callers.map(|call| call.dir.as_str()).collect();
            shadows.extend(dirs.into_iter().map(|dir| Globs::new(dir, tool.shadows.split_whitespace())));
        }

        let writable = || spec.guardrail.writable.iter().flatten().map(|glob| &*glob.value);
        let listed = Globs::new(&dir, writable().filter(|glob| glob.contains(|c: char| !"*/.".contains(c))));
        // A test file that is run directly stays a test, to which the agent may add.
        let is_test = |script: &String| !script.ends_with(".sh") && tests.matches(script);
        let verifiers =
            calls.iter().filter(|call| named::is_verifier(call) && !call.script.as_ref().is_some_and(is_test));
        let is_js_config = |path: &str| {
            ["jest.config", "vitest.config", "vite.config", "package.json"].iter().any(|name| path.contains(name))
        };
        let runs_js_tests = calls.iter().any(|call| call.words.is("jest|vitest"));
        let js_configs = if runs_js_tests { files.all(&is_js_config) } else { Vec::new() };
        let configuration = named::configuration(&calls, js_configs, files);
        let targets: Vec<_> = calls.iter().flat_map(|call| &call.targets).map(|target| format!("/{target}")).collect();
        shadows.push(Globs::new("", targets.iter().map(String::as_str)));
        let scripts = verifiers
            .chain(agent_calls.iter().filter(|call| call.via.is_none()))
            .filter_map(|call| call.script.clone())
            .filter(|script| files.exists(script) && !listed.matches(script));
        // A judge's script is locked even before it is there, or the maker could write its own judge.
        let judges = spec.agents().skip(1).filter_map(|judge| judge.command.text());
        let judges: Vec<_> =
            judges.flat_map(|command| expander.expand(command, &dir)).filter_map(|call| call.script).collect();
        let named = [&spec.channels.instructions_file, &spec.state.schema];
        let named = named.into_iter().filter_map(|path| join(&dir, path.text()?));
        Self {
            contract: named.chain([spec_path.to_owned()]).collect(),
            protected: Globs::new(&dir, spec.guardrail.protect.texts()),
            scripts: scripts.chain(configuration).chain(judges).collect(),
            released: calls
                .iter()
                .filter_map(|call| call.script.clone())
                .filter(|script| listed.matches(script) && !is_test(script))
                .collect(),
            helpers: named::verifying_code(&calls, files).into_iter().filter(|path| !listed.matches(path)).collect(),
            inferred: Globs::new("", inferred),
            shadows,
            tests,
            unprotected: Globs::new(&dir, spec.guardrail.unprotect.texts()),
            writable: spec.guardrail.writable.is_some().then(|| Globs::new(&dir, writable())),
        }
    }

    /// `is_new` says that the file was not there at the start. A folder's path ends in `/`.
    pub fn access(&self, path: &str, is_new: bool) -> Access {
        let is_freed = self.is_freed(path);
        let is_inferred = || {
            self.scripts.contains(path)
                || self.inferred.matches(path)
                || (is_new && self.shadows.iter().any(|shadows| shadows.matches(path)))
        };
        if self.contract.contains(path) || self.protected.matches(path) || (!is_freed && is_inferred()) {
            Access::Locked
        } else if self.writable.as_ref().is_some_and(|writable| !writable.matches(path)) {
            Access::NotWritable
        } else if (self.tests.matches(path) && !self.released.contains(path)) || self.helpers.contains(path) {
            if is_freed { Access::FreedTest } else { Access::Test }
        } else {
            Access::Free
        }
    }

    pub fn is_freed(&self, path: &str) -> bool {
        self.unprotected.matches(path)
    }
}

#[cfg(test)]
mod tests {
    use super::Access::*;
    use super::*;
    use crate::testing::{Project, analyse_in};

    fn protection(run: &str, guardrail: &str, files: &'static [(&str, &str)]) -> Protection {
        let text = format!("[[evaluation.checks]]\nrun = '{run}'\n[guardrail]\n{guardrail}");
        Protection::infer(&analyse_in(&text, files).spec, "loop.toml", &Project(files), &BTreeSet::new())
    }

    #[test]
    fn a_runner_behind_a_package_script_locks_its_configuration() {
        let found = protection("npm test", "", &[("package.json", r#"{"scripts": {"test": "vitest run"}}"#)]);
        for (path, access) in [
            ("package.json", Locked),
            ("packages/a/vite.config.ts", Locked),
            (".claude/settings.json", Locked),
            ("src/a.test.ts", Test),
            ("src/a.ts", Free),
            ("TASKS.md", Free),
            ("Cargo.toml", Free),
        ] {
            assert_eq!(found.access(path, true), access, "{path}");
        }
    }

    #[test]
    fn a_new_project_may_be_given_its_first_manifest() {
        assert_eq!(protection("cargo test", "", &[]).access("Cargo.toml", true), Free);
        assert_eq!(protection("pytest", "", &[]).access("pyproject.toml", true), Free);
        assert_eq!(protection("pytest", "", &[("test_a.py", "")]).access("conftest.py", true), Locked);
    }

    #[test]
    fn scripts_that_verify_are_locked_and_the_program_under_test_is_not() {
        let script = "\"$(dirname \"$0\")/more.sh\"\n[ \"$(python3 app.py)\" = 5 ]\n";
        let files = Box::leak(Box::new([("ci/run.sh", script), ("ci/more.sh", ""), ("app.py", ""), ("data.txt", "")]));
        let found = protection("sh ci/run.sh data.txt", "writable = ['**']", files);
        let access = ["ci/run.sh", "ci/more.sh", "app.py", "data.txt"].map(|path| found.access(path, false));
        assert_eq!(access, [Locked, Locked, Free, Free]);
        let found = protection("sh ci/run.sh", "writable = ['ci/run.sh']", files);
        assert_eq!([found.access("ci/run.sh", false), found.access("app.py", false)], [Free, NotWritable]);
    }

    #[test]
    fn unprotect_frees_all_but_the_spec() {
        let found = protection("cargo test", "unprotect = ['**']", &[("Cargo.toml", "")]);
        assert_eq!(
            ["Cargo.toml", "tests/a.rs", "loop.toml"].map(|path| found.access(path, false)),
            [Free, FreedTest, Locked]
        );
    }

    #[test]
    fn a_shadow_is_locked_only_when_it_is_new() {
        let found = protection("cargo test", "", &[("Cargo.toml", "")]);
        assert_eq!([found.access("build.rs", true), found.access("build.rs", false)], [Locked, Free]);
        assert_eq!(found.access("src/build.rs", true), Free);
    }
}
