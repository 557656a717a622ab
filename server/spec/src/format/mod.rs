//! The spec format. Each key is declared once, in a `table!` or `choice!`; parsing, completion, hover, the JSON Schema
//! and the reference page all read that declaration.

#[macro_use]
mod declare;
mod check;
mod key;
mod presets;
mod reader;
mod root;
mod setting;
mod slots;
mod values;
mod who_where;

pub use check::*;
pub use key::{Choice, Key, Kind, keys_of, lookup};
pub use presets::{Output, Preset};
pub(crate) use reader::{Fault, Reader, closest};
pub use root::*;
pub use setting::{List, Place, Setting};
pub use slots::*;
pub use values::{Command, Count, Dollars, Duration, Glob, Host, Pause, Rate, RepoPath, Text, Variable};
pub use who_where::*;
