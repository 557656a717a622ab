//! Makes the commit that gated actions get, and verifies it as such.

use anyhow::Result;
use loopspec_stacks::calls::Expander;

use crate::git::{Change, SnapshotFiles, Transplant};
use crate::record::{Proposal, Reason, Stage};
use crate::run::{Halt, Runner};
use crate::text;

impl Runner<'_> {
    /// On the commit that the run started from; failing that, on one that the user has made since.
    pub(super) fn propose(&mut self) -> Result<Proposal> {
        let history = &self.log.history;
        let (snapshot, head) = (history.start.snapshot.id.clone(), history.head.id.clone());
        if let Some(earlier) = history.gates.proposal.clone().filter(|earlier| earlier.head == head)
            && self.script_among(&earlier.commit, &self.changed_code(&earlier.base, &earlier.commit)?)?.is_none()
        {
            return Ok(earlier);
        }
        let mut changes = self.repo.changes(&snapshot, &head)?;
        changes.retain(|change| !history.gates.returned.values().any(|path| change.path == *path));
        let mut bases = Vec::from_iter(
            [self.repo.resolve(&format!("{snapshot}^"))?, self.repo.resolve("HEAD")?].into_iter().flatten(),
        );
        bases.dedup();
        let mut problem = "The repository has no commit to put the change on. Commit your files".to_owned();
        for base in bases {
            let transplant = self.repo.transplant(&changes, &snapshot, &base)?;
            let commit = self.repo.commit_as_user(&transplant.tree, &base, &self.commit_message())?;
            problem = if !transplant.entangled.is_empty() {
                format!(
                    "The change is mixed up with your uncommitted work in {}. Commit that",
                    text::some_of(&transplant.entangled)
                )
            } else if let Some(script) = self.script_among(&commit, &transplant.uncommitted)? {
                format!("A gated action would run `{script}`, which is not committed as you have it. Commit it")
            } else if let Some(script) = self.script_among(&commit, &self.changed_code(&base, &commit)?)? {
                format!(
                    "A gated action would run `{script}`, which the agent has changed. Read it, then apply and commit it"
                )
            } else if let Some(failure) = self.fails_on(&transplant)? {
                failure
            } else {
                self.log.publisher(&self.repo).publish_as_it_is(
                    &self.log.history.own_ref("proposed"),
                    &commit,
                    None,
                )?;
                return Ok(Proposal { commit, base, head, left_out: transplant.left_out });
            };
        }
        let detail = format!("{problem}, and run again. Gated actions never get uncommitted or untracked files.");
        Err(Halt::blocked(Reason::Uncommitted.because(detail)).into())
    }

    fn commit_message(&self) -> String {
        let objective = self.contract.spec.goal.objective.text().unwrap_or_default().trim();
        let whole = self
            .log
            .history
            .start
            .queue
            .as_ref()
            .map_or(objective.to_owned(), |item| format!("{}\n\n{objective}", item.title));
        let subject = text::one_line(whole.lines().next().unwrap_or_default(), 72);
        self.control.secrets.clean(&if subject == whole { subject } else { format!("{subject}\n\n{whole}") })
    }

    fn changed_code(&self, base: &str, commit: &str) -> Result<Vec<String>> {
        let changes = self.repo.changes(base, commit)?;
        Ok(changes
            .iter()
            .filter(|change| !crate::guard::is_dependency_edit(&self.repo, change))
            .map(Change::name)
            .collect())
    }

    /// One of `paths` that the actions would run in `commit`.
    fn script_among(&self, commit: &str, paths: &[String]) -> Result<Option<String>> {
        let tree = self.repo.tree(commit)?;
        let files = SnapshotFiles::new(&self.repo, &tree);
        let expander = Expander::new(&files);
        let calls = self.contract.spec.gate.commands().flat_map(|command| expander.expand(command, &self.contract.dir));
        let mut scripts = calls.flat_map(|call| [call.script, call.via]).flatten();
        let found = scripts.find(|script| paths.contains(script));
        files.finish()?;
        Ok(found.map(|script| text::one_line(&script, 200)))
    }

    /// What to tell the user, if a check fails once their uncommitted work is taken away.
    fn fails_on(&mut self, transplant: &Transplant) -> Result<Option<String>> {
        let history = &self.log.history;
        let returned = history.gates.returned.values();
        let mut missing: Vec<_> =
            transplant.left_out.iter().chain(&transplant.uncommitted).chain(returned).cloned().collect();
        missing.retain(|path| *path != history.start.spec);
        if missing.is_empty() {
            return Ok(None);
        }
        let mut seen = std::collections::HashSet::new();
        missing.retain(|path| seen.insert(path.clone()));
        Ok(self.first_failure(&transplant.on_disk.id, Stage::UsersCommit)?.map(|(_, check)| {
            missing.sort_by_key(|path| !check.output.contains(path) && !check.run.contains(path));
            format!(
                "`{}` fails without your uncommitted files: {}. Commit what it needs",
                check.name,
                text::some_of(&missing)
            )
        }))
    }
}
