//! `go test`. The runner has it name each test, with `-v`.

use super::{Reading, place_at, section};

pub fn read(lines: &[&str], reading: &mut Reading) {
    let is_verbose = lines.iter().any(|line| line.starts_with("=== RUN "));
    for (index, line) in lines.iter().enumerate() {
        if ["ok  \t", "FAIL\t", "?   \t"].iter().any(|start| line.starts_with(start)) {
            reading.heard("go");
            reading
                .unloaded
                .extend(line.strip_suffix(" [build failed]").map(|package| package["FAIL\t".len()..].to_owned()));
        }
        let Some((outcome, name)) = result(line).filter(|(outcome, _)| *outcome != "SKIP") else { continue };
        if is_verbose {
            reading.ran += 1;
            // A subtest's name may be random. The count covers it.
            reading.names.push(name.split('/').next().unwrap_or(name).to_owned());
        }
        let is_failed_child = |line: &&str| {
            result(line).is_some_and(|(outcome, child)| {
                outcome == "FAIL" && child.strip_prefix(name).is_some_and(|rest| rest.starts_with('/'))
            })
        };
        if outcome == "FAIL" && !section(lines, index, |line| !line.starts_with(' ')).iter().any(is_failed_child) {
            reading.fail(name, || describe(lines, index, name));
        }
    }
}

fn result(line: &str) -> Option<(&str, &str)> {
    let (outcome, rest) = line.trim_start().strip_prefix("--- ")?.split_once(": ")?;
    ["PASS", "FAIL", "SKIP"].contains(&outcome).then_some((outcome, rest.rsplit_once(" (")?.0))
}

fn describe<'a>(lines: &[&'a str], verdict: usize, name: &str) -> (Vec<&'a str>, Vec<(String, u32)>) {
    let is_log = |line: &str| line.starts_with("    ") && result(line).is_none();
    let is_start = |line: &&str| line.starts_with("=== ") && line.split_whitespace().nth(2) == Some(name);
    let start = lines[..verdict].iter().rposition(is_start);
    let logged = start.into_iter().chain([verdict]).flat_map(|heading| section(lines, heading, |line| !is_log(line)));
    let after = section(lines, verdict, |line| line.starts_with("FAIL") || line.starts_with("=== "));
    let panic = after.iter().position(|line| line.starts_with("panic: ")).map_or(&[][..], |at| &after[at..]);
    let message =
        logged.clone().map(|line| place_at(line).map_or(*line, |(_, text)| text)).chain(panic.first().copied());
    (message.collect(), logged.chain(panic).filter_map(|line| Some(place_at(line)?.0)).collect())
}
