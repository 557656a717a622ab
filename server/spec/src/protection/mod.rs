//! The part that each file plays in a run, inferred from the spec's commands.

mod conventional;
mod named;
mod verifiers;

use std::collections::BTreeSet;

pub(crate) use named::says_it_verifies;
pub use verifiers::Verifiers;

use crate::{Files, Globs, Spec, is_spec_name, join};
use loopspec_stacks::calls::{Call, Expander};
use loopspec_stacks::packages;
use loopspec_stacks::sources::test_files;
use loopspec_stacks::tools::AGENT_FILES;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Free,
    /// A test, its helper or its expected output. The agent may change it, but the user's version decides.
    Test,
    /// A test that `unprotect` hands over to the agent.
    FreedTest,
    /// A manifest, a tool's settings, a check's script or an ignore list. The user's version decides, as for a test.
    Configuration,
    /// It steers an agent. A change stays in the result, but no agent of the run gets it.
    AgentFile,
    /// Outside `writable`, with `dependencies`: only the packages that it names may change.
    Manifest,
    /// A change is undone.
    Locked,
    /// Outside `writable`: a change is undone.
    NotWritable,
}

pub struct Protection {
    /// Files that the spec is made of.
    spec_files: BTreeSet<String>,
    /// What `protect` and `hidden` list.
    protected: Globs,
    /// The scripts of the agent, the judges, `setup`, the services and the gated actions.
    locked_scripts: BTreeSet<String>,
    /// The scripts and configuration files that the checks name.
    scripts: BTreeSet<String>,
    agent_files: Globs,
    /// Code that the checks import or source, and outputs that they expect. They count as tests.
    helpers: BTreeSet<String>,
    /// Scripts that a check executes and that `writable` lists.
    writable_scripts: BTreeSet<String>,
    /// The files that the checks' tools read by convention.
    tool_configuration: Globs,
    /// With `dependencies` only.
    manifests: Option<Globs>,
    /// Files that are configuration only if they are new, as they would run in place of a tool.
    shadows: Vec<Globs>,
    tests: Globs,
    unprotected: Globs,
    writable: Option<Globs>,
}

/// What a spec's commands lead to.
struct Calls {
    checks: Vec<Call>,
    /// The scripts of the agent, the services, `setup` and the gated actions.
    support_scripts: Vec<String>,
    /// A judge's script is locked even before it is there, or the agent could write its own judge.
    judges: Vec<String>,
    /// The modules that metrics and checks with hidden files import to score the work.
    graders: Vec<String>,
}

impl Calls {
    fn of(spec: &Spec, files: &dyn Files, observed_tools: &BTreeSet<String>) -> Self {
        let dir = spec.dir();
        let expander = Expander::new(files);
        let expand = |commands: Vec<&str>| -> Vec<Call> {
            commands.into_iter().flat_map(|command| expander.expand(command, &dir)).collect()
        };
        // The scripts that these commands run themselves, and not through another file.
        let direct_scripts = |commands: Vec<&str>| -> Vec<String> {
            expand(commands).into_iter().filter(|call| call.via.is_none()).filter_map(|call| call.script).collect()
        };

        let mut checks: Vec<_> = spec.checks().filter_map(|check| check.run.text()).collect();

        checks.extend(observed_tools.iter().map(String::as_str));

        let mut support_scripts = direct_scripts(Vec::from_iter(spec.agent.command.text()));
        let trusted = expand(spec.gate.commands().chain(spec.workspace.setup.text()).collect());
        support_scripts.extend(trusted.into_iter().filter(named::is_verifier).filter_map(|call| call.script));
        let services = direct_scripts(spec.workspace.services.texts().collect());
        support_scripts.extend(services.into_iter().filter(|path| named::is_test_support(path)));

        let judges = expand(spec.agents().skip(1).filter_map(|judge| judge.command.text()).collect());
        let grading_checks = spec.checks().filter(|check| check.direction().is_some() || !check.hidden.is_empty());
        let grading_calls = expand(grading_checks.filter_map(|check| check.run.text()).collect());
        Self {
            checks: expand(checks),
            support_scripts,
            judges: judges.into_iter().filter_map(|call| call.script).collect(),
            graders: named::graders(&grading_calls, files),
        }
    }
}

impl Protection {
    /// `files` is the project as it stands before the agent runs, and `spec_path` is relative to its root.
    /// `observed_tools` are the tools that the checks were seen to run, in case their commands do not show it.
    pub fn infer(spec: &Spec, spec_path: &str, files: &dyn Files, observed_tools: &BTreeSet<String>) -> Self {
        let dir = spec.dir();
        let guardrail = &spec.guardrail;
        let tests = test_files(&dir);
        let calls = Calls::of(spec, files, observed_tools);
        let writable = || guardrail.writable.iter().flatten().map(|glob| &*glob.value);
        let listed = Globs::new(&dir, writable().filter(|glob| Globs::is_specific(glob)));
        // A test file that is run directly stays a test, to which the agent may add.
        let is_test = |script: &String| !script.ends_with(".sh") && tests.matches(script);
        let verifiers = calls.checks.iter().filter(|call| named::is_verifier(call));
        let verifiers = verifiers.filter_map(|call| call.script.clone()).filter(|script| !is_test(script));
        let is_guarded = |script: &String| files.exists(script) && !listed.matches(script);
        let support_scripts = calls.support_scripts.into_iter().filter(|script| is_guarded(script) && !is_test(script));
        let executed = calls.checks.iter().filter_map(|call| call.script.clone());
        let helpers = named::verifying_code(&calls.checks, files)
            .into_iter()
            .chain(calls.graders)
            .chain(named::expected_outputs(&calls.checks, files));
        let returns = spec.gate.handoffs.iter().map(|handoff| &handoff.returns);
        let named = [&spec.channels.instructions_file, &spec.state.schema].into_iter().chain(returns);
        Self {
            spec_files: named.filter_map(|path| join(&dir, path.text()?)).chain([spec_path.to_owned()]).collect(),
            protected: Globs::new(&dir, guardrail.protect.texts().chain(spec.hidden())).in_any_spelling(),
            manifests: guardrail.dependencies.get().then(packages::manifests),
            locked_scripts: support_scripts.chain(calls.judges).collect(),
            scripts: verifiers.filter(is_guarded).chain(named::configuration(&calls.checks, files)).collect(),
            agent_files: Globs::new("", AGENT_FILES.split_whitespace()).in_any_spelling(),
            writable_scripts: executed.filter(|script| listed.matches(script) && !is_test(script)).collect(),
            helpers: helpers.filter(|path| !listed.matches(path)).collect(),
            tool_configuration: conventional::configuration(&calls.checks, &tests, files).in_any_spelling(),
            shadows: conventional::shadows(&calls.checks).into_iter().map(Globs::in_any_spelling).collect(),
            tests,
            unprotected: Globs::new(&dir, guardrail.unprotect.texts()),
            writable: guardrail.writable.is_some().then(|| Globs::new(&dir, writable())),
        }
    }

    /// `is_new` says that the file was not there at the start. A folder's path ends in `/`.
    pub fn access(&self, path: &str, is_new: bool) -> Access {
        if self.spec_files.contains(path) || self.protected.matches(path) {
            return Access::Locked;
        }
        let is_freed = self.is_freed(path);
        if !is_freed && (self.locked_scripts.contains(path) || is_spec_name(path.rsplit('/').next().unwrap_or(path))) {
            return Access::Locked;
        }
        if self.writable.as_ref().is_some_and(|writable| !writable.matches(path)) {
            return if self.names_dependencies(path) { Access::Manifest } else { Access::NotWritable };
        }
        if !is_freed && self.agent_files.matches(path) {
            return Access::AgentFile;
        }
        if !is_freed && self.is_configuration(path, is_new) {
            return Access::Configuration;
        }
        if !self.is_test(path) {
            return Access::Free;
        }
        if is_freed { Access::FreedTest } else { Access::Test }
    }

    fn is_configuration(&self, path: &str, is_new: bool) -> bool {
        self.scripts.contains(path)
            || self.tool_configuration.matches(path)
            || (is_new && self.shadows.iter().any(|shadows| shadows.matches(path)))
    }

    /// By its place or its name, even if it is configuration too.
    pub fn is_test(&self, path: &str) -> bool {
        (self.tests.matches(path) && !self.writable_scripts.contains(path)) || self.helpers.contains(path)
    }

    pub fn names_dependencies(&self, path: &str) -> bool {
        self.manifests.as_ref().is_some_and(|manifests| manifests.matches(path))
    }

    pub fn is_lock_file(&self, path: &str) -> bool {
        self.names_dependencies(path) && packages::is_lock_file(path)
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
    fn a_runner_behind_a_package_script_brings_its_configuration() {
        let found = protection("npm test", "", &[("package.json", r#"{"scripts": {"test": "vitest run"}}"#)]);
        for (path, access) in [
            ("package.json", Configuration),
            ("packages/a/vite.config.ts", Configuration),
            (".prettierignore", Configuration),
            (".claude/settings.json", AgentFile),
            ("other.loop.toml", Locked),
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
        assert_eq!(protection("pytest", "", &[("test_a.py", "")]).access("conftest.py", true), Configuration);
    }

    #[test]
    fn scripts_that_verify_are_configuration_and_the_program_under_test_is_not() {
        let script = "\"$(dirname \"$0\")/more.sh\"\n[ \"$(python3 app.py)\" = 5 ]\n";
        let files = Box::leak(Box::new([("ci/run.sh", script), ("ci/more.sh", ""), ("app.py", ""), ("data.txt", "")]));
        let found = protection("sh ci/run.sh data.txt", "writable = ['**']", files);
        let access = ["ci/run.sh", "ci/more.sh", "app.py", "data.txt"].map(|path| found.access(path, false));
        assert_eq!(access, [Configuration, Configuration, Free, Free]);
        let found = protection("sh ci/run.sh", "writable = ['ci/run.sh']", files);
        assert_eq!([found.access("ci/run.sh", false), found.access("app.py", false)], [Free, NotWritable]);
    }

    #[test]
    fn a_checks_script_is_found_whatever_flags_stand_around_it() {
        let files = &[("run.py", ""), ("run.js", ""), ("run.sh", ""), ("run.rb", ""), ("run.php", ""), ("hook.js", "")];
        for (command, script) in [
            ("python run.py -m fast", "run.py"),
            ("python3 -W ignore -u run.py -c 3", "run.py"),
            ("python -m cProfile -o out run.py", "run.py"),
            ("coverage run --branch run.py -m fast", "run.py"),
            ("uv run --no-project -p 3.12 python run.py", "run.py"),
            ("uv run run.py", "run.py"),
            ("timeout -s KILL 5 python run.py", "run.py"),
            ("taskset -c 0 python run.py", "run.py"),
            ("hyperfine -w 3 \"python run.py\"", "run.py"),
            ("node -r ./hook.js --stack-size 900 run.js -e 1", "run.js"),
            ("bun run run.js", "run.js"),
            ("bash -euo pipefail run.sh -c x", "run.sh"),
            ("bash -o errexit run.sh", "run.sh"),
            ("ruby -I lib run.rb", "run.rb"),
            ("php -d a=b run.php", "run.php"),
        ] {
            assert_eq!(protection(command, "", files).access(script, false), Configuration, "{command}");
        }
        for command in ["python -m mypy run.py", "python -c 1 run.py"] {
            assert_eq!(protection(command, "", files).access("run.py", false), Free, "{command}");
        }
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
    fn the_file_that_an_output_is_compared_with_is_a_test() {
        let files = &[("main.py", ""), ("a.txt", ""), ("want.txt", "")];
        let access = |run| ["a.txt", "want.txt"].map(|path| protection(run, "", files).access(path, false));
        assert_eq!(access("python main.py | diff - a.txt"), [Test, Free]);
        assert_eq!(access("cmp a.txt want.txt"), [Free, Test]);
        assert_eq!(access("echo 42 | diff - a.txt"), [Free, Free]);
    }

    #[test]
    fn a_shadow_is_configuration_only_when_it_is_new() {
        let found = protection("cargo test", "", &[("Cargo.toml", "")]);
        assert_eq!([found.access("build.rs", true), found.access("build.rs", false)], [Configuration, Free]);
        assert_eq!(found.access("src/build.rs", true), Free);
    }
}
