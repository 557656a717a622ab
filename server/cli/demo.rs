//! `loopspec demo`: a real run of one of the examples. Only the agent is scripted.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use loopspec_engine::Project;

use crate::args::RunArgs;
use crate::loops;

const UNGUARDED: &str =
    "\n[guardrail]\n# loopspec: allow(no-sandbox) the agent is a script that you can read\nsandbox = false\n";

#[derive(Clone, Copy, ValueEnum)]
pub enum Family {
    /// Fix failing tests
    Autonomous,
    /// Improve a metric until it stops improving
    SelfRefinement,
    /// Work through a task list, two items at a time
    MultiAgent,
    /// Push a result once you have approved it
    HumanCheckpointed,
}

macro_rules! example {
    ($family:literal: $($file:literal),+) => {
        &[$(($file, include_str!(concat!("../../docs/examples/", $family, "/", $file)))),+]
    };
}

impl Family {
    /// The spec comes first.
    fn files(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Autonomous => example!("autonomous":
                "fix-tests.loop.toml", "scripted-agent.sh", "slug.sh", "tests/cases.txt", "tests/run.sh"
            ),
            Self::SelfRefinement => example!("self-refinement": "shrink.loop.toml", "scripted-agent.sh", "style.css"),
            Self::MultiAgent => {
                example!("multi-agent": "titles.loop.toml", "scripted-agent.sh", "TASKS.md", "install.md", "usage.md")
            }
            Self::HumanCheckpointed => {
                example!("human-checkpointed": "release.loop.toml", "scripted-agent.sh", "VERSION", "CHANGES.md")
            }
        }
    }
}

pub fn run(dir: Option<PathBuf>, family: Family) -> Result<u8> {
    let dir = match dir {
        Some(dir) => std::path::absolute(dir)?,
        None => tempfile::Builder::new().prefix("loopspec-demo-").tempdir()?.keep(),
    };
    fs::create_dir_all(&dir)?;
    ensure!(fs::read_dir(&dir)?.next().is_none(), "{} is not empty: name a new folder", dir.display());
    for (name, text) in family.files() {
        fs::create_dir_all(dir.join(name).parent().unwrap_or(&dir))?;
        fs::write(dir.join(name), text)?;
    }
    let project = Project::init_for_demo(&dir)?;
    let (spec, text) = family.files()[0];

    let mut out = io::stdout();
    writeln!(out, "A demo in {}.", dir.display())?;
    writeln!(out, "The agent is a script, not a model, so no key is needed. All else is real.")?;
    let diagnoses = loopspec_engine::doctor(&project, None);
    if let Some(problem) = diagnoses.iter().find(|found| found.subject == "sandbox" && !found.ok) {
        writeln!(out, "This demo runs without the sandbox: {}", problem.message)?;
        fs::write(dir.join(spec), text.replace("[guardrail]\nsandbox = true\n\n", "") + UNGUARDED)?;
    }
    writeln!(out)?;

    let code = loops::run(RunArgs { spec: Some(dir.join(spec)), ..RunArgs::default() }, false)?;
    writeln!(
        out,
        "\nRun the commands above in the demo's folder. \
         To see the result in an editor, open the spec with the extension or plugin:\n  \
         cd {}\n  code . {spec}    # then use the buttons above its first line\n  nvim {spec}      # then :Loop",
        loopspec_shell::quote(&dir.to_string_lossy())
    )?;
    Ok(code)
}
