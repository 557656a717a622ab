//! Follows a package manager, or a tool that runs several scripts, into `package.json`.

use loopspec_shell::{Words, quote};
use serde_json::Value;

use super::MANAGERS;
use crate::calls::{Followed, Step};
use crate::{Files, join};

pub fn follow(words: &Words, dir: &str, files: &dyn Files) -> Option<Followed> {
    if words.is("run-s|run-p|npm-run-all|concurrently") {
        return Some(several_scripts(words, dir, files));
    }
    if words.is("start-server-and-test|start-test|server-test") {
        // The servers are stopped when the last command ends.
        let (_, last) = words.operands().last()?;
        let command = if last.contains(' ') { last.to_owned() } else { format!("npm run {last}") };
        return Some(Followed::scripts([command], dir, None));
    }
    if words.is("yarn workspace") {
        let member = ["yarn".to_owned(), "--workspace".to_owned(), words.0.get(2)?.clone()];
        return Some(Followed::call(Words([&member, &words.0[3..]].concat()), dir));
    }
    MANAGERS.iter().find(|manager| manager.program == words.program())?;
    let packages = package_dirs(words, dir, files).into_iter();
    let steps = packages.filter_map(|dir| package_script(words, &dir, files)).flat_map(|found| found.steps).collect();
    Some(Followed { steps, targets: Vec::new() })
}

fn read_package(dir: &str, files: &dyn Files) -> Value {
    let text = join(dir, "package.json").and_then(|path| files.read(&path));
    serde_json::from_str(&text.unwrap_or_default()).unwrap_or_default()
}

/// The packages whose script a command runs. A member of a monorepo is known by the name of its folder.
fn package_dirs(words: &Words, dir: &str, files: &dyn Files) -> Vec<String> {
    let mut picked = words.value_of(&["--workspace", "--filter"]);
    if words.is("npm") && !words.has(&["-ws"]) {
        picked = picked.or(words.value_of(&["-w"]));
    }
    let picked = picked.and_then(|name| name.rsplit('/').next());
    if picked.is_none() && !words.has(&["--workspaces", "-ws", "-r", "--recursive"]) {
        return Vec::from_iter(join(dir, words.value_of(&["--prefix", "--cwd", "--dir", "-C"]).unwrap_or(".")));
    }
    let mut members = files.all(&|path| path.starts_with(dir) && path.ends_with("/package.json"));
    members.iter_mut().for_each(|path| path.truncate(path.len() - "/package.json".len()));
    members.retain(|member| member != dir && picked.is_none_or(|name| member.ends_with(name)));
    members
}

fn package_script(words: &Words, dir: &str, files: &dyn Files) -> Option<Followed> {
    let is_npm = words.is("npm");
    let is_member = |at: usize| is_npm && words.0[at - 1] == "-w";
    let (at, name) = words.operands().find(|&(at, word)| !(["run", "run-script"].contains(&word) || is_member(at)))?;
    let name = if name == "t" { "test" } else { name };
    let package = read_package(dir, files);
    let script = |prefix: &str| package["scripts"][format!("{prefix}{name}")].as_str();
    // The other managers run an installed program where there is no such script.
    if script("").is_none() && !is_npm && !words.is("* publish|install|add|test|run") {
        return Some(Followed::call(words.from(at), dir));
    }
    // A script of the same name does not hide npm's own commands.
    if is_npm && !words.args().iter().any(|word| ["run", "run-script", "t", "test", "start"].contains(&word.as_str())) {
        return None;
    }
    let rest = &words.0[at + 1..];
    // Before `--`, an operand may be the value of one of npm's own options.
    let own = if is_npm { rest.iter().position(|word| word == "--").unwrap_or(rest.len()) } else { 0 };
    let extra =
        rest.iter().enumerate().filter(|(index, word)| (*index >= own || word.starts_with('-')) && *word != "--");
    let main = script("").map(|main| extra.fold(main.to_owned(), |line, (_, word)| line + " " + &quote(word)));
    let scripts = if words.has(&["--ignore-scripts"]) {
        [None, main.as_deref(), None]
    } else {
        [script("pre"), main.as_deref(), script("post")]
    };
    Some(Followed::scripts(scripts.into_iter().flatten(), dir, Some(&join(dir, "package.json")?)))
}

fn several_scripts(words: &Words, dir: &str, files: &dyn Files) -> Followed {
    let package = read_package(dir, files);
    let mut steps = Vec::new();
    for (_, operand) in words.operands() {
        let pattern = if words.is("concurrently") { operand.strip_prefix("npm:") } else { Some(operand) };
        let Some(pattern) = pattern else {
            steps.push(Step::Script { text: operand.to_owned(), dir: dir.to_owned(), file: None });
            continue;
        };
        let fits =
            |name: &&String| pattern.split_once('*').map_or(*name == pattern, |(start, _)| name.starts_with(start));
        for name in package["scripts"].as_object().into_iter().flat_map(|scripts| scripts.keys()).filter(fits) {
            steps
                .push(Step::Call { words: Words(vec!["npm".into(), "run".into(), name.clone()]), dir: dir.to_owned() });
        }
    }
    Followed { steps, targets: Vec::new() }
}
