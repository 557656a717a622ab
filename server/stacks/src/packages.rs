//! Package managers: their files, their install commands, their registries, and what counts as a dependency.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;
use toml::de::{DeTable, DeValue};

use crate::{Files, Globs, STACKS, join};

pub struct Packages {
    /// A command pattern for the commands that show that a spec is about this language.
    pub commands: &'static str,
    /// Globs.
    pub manifests: &'static str,
    /// Where a project shows signs of several, the first is taken.
    pub managers: &'static [Manager],
    /// The keys of a JSON or TOML manifest that name packages, beside those that end in `dependencies`.
    pub dependency_keys: &'static str,
    /// Spellings of a package that comes from the workspace, where the agent could put its own test runner.
    pub(crate) local_sources: &'static [&'static str],
    pub registries: &'static str,
    /// The project's files that may name another registry. `FILE:TABLE` means one table of a TOML file.
    pub settings: &'static str,
    /// A variable that names a registry, and the file in the home folder that may hold the same setting.
    pub user_settings: &'static [(&'static str, &'static str)],
    /// Files of `NAME=value` lines that hold logins.
    pub credential_files: &'static str,
    pub folders: &'static [PackageFolder],
    pub leftovers: Option<Leftovers>,
}

pub struct Manager {
    pub program: &'static str,
    pub lock_files: &'static str,
    /// A file that shows that a project uses it, beside its lock files.
    pub used_when: &'static str,
    /// Installs what the manifests name, and brings the lock file up to date.
    pub install: &'static str,
    /// Installs exactly what the lock file names.
    pub install_locked: &'static str,
}

/// A folder of installed packages inside a project. It is known by the end of its path, or by a file in it.
pub struct PackageFolder {
    pub path_ending: &'static str,
    pub marker: &'static str,
    /// The folder in it that goes on `PATH`.
    pub bin: Option<&'static str>,
    /// A variable that tells tools where it is.
    pub variable: Option<&'static str>,
    /// Folders in it that test runners write to.
    pub scratch: &'static [&'static str],
    /// Whether a file in it names the project's folder, and so must be rewritten in a copy.
    pub holds_absolute_paths: Option<fn(&Path) -> bool>,
}

/// For a manager that does not remove a package which a manifest no longer names.
pub struct Leftovers {
    /// How the names of its manifests end.
    pub extension: &'static str,
    pub names: fn(&str) -> Vec<String>,
    /// From names, a line of shell that removes them.
    pub uninstall: fn(&str) -> String,
}

impl Packages {
    pub fn lock_files(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.managers.iter().flat_map(|manager| manager.lock_files.split_whitespace())
    }

    /// For the project in `dir`, if it is one of this kind. A monorepo's lock file is at its root.
    pub fn install_command(&self, files: &dyn Files, dir: &str) -> Option<&'static str> {
        let has = |name: &str| [dir, ""].iter().any(|dir| join(dir, name).is_some_and(|path| files.exists(&path)));
        let is_used = |manager: &&Manager| {
            [manager.lock_files, manager.used_when].iter().any(|names| names.split_whitespace().any(has))
        };
        self.managers.iter().find(is_used).map(|manager| manager.install)
    }
}

pub fn all() -> impl Iterator<Item = &'static Packages> {
    STACKS.iter().filter_map(|stack| stack.packages.as_ref())
}

/// The manifests and lock files of every kind of project.
pub fn manifests() -> Globs {
    Globs::new("", all().flat_map(|kind| kind.manifests.split(' ').chain(kind.lock_files())))
}

pub fn is_lock_file(path: &str) -> bool {
    all().flat_map(Packages::lock_files).any(|name| path.rsplit('/').next() == Some(name))
}

pub fn is_credential_file(name: &str) -> bool {
    all().any(|kind| kind.credential_files.split_whitespace().any(|known| known == name))
}

/// Installs the dependencies of each kind of project in `dir`.
pub fn install_command(files: &dyn Files, dir: &str) -> Option<String> {
    let commands: Vec<_> = all().filter_map(|kind| kind.install_command(files, dir)).collect();
    (!commands.is_empty()).then(|| commands.join(" && "))
}

/// What kind of installed packages the folder holds, if it holds any.
pub fn folder_at(dir: &Path) -> Option<&'static PackageFolder> {
    all().flat_map(|kind| kind.folders).find(|folder| {
        if folder.marker.is_empty() {
            dir.ends_with(folder.path_ending) && dir.is_dir()
        } else {
            dir.join(folder.marker).is_file()
        }
    })
}

fn leftovers() -> impl Iterator<Item = &'static Leftovers> {
    all().filter_map(|kind| kind.leftovers.as_ref())
}

/// The packages that a manifest names, if its manager would leave them installed once they are dropped from it.
pub fn lingering_names(path: &str, read: impl FnOnce() -> String) -> Vec<String> {
    leftovers().find(|kind| path.ends_with(kind.extension)).map(|kind| (kind.names)(&read())).unwrap_or_default()
}

/// Shell that removes the packages which are installed and no longer wanted. It goes before an install.
pub fn uninstall_command(installed: &BTreeSet<String>, wanted: &BTreeSet<String>) -> String {
    let dropped = Vec::from_iter(installed.difference(wanted).map(String::as_str)).join(" ");
    if dropped.is_empty() { String::new() } else { leftovers().map(|kind| (kind.uninstall)(&dropped)).collect() }
}

/// The keys that name packages in this manifest. In another they may mean anything: `require` is Composer's list of
/// packages, but in `package.json` it is what Mocha loads before the tests.
fn dependency_keys(manifest: &str) -> Vec<&'static str> {
    let kinds = all().filter(|kind| Globs::new("", kind.manifests.split(' ')).matches(manifest));
    kinds.flat_map(|kind| kind.dependency_keys.split_whitespace()).chain(["version"]).collect()
}

/// Whether an edit of a manifest or a lock file only changes which published packages it names.
pub fn changes_only_dependencies(name: &str, before: &str, after: &str) -> bool {
    let count = |text: &str, mark: &str| format!("\n{text}").matches(mark).count();
    let rest = |text: &str| {
        let text = text.trim_start_matches('\u{feff}');
        let mut value = match name.rsplit('.').next() {
            _ if is_lock_file(name) => return Some(Value::Null),
            Some("json") => serde_json::from_str(if text.is_empty() { "{}" } else { text }).ok()?,
            Some("toml") => of_table(DeTable::parse(text).ok()?.get_ref()),
            _ => return Some(Value::Null),
        };
        drop_dependencies(&mut value, &dependency_keys(name));
        Some(value)
    };
    all().flat_map(|kind| kind.local_sources).all(|mark| count(after, mark) <= count(before, mark))
        && rest(after).is_some_and(|after| rest(before) == Some(after))
}

fn drop_dependencies(value: &mut Value, keys: &[&str]) {
    let Value::Object(table) = value else { return };
    table.retain(|key, inner| {
        let key = key.to_lowercase();
        // A script may well be called `check-dependencies`.
        if key != "scripts" {
            drop_dependencies(inner, keys);
        }
        let is_empty = inner.as_object().is_some_and(|inner| inner.is_empty());
        !(key.ends_with("dependencies") || keys.contains(&&*key) || is_empty)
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
        let npm = r#"{"scripts": {"test": "jest"}}"#;
        let cargo = "[package]\nname = 'a'\n";
        for (name, before, after, is_allowed) in [
            ("package.json", npm, r#"{"devDependencies": {"a": "^1"}, "scripts": {"test": "jest"}}"#, true),
            ("package.json", npm, r#"{"scripts": {"test": "true"}}"#, false),
            ("package.json", npm, r#"{"scripts": {"test": "jest"}, "dependencies": {"jest": "file:mine"}}"#, false),
            ("Cargo.toml", cargo, "[package]\nname = \"a\"\n[target.'cfg(unix)'.dependencies]\nb = '1'", true),
            ("Cargo.toml", cargo, "[package]\nname = 'a'\n[lib]\ntest = false", false),
            ("Cargo.toml", cargo, "[package]\nname = 'a'\nversion = '2.0.0'\n[features]\nb = ['dep:b']", true),
            ("api/composer.json", "{}", r#"{"require-dev": {"a/b": "^1"}}"#, true),
            ("composer.json", "{}", r#"{"autoload": {"files": ["mine.php"]}}"#, false),
            ("composer.lock", "{}", r#"{"packages": [{"dist": {"type": "path"}}]}"#, false),
            ("package.json", "{}", r#"{"mocha": {"require": "mine.js"}}"#, false),
            ("pyproject.toml", "", "[dependency-groups]\ndev = ['a']", true),
            ("pyproject.toml", "", "[tool.pytest.ini_options]\naddopts = '--co'", false),
            ("requirements.txt", "a\n", "a\nb==1\n", true),
            ("requirements.txt", "a\n", "./mine\n", false),
        ] {
            assert_eq!(super::changes_only_dependencies(name, before, after), is_allowed, "{after}");
        }
    }
}
