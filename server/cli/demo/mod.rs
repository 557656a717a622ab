//! `loopspec demo`: a real run on a tiny project. Only the agent is scripted.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use loopspec_engine::Project;

use crate::args::RunArgs;
use crate::loops;

const SPEC: &str = "fix-tests.loop.toml";
const FILES: &[(&str, &str)] = &[
    ("slug.sh", include_str!("slug.sh")),
    ("tests/cases.txt", include_str!("cases.txt")),
    ("tests/run.sh", include_str!("run.sh")),
    ("scripted-agent.sh", include_str!("scripted-agent.sh")),
];
const UNGUARDED: &str = "# loopspec: allow(no-sandbox) the agent is a script that you can read\nsandbox = false";

pub fn run(dir: Option<PathBuf>) -> Result<u8> {
    let dir = match dir {
        Some(dir) => std::path::absolute(dir)?,
        None => tempfile::Builder::new().prefix("loopspec-demo-").tempdir()?.keep(),
    };
    fs::create_dir_all(&dir)?;
    ensure!(fs::read_dir(&dir)?.next().is_none(), "{} is not empty: name a new folder", dir.display());
    let project = Project::init(&dir)?;
    fs::create_dir(dir.join("tests"))?;
    FILES.iter().try_for_each(|(name, text)| fs::write(dir.join(name), text))?;

    let mut out = io::stdout();
    writeln!(out, "A demo in {}.", dir.display())?;
    writeln!(out, "The agent is a script, not a model, so no key is needed. All else is real.")?;
    let mut spec = include_str!("spec.toml").to_owned();
    if let Some(problem) =
        loopspec_engine::doctor(&project, None).iter().find(|found| found.subject == "sandbox" && !found.ok)
    {
        writeln!(out, "This demo runs without the sandbox: {}", problem.message)?;
        spec = spec.replace("sandbox = true", UNGUARDED);
    }
    fs::write(dir.join(SPEC), spec)?;
    writeln!(out)?;

    let code = loops::run(RunArgs { spec: Some(dir.join(SPEC)), ..RunArgs::default() }, false)?;
    writeln!(
        out,
        "\nThose commands work in the demo's folder. To see the result inline, open the spec with the extension or plugin:\n  \
         cd {}\n  code . {SPEC}    # then click \"Run one iteration\"\n  nvim {SPEC}      # then :Loop step",
        loopspec_engine::text::shell_word(&dir.to_string_lossy())
    )?;
    Ok(code)
}
