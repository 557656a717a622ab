use std::path::Path;

use anyhow::{Context, Result, bail};
use loopspec_spec::format::{RepoPath, Setting};
use loopspec_spec::syntax::MAX_BYTES;
use loopspec_spec::{Analysis, NoFiles, Spec, join};

use crate::project::read_inside;

use crate::project::Project;
use crate::record::{History, Work};
use crate::text;

/// A spec that can be run, with the files that it names read once.
pub struct Contract {
    pub(crate) spec: Spec,
    pub(crate) text: String,
    pub(crate) dir: String,
    pub(crate) instructions: String,
    pub(crate) work: Work,
    pub(crate) schema: Option<jsonschema::Validator>,
    /// Changes with the meaning, and not with comments or spelling.
    pub(crate) version: String,
    /// Which of how many machines this is, from 1.
    pub(crate) shard: (u64, u64),
}

/// Changes with what a success would mean: the goal, the checks, and where the items come from.
pub(crate) fn work_digest(spec: &Spec) -> String {
    let checks = (&spec.evaluation.checks, &spec.guardrail.checks, &spec.stop);
    let task = (&spec.goal, &spec.channels.instructions, &spec.channels.instructions_file);
    let items = (&spec.queue.file, &spec.queue.run, spec.queue.planner.is_some());
    let mut work = serde_json::to_vec(&(checks, task, items, spec.dir())).unwrap_or_default();
    if spec.evaluation.tests_first.get() {
        work.extend(b"tests first");
    }
    text::digest(work)
}

/// The spec as a run last read it.
pub(crate) fn recorded_spec(history: &History) -> Spec {
    Analysis::new(history.spec_text.clone(), &NoFiles).spec
}

/// The digests that a spec with the run's goal and checks may have: the stored one, which outlives redaction, and that
/// of the stored text, which outlives a change of version.
pub(crate) fn work_digests(history: &History, recorded: &Spec) -> Vec<String> {
    history.work.iter().map(|work| work.spec.clone()).chain([work_digest(recorded)]).collect()
}

/// The text of a file that the spec names, with plain line ends.
pub(crate) fn read_named(root: &Path, spec: &Spec, setting: &Setting<Option<RepoPath>>) -> Result<Option<String>> {
    let Some(name) = setting.text() else { return Ok(None) };
    let path = join(&spec.dir(), name).with_context(|| format!("`{name}` is outside the repository"))?;
    let text = String::from_utf8(read_inside(root, &path, MAX_BYTES)?);
    let text = text.ok().with_context(|| format!("`{name}` must be a file of UTF-8 text"))?;
    Ok(Some(text.trim_start_matches('\u{feff}').replace("\r\n", "\n")))
}

impl Contract {
    /// Refuses a spec with errors.
    pub fn new(analysis: &Analysis, project: &Project) -> Result<Self> {
        if let Some(first) = analysis.errors().next() {
            bail!(
                "nothing was run, as the spec has {}: {}",
                text::count(analysis.errors().count(), "error"),
                first.message
            );
        }
        let spec = analysis.spec.clone();
        let dir = spec.dir();
        let read = |setting| read_named(&project.root, &spec, setting);
        let from_file = read(&spec.channels.instructions_file)?;
        let schema = read(&spec.state.schema)?;
        let work = Work {
            spec: work_digest(&spec),
            instructions_file: text::digest(from_file.as_deref().unwrap_or_default()),
        };
        let instructions: Vec<_> = spec.channels.instructions.text().into_iter().chain(from_file.as_deref()).collect();
        let instructions = instructions.join("\n\n");
        let version = text::digest(serde_json::to_vec(&(&spec, &instructions, &schema))?);
        let schema = schema.map(|schema| anyhow::Ok(jsonschema::validator_for(&serde_json::from_str(&schema)?)?));
        let schema = schema.transpose().context("`state.schema` is not a usable JSON Schema")?;
        Ok(Self { spec, text: analysis.text.clone(), dir, instructions, work, schema, version, shard: (1, 1) })
    }

    /// Whether `gate.before_start` still waits for a person.
    pub(crate) fn awaits_approval(&self, approved: Option<&String>) -> bool {
        self.spec.gate.before_start.get() && approved != Some(&self.version)
    }

    /// Whether a run at work can change from `earlier` to this.
    pub(crate) fn can_follow(&self, earlier: &Self) -> bool {
        let shape = |spec: &Spec| (spec.has("queue"), spec.queue.stack.get());
        shape(&self.spec) == shape(&earlier.spec)
    }

    /// Whether it runs the same commands as `earlier`, with the same reach, so that an approval of that holds for it.
    pub(crate) fn runs_same_as(&self, earlier: &Self) -> bool {
        let commands = |spec: &Spec| {
            let Spec { agent, workspace, evaluation, guardrail, channels, gate, queue, .. } = spec;
            serde_json::json!([agent, workspace, evaluation.checks, guardrail, channels.data, gate, queue])
        };
        commands(&self.spec) == commands(&earlier.spec)
    }

    pub(crate) fn can_be_sharded(&self) -> bool {
        self.spec.has("queue") && self.spec.queue.planner.is_none() && !self.spec.queue.stack.get()
    }

    /// For one of `count` machines that share a queue: it gets its part of the items, and of each cap on spend.
    pub fn sharded(mut self, number: u64, count: u64) -> Result<Self> {
        if count == 1 {
            return Ok(self);
        }
        anyhow::ensure!(self.can_be_sharded(), "`--shard` is for a queue from a file or a command that is not a stack");
        let backstop = &mut self.spec.backstop.value;
        let budget = &mut self.spec.budget.value;
        [&mut backstop.max_cost_usd.value, &mut budget.cost_usd.value]
            .into_iter()
            .flatten()
            .for_each(|cap| cap.0 /= count as f64);
        backstop.max_tokens.value.iter_mut().for_each(|cap| cap.0 /= count);
        Ok(Self { shard: (number, count), version: format!("{}-{number}-of-{count}", self.version), ..self })
    }

    /// Changes when the workspace would have to be prepared differently.
    pub(crate) fn workspace_version(&self) -> Result<String> {
        let guardrail = &self.spec.guardrail;
        let hidden = Vec::from_iter(self.spec.hidden());
        let confinement = (&guardrail.sandbox, &guardrail.env, &guardrail.dependencies);
        Ok(text::digest(serde_json::to_vec(&(&self.spec.workspace, confinement, hidden))?))
    }

    /// Changes with what the agent is to do and how that is judged, and not with the gates or the caps.
    pub(crate) fn work_version(&self) -> Result<String> {
        let spec = &self.spec;
        let work = (&spec.goal, &spec.stop, &spec.evaluation.checks, &spec.guardrail.checks, &self.instructions);
        Ok(text::digest(serde_json::to_vec(&work)?))
    }

    /// Leaves out every check but the one of this name, for a look at that alone.
    pub fn with_only_check(mut self, name: &str) -> Result<Self> {
        let index = self.spec.check_names().iter().position(|own| own == name);
        let mut check =
            index.and_then(|index| self.spec.checks().nth(index)).context("the spec has no such check")?.clone();
        check.value.name.value = Some(name.into());
        self.spec.guardrail.value.checks.value.clear();
        self.spec.evaluation.value.checks.value = vec![check];
        Ok(self)
    }
}
