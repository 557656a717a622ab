//! Reads the spec's data sources for one prompt.

use std::time::Duration;

use anyhow::Result;
use loopspec_sandbox::{Exit, Job};

use super::{Halt, Runner, Site};
use crate::output;
use crate::record::Reason;

const TIMEOUT: Duration = Duration::from_mins(10);
const MAX_FILE_BYTES: usize = 4 * 1024 * 1024;

impl Runner<'_> {
    /// Each source's name and text.
    pub(super) fn read_data(&self, site: &Site) -> Result<Vec<(String, String)>> {
        let read_file =
            |path| site.workspace.folder.read_text(&loopspec_spec::join(&self.contract.dir, path)?, MAX_FILE_BYTES);
        let sources = self.contract.spec.channels.data.iter().map(|source| {
            let name = source.name.text().unwrap_or_default();
            let text = match source.run.text() {
                Some(command) => self.run_source(site, name, command)?,
                None => source.file.text().and_then(read_file).unwrap_or_else(|| "[no text file is there]".to_owned()),
            };
            Ok((name.to_owned(), text))
        });
        sources.collect()
    }

    /// The command is the user's own and has their environment, so it runs where no agent has ever written.
    fn run_source(&self, site: &Site, name: &str, command: &str) -> Result<String> {
        self.control.enter(&format!("reading {name}"));
        let origin = site.workspace.origin(&self.log.history.start.snapshot.id, &site.bounds.snapshot)?;
        let env = std::env::vars_os().chain([("CI".into(), "true".into())]).collect();
        let job = Job {
            command: command.to_owned(),
            dir: origin.join(&self.contract.dir),
            env,
            input: None,
            parts_streams: false,
            confinement: None,
        };
        let finished = self.control.run(&job, TIMEOUT, &self.workspace_dir)?;
        self.control.proceed()?;
        if finished.exit != Exit::Code(0) {
            let detail = format!("The data source `{name}` failed:\n{}", output::tail(&finished.output));
            return Err(Halt::Blocked(Reason::SetupFailed.because(detail)).into());
        }
        Ok(finished.output)
    }
}
