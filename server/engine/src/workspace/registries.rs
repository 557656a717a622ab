//! The package registries that a project uses: the usual ones, and those that its settings or the user's name.

use std::sync::LazyLock;
use std::{env, fs};

use loopspec_sandbox::Destination;
use loopspec_spec::shell::Call;
use loopspec_spec::tools::packages::ECOSYSTEMS;
use loopspec_spec::{Files, join};
use regex::Regex;

use super::environment::{cargo_home, home};

/// A variable that names a registry, and the user's file that may hold the same setting.
const USERS_SETTINGS: &[(&str, &str)] = &[
    ("npm_config_registry", ".npmrc"),
    ("NPM_CONFIG_REGISTRY", ""),
    ("UV_DEFAULT_INDEX", ".config/uv/uv.toml"),
    ("UV_INDEX_URL", ""),
    ("PIP_INDEX_URL", ".config/pip/pip.conf"),
    ("GOPROXY", ""),
];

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
        let (mut found, mut settings) =
            (Self::default(), fs::read_to_string(cargo_home().join("config.toml")).unwrap_or_default());
        let has_project = ECOSYSTEMS.iter().any(|kind| kind.install_command(files, dir).is_some());
        let is_called = |commands| calls.iter().any(|call| call.words.is(commands));
        let is_unknown = !has_project && !ECOSYSTEMS.iter().any(|kind| is_called(kind.commands));
        for kind in ECOSYSTEMS
            .iter()
            .filter(|kind| is_unknown || is_called(kind.commands) || kind.install_command(files, dir).is_some())
        {
            found
                .hosts
                .extend(kind.registries.split(' ').map(|host| Destination { host: host.to_owned(), port: None }));
            for path in kind.settings.split_whitespace().flat_map(|name| [join(dir, name), join("", name)]).flatten() {
                let text = files.read(&path).unwrap_or_default();
                // Elsewhere in a manifest, `url` and `source` lead to the project's own pages.
                let tables = text.split("\n[").filter(|table| {
                    !path.ends_with("pyproject.toml") || table.trim_start_matches('[').starts_with("tool.")
                });
                settings.extend(tables.flat_map(|table| ["\n", table]));
            }
        }
        for (variable, file) in USERS_SETTINGS {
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
