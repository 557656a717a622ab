//! Mocha. Only some of its reporters name the tests that pass, so tests are counted and not listed.

use std::sync::LazyLock;

use loopspec_shell::Words;
use regex::Regex;
use serde_json::Value;

use crate::detection::Folder;
use crate::general::tap;
use crate::output::{Place, Reader, Reading, Summaries, TestOutput, frame, place_at, section};

pub const READER: Reader = Reader {
    command: "mocha|_mocha",
    summaries: Summaries::One,
    result_lines: r"^(  [0-9]+ passing \(|  [0-9]+\) | Exception during run: )",
    test_output: TestOutput::Unmarked,
    frame: None,
    read,
};

/// Those whose output is read.
const KNOWN_REPORTERS: &[&str] = &["spec", "dot", "list", "min", "progress", "landing", "nyan", "tap"];
/// In the order in which Mocha looks for them.
const CONFIG_FILES: &[&str] =
    &[".mocharc.cjs", ".mocharc.js", ".mocharc.yaml", ".mocharc.yml", ".mocharc.jsonc", ".mocharc.json"];

pub fn has_unknown_reporter(words: &Words, folder: &Folder) -> bool {
    // It fits JSON, YAML and JavaScript. A value that is computed gives no known name.
    static SETTING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?-u:\b)reporter['"]? *[:=] *['"]?([^\s'",}]*)"#).expect("a valid pattern"));
    let package: Value = serde_json::from_str(&folder.text("package.json")).unwrap_or_default();
    let version = package["devDependencies"]["mocha"].as_str().unwrap_or_default();
    // On today's Node these exit with 0 and print nothing, which no agent could mend.
    if version.trim_start_matches(['~', '^']).starts_with("1.") {
        return true;
    }
    if let Some(reporter) = words.value_of(&["--reporter", "-R"]) {
        return !KNOWN_REPORTERS.contains(&reporter);
    }
    // Mocha looks in the folders above too.
    let folders = [Folder { ..*folder }, Folder { dir: "", ..*folder }];
    let mut settings = words.value_of(&["--config"]).map(|file| folder.text(file)).unwrap_or_default();
    for folder in &folders {
        let package: Value = serde_json::from_str(&folder.text("package.json")).unwrap_or_default();
        let config = folder.first(CONFIG_FILES).map(|file| folder.text(file)).unwrap_or_default();
        settings += &format!("\n{config}\n{}", package["mocha"]);
    }
    SETTING.captures_iter(&settings).any(|setting| !KNOWN_REPORTERS.contains(&&setting[1]))
}

fn read(lines: &[&str], reading: &mut Reading) {
    // The failures follow the summary, numbered from 1.
    let mut awaited = 0..0;
    for (index, line) in lines.iter().enumerate() {
        if let Some(passed) = total(line, "passing (") {
            let failed = lines[index + 1..].iter().take(2).find_map(|line| total(line, "failing")).unwrap_or(0);
            reading.summarise("mocha", passed + failed, failed);
            awaited = 1..failed + 1;
        } else if !awaited.is_empty() && heading(line).is_some_and(|(number, _)| number == awaited.start) {
            awaited.start += 1;
            read_failure(lines, index, reading);
        } else if let Some(error) = line.strip_prefix(" Exception during run: ") {
            read_crash(error, section(lines, index, |_| false), reading);
        }
    }
    // When Mocha runs alone no other reader is asked, and its reporter may be `tap`.
    if reading.takes_last_summary && !reading.reported {
        tap::read(lines, reading);
    }
}

/// The number in `  2 failing`.
fn total(line: &str, label: &str) -> Option<usize> {
    let (number, rest) = line.strip_prefix("  ")?.split_once(' ')?;
    let count = number.parse::<u32>().ok()? as usize;
    rest.starts_with(label).then_some(count)
}

fn heading(line: &str) -> Option<(usize, &str)> {
    let (number, title) = line.strip_prefix("  ")?.split_once(") ")?;
    Some((number.parse().ok()?, title))
}

/// The name has a line for each suite around the test, and ends in a colon.
fn read_failure(lines: &[&str], index: usize, reading: &mut Reading) {
    let Some((_, outermost)) = heading(lines[index]) else { return };
    let mut block = vec![outermost];
    block.extend(section(lines, index, |line| heading(line).is_some()));
    let (name, details) = block.split_at(block.iter().position(|line| line.ends_with(':')).unwrap_or(0) + 1);
    let name = name.join(" ");
    let name = name.strip_suffix(':').unwrap_or(&name);
    if name.contains("\" hook") || name.starts_with("Uncaught error outside test suite") {
        // The summary counts it as failing, but it is no test, and it is gone once it is mended.
        reading.ran = reading.ran.saturating_sub(1);
    }
    reading.fail(name, || {
        let message = details.iter().copied().take_while(|line| frame(line).is_none());
        (message.collect(), frames(details).collect())
    });
}

/// A file did not load, which ends the run. It is not noted as unloaded, as that would demand a count of tests from
/// a reporter that may give none.
fn read_crash(first: &str, rest: &[&str], reading: &mut Reading) {
    // A syntax error starts with its place and the line of source.
    let own_place = place_at(first).filter(|(_, after)| after.is_empty()).map(|(place, _)| place);
    let error = [first].into_iter().chain(rest.iter().copied()).find(|line| line.contains("Error")).unwrap_or(first);
    let in_project = frames(rest).filter(|(file, _)| !file.contains("node_modules/"));
    reading.fail(error, || (vec![error], own_place.into_iter().chain(in_project).collect()));
}

fn frames(lines: &[&str]) -> impl Iterator<Item = Place> {
    lines.iter().filter_map(|line| frame(line))
}
