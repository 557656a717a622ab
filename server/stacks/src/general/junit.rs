//! A JUnit XML report, from any tool.

use crate::output::{Reading, frame, place_at, readers};
use crate::sources::is_script;

pub fn read(xml: &str) -> Result<Reading, roxmltree::Error> {
    let document = roxmltree::Document::parse(xml.trim_start_matches('\u{feff}').trim_start())?;
    let mut reading = Reading { reported: true, ..Reading::default() };
    for case in document.descendants().filter(|node| node.has_tag_name("testcase")) {
        let child = |tags: &[&str]| case.children().find(|node| tags.contains(&node.tag_name().name()));
        if child(&["skipped"]).is_some() {
            continue;
        }
        let parts =
            ["classname", "name"].into_iter().filter_map(|part| case.attribute(part)).filter(|part| !part.is_empty());
        let name = parts.collect::<Vec<_>>().join(".");
        // An error is often a whole file that did not load, under a name that no test has.
        let is_unloaded = child(&["failure"]).is_some() && case.attribute("name").is_some_and(is_script);
        if child(&["error"]).is_none() && !is_unloaded {
            reading.ran += 1;
            reading.names.push(name.split('[').next().unwrap_or(&name).to_owned());
        }
        let Some(failure) = child(&["failure", "error"]) else { continue };
        reading.fail(&name, || {
            let trace = failure.text().unwrap_or_default();
            let line = case.attribute("line").and_then(|line| line.parse().ok());
            let file = case.attribute("file").map(str::to_owned);
            let frames = trace.lines().filter_map(|line| {
                readers()
                    .find_map(|reader| reader.frame?(line))
                    .or_else(|| frame(line))
                    .or_else(|| Some(place_at(line)?.0))
            });
            let places = frames.chain(file.map(|file| (file, line.unwrap_or(1))));
            (failure.attribute("message").unwrap_or(trace.trim()).lines().collect(), places.collect())
        });
    }
    reading.failures_in_summary = reading.failure_count;
    reading.found_none = reading.ran + reading.failure_count == 0;
    Ok(reading)
}
