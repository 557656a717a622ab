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

    pub(crate) fn target(&self) -> &Path {
        match self {
            Self::ReadOnly { to, .. } | Self::Writable { to, .. } | Self::Scratch(to) => to,
        }
    }
}

/// Outer mounts first, with a cover over each hidden folder that one of them would show.
pub(crate) fn arrange(mut mounts: Vec<Mount>, hidden: &[PathBuf]) -> Vec<Mount> {
    let shown: Vec<_> = mounts
        .iter()
        .filter_map(|mount| match mount {
            Mount::ReadOnly { from, to } => Some((from.canonicalize().ok()?, to.clone())),
            _ => None,
        })
        .collect();
    let mut covers: Vec<PathBuf> = Vec::new();
    for secret in hidden.iter().filter_map(|secret| secret.canonicalize().ok()) {
        for (from, to) in &shown {
            let Ok(inner) = secret.strip_prefix(from) else { continue };
            let place = to.join(inner);
            let is_between = |other: &Path| place.starts_with(other) && other.starts_with(to) && other != to;
            if !mounts.iter().map(Mount::target).chain(covers.iter().map(PathBuf::as_path)).any(is_between) {
                covers.push(place);
            }
        }
    }
    mounts.extend(covers.into_iter().map(Mount::Scratch));
    mounts.sort_by_key(|mount| mount.target().components().count());
    mounts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hidden_folder_is_covered_only_where_it_would_show() {
        let hidden = ["/usr/lib".into(), "/usr/share".into(), "/etc".into()];
        let own = Mount::Writable { from: "/elsewhere".into(), to: "/usr/share".into() };
        let arranged = arrange(vec![own.clone(), Mount::shown("/usr")], &hidden);
        assert_eq!(arranged, [Mount::shown("/usr"), own, Mount::Scratch("/usr/lib".into())]);
    }
}
