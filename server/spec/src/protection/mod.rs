//! Which files the agent may change, inferred from what the checks run.

mod named;
mod verifiers;

use std::collections::BTreeSet;

pub use verifiers::Verifiers;

use crate::shell::{Call, Expander};
use crate::tools::packages::ECOSYSTEMS;
use crate::tools::{self, AGENT_FILES, TEST_FILES};
use crate::{Files, Globs, Spec, join};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Free,
    /// The agent may write it, but the user's version decides.
    Test,
    /// A test that `unprotect` hands over to the agent.
    FreedTest,
    /// With `dependencies`: only the packages that it names may change.
    Manifest,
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
    /// Empty unless `dependencies` is on.
    manifests: Globs,
    shadows: Vec<Globs>,
    tests: Globs,
    unprotected: Globs,
    writable: Option<Globs>,
}

fn test_files(dir: &str) -> Globs {
    let tests = Globs::new("", TEST_FILES.split_whitespace());
    // A project that lives below a folder called `test` is not all tests.
    let is_below = !dir.is_empty() && tests.matches(&format!("{dir}/"));
    if is_below { Globs::new(dir, TEST_FILES.split_whitespace()) } else { tests }
}

impl Protection {
    /// `files` is the project as it stands before the agent runs, and `spec_path` is relative to its root. `heard`
    /// names tools that the checks were seen to run, in case their commands do not show it.
    pub fn infer(spec: &Spec, spec_path: &str, files: &dyn Files, heard: &BTreeSet<String>) -> Self {
        let dir = spec.dir();
        let mut expander = Expander::new(files);
        let checks = spec.checks().filter_map(|check| check.run.text());
        let commands = checks.chain(spec.gate.commands());
        let commands = commands.chain(heard.iter().map(String::as_str));
        let calls: Vec<Call> = commands.flat_map(|command| expander.expand(command, &dir)).collect();
        let reinstall = spec.workspace.setup.text().filter(|_| spec.guardrail.dependencies.get());
        let around = spec.agent.command.text().into_iter().chain(spec.workspace.services.texts()).chain(reinstall);
        let agent_calls: Vec<_> = around.flat_map(|command| expander.expand(command, &dir)).collect();

        let mut inferred: Vec<&str> = AGENT_FILES.split_whitespace().chain(["loop.toml", "*.loop.toml"]).collect();
        let mut shadows = Vec::new();
        let is_there = |patterns: &str| {
            let globs = Globs::new("", patterns.split_whitespace());
            files.any(&|path| globs.matches(path))
        };
        let tests = test_files(&dir);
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
        let listed = Globs::new(&dir, writable().filter(|glob| Globs::is_specific(glob)));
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
        let named = named
            .into_iter()
            .chain(spec.gate.handoffs.iter().map(|handoff| &handoff.returns))
            .filter_map(|path| join(&dir, path.text()?));
        Self {
            contract: named.chain([spec_path.to_owned()]).collect(),
            protected: Globs::new(&dir, spec.guardrail.protect.texts().chain(spec.hidden())),
            manifests: Globs::new(
                "",
                ECOSYSTEMS.iter().filter(|_| spec.guardrail.dependencies.get()).flat_map(|kind| kind.files.split(' ')),
            ),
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
        let (is_locked, is_outside) =
            (!is_freed && is_inferred(), self.writable.as_ref().is_some_and(|writable| !writable.matches(path)));
        if self.contract.contains(path) || self.protected.matches(path) {
            Access::Locked
        } else if (is_locked || is_outside) && self.names_dependencies(path) {
            Access::Manifest
        } else if is_locked {
            Access::Locked
        } else if is_outside {
            Access::NotWritable
        } else if (self.tests.matches(path) && !self.released.contains(path)) || self.helpers.contains(path) {
            if is_freed { Access::FreedTest } else { Access::Test }
        } else {
            Access::Free
        }
    }

    pub fn names_dependencies(&self, path: &str) -> bool {
        self.manifests.matches(path)
    }

    pub fn is_lock_file(&self, path: &str) -> bool {
        self.names_dependencies(path)
            && path.rsplit('/').next().is_some_and(|name| name.contains("lock") || name == "go.sum")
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
