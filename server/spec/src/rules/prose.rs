//! The objective and the instructions that the agent is given, for the rules that read it.

use std::borrow::Cow;
use std::ops::Range;

use super::Subject;
use crate::syntax::source_span;
use crate::{Span, join};

pub struct Prose<'a> {
    pub text: Cow<'a, str>,
    /// The string that holds it, or that names its file.
    value: Span,
    is_file: bool,
}

impl<'a> Prose<'a> {
    /// The objective, the instructions and the instructions' file.
    pub fn all(subject: &Subject<'a>) -> Vec<Self> {
        let spec = subject.spec;
        let mut all = Vec::new();
        for setting in [&spec.goal.objective, &spec.channels.instructions] {
            if let Some(text) = setting.text() {
                all.push(Self { text: text.into(), value: setting.value_span(), is_file: false });
            }
        }
        let file = &spec.channels.instructions_file;
        if let Some(path) = file.text().and_then(|path| join(&spec.dir(), path))
            && let Some(text) = subject.files.read(&path)
        {
            all.push(Self { text: text.into(), value: file.value_span(), is_file: true });
        }
        all
    }

    /// Where to mark a part of the text, and a prefix for the message. A file is marked at its name in the spec, so
    /// the prefix gives the line.
    pub fn locate(&self, spec_text: &str, part: Range<usize>) -> (Span, String) {
        if !self.is_file {
            return (source_span(spec_text, self.value, part), String::new());
        }
        let line = self.text[..part.start].matches('\n').count() + 1;
        (self.value, format!("line {line}: "))
    }
}

/// In lower case, with one space before and after each word.
pub fn words(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '\'').filter(|word| !word.is_empty());
    words.fold(" ".to_owned(), |line, word| line + &word.to_lowercase() + " ")
}
