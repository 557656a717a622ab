//! Reads the recorded output of the real tools. Beside each `NAME.txt`, `NAME.read` holds what must be found in it.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use super::{Reading, read_junit};
use crate::STACKS;

fn describe(reading: &Reading) -> String {
    let Reading { tools, ran, failures_in_summary, names, unloaded, .. } = reading;
    let mut text = format!(
        "runners: {tools:?}\nran: {ran}\nfailures in the summary: {failures_in_summary}\nnames: {names:?}\nunloaded: {unloaded:?}\n"
    );
    for failure in &reading.failures {
        let places = &failure.places[..failure.places.len().min(3)];
        write!(text, "\nfailed: {}\nat: {places:?}\n{}\n", failure.name, failure.message).unwrap();
    }
    text
}

/// `REGENERATE=1` writes the `.read` files. Read them before you commit them.
#[test]
fn recorded_output_is_read_as_expected() {
    for stack in STACKS {
        let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(stack.name).join("recorded");
        let paths = fs::read_dir(dir).into_iter().flatten().map(|entry| entry.unwrap().path());
        let recordings: Vec<_> = paths.filter(|path| path.extension().is_some_and(|ending| ending == "txt")).collect();
        assert!(recordings.len() >= stack.output.readers.len(), "a reader of `{}` has no recording", stack.name);
        for path in recordings {
            let output = fs::read_to_string(&path).unwrap();
            let reading = if output.starts_with("<?xml") { read_junit(&output).unwrap() } else { Reading::of(&output) };
            if std::env::var_os("REGENERATE").is_some() {
                fs::write(path.with_extension("read"), describe(&reading)).unwrap();
            }
            assert_eq!(
                describe(&reading),
                fs::read_to_string(path.with_extension("read")).unwrap(),
                "{}",
                path.display()
            );
        }
    }
}
