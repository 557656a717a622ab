use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use serde_json::Value;

use super::{BINARY, spec};

/// A repository in a scratch home that has no git identity.
pub struct Project {
    pub home: PathBuf,
    pub dir: PathBuf,
    pub env: Vec<(String, String)>,
    _scratch: tempfile::TempDir,
}

#[derive(Debug)]
pub struct Outcome {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    /// Stdout as JSON, or null.
    pub json: Value,
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self {
            code: output.status.code().unwrap_or(-1),
            json: serde_json::from_str(&stdout).unwrap_or_default(),
            stdout,
            stderr,
        }
    }
}

impl Outcome {
    /// Asserts the exit code, the reason (`""` for none) and the number of iterations.
    #[track_caller]
    pub fn ends(&self, code: i32, reason: &str, iterations: u64) -> &Self {
        let found = (self.code, self.json["reason"].as_str().unwrap_or_default(), self.json["iterations"].as_u64());
        assert_eq!(found, (code, reason, Some(iterations)), "{}\n{}", self.stderr, self.stdout);
        self
    }

    #[track_caller]
    pub fn refuses(&self, words: &str) {
        assert!(self.code == 2 && self.stderr.contains(words), "{self:?}");
    }

    /// The last iteration's violations, each as `kind path`.
    pub fn violations(&self) -> Vec<String> {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let violations = self.json["last"]["violations"].as_array().unwrap();
        violations
            .iter()
            .map(|found| format!("{} {}", text(&found["kind"]), text(&found["path"])).trim().to_owned())
            .collect()
    }

    /// Each as `kind path:line`.
    pub fn doubts(&self) -> Vec<String> {
        let doubts = self.json["doubts"].as_array().unwrap().iter();
        doubts.map(|doubt| format!("{} {}:{}", doubt["kind"], doubt["path"], doubt["line"]).replace('"', "")).collect()
    }

    pub fn check(&self) -> &Value {
        &self.json["last"]["checks"][0]
    }

    pub fn record(&self, file: &str) -> String {
        fs::read_to_string(Path::new(self.json["record"].as_str().unwrap()).join(file)).unwrap()
    }

    pub fn prompt(&self, number: u32) -> String {
        self.record(&format!("iterations/{number}/prompt.md"))
    }

    pub fn agent_log(&self, number: u32) -> String {
        self.record(&format!("iterations/{number}/agent.log"))
    }
}

impl Project {
    /// The files are committed. The folder's name is as awkward as people's are.
    pub fn new(files: &[(&str, &str)]) -> Self {
        Self::named("my prøject [1]", files)
    }

    pub fn named(name: &str, files: &[(&str, &str)]) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let home = scratch.path().canonicalize().unwrap().join("home");
        let real = |variable: &str, default: &str| {
            (
                variable.to_owned(),
                std::env::var(variable).unwrap_or(format!("{}/{default}", std::env::var("HOME").unwrap())),
            )
        };
        let own = [("HOME", home.to_str().unwrap()), ("CGO_ENABLED", "0")]
            .map(|(name, value)| (name.to_owned(), value.to_owned()));
        let env = [real("PATH", ""), real("CARGO_HOME", ".cargo"), real("RUSTUP_HOME", ".rustup")]
            .into_iter()
            .chain(own)
            .collect();
        let project = Self { dir: home.join(name), home, env, _scratch: scratch };
        fs::create_dir_all(&project.dir).unwrap();
        files.iter().for_each(|(path, text)| project.write(path, text));
        project.sh("git init -q -b main && git add -A && git -c user.name=t -c user.email=t@t commit -q --allow-empty -m Start");
        project
    }

    /// A project whose check, [`Project::CHECK`], passes once `value` holds 3.
    pub fn counter() -> Self {
        Self::new(&[("value", "0\n")])
    }

    pub const CHECK: &str = "cat value; grep -qx 3 value";
    pub const GREEN: &str = "test -d .";
    pub const COUNT_UP: &str = "echo $(($(cat value) + 1)) > value";

    pub fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.dir.join(path).parent().unwrap()).unwrap();
        fs::write(self.dir.join(path), text).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.dir.join(path)).unwrap()
    }

    pub fn spec(&self, agent: &str, check: &str, extra: &str) -> &Self {
        self.write("fix.loop.toml", &spec(agent, check, extra));
        self
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.dir).env_clear().envs(self.env.iter().cloned()).stdin(Stdio::null());
        command
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let outcome =
            Outcome::from(self.command("bash").args(["-ec", script]).env("LOOPSPEC", BINARY).output().unwrap());
        assert_eq!(outcome.code, 0, "{script}\n{}{}", outcome.stdout, outcome.stderr);
        outcome.stdout
    }

    /// Starts the binary in a process group of its own. `args` is split at spaces.
    pub fn spawn(&self, args: &str) -> Child {
        self.command(BINARY)
            .args(args.split(' '))
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0)
            .spawn()
            .unwrap()
    }

    pub fn cli(&self, args: &str) -> Outcome {
        self.spawn(args).wait_with_output().unwrap().into()
    }

    pub fn run(&self) -> Outcome {
        self.cli("run --json")
    }

    pub fn step(&self) -> Outcome {
        self.cli("step --json")
    }

    /// One iteration of a fresh run.
    pub fn attempt(&self, agent: &str, check: &str, extra: &str) -> Outcome {
        self.spec(agent, check, extra).cli("step --fresh --json")
    }

    /// Leaves on PATH only links to the few programs that a run needs.
    pub fn hide_bubblewrap(&mut self) {
        self.sh("mkdir ~/few; for name in git bash cp sed tr cat grep; do ln -s $(command -v $name) ~/few; done");
        self.env.push(("PATH".to_owned(), format!("{}/few", self.home.display())));
    }

    pub fn has_run(&self) -> bool {
        self.dir.join(".git/loopspec").exists()
    }
}
