use std::ops::Range;

/// A byte range in a spec. Specs are far smaller than 4 GB.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    start: u32,
    end: u32,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    pub fn at(offset: usize) -> Self {
        Self::new(offset, offset)
    }

    pub fn start(self) -> usize {
        self.start as usize
    }

    pub fn end(self) -> usize {
        self.end as usize
    }

    pub fn range(self) -> Range<usize> {
        self.start()..self.end()
    }

    pub fn of(self, text: &str) -> &str {
        &text[self.range()]
    }

    pub fn to(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    /// True at both ends too, as a cursor beside a word is on it.
    pub fn touches(self, offset: usize) -> bool {
        (self.start()..=self.end()).contains(&offset)
    }

    /// Widens to whole lines, without the last line's ending.
    pub fn lines(self, text: &str) -> Self {
        let first = text.len() - text.trim_start_matches('\u{feff}').len();
        let start = text[..self.start()].rfind('\n').map_or(first.min(self.start()), |newline| newline + 1);
        let end = text[self.end()..].find(['\r', '\n']).map_or(text.len(), |length| self.end() + length);
        Self::new(start, end)
    }
}

impl From<Range<usize>> for Span {
    fn from(range: Range<usize>) -> Self {
        Self::new(range.start, range.end)
    }
}
