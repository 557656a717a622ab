//! Just enough of `tox.ini` to see what an environment runs.

use loopspec_shell::Words;

use crate::calls::Followed;
use crate::{Files, join};

pub fn follow(words: &Words, dir: &str, files: &dyn Files) -> Option<Followed> {
    words.strip("tox")?;
    let path = join(dir, "tox.ini")?;
    let given = words.after(&["--"]).map(|given| given.quoted());
    let lines = commands(&files.read(&path)?, words.value_of(&["-e"])?, given.as_deref());
    Some(Followed::scripts(lines, dir, Some(&path)))
}

/// The commands of those of the comma-separated environments that have a section of their own. `given` is what
/// follows `--`.
fn commands(ini: &str, environments: &str, given: Option<&str>) -> Vec<String> {
    let text = ini.replace("\r\n", "\n").replace("\\\n", " ");
    let of_environment = |name: &str| {
        let section = text.split_once(&format!("[testenv:{name}]"))?.1.split("\n[").next()?;
        let (_, value) =
            section.split("\ncommands").skip(1).find(|rest| rest.trim_start().starts_with('='))?.split_once('=')?;
        let lines = value.lines().take_while(|line| line.is_empty() || line.starts_with([' ', '\t']));
        Some(Vec::from_iter(lines.map(|line| with_arguments(&line.trim().replace("{envpython}", "python"), given))))
    };
    environments.split(',').filter_map(of_environment).flatten().filter(|line| !line.is_empty()).collect()
}

/// Fills in `{posargs}` or `{posargs:default}`.
fn with_arguments(line: &str, given: Option<&str>) -> String {
    let parts = line.split_once("{posargs").and_then(|(before, rest)| Some((before, rest.split_once('}')?)));
    parts.map_or(line.to_owned(), |(before, (default, after))| {
        [before, given.unwrap_or(default.trim_start_matches(':')), after].concat()
    })
}
