//! What commands inherit from the user's machine.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use loopspec_stacks::environment::{self as stacks, Locations};

use crate::machine::machine;

pub type Variables = BTreeMap<OsString, OsString>;

const BASICS: &str = "HOME USER LOGNAME LANG LANGUAGE LC_ALL LC_CTYPE TZ SSL_CERT_FILE SSL_CERT_DIR";
/// For commands that have the machine's own network.
const ONLINE: &str = "HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy CURL_CA_BUNDLE GIT_SSL_CAINFO";
const FIXED: &[(&str, &str)] = &[("CI", "true"), ("TERM", "dumb"), ("NO_COLOR", "1"), ("GIT_TERMINAL_PROMPT", "0")];

/// `passed` names the user's variables that the spec hands on. They win over the fixed ones.
pub fn variables<'a>(passed: impl Iterator<Item = &'a str>, has_network: bool, may_install: bool) -> Variables {
    let mut inherited = vec![BASICS];
    let mut fixed = FIXED.to_vec();
    if has_network {
        inherited.push(ONLINE);
    }
    for stack in stacks::all() {
        inherited.push(stack.inherited);
        fixed.extend(stack.fixed);
        if !may_install {
            fixed.extend(stack.offline);
        }
    }
    let inherit = |name: &str| Some((name.into(), env::var_os(name)?));
    let inherited = inherited.into_iter().flat_map(str::split_whitespace).filter_map(inherit);
    let fixed = fixed.into_iter().map(|(name, value)| (name.into(), value.into()));
    inherited.chain(fixed).chain(passed.filter_map(inherit)).collect()
}

/// Of the toolchains and the tools' homes, only those that are there.
pub fn locations() -> Locations {
    let machine = machine();
    let mut found = stacks::locations(&machine);
    found.toolchains.extend(machine.folder("SSL_CERT_FILE"));
    found.toolchains.retain(|path| path.exists());
    found.tool_homes.retain(|path| path.exists() && !path.starts_with(&machine.home));
    found
}

pub fn project_bins(project: PathBuf) -> impl Iterator<Item = PathBuf> {
    stacks::all().flat_map(|stack| stack.project_bins.split_whitespace()).map(move |bin| project.join(bin))
}
