mod client;
mod project;

use std::time::{Duration, Instant};

pub use client::Client;
pub use project::{Outcome, Project};

pub const BINARY: &str = env!("CARGO_BIN_EXE_loopspec");
pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

/// A spec with one check. `extra` comes first, so it may hold dotted keys of any other table.
pub fn spec(agent: &str, check: &str, extra: &str) -> String {
    let cap = if extra.contains("max_iterations") { "" } else { "backstop.max_iterations = 4\n" };
    let gate = if extra.contains("gate.") { "" } else { "gate.none = 'It stays on a branch.'\n" };
    format!(
        "{extra}\n{cap}goal.objective = 'Make it pass.'\n{gate}\
         agent.command = '''\n{agent}\n'''\n\n[[evaluation.checks]]\nname = 'tests'\nrun = '''{check}'''\n"
    )
}

/// Shell that writes a report with this status.
pub fn report(status: &str) -> String {
    format!("echo '{{\"status\": \"{status}\"}}' > \"$LOOP_REPORT\"")
}

#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60), "never saw {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A `sleep` that no other test has, so that it can be looked for among all processes.
pub struct Sleep(pub String);

impl Sleep {
    pub fn unique() -> Self {
        Self(format!("sleep 300.{}", fastrand::u64(..)))
    }

    pub fn count(&self) -> usize {
        let command_lines =
            std::fs::read_dir("/proc").unwrap().flatten().flat_map(|entry| std::fs::read(entry.path().join("cmdline")));
        command_lines.filter(|line| String::from_utf8_lossy(line).replace('\0', " ").trim() == self.0).count()
    }
}
