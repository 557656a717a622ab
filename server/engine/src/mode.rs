//! The kinds of file that git stores.

use std::fs::Metadata;

use serde::{Deserialize, Serialize};

use crate::os;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    File,
    Executable,
    Link,
}

impl Mode {
    /// `None` for what git cannot store as a blob.
    pub fn of(metadata: &Metadata) -> Option<Self> {
        let file = if os::mode(metadata) & 0o100 == 0 { Self::File } else { Self::Executable };
        if metadata.is_symlink() { Some(Self::Link) } else { metadata.is_file().then_some(file) }
    }

    pub fn octal(self) -> &'static str {
        match self {
            Self::File => "100644",
            Self::Executable => "100755",
            Self::Link => "120000",
        }
    }
}
