//! The text that the agent is told, for the rules that read it.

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
    pub fn all(subject: &Subject<'a>) -> impl Iterator<Item = Self> {
        let (spec, file) = (subject.spec, &subject.spec.channels.instructions_file);
        let written = [&spec.goal.objective, &spec.channels.instructions]
            .map(|setting| Some(Self { text: setting.text()?.into(), value: setting.value_span(), is_file: false }));
        let read = file.text().and_then(|path| subject.files.read(&join(&spec.dir(), path)?));
        written.into_iter().flatten().chain(read.map(|text| Self {
            text: text.into(),
            value: file.value_span(),
            is_file: true,
        }))
    }

    /// Where to mark a part of it, and what the message must add for the reader to find it.
    pub fn locate(&self, spec_text: &str, part: Range<usize>) -> (Span, String) {
        match self.is_file {
            true => (self.value, format!("line {}: ", self.text[..part.start].matches('\n').count() + 1)),
            false => (source_span(spec_text, self.value, part), String::new()),
        }
    }
}

/// In lower case, with one space before and after each word.
pub fn words(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '\'').filter(|word| !word.is_empty());
    words.fold(" ".to_owned(), |line, word| line + &word.to_lowercase() + " ")
}
