//! Reads the data for one prompt: the queue's item, returned files, and the spec's data sources.

use anyhow::Result;

use super::{Runner, Site, outside};

const MAX_FILE_BYTES: usize = 4 * 1024 * 1024;

impl Runner<'_> {
    /// Each block's label and text.
    pub(super) fn read_data(&self, site: &Site) -> Result<Vec<(String, String)>> {
        let read_file = |path: Option<String>| {
            let text = path.and_then(|path| site.workspace.folder.read_text(&path, MAX_FILE_BYTES));
            text.unwrap_or_else(|| "[no text file is there]".to_owned())
        };
        let item = self.item().map(|(_, file)| Ok((crate::prompt::ITEM.to_owned(), std::fs::read_to_string(file)?)));
        let returned = self.log.history.gates.returned.values();
        let returned =
            returned.map(|path| Ok((format!("returned by a person: {path}"), read_file(Some(path.clone())))));
        let sources = self.contract.spec.channels.data.iter().map(|source| {
            let name = source.name.text().unwrap_or_default();
            let text = match source.run.text() {
                Some(_) if self.awaits_approval => "[its command runs only once the start is approved]".to_owned(),
                Some(command) => self.run_source(name, command)?,
                None => read_file(source.file.text().and_then(|path| loopspec_spec::join(&self.contract.dir, path))),
            };
            Ok((format!("{}data source: {name}", if source.private.get() { "confidential " } else { "" }), text))
        });
        item.into_iter().chain(returned).chain(sources).collect()
    }

    fn run_source(&self, name: &str, command: &str) -> Result<String> {
        self.control.enter(&format!("reading {name}"));
        let finished =
            self.control.run(&self.outside(&self.origin()?, command)?, outside::TIMEOUT, &self.workspace_dir)?;
        self.require_success(&format!("The data source `{name}`"), &finished)?;
        Ok(finished.output)
    }
}
