use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mount {
    ReadOnly {
        from: PathBuf,
        to: PathBuf,
    },
    Writable {
        from: PathBuf,
        to: PathBuf,
    },
    /// An empty, writable folder that is gone when the job ends.
    Scratch(PathBuf),
}

impl Mount {
    /// Shows a path of the machine at its own place.
    pub fn shown(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self::ReadOnly { from: path.clone(), to: path }
    }

    pub fn target(&self) -> &Path {
        match self {
            Self::ReadOnly { to, .. } | Self::Writable { to, .. } | Self::Scratch(to) => to,
        }
    }
}
