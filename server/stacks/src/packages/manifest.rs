//! Reads and edits what a manifest or a lock file says about packages.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::{Packages, all, is_lock_file};
use crate::Globs;

/// Words in a requirement which show that the package is part of the project, and comes from no registry.
const LOCAL_REQUIREMENTS: &[&str] = &["workspace:", "file:", "link:", "portal:"];

fn kinds_of(path: &str) -> impl Iterator<Item = &'static Packages> {
    all().filter(move |kind| Globs::new("", kind.manifests.split(' ')).matches(path))
}

fn is_structured(path: &str) -> bool {
    !is_lock_file(path) && (path.ends_with(".json") || path.ends_with(".toml"))
}

fn parse(path: &str, text: &str) -> Option<Value> {
    let text = text.trim_start_matches('\u{feff}');
    if text.trim().is_empty() {
        return Some(Map::new().into());
    }
    if path.ends_with(".json") { serde_json::from_str(text).ok() } else { toml::from_str(text).ok() }
}

fn write(path: &str, manifest: &Value) -> Option<String> {
    if path.ends_with(".json") { Some(format!("{manifest:#}\n")) } else { toml::to_string(manifest).ok() }
}

/// In another kind of manifest a key may mean anything: `require` is Composer's list of packages, but in
/// `package.json` it is what Mocha loads before the tests.
fn names_packages(path: &str, key: &str) -> bool {
    let key = key.to_lowercase();
    key.ends_with("dependencies")
        || kinds_of(path).flat_map(|kind| kind.dependency_keys.split_whitespace()).any(|known| known == key)
}

fn has_more_local_sources(before: &str, after: &str) -> bool {
    let count = |text: &str, mark: &str| format!("\n{text}").matches(mark).count();
    all().flat_map(|kind| kind.local_sources).any(|mark| count(after, mark) > count(before, mark))
}

/// Gives `base` the packages and the version of `donor`.
fn take_dependencies(path: &str, base: &mut Value, donor: &Value) {
    let Value::Object(table) = base else { return };
    let keys: BTreeSet<_> = table.keys().chain(donor.as_object().into_iter().flat_map(Map::keys)).cloned().collect();
    for key in keys {
        if key == "version" || names_packages(path, &key) {
            match donor.get(&key) {
                Some(value) => table.insert(key, value.clone()),
                None => table.remove(&key),
            };
        // A script may well be called `check-dependencies`.
        } else if key != "scripts" {
            let inner = table.entry(&key).or_insert(Map::new().into());
            take_dependencies(path, inner, &donor[&key]);
            if inner.as_object().is_some_and(Map::is_empty) {
                table.remove(&key);
            }
        }
    }
}

/// Whether an edit of a manifest or a lock file only changes which published packages it names.
pub fn changes_only_dependencies(path: &str, before: &str, after: &str) -> bool {
    if has_more_local_sources(before, after) {
        return false;
    }
    if !is_structured(path) {
        return true;
    }
    let without_dependencies = |text| {
        let mut manifest = parse(path, text)?;
        take_dependencies(path, &mut manifest, &Value::Null);
        Some(manifest)
    };
    without_dependencies(after).is_some_and(|rest| without_dependencies(before) == Some(rest))
}

/// The manifest `before`, with the published packages that `after` names and none of its other changes.
pub fn with_dependencies_of(path: &str, before: &str, after: &str) -> String {
    if changes_only_dependencies(path, before, after) {
        return after.to_owned();
    }
    let combined = || {
        let mut manifest = parse(path, before)?;
        take_dependencies(path, &mut manifest, &parse(path, after)?);
        write(path, &manifest)
    };
    if is_structured(path)
        && let Some(combined) = combined()
        && !has_more_local_sources(before, &combined)
    {
        return combined;
    }
    before.to_owned()
}

/// Each package that the manifest needs from outside the project, with its version or its source.
pub fn requirements(path: &str, text: &str) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    if is_structured(path) {
        find_requirements(path, &parse(path, text).unwrap_or_default(), &mut found);
    } else {
        for in_line in kinds_of(path).filter_map(|kind| kind.requirement_in_line) {
            found.extend(text.lines().filter_map(|line| in_line(line.trim())));
        }
    }
    found.retain(|requirement| !LOCAL_REQUIREMENTS.iter().any(|mark| requirement.contains(mark)));
    found
}

fn find_requirements(path: &str, manifest: &Value, found: &mut BTreeSet<String>) {
    for (key, value) in manifest.as_object().into_iter().flatten() {
        // Cargo's features only switch on what is listed elsewhere, and a peer is installed by someone else.
        if ["scripts", "features", "peerDependencies"].contains(&&**key) {
            continue;
        }
        if names_packages(path, key) {
            list_requirements(value, found);
        } else {
            find_requirements(path, value, found);
        }
    }
}

/// From a list of requirements, a table of such lists, or a table from names to versions.
fn list_requirements(list: &Value, found: &mut BTreeSet<String>) {
    let listed = list.as_array().into_iter().flatten().filter_map(Value::as_str);
    found.extend(listed.map(|requirement| requirement.split(';').next().unwrap_or_default().replace(' ', "")));
    for (name, wanted) in list.as_object().into_iter().flatten() {
        if wanted.is_array() {
            list_requirements(wanted, found);
        } else if wanted.get("path").is_none()
            && let Some(version) = wanted.as_str().or(wanted["git"].as_str()).or(wanted["version"].as_str())
            && !["python", "php"].contains(&&**name)
        {
            found.insert(format!("{name} {version}"));
        }
    }
}

/// The scripts that run unasked, each with its name.
pub fn install_scripts(path: &str, text: &str) -> Vec<(&'static str, Value)> {
    let manifest = parse(path, text).unwrap_or_default();
    let names = kinds_of(path).flat_map(|kind| kind.install_scripts.split_whitespace());
    names.filter_map(|name| Some((name, manifest["scripts"].get(name)?.clone()))).collect()
}

pub fn without_install_scripts(path: &str, text: &str) -> String {
    let scripts = install_scripts(path, text);
    if !scripts.is_empty()
        && let Some(mut manifest) = parse(path, text)
        && let Some(table) = manifest["scripts"].as_object_mut()
    {
        table.retain(|name, _| !scripts.iter().any(|(unasked, _)| unasked == name));
        return write(path, &manifest).unwrap_or_default();
    }
    text.to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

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
            assert_eq!(changes_only_dependencies(name, before, after), is_allowed, "{after}");
            let combined = with_dependencies_of(name, before, after);
            assert!(changes_only_dependencies(name, before, &combined), "{combined}");
        }
    }

    #[test]
    fn the_packages_are_taken_and_the_other_changes_are_not() {
        let before = "[package]\nname = 'a'\n[dependencies]\nold = '1'\n";
        let after = "[package]\nname = 'a'\n[lib]\ntest = false\n[target.unix.dependencies]\nnew = '2'\n";
        let combined = with_dependencies_of("Cargo.toml", before, after);
        assert_eq!(requirements("Cargo.toml", &combined), ["new 2".to_owned()].into());
        assert!(!combined.contains("test"));
    }

    #[test]
    fn only_what_comes_from_outside_is_a_requirement() {
        for (path, text, expected) in [
            (
                "package.json",
                r#"{"dependencies": {"a": "^1", "b": "workspace:*"}, "peerDependencies": {"c": "1"}}"#,
                "a ^1",
            ),
            (
                "Cargo.toml",
                "[dependencies]\na = { version = '1' }\nb = { path = 'b', version = '1' }\nc.workspace = true",
                "a 1",
            ),
            ("pyproject.toml", "[project.optional-dependencies]\nt = ['a >= 1; python_version < \"4\"']", "a>=1"),
            ("requirements.txt", "# b\n-r more.txt\na == 1  # why\n", "a==1"),
            ("go.mod", "module x.y/z\ngo 1.22\nrequire (\n\ta.b/c v1.0.0 // indirect\n)\n", "a.b/c v1.0.0"),
            ("Gemfile", "source 'x'\ngem 'a', '~> 1'\ngem 'b', path: 'b'\n", "a ~> 1"),
        ] {
            assert_eq!(Vec::from_iter(requirements(path, text)), [expected]);
        }
    }
}
