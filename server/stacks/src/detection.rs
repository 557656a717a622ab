//! Finds the projects in a folder, each with how it is tested and what must be installed first.

use std::collections::{BTreeSet, HashSet};

use loopspec_shell::quote;

use crate::{Files, STACKS, join};

const MAX_SUBPROJECTS: usize = 8;
/// Folders that hold one project in each of their own folders.
const GROUPS: &[&str] = &["packages", "apps", "services", "crates", "libs"];
const NOT_PROJECTS: &[&str] = &["node_modules/", "vendor/", "target/", "tests/", "test/"];

/// One project.
pub struct Detected {
    pub name: String,
    /// The file by which it was recognised.
    pub sign: String,
    pub check: String,
    pub setup: Option<String>,
    /// Replaces `check` where the project lies below the loop's folder.
    pub(crate) check_in_subfolder: Option<String>,
    /// It counts only where nothing else is found.
    is_fallback: bool,
}

impl Detected {
    pub(crate) fn some(name: &str, sign: &str, check: impl Into<String>, setup: Option<&str>) -> Option<Self> {
        let setup = setup.map(str::to_owned);
        Some(Self {
            name: name.to_owned(),
            sign: sign.to_owned(),
            check: check.into(),
            setup,
            check_in_subfolder: None,
            is_fallback: false,
        })
    }

    pub(crate) fn into_fallback(self) -> Self {
        Self { is_fallback: true, ..self }
    }

    fn moved_to(self, folder: &str) -> Self {
        let check = self.check_in_subfolder.unwrap_or(self.check);
        Self {
            name: format!("{folder} {}", self.name),
            sign: format!("{folder}/{}", self.sign),
            check: format!("cd {} && {check}", quote(folder)),
            setup: self.setup.map(|setup| format!("(cd {} && {setup})", quote(folder))),
            check_in_subfolder: None,
            is_fallback: self.is_fallback,
        }
    }
}

/// A folder that may hold a project.
pub struct Folder<'a> {
    pub files: &'a dyn Files,
    pub dir: &'a str,
}

impl Folder<'_> {
    pub fn has(&self, name: &str) -> bool {
        join(self.dir, name).is_some_and(|path| self.files.exists(&path))
    }

    /// Whether it is here or at the repository's root, where a monorepo keeps its lock files and packages.
    pub fn inherits(&self, name: &str) -> bool {
        self.has(name) || self.files.exists(name)
    }

    pub fn first<'n>(&self, names: &[&'n str]) -> Option<&'n str> {
        names.iter().copied().find(|name| self.has(name))
    }

    pub fn text(&self, name: &str) -> String {
        join(self.dir, name).and_then(|path| self.files.read(&path)).unwrap_or_default()
    }

    /// `command`, if the folder has the file `name`.
    pub fn command_if(&self, name: &str, command: &str) -> Vec<String> {
        if self.has(name) { vec![command.to_owned()] } else { Vec::new() }
    }

    fn all_projects(&self) -> impl Iterator<Item = Detected> {
        STACKS.iter().flat_map(|stack| stack.detect).filter_map(|detect| detect(self))
    }

    fn projects(&self) -> Vec<Detected> {
        let (mut fallbacks, found): (Vec<_>, Vec<_>) = self.all_projects().partition(|project| project.is_fallback);
        if found.is_empty() { Vec::from_iter(fallbacks.pop()) } else { found }
    }
}

/// The projects in `dir` itself, or else those in the folders just below it.
pub fn projects(files: &dyn Files, dir: &str) -> Vec<Detected> {
    let own = Folder { files, dir }.projects();
    if own.is_empty() { projects_below(files, dir) } else { own }
}

/// The files that show tests which the `chosen` projects may not run.
pub fn passed_over(files: &dyn Files, dir: &str, chosen: &[Detected]) -> Vec<String> {
    let folder = Folder { files, dir };
    let others = folder.all_projects().filter(|project| project.is_fallback).chain(projects_below(files, dir));
    let is_new_kind = |other: &Detected| chosen.iter().all(|project| !other.name.ends_with(&project.name));
    others.filter(is_new_kind).map(|other| other.sign).collect()
}

fn projects_below(files: &dyn Files, dir: &str) -> Vec<Detected> {
    let children = |dir: &str| -> BTreeSet<String> {
        let may_be_project =
            |name: &String| name.ends_with('/') && !name.starts_with('.') && !NOT_PROJECTS.contains(&&**name);
        files.names_in(dir).into_iter().filter(may_be_project).collect()
    };
    let mut found = Vec::new();
    let mut pending: Vec<String> = children(dir).into_iter().rev().collect();
    while found.len() < MAX_SUBPROJECTS
        && let Some(inner) = pending.pop()
    {
        let Some(path) = join(dir, &inner) else { continue };
        let folder = inner.trim_end_matches('/');
        let here = Folder { files, dir: &path }.projects();
        if here.is_empty() && GROUPS.contains(&folder) {
            pending.extend(children(&path).into_iter().rev().map(|name| format!("{inner}{name}")));
        }
        found.extend(here.into_iter().map(|project| project.moved_to(folder)));
    }
    found
}

/// Commands that would check the project in `dir`: its tests first.
pub fn possible_checks(files: &dyn Files, dir: &str) -> Vec<String> {
    let mut commands: Vec<String> = projects(files, dir).into_iter().map(|project| project.check).collect();
    commands.extend(STACKS.iter().flat_map(|stack| (stack.other_checks)(&Folder { files, dir })));
    let mut seen = HashSet::new();
    commands.retain(|command| seen.insert(command.replace(" run ", " ")));
    commands
}

/// Whether a script or a target of this name is a check, and can stand in a command unquoted.
pub(crate) fn is_check_name(name: &str) -> bool {
    ["test", "lint", "check", "typecheck", "build"].iter().any(|word| name.starts_with(word))
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b":-_".contains(&byte))
}

/// For a project that has no files yet: the word by which the goal, or else `details`, names a stack, and its check.
pub fn first_check_for(goal: &str, details: &str) -> Option<(&'static str, &'static str)> {
    let known = || STACKS.iter().filter_map(|stack| stack.new_project);
    let mut words =
        [goal, details].into_iter().flat_map(|text| text.split(|character: char| !character.is_alphanumeric()).skip(1));
    words.find_map(|word| {
        // "Go" is a language only with its capital, and not as a text's first word.
        let is_named = |name: &&str| if name.len() == 2 { *name == word } else { name.eq_ignore_ascii_case(word) };
        known().find_map(|(names, check)| Some((names.split(' ').find(is_named)?, check)))
    })
}

#[cfg(test)]
mod tests {
    use crate::ListedFiles;

    #[test]
    fn each_kind_of_project_gets_its_check_and_its_setup() {
        const NODE: (&str, &str) = ("package.json", r#"{"scripts": {"test": "vitest"}, "devDependencies": {}}"#);
        let cases: &[(&[(&str, &str)], &str)] = &[
            (&[("Cargo.toml", "[workspace]"), ("target/a", ""), ("Makefile", "test:")], "cargo test --workspace"),
            (&[NODE, ("pnpm-lock.yaml", "")], "pnpm install --frozen-lockfile; pnpm test"),
            (&[NODE, ("yarn.lock", ""), ("node_modules/a", "")], "yarn test"),
            (&[NODE, ("bun.lock", "")], "bun install; bun run test"),
            (
                &[("package.json", r#"{"workspaces": ["a"]}"#), ("package-lock.json", "")],
                "npm ci; npm test --workspaces --if-present",
            ),
            (
                &[("uv.lock", ""), ("pyproject.toml", "[project]\n[dependency-groups]\ntests = []")],
                "uv sync --group tests; python -m pytest",
            ),
            (
                &[("setup.py", ""), ("requirements.txt", "")],
                "python3 -m venv .venv && .venv/bin/pip install pytest -r requirements.txt -e .; python -m pytest",
            ),
            (
                &[("pyproject.toml", "[project]\noptional-dependencies.tests = []")],
                "python3 -m venv .venv && .venv/bin/pip install pytest -e '.[tests]'; python -m pytest",
            ),
            (&[("pom.xml", ""), ("mvnw", "")], "{ ./mvnw -B test || true; }; ./mvnw -B -o test"),
            (&[("build.gradle", "")], "{ gradle --no-daemon test || true; }; gradle --no-daemon --offline test"),
            (
                &[("Gemfile", ""), ("spec/a_spec.rb", "")],
                "bundle config set --local path vendor/bundle && bundle install; bundle exec rspec",
            ),
            (&[("composer.json", r#"{"scripts": {"test": ["phpunit"]}}"#)], "composer install; composer run test"),
            (
                &[("composer.json", r#"{"require-dev": {"phpunit/phpunit": "*"}}"#), ("tests/ATest.php", "")],
                "composer install; vendor/bin/phpunit tests",
            ),
            (
                &[("composer.json", r#"{"require-dev": {"pestphp/pest": "*"}}"#), ("vendor/autoload.php", "")],
                "vendor/bin/pest",
            ),
            (&[("phpunit.xml.dist", "")], "phpunit"),
            (&[("composer.json", "{}")], ""),
            (&[("My App.sln", "")], "dotnet restore 'My App.sln'; dotnet test --no-restore 'My App.sln'"),
            (
                &[
                    ("Makefile", "all:\ncheck: all"),
                    ("package.json", r#"{"scripts": {"test": "echo no test specified"}}"#),
                ],
                "make check",
            ),
            (
                &[("api/go.mod", ""), ("packages/core/Cargo.toml", "")],
                "cd api && go test ./...; (cd packages/core && cargo fetch); cd packages/core && cargo test",
            ),
            (&[("tests/test_a.py", ""), (".venv/a", "")], "python -m pytest"),
            (&[("api/pytest.ini", ""), ("api/.venv/pyvenv.cfg", "")], "cd api && .venv/bin/python -m pytest"),
            (&[("requirements.txt", "mkdocs")], ""),
        ];
        for (files, commands) in cases {
            let found = super::projects(&ListedFiles(files), "")
                .into_iter()
                .flat_map(|stack| stack.setup.into_iter().chain([stack.check]));
            assert_eq!(found.collect::<Vec<_>>().join("; "), *commands);
        }
    }
}
