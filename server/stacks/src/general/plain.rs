//! `file:line: message`, as compilers and linters print it, and tsc's `file(line,column): message`.

use crate::output::{Reading, place_at};

pub fn read(lines: &[&str], reading: &mut Reading) {
    for line in lines.iter().filter(|line| line.contains(':')) {
        let Some((place, message)) = from_tsc(line).or_else(|| place_at(line)) else { continue };
        let name = place.0.rsplit('/').next().unwrap_or_default();
        let is_file =
            name.contains(|c: char| c.is_alphabetic()) && name.contains('.') && !place.0.contains([' ', '"', '(']);
        let message = message.trim_start_matches("- ");
        // A test runner lists warnings whether or not it passes.
        let is_warning = reading.reported && message.split(':').next().is_some_and(|kind| kind.ends_with("arning"));
        if is_file && !message.is_empty() && !message.starts_with("note:") && !is_warning {
            // The name leaves out the line number, so that it stays the same when an edit moves the fault.
            reading.fail(&format!("{}: {message}", place.0), || (vec![message], vec![place]));
        }
    }
}

fn from_tsc(line: &str) -> Option<((String, u32), &str)> {
    let (place, message) = line.split_once("): ")?;
    let (file, position) = place.rsplit_once('(')?;
    Some(((file.to_owned(), position.split_once(',')?.0.parse().ok()?), message))
}
