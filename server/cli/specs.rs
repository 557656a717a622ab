//! Finds and reads the spec that a command is about.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use loopspec_engine::{Contract, Loop, Project, text};
use loopspec_spec::syntax::MAX_BYTES;
use loopspec_spec::{Analysis, NoFiles, Spec};

/// The spec that is named, or else the only one in this folder, below it, or in the repository.
pub fn locate(given: Option<PathBuf>) -> Result<PathBuf> {
    let mut specs = locate_all(given)?;
    let names: Vec<_> = specs.iter().map(|spec| spec.display().to_string()).collect();
    ensure!(specs.len() < 2, "there is more than one spec, so name one: {}", text::some_of(&names));
    Ok(specs.remove(0))
}

/// At least one.
pub fn locate_all(given: Option<PathBuf>) -> Result<Vec<PathBuf>> {
    let dir = match given {
        Some(path) if path.is_dir() => path,
        Some(path) => return Ok(vec![path]),
        None => PathBuf::from("."),
    };
    let mut specs = find_in(&dir);
    let is_beside = |spec: &PathBuf| spec.parent().is_some_and(|parent| parent == dir || parent == Path::new(""));
    if specs.iter().any(is_beside) {
        specs.retain(is_beside);
    } else if specs.is_empty() && dir == Path::new(".") {
        specs = find_in(&Project::around(&dir).root);
    }
    ensure!(!specs.is_empty(), "{}", none_in(&dir));
    Ok(specs)
}

pub fn find_in(dir: &Path) -> Vec<PathBuf> {
    Project::specs_in(dir).into_iter().map(|spec| spec.strip_prefix(".").map_or(spec.clone(), Path::to_owned)).collect()
}

pub fn none_in(dir: &Path) -> String {
    let place = if dir == Path::new(".") { "here".to_owned() } else { format!("in {}", dir.display()) };
    format!("there is no loop.toml or NAME.loop.toml {place}: `loopspec init` writes one")
}

/// A text that is too large comes back just large enough for the rules to refuse it.
pub fn analyse(path: &Path, project: &Project) -> Result<Analysis> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes));
    if read.with_context(|| format!("cannot read {}", path.display()))? > MAX_BYTES {
        return Ok(Analysis::new(String::from_utf8_lossy(&bytes).into_owned(), project));
    }
    let Ok(text) = String::from_utf8(bytes) else { bail!("{} is not UTF-8 text: save it as UTF-8", path.display()) };
    let run = Loop::of(path, project, &loopspec_view::English).and_then(|runs| runs.recorded_status()).ok().flatten();
    Ok(Analysis::with_measured(text, project, run.and_then(|run| run.measured())))
}

/// The runs of a spec, which need not be valid, or even still be there.
pub fn runs_of(given: Option<PathBuf>) -> Result<Loop> {
    let path = locate(given)?;
    Loop::of(&path, &Project::of_spec(&path), &loopspec_view::English)
}

/// The spec with any errors that it may have, if it is still there.
pub fn as_written(path: &Path) -> Option<Spec> {
    Some(Analysis::new(std::fs::read_to_string(path).ok()?, &NoFiles).spec)
}

pub fn contract_of(runs: &Loop) -> Result<Contract> {
    let project = Project::of_spec(&runs.spec_file());
    Contract::new(&analyse(&runs.spec_file(), &project)?, &project)
}
