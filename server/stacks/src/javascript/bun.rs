//! `bun test`. A failure's message stands above its name.

use crate::output::{Reader, Reading, Summaries, TestOutput, frame, tally};

pub const READER: Reader = Reader {
    command: "bun",
    summaries: Summaries::One,
    result_lines: r"^(bun test v|\(fail\)|Ran )",
    test_output: TestOutput::Unmarked,
    frame: None,
    read,
};

fn read(lines: &[&str], reading: &mut Reading) {
    let mut is_running = false;
    let mut file = "";
    // Where the lines of the next result start.
    let mut start = 0;
    for (index, line) in lines.iter().enumerate() {
        is_running |= line.starts_with("bun test v");
        if !is_running {
            continue;
        } else if line.starts_with("Ran ") && line.contains(" across ") {
            let totals = lines[..index]
                .iter()
                .rev()
                .take_while(|line| line.starts_with(|first: char| first == ' ' || first.is_ascii_digit()));
            // A file that did not load counts as an error and as a failure.
            let count = |labels| totals.clone().map(|line| tally(line, labels)).sum::<usize>();
            let ran = count(&["pass", "fail"]).saturating_sub(count(&["error", "errors"]));
            reading.summarise("bun", ran, count(&["fail"]).max(count(&["error", "errors"])));
            is_running = false;
        } else if let Some(name) = line.strip_suffix(':').filter(|name| name.contains('.') && !name.contains(' ')) {
            file = name;
            start = index + 1;
        } else if !file.is_empty()
            && let Some(title) = line.strip_prefix("(fail) ")
        {
            let body = &lines[std::mem::replace(&mut start, index + 1)..index];
            reading.fail(title.rsplit_once(" [").map_or(title, |(name, _)| name), || {
                let after_source = body.iter().rposition(|line| line.trim() == "^").map_or(0, |mark| mark + 1);
                let message = body[after_source..].iter().copied().take_while(|line| frame(line).is_none());
                (message.collect(), body.iter().filter_map(|line| frame(line)).chain([(file.to_owned(), 1)]).collect())
            });
        } else if line.starts_with('(') {
            start = index + 1;
        } else if line.ends_with(" tests failed:") {
            // The names are repeated.
            file = "";
        }
    }
}
