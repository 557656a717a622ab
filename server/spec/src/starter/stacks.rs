//! The kinds of project in a folder, each with how it is tested and what must be installed first.

use std::collections::BTreeSet;

use crate::shell::quote;
use crate::tools::packages;
use crate::{Files, join};

const MAX_SUBPROJECTS: usize = 8;

pub struct Stack {
    pub name: String,
    /// The file that shows it.
    pub sign: String,
    pub check: String,
    pub setup: Option<String>,
}

struct Folder<'a> {
    files: &'a dyn Files,
    dir: &'a str,
}

impl Folder<'_> {
    fn has(&self, name: &str) -> bool {
        join(self.dir, name).is_some_and(|path| self.files.exists(&path))
    }

    /// Also at the repository's root, where a monorepo keeps its lock files and packages.
    fn inherits(&self, name: &str) -> bool {
        self.has(name) || self.files.exists(name)
    }

    fn first<'n>(&self, names: &[&'n str]) -> Option<&'n str> {
        names.iter().copied().find(|name| self.has(name))
    }

    fn text(&self, name: &str) -> String {
        join(self.dir, name).and_then(|path| self.files.read(&path)).unwrap_or_default()
    }
}

fn stack(name: &str, sign: &str, check: impl Into<String>, setup: Option<&str>) -> Option<Stack> {
    Some(Stack { name: name.to_owned(), sign: sign.to_owned(), check: check.into(), setup: setup.map(str::to_owned) })
}

fn own(files: &dyn Files, dir: &str) -> Vec<Stack> {
    let folder = Folder { files, dir };
    let found: Vec<_> =
        [rust, node, python, go, maven, gradle, ruby, dotnet].iter().filter_map(|kind| kind(&folder)).collect();
    if found.is_empty() { Vec::from_iter(make(&folder).or_else(|| loose_python(&folder))) } else { found }
}

/// Those in `dir` itself, or else those in the folders just below it.
pub fn stacks(files: &dyn Files, dir: &str) -> Vec<Stack> {
    Some(own(files, dir)).filter(|found| !found.is_empty()).unwrap_or_else(|| below(files, dir))
}

/// The files that show tests which the `chosen` stacks may not run.
pub fn passed_over(files: &dyn Files, dir: &str, chosen: &[Stack]) -> Vec<String> {
    let others = make(&Folder { files, dir }).into_iter().chain(below(files, dir));
    let is_new_kind = |other: &Stack| chosen.iter().all(|stack| !other.name.ends_with(&stack.name));
    others.filter(is_new_kind).map(|other| other.sign).collect()
}

fn below(files: &dyn Files, dir: &str) -> Vec<Stack> {
    let mut found = Vec::new();
    let children = |dir: &str| {
        files
            .names_in(dir)
            .into_iter()
            .filter(|name| {
                name.ends_with('/')
                    && !name.starts_with('.')
                    && !["node_modules/", "vendor/", "target/", "tests/", "test/"].contains(&&**name)
            })
            .collect::<BTreeSet<_>>()
    };
    let mut below: Vec<String> = children(dir).into_iter().collect();
    below.reverse();
    while let Some((inner, path)) = below
        .pop()
        .filter(|_| found.len() < MAX_SUBPROJECTS)
        .and_then(|inner| Some((inner.clone(), join(dir, &inner)?)))
    {
        let (here, folder) = (own(files, &path), inner.trim_end_matches('/'));
        if here.is_empty() && ["packages", "apps", "services", "crates", "libs"].contains(&folder) {
            below.extend(children(&path).into_iter().rev().map(|name| format!("{inner}{name}")));
        }
        found.extend(here.into_iter().map(|stack| Stack {
            name: format!("{folder} {}", stack.name),
            sign: format!("{folder}/{}", stack.sign),
            check: format!("cd {} && {}", quote(folder), stack.check.replace("python -m", ".venv/bin/python -m")),
            setup: stack.setup.map(|setup| format!("(cd {} && {setup})", quote(folder))),
        }));
    }
    found
}

fn rust(folder: &Folder) -> Option<Stack> {
    let sign = folder.first(&["Cargo.toml"])?;
    let check = if folder.text(sign).contains("[workspace]") { "cargo test --workspace" } else { "cargo test" };
    // A project that has been built has its crates in the user's cache.
    stack("rust", sign, check, (!folder.inherits("target")).then_some("cargo fetch"))
}

fn node(folder: &Folder) -> Option<Stack> {
    let sign = folder.first(&["package.json"])?;
    let package: serde_json::Value = serde_json::from_str(folder.text(sign).trim_start_matches('\u{feff}')).ok()?;
    let managers = [
        ("pnpm", "pnpm-lock.yaml", "pnpm install --frozen-lockfile", "pnpm -r test"),
        ("yarn", "yarn.lock", "yarn install", "yarn workspaces run test"),
        ("bun", "bun.lock", "bun install", "bun run --filter '*' test"),
        ("bun", "bun.lockb", "bun install", "bun run --filter '*' test"),
        ("npm", "package-lock.json", "npm ci", "npm test --workspaces --if-present"),
    ];
    let declared = package["packageManager"].as_str().and_then(|name| name.split('@').next());
    let found =
        managers.iter().find(|manager| declared.is_none_or(|name| name == manager.0) && folder.inherits(manager.1));
    let manager = found
        .map_or(declared.filter(|name| managers.iter().any(|manager| manager.0 == *name)).unwrap_or("npm"), |found| {
            found.0
        });
    let install = found.map_or(format!("{manager} install"), |found| found.2.to_owned());
    let has_script =
        |name: &str| package["scripts"][name].as_str().is_some_and(|script| !script.contains("no test specified"));
    let check = match ["test", "test:unit"].into_iter().find(|name| has_script(name)) {
        Some("test") if manager != "bun" => format!("{manager} test"),
        Some(script) => format!("{manager} run {script}"),
        None if package["workspaces"].is_null() && !folder.has("pnpm-workspace.yaml") => return None,
        None => managers.iter().find(|known| known.0 == manager)?.3.to_owned(),
    };
    let needs_packages = ["dependencies", "devDependencies", "workspaces"].iter().any(|key| !package[key].is_null())
        || folder.has("pnpm-workspace.yaml");
    stack("node", sign, check, (needs_packages && !folder.inherits("node_modules")).then_some(&install))
}

fn python(folder: &Folder) -> Option<Stack> {
    let sign = folder.first(&[
        "uv.lock",
        "poetry.lock",
        "pyproject.toml",
        "setup.py",
        "pytest.ini",
        "manage.py",
        "requirements.txt",
    ])?;
    let (manifest, has_venv) =
        (folder.text("pyproject.toml"), folder.first(&[".venv/pyvenv.cfg", "venv/pyvenv.cfg"]).is_some());
    let is_package =
        folder.has("setup.py") || ["[project]", "[tool.poetry]"].iter().any(|table| manifest.contains(table));
    let has_tests = || folder.files.names_in(folder.dir).iter().any(|name| name.starts_with("test"));
    if !is_package && folder.first(&["pytest.ini", "manage.py"]).is_none() && !has_tests() {
        return None;
    }
    let parsed = toml::de::DeTable::parse(manifest.trim_start_matches('\u{feff}')).ok();
    let for_tests = |path: &[&str]| {
        let root = parsed.as_ref()?.get_ref();
        let groups = path.iter().try_fold(root, |table, key| table.get(*key)?.get_ref().as_table())?;
        ["test", "tests", "testing", "dev"].into_iter().find(|group| groups.get(*group).is_some())
    };
    let (extra, group) = (for_tests(&["project", "optional-dependencies"]), for_tests(&["dependency-groups"]));
    let option = |name: &str, value: Option<&str>| value.map(|value| format!(" --{name} {value}")).unwrap_or_default();
    let setup = match sign {
        "uv.lock" => format!("uv sync{}{}", option("extra", extra), option("group", group)),
        "poetry.lock" => packages::POETRY_INSTALL.to_owned(),
        _ => {
            let lists = [
                "requirements.txt",
                "requirements-dev.txt",
                "requirements-test.txt",
                "test-requirements.txt",
                "tests/requirements.txt",
            ];
            let lists: String =
                lists.iter().filter(|list| folder.has(list)).map(|list| format!(" -r {list}")).collect();
            let own = is_package
                .then(|| format!(" -e {}", quote(&extra.map_or(".".to_owned(), |extra| format!(".[{extra}]")))));
            // Only a recent pip knows dependency groups.
            let upgrade = if group.is_some() { " && .venv/bin/pip install -U pip" } else { "" };
            format!(
                "python3 -m venv .venv{upgrade} && .venv/bin/pip install pytest{lists}{}{}",
                own.unwrap_or_default(),
                option("group", group)
            )
        }
    };
    let is_django = folder.has("manage.py") && !folder.has("pytest.ini") && !manifest.contains("pytest");
    stack(
        "python",
        sign,
        if is_django { "python -m manage test" } else { "python -m pytest" },
        (!has_venv).then_some(&setup),
    )
}

fn go(folder: &Folder) -> Option<Stack> {
    stack(
        "go",
        folder.first(&["go.mod"])?,
        "go test ./...",
        (folder.has("go.sum") && !folder.has("vendor")).then_some("go mod download"),
    )
}

/// Maven and Gradle fetch some plugins only when the tests first run, and the tests may well fail then.
fn maven(folder: &Folder) -> Option<Stack> {
    let program = if folder.has("mvnw") { "./mvnw" } else { "mvn" };
    stack(
        "maven",
        folder.first(&["pom.xml"])?,
        format!("{program} -B -o test"),
        Some(&format!("{{ {program} -B test || true; }}")),
    )
}

fn gradle(folder: &Folder) -> Option<Stack> {
    let sign = folder.first(&["build.gradle.kts", "build.gradle", "settings.gradle.kts", "settings.gradle"])?;
    let program = if folder.has("gradlew") { "./gradlew --no-daemon" } else { "gradle --no-daemon" };
    stack("gradle", sign, format!("{program} --offline test"), Some(&format!("{{ {program} test || true; }}")))
}

fn ruby(folder: &Folder) -> Option<Stack> {
    let check = match folder.first(&[".rspec", "spec", "bin/rails", "test"])? {
        ".rspec" | "spec" => "bundle exec rspec",
        "bin/rails" => "bin/rails test",
        _ => "bundle exec rake test",
    };
    stack("ruby", folder.first(&["Gemfile"])?, check, Some(packages::BUNDLE_INSTALL))
}

fn dotnet(folder: &Folder) -> Option<Stack> {
    let names = folder.files.names_in(folder.dir);
    let sign = [".sln", ".slnx", ".csproj", ".fsproj"]
        .iter()
        .find_map(|ending| names.iter().find(|name| name.ends_with(ending)))?;
    stack(
        "dotnet",
        sign,
        format!("dotnet test --no-restore {}", quote(sign)),
        Some(&format!("dotnet restore {}", quote(sign))),
    )
}

fn make(folder: &Folder) -> Option<Stack> {
    [("Makefile", "make"), ("justfile", "just")].into_iter().find_map(|(file, program)| {
        let text = format!("\n{}", folder.text(file));
        let target = ["test", "tests", "check"].into_iter().find(|target| text.contains(&format!("\n{target}:")))?;
        stack(program, file, format!("{program} {target}"), None)
    })
}

fn loose_python(folder: &Folder) -> Option<Stack> {
    let mut names =
        ["", "tests"].into_iter().flat_map(|dir| join(folder.dir, dir)).flat_map(|dir| folder.files.names_in(&dir));
    let sign = names.find(|name| name.starts_with("test_") && name.ends_with(".py"))?;
    let setup = (!folder.has(".venv")).then_some("python3 -m venv .venv && .venv/bin/pip install pytest");
    stack("python", &sign, "python -m pytest", setup)
}

#[cfg(test)]
mod tests {
    use crate::testing::Project;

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
            (&[("requirements.txt", "mkdocs")], ""),
        ];
        for (files, commands) in cases {
            let found = super::stacks(&Project(files), "")
                .into_iter()
                .flat_map(|stack| stack.setup.into_iter().chain([stack.check]));
            assert_eq!(found.collect::<Vec<_>>().join("; "), *commands);
        }
    }
}
