//! The package registries that a project uses: the usual ones, and those that its settings or the user's name.

use std::sync::LazyLock;
use std::{env, fs};

use loopspec_sandbox::Destination;
use loopspec_spec::{Files, join};
use loopspec_stacks::calls::Call;
use loopspec_stacks::packages::{self, Packages};
use regex::Regex;

use super::environment;
use crate::machine::home;

/// A setting's line, with the address in it. One that holds a login is left out, as the agent would get that too.
static SETTING: LazyLock<Regex> = LazyLock::new(|| {
    let key = r"(?mi)^[ -]*(?:[@a-z0-9_-]*:)?(?:registry|npmRegistryServer|(?:extra-)?index(?:-url)?|url|source)";
    Regex::new(&format!(
        r#"{key}[ =:"']+(?:sparse\+)?(https?://([a-z0-9.-]+)(?::([0-9]+))?(?:/[^ "'\r\n]*)?)(?:$|[ "'\r,])"#
    ))
    .expect("a valid pattern")
});

#[derive(Default)]
pub struct Registries {
    pub hosts: Vec<Destination>,
    /// The user's own choice of registries, whose files the sandbox hides.
    pub variables: Vec<(&'static str, String)>,
}

impl Registries {
    /// `calls` tell the kind of a project that has no files yet.
    pub fn find(files: &dyn Files, dir: &str, calls: &[&Call]) -> Self {
        let mut found = Self::default();
        let users_files = environment::locations().registry_settings.into_iter();
        let mut settings: String = users_files.filter_map(|path| fs::read_to_string(path).ok()).collect();
        let is_used = |kind: &&Packages| {
            kind.install_command(files, dir).is_some() || calls.iter().any(|call| call.words.is(kind.commands))
        };
        let mut kinds: Vec<_> = packages::all().filter(is_used).collect();
        if kinds.is_empty() {
            kinds.extend(packages::all());
        }
        for kind in kinds {
            found
                .hosts
                .extend(kind.registries.split(' ').map(|host| Destination { host: host.to_owned(), port: None }));
            for source in kind.settings.split_whitespace() {
                settings.extend(
                    [dir, ""].map(|dir| "\n".to_owned() + &read_settings(files, dir, source).unwrap_or_default()),
                );
            }
        }
        for (variable, file) in packages::all().flat_map(|kind| kind.user_settings) {
            let in_file = || Some(SETTING.captures(&fs::read_to_string(home().join(file)).ok()?)?[1].to_owned());
            if let Some(address) = env::var(variable).ok().filter(|address| !address.contains('@')).or_else(in_file) {
                settings.extend(address.split(',').map(|one| format!("\nurl = {one}")));
                found.variables.push((variable, address));
            }
        }
        let named = SETTING.captures_iter(&settings);
        found.hosts.extend(named.map(|line| Destination {
            host: line[2].to_owned(),
            port: line.get(3).and_then(|port| port.as_str().parse().ok()),
        }));
        found
    }
}

/// `source` is a file's name, or `FILE:TABLE` for one table of a TOML file.
fn read_settings(files: &dyn Files, dir: &str, source: &str) -> Option<String> {
    let Some((name, table)) = source.split_once(':') else { return files.read(&join(dir, source)?) };
    let manifest: toml::Table = files.read(&join(dir, name)?)?.parse().ok()?;
    toml::to_string(manifest.get(table)?).ok()
}
