//! Unlike the other managers, pip leaves a package installed that is no longer asked for.

use crate::packages::Leftovers;

pub const LEFTOVERS: Leftovers = Leftovers { extension: ".txt", names, uninstall };

fn names(list: &str) -> Vec<String> {
    let ends_name = |c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c);
    let names = list.lines().filter_map(|line| line.trim().split(ends_name).next());
    names.filter(|name| name.starts_with(char::is_alphanumeric)).map(str::to_lowercase).collect()
}

fn uninstall(names: &str) -> String {
    format!("[ -z \"$VIRTUAL_ENV\" ] || python -m pip uninstall -qy {names} || uv pip uninstall {names}\n")
}

/// A line of `requirements.txt`, unless it is an option, a comment or a path.
pub fn in_line(line: &str) -> Option<String> {
    let requirement = line.split([';', '#', '\\']).next()?.split(" --").next()?;
    requirement.starts_with(char::is_alphanumeric).then(|| requirement.replace(' ', ""))
}
