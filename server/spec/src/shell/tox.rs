//! Just enough of `tox.ini` to see what an environment runs.

/// The commands of those of the comma-separated environments that have a section of their own. `given` is what
/// follows `--`.
pub(super) fn commands(ini: &str, environments: &str, given: Option<&str>) -> Vec<String> {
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
