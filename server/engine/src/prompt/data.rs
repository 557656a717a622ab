//! Reads the data for one prompt: the work item, files that a person returned, and the spec's data sources.

use anyhow::Result;
use loopspec_spec::join;

use super::TASK_LABEL;
use super::blocks::Block;
use crate::context::Context;
use crate::record::{Activity, CommandSource, History};
use crate::unsandboxed;
use crate::workspace::Folder;

const MAX_FILE_BYTES: usize = 4 * 1024 * 1024;

pub fn read(context: &Context, history: &History, folder: &Folder) -> Result<Vec<Block>> {
    let read_file = |path: Option<String>| {
        path.and_then(|path| folder.read_text(&path, MAX_FILE_BYTES))
            .unwrap_or_else(|| "[no text file is there]".to_owned())
    };
    let mut blocks = Vec::from_iter(context.task_text()?.map(|text| Block::new(TASK_LABEL, text, 24)));
    for path in history.gates.returned.values() {
        blocks.push(Block::new(&format!("returned by a person: {path}"), read_file(Some(path.clone())), 6));
    }
    for source in context.contract.spec.channels.data.iter() {
        let name = source.name.text().unwrap_or_default();
        let text = match source.run.text() {
            Some(_) if context.awaits_approval => "[its command runs only once the start is approved]".to_owned(),
            Some(command) => run_source(context, history, name, command)?,
            None => read_file(source.file.text().and_then(|path| join(&context.contract.dir, path))),
        };
        let kind = if source.private.get() { "confidential data source" } else { "data source" };
        blocks.push(Block::new(&format!("{kind}: {name}"), text, 6));
    }
    Ok(blocks)
}

fn run_source(context: &Context, history: &History, name: &str, command: &str) -> Result<String> {
    context.supervisor.enter(Activity::ReadingData { name: context.supervisor.label(name) });
    let job = unsandboxed::job(context, &unsandboxed::original_checkout(context, history)?, command)?;
    let finished = context.supervisor.run(&job, unsandboxed::TIMEOUT, &context.workspace_dir)?;
    unsandboxed::require_success(context, CommandSource::Data(name.to_owned()), &finished)?;
    Ok(finished.output)
}
