//! Package managers: their files, their install commands, their registries, and what counts as a dependency.

use std::collections::BTreeSet;

use serde_json::Value;
use toml::de::{DeTable, DeValue};

use crate::{Files, Globs, join};

pub struct Ecosystem {
    /// The commands that show that a spec is about it.
    pub commands: &'static str,
    /// Its manifests and lock files, as globs.
    pub files: &'static str,
    /// A file, and the install command for a project that has it. The first that is there counts.
    installs: &'static [(&'static str, &'static str)],
    pub registries: &'static str,
    /// The project's files that may name another registry.
    pub settings: &'static str,
}

/// These two would install outside the project unless told.
pub const POETRY_INSTALL: &str = "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install";
pub const BUNDLE_INSTALL: &str = "bundle config set --local path vendor/bundle && bundle install";

pub const ECOSYSTEMS: &[Ecosystem] = &[
    Ecosystem {
        commands: "cargo",
        files: "Cargo.toml Cargo.lock",
        installs: &[("Cargo.toml", "cargo fetch")],
        registries: "index.crates.io static.crates.io",
        settings: ".cargo/config.toml .cargo/config",
    },
    Ecosystem {
        commands: "npm|npx|pnpm|yarn|bun|node",
        files: "package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock bun.lock",
        installs: &[
            ("pnpm-lock.yaml", "pnpm install --no-frozen-lockfile"),
            ("yarn.lock", "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install"),
            ("bun.lock", "bun install"),
            ("package.json", "npm install --no-audit --no-fund"),
        ],
        registries: "registry.npmjs.org registry.yarnpkg.com",
        settings: ".npmrc .yarnrc .yarnrc.yml bunfig.toml",
    },
    Ecosystem {
        commands: "uv|poetry|python|pytest|pip",
        files: "pyproject.toml uv.lock poetry.lock requirements*.txt",
        installs: &[
            ("poetry.lock", POETRY_INSTALL),
            ("uv.lock", "uv sync"),
            (
                "requirements.txt",
                "python3 -m venv .venv && .venv/bin/pip install $(printf -- '-r %s ' requirements*.txt)",
            ),
            ("pyproject.toml", "uv sync"),
        ],
        registries: "pypi.org files.pythonhosted.org",
        settings: "uv.toml pyproject.toml requirements.txt",
    },
    Ecosystem {
        commands: "go",
        files: "go.mod go.sum",
        installs: &[("go.mod", "go mod download")],
        registries: "proxy.golang.org sum.golang.org",
        settings: "",
    },
    Ecosystem {
        commands: "bundle",
        files: "Gemfile Gemfile.lock",
        installs: &[("Gemfile", BUNDLE_INSTALL)],
        registries: "rubygems.org index.rubygems.org",
        settings: "Gemfile",
    },
];

impl Ecosystem {
    /// For the project in `dir`, if it is one of this kind. A monorepo's lock file is at its root.
    pub fn install_command(&self, files: &dyn Files, dir: &str) -> Option<&'static str> {
        let has = |name: &str| [dir, ""].iter().any(|dir| join(dir, name).is_some_and(|path| files.exists(&path)));
        self.installs.iter().find(|(name, _)| has(name)).map(|(_, command)| *command)
    }
}

/// The manifests and lock files of every kind of project.
pub fn manifests() -> Globs {
    Globs::new("", ECOSYSTEMS.iter().flat_map(|kind| kind.files.split(' ')))
}

/// Installs the dependencies of each kind of project in `dir`.
pub fn install_command(files: &dyn Files, dir: &str) -> Option<String> {
    let commands: Vec<_> = ECOSYSTEMS.iter().filter_map(|ecosystem| ecosystem.install_command(files, dir)).collect();
    (!commands.is_empty()).then(|| commands.join(" && "))
}

/// The names in a `requirements.txt`.
pub fn requirements(list: &str) -> BTreeSet<String> {
    let names = list
        .lines()
        .filter_map(|line| line.trim().split(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c)).next());
    names.filter(|name| name.starts_with(char::is_alphanumeric)).map(str::to_lowercase).collect()
}

/// A line to put before an install. Unlike the other managers, pip leaves what is no longer asked for.
pub fn uninstall_command(installed: &BTreeSet<String>, wanted: &BTreeSet<String>) -> String {
    let dropped = Vec::from_iter(installed.difference(wanted).map(String::as_str)).join(" ");
    let line =
        format!("[ -z \"$VIRTUAL_ENV\" ] || python -m pip uninstall -qy {dropped} || uv pip uninstall {dropped}\n");
    if dropped.is_empty() { String::new() } else { line }
}

/// Spellings of a package that comes from the workspace, where the agent could put its own test runner.
const LOCAL_SOURCES: &[&str] =
    &["file:", "link:", "portal:", "\"link\": true", "directory = ", "\n-e ", "\n.", "path:"];

const GO_WITH_DEPENDENCIES: &[&str] = &["dependency-groups", "features", "overrides", "resolutions", "version"];

/// Whether an edit of a manifest or a lock file only changes which published packages it names.
pub fn changes_only_dependencies(name: &str, before: &str, after: &str) -> bool {
    let count = |text: &str, mark: &str| format!("\n{text}").matches(mark).count();
    let rest = |text: &str| {
        let text = text.trim_start_matches('\u{feff}');
        let mut value = match name {
            "package.json" => serde_json::from_str(if text.is_empty() { "{}" } else { text }).ok()?,
            "Cargo.toml" | "pyproject.toml" => of_table(DeTable::parse(text).ok()?.get_ref()),
            _ => return Some(Value::Null),
        };
        drop_dependencies(&mut value);
        Some(value)
    };
    LOCAL_SOURCES.iter().all(|mark| count(after, mark) <= count(before, mark))
        && rest(after).is_some_and(|after| rest(before) == Some(after))
}

fn drop_dependencies(value: &mut Value) {
    let Value::Object(table) = value else { return };
    table.retain(|key, inner| {
        let key = key.to_lowercase();
        // A script may well be called `check-dependencies`.
        if key != "scripts" {
            drop_dependencies(inner);
        }
        let is_empty = inner.as_object().is_some_and(|inner| inner.is_empty());
        !(key.ends_with("dependencies") || GO_WITH_DEPENDENCIES.contains(&&*key) || is_empty)
    });
}

fn of_table(table: &DeTable) -> Value {
    table.iter().map(|(key, value)| (key.get_ref().to_string(), of_value(value.get_ref()))).collect()
}

fn of_value(value: &DeValue) -> Value {
    match value {
        DeValue::Table(table) => of_table(table),
        DeValue::Array(array) => array.iter().map(|element| of_value(element.get_ref())).collect(),
        scalar => format!("{scalar:?}").into(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_package_may_be_added_and_nothing_else() {
        let (npm, cargo) = (r#"{"scripts": {"test": "jest"}}"#, "[package]\nname = 'a'\n");
        for (name, before, after, is_allowed) in [
            ("package.json", npm, r#"{"devDependencies": {"a": "^1"}, "scripts": {"test": "jest"}}"#, true),
            ("package.json", npm, r#"{"scripts": {"test": "true"}}"#, false),
            ("package.json", npm, r#"{"scripts": {"test": "jest"}, "dependencies": {"jest": "file:mine"}}"#, false),
            ("Cargo.toml", cargo, "[package]\nname = \"a\"\n[target.'cfg(unix)'.dependencies]\nb = '1'", true),
            ("Cargo.toml", cargo, "[package]\nname = 'a'\n[lib]\ntest = false", false),
            ("Cargo.toml", cargo, "[package]\nname = 'a'\nversion = '2.0.0'\n[features]\nb = ['dep:b']", true),
            ("pyproject.toml", "", "[dependency-groups]\ndev = ['a']", true),
            ("pyproject.toml", "", "[tool.pytest.ini_options]\naddopts = '--co'", false),
            ("requirements.txt", "a\n", "a\nb==1\n", true),
            ("requirements.txt", "a\n", "./mine\n", false),
        ] {
            assert_eq!(super::changes_only_dependencies(name, before, after), is_allowed, "{after}");
        }
    }
}
