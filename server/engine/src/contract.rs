use anyhow::{Context, Result, bail};
use loopspec_spec::format::{RepoPath, Setting};
use loopspec_spec::{Analysis, Files, Spec, join};

use crate::{Project, text};

/// A spec that can be run, with the files that it names read once.
pub struct Contract {
    pub(crate) spec: Spec,
    pub(crate) text: String,
    pub(crate) dir: String,
    pub(crate) instructions: String,
    pub(crate) schema: Option<jsonschema::Validator>,
    /// Changes with the meaning, and not with comments or spelling.
    pub(crate) version: String,
}

impl Contract {
    /// Refuses a spec with errors, or with a setting that the runner would have to ignore.
    pub fn new(analysis: &Analysis, project: &Project) -> Result<Self> {
        if let Some(first) = analysis.errors().next() {
            bail!(
                "nothing was run, as the spec has {}: {}",
                text::count(analysis.errors().count(), "error"),
                first.message
            );
        }
        if !analysis.pending.is_empty() {
            let names: Vec<_> = analysis.pending.iter().map(|pending| format!("`{}`", pending.name)).collect();
            bail!("nothing was run: this version cannot enforce {}, and ignores no setting", names.join(", "));
        }
        let (spec, dir) = (analysis.spec.clone(), analysis.spec.dir());
        let read = |setting: &Setting<Option<RepoPath>>| {
            let text = setting.text().map(|path| {
                let text = join(&dir, path).and_then(|path| project.read(&path));
                text.with_context(|| format!("`{path}` must be a file of UTF-8 text, of at most 4 MB"))
            });
            anyhow::Ok(text.transpose()?.map(|text| text.trim_start_matches('\u{feff}').replace("\r\n", "\n")))
        };
        let (from_file, schema) = (read(&spec.channels.instructions_file)?, read(&spec.state.schema)?);
        let instructions: Vec<_> = spec.channels.instructions.text().into_iter().chain(from_file.as_deref()).collect();
        let instructions = instructions.join("\n\n");
        let version = text::digest(serde_json::to_vec(&(&spec, &instructions, &schema))?);
        let schema = schema.map(|schema| anyhow::Ok(jsonschema::validator_for(&serde_json::from_str(&schema)?)?));
        let schema = schema.transpose().context("`state.schema` is not a usable JSON Schema")?;
        Ok(Self { spec, text: analysis.text.clone(), dir, instructions, schema, version })
    }

    /// Changes when the workspace would have to be prepared differently.
    pub(crate) fn workspace_version(&self) -> Result<String> {
        let guardrail = &self.spec.guardrail;
        Ok(text::digest(serde_json::to_vec(&(&self.spec.workspace, guardrail.sandbox.get(), &guardrail.env))?))
    }
}
