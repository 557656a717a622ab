//! Tests of the real binary, with real git, bubblewrap and test runners. Only the agent is scripted.

mod check;
mod manual;
#[path = "../fuzz/parsers.rs"]
mod parsers;
mod projects;
mod protocol;
mod runner;
mod starting;
mod support;
mod verdicts;
