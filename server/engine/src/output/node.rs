//! `node --test`, which prints TAP where there is no terminal, and from Node 23 its own report.

use super::{Reading, place_at, section};

pub fn read(lines: &[&str], reading: &mut Reading) {
    let mut in_recap = false;
    for (index, line) in lines.iter().enumerate() {
        let total = line.strip_prefix("# ").or(line.strip_prefix("ℹ ")).and_then(|total| total.split_once(' '));
        if let Some(count) =
            total.filter(|(label, _)| ["pass", "fail"].contains(label)).and_then(|(_, n)| n.parse::<u32>().ok())
        {
            reading.heard("node");
            reading.ran += count as usize;
        } else if let Some((outcome, name)) = line.trim_start().split_once(" - ").filter(|(start, _)| is_outcome(start))
        {
            let details = section(lines, index, |line| line.trim() == "...");
            let has_details = details.first().is_some_and(|first| first.trim() == "---");
            let field =
                |key: &str| details.iter().position(|line| line.trim_start().starts_with(key)).filter(|_| has_details);
            if field("type: 'suite'").is_some() || name.contains(" # SKIP") || name.contains(" # TODO") {
                continue;
            }
            reading.names.push(name.to_owned());
            if outcome.starts_with("not") {
                reading.fail(name, || {
                    let error = field("error:").map_or(&[][..], |at| &details[at..]);
                    let message = error.iter().copied().take_while(|line| !line.trim_start().starts_with("code:"));
                    let place = field("location:").and_then(|at| place_at(details[at].split('\'').nth(1)?));
                    (
                        message.filter(|line| !line.ends_with("|-")).collect(),
                        place.map(|(place, _)| place).into_iter().collect(),
                    )
                });
            }
        } else if *line == "✖ failing tests:" {
            in_recap = true;
        } else if let Some(place) = line.strip_prefix("test at ").filter(|_| in_recap).and_then(place_at) {
            let body =
                section(lines, index, |line| line.starts_with("test at ") || line.trim_start().starts_with("at "));
            let Some((title, message)) = body.split_first() else { continue };
            let name = title.trim_start_matches("✖ ");
            reading.fail(name.rsplit_once(" (").map_or(name, |(name, _)| name), || (message.to_vec(), vec![place.0]));
        }
    }
}

fn is_outcome(start: &str) -> bool {
    start.trim_start_matches("not ").strip_prefix("ok ").is_some_and(|number| number.parse::<u32>().is_ok())
}
