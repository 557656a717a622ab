//! Which folder of records is a spec's. It is named after the spec's first path, and follows the spec when that moves.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::Result;
use loopspec_spec::{Analysis, NoFiles};
use serde::{Deserialize, Serialize};

use super::Loop;
use crate::contract::{Contract, recorded_spec};
use crate::git::Repo;
use crate::record::{Event, Line, Log};
use crate::{os, supervisor, text};

const FILE: &str = "owner";

/// The spec that last ran in a folder.
#[derive(PartialEq, Serialize, Deserialize)]
struct Claim {
    spec: String,
    /// A digest of its goal, by which it is known under a new name.
    goal: String,
}

fn goal_digest(spec: &loopspec_spec::Spec) -> Option<String> {
    spec.goal.objective.text().map(|goal| text::digest(goal.trim()))
}

fn claim_of(dir: &Path) -> Option<Claim> {
    serde_json::from_slice(&fs::read(dir.join(FILE)).ok()?).ok()
}

pub(super) fn loop_dirs(repo: &Repo) -> Vec<PathBuf> {
    let entries = fs::read_dir(repo.records_dir()).into_iter().flatten().flatten();
    let mut dirs: Vec<_> = entries
        .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
        .map(|entry| entry.path())
        .collect();
    dirs.sort();
    dirs
}

/// The path of the spec that the folder's runs are for.
pub(super) fn spec_of(dir: &Path) -> Option<String> {
    claim_of(dir).map(|claim| claim.spec).or_else(|| {
        let first = BufReader::new(fs::File::open(Log::file_in(&dir.join("1"))).ok()?).lines().next()?.ok()?;
        let Event::Started(start) = Line::parse(&first).ok()?.event else { return None };
        Some(start.spec)
    })
}

pub(super) fn dir_for(repo: &Repo, spec: &str) -> PathBuf {
    let name = format!("{}-{}", text::slug(spec.trim_end_matches(".toml")), &text::digest(spec)[..8]);
    let usual = repo.records_dir().join(&name);
    if usual.exists() && claim_of(&usual).is_none_or(|claim| claim.spec == spec) {
        return usual;
    }
    let owned: Vec<_> = loop_dirs(repo).into_iter().filter_map(|dir| Some((spec_of(&dir)?, dir))).collect();
    if let Some((_, dir)) = owned.iter().find(|(owner, _)| owner == spec) {
        return dir.clone();
    }
    let orphans = owned.into_iter().filter(|(owner, _)| !repo.root.join(owner).exists()).map(|(_, dir)| dir);
    if let Some(dir) = left_behind_by(&repo.root.join(spec), orphans) {
        return dir;
    }
    // A spec that has moved away may still have the usual name.
    let others = (2..).map(|number| repo.records_dir().join(format!("{name}-{number}")));
    let is_free = |dir: &PathBuf| spec_of(dir).is_none();
    [usual.clone()].into_iter().chain(others).find(is_free).unwrap_or(usual)
}

/// Of the folders whose specs are gone, the only one that had this spec's goal.
fn left_behind_by(spec: &Path, orphans: impl Iterator<Item = PathBuf>) -> Option<PathBuf> {
    let mut orphans = orphans.peekable();
    orphans.peek()?;
    let goal = goal_digest(&Analysis::new(fs::read_to_string(spec).ok()?, &NoFiles).spec)?;
    let goal_of = |dir: &PathBuf| {
        let in_log = || goal_digest(&recorded_spec(&Log::read(&dir.join("1")).ok()?.history));
        claim_of(dir).map(|claim| claim.goal).or_else(in_log)
    };
    let alike: Vec<_> = orphans.filter(|dir| goal_of(dir).as_ref() == Some(&goal)).collect();
    let [only] = &alike[..] else { return None };
    Some(only.clone())
}

impl Loop {
    pub(super) fn claim_records(&self, contract: &Contract) -> Result<()> {
        let claim = Claim { spec: self.spec.clone(), goal: goal_digest(&contract.spec).unwrap_or_default() };
        if claim_of(&self.dir).as_ref() == Some(&claim) {
            return Ok(());
        }
        supervisor::ensure_room(&self.dir)?;
        Ok(os::write_whole(&self.dir.join(FILE), serde_json::to_vec(&claim)?)?)
    }
}
