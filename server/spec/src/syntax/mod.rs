//! Reads TOML that may be half typed: its values, and where each part is written.

mod cursor;
mod layout;
mod recover;
mod strings;

pub use cursor::Cursor;
pub use layout::{Entry, EntryKind, Layout};
pub use recover::{MAX_BYTES, MAX_DEPTH};
pub(crate) use recover::{SyntaxError, parse};
pub use strings::quote;
pub(crate) use strings::source_span;
