//! The spec format. Each key is declared once, in a `table!` or `choice!`; parsing, completion, hover, the JSON Schema
//! and the reference page all read that declaration.

#[macro_use]
mod declare;
mod agent_and_workspace;
mod check;
mod key;
mod presets;
mod reader;
mod root;
mod setting;
mod slots;
mod values;

pub use agent_and_workspace::*;
pub use check::*;
pub use key::{Choice, Key, Kind, keys_of, lookup};
pub use presets::{Output, Preset};
pub(crate) use reader::{Fault, Reader, closest};
pub use root::*;
pub use setting::{List, Place, Setting};
pub use slots::*;
pub use values::{Command, Count, Dollars, Duration, Glob, Host, Pause, Rate, RepoPath, Text, Variable};
