//! What commands inherit from the user's machine: a few variables, and the package caches.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

pub type Variables = BTreeMap<OsString, OsString>;

const BASICS: &str = "HOME USER LOGNAME LANG LANGUAGE LC_ALL LC_CTYPE TZ CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN GOROOT GOPATH \
    GOMODCACHE GOTOOLCHAIN CGO_ENABLED JAVA_HOME PYENV_ROOT PYENV_VERSION RBENV_ROOT NVM_DIR VOLTA_HOME ASDF_DATA_DIR \
    CONDA_PREFIX DOTNET_ROOT SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE";
/// For commands that have the machine's own network.
const ONLINE: &str =
    "HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy CURL_CA_BUNDLE PIP_CERT GIT_SSL_CAINFO";
const FIXED: &[(&str, &str)] = &[
    ("CI", "true"),
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
    ("GIT_TERMINAL_PROMPT", "0"),
    // With an empty home, each of its runs is a first one, and the user's choice is gone.
    ("DOTNET_NOLOGO", "1"),
    ("DOTNET_CLI_TELEMETRY_OPTOUT", "1"),
];
/// Dependencies are read-only and no registry is in reach. Without these the tools stall, or fail, on trying.
const OFFLINE: &[(&str, &str)] = &[
    ("CARGO_NET_OFFLINE", "true"),
    ("npm_config_offline", "true"),
    ("npm_config_manage_package_manager_versions", "false"),
    ("UV_NO_SYNC", "1"),
    ("GOPROXY", "off"),
];

pub fn variables<'a>(passed: impl Iterator<Item = &'a str>, has_network: bool, may_install: bool) -> Variables {
    let fixed =
        FIXED.iter().chain(OFFLINE.iter().filter(|_| !may_install)).map(|(name, value)| (name.into(), value.into()));
    let inherit = |name: &str| Some((name.into(), env::var_os(name)?));
    let names = BASICS.split_whitespace().chain(ONLINE.split_whitespace().filter(|_| has_network));
    names.filter_map(inherit).chain(fixed).chain(passed.filter_map(inherit)).collect()
}

fn folder(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

pub fn home() -> PathBuf {
    env::home_dir().unwrap_or_else(|| "/nonexistent".into())
}

pub fn cache_dir() -> PathBuf {
    folder("XDG_CACHE_HOME").unwrap_or_else(|| home().join(".cache")).join("loopspec")
}

pub fn workspaces_dir() -> PathBuf {
    cache_dir().join("workspaces")
}

/// A folder of packages or build products that a tool keeps outside the project.
pub struct Cache {
    /// The commands that use it.
    pub tool: &'static str,
    pub path: PathBuf,
    /// A name for the workspace's own, writable copy.
    pub private: &'static str,
    /// The parts that are shown from the machine, read-only, unless `setup` fills the copy. `""` is all of it.
    pub shared: &'static [&'static str],
    /// A variable that tells the tool where it is, and what goes before the path. Java ignores `HOME`.
    pub pointer: Option<(&'static str, &'static str)>,
}

pub fn caches() -> Vec<Cache> {
    let cargo = cargo_home();
    let go =
        folder("GOMODCACHE").unwrap_or_else(|| folder("GOPATH").unwrap_or_else(|| home().join("go")).join("pkg/mod"));
    let cache = |tool, path, private, shared| Cache { tool, path, private, shared, pointer: None };
    vec![
        // Cargo unpacks crates into `registry/src` as it needs them.
        cache("cargo", cargo.join("registry"), "cargo-registry", &["index", "cache"]),
        cache("cargo", cargo.join("git"), "cargo-git", &[""]),
        cache("go", go, "go-modules", &[""]),
        cache("go", home().join(".cache/go-build"), "go-build", &[]),
        cache("yarn", home().join(".yarn/berry"), "yarn", &["cache"]),
        Cache {
            pointer: Some(("MAVEN_OPTS", "-Dmaven.repo.local=")),
            ..cache("mvn|mvnw", home().join(".m2/repository"), "maven", &[""])
        },
        cache("mvnw", home().join(".m2/wrapper"), "maven-wrapper", &[""]),
        Cache {
            pointer: Some(("GRADLE_USER_HOME", "")),
            ..cache("gradle|gradlew", home().join(".gradle"), "gradle", &[])
        },
        cache("dotnet", home().join(".nuget/packages"), "nuget", &[""]),
    ]
}

pub fn cargo_home() -> PathBuf {
    folder("CARGO_HOME").unwrap_or_else(|| home().join(".cargo"))
}

/// Toolchains that the programs on `PATH` find by convention, and not through a link.
pub fn toolchain_homes() -> Vec<PathBuf> {
    let named = ["GOROOT", "JAVA_HOME", "DOTNET_ROOT", "PYENV_ROOT"].into_iter().filter_map(folder);
    let conventional =
        [".local/share/uv/python", ".cache/node/corepack", ".cache/ms-playwright"].map(|path| home().join(path));
    let rust = [folder("RUSTUP_HOME").unwrap_or_else(|| home().join(".rustup")), cargo_home().join("config.toml")];
    let certificates = ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"].into_iter().filter_map(folder);
    named.chain(conventional).chain(rust).chain(certificates).filter(|path| path.exists()).collect()
}
