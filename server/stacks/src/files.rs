/// A project's files. Paths are relative to the repository's root, with `/` between their parts.
pub trait Files {
    /// Whether a file or a folder is there.
    fn exists(&self, path: &str) -> bool;
    /// The text of a regular file of modest size.
    fn read(&self, path: &str) -> Option<String>;
    /// Whether any file that git would see meets the condition.
    fn any(&self, condition: &dyn Fn(&str) -> bool) -> bool;
    /// The files that git would see and that meet the condition.
    fn all(&self, condition: &dyn Fn(&str) -> bool) -> Vec<String> {
        let found = std::cell::RefCell::new(Vec::new());
        self.any(&|path| {
            if condition(path) {
                found.borrow_mut().push(path.to_owned());
            }
            false
        });
        found.into_inner()
    }
    /// The names in a folder, with `/` after those of folders.
    fn names_in(&self, dir: &str) -> Vec<String> {
        let prefix = if dir.is_empty() { String::new() } else { format!("{dir}/") };
        let inside = self.all(&|path| path.starts_with(&prefix));
        let mut names: Vec<_> = inside
            .iter()
            .filter_map(|path| Some(path[prefix.len()..].split_inclusive('/').next()?.to_owned()))
            .collect();
        names.dedup();
        names
    }
    /// Whether git tracks the file. It may be slow.
    fn is_committed(&self, _path: &str) -> bool {
        true
    }
    /// False for a spec that has no folder yet, and while a search has found the files still being listed.
    fn is_known(&self) -> bool {
        true
    }
}

/// The project of a spec that was never saved.
pub struct NoFiles;

impl Files for NoFiles {
    fn exists(&self, _: &str) -> bool {
        false
    }

    fn read(&self, _: &str) -> Option<String> {
        None
    }

    fn any(&self, _: &dyn Fn(&str) -> bool) -> bool {
        false
    }

    fn is_known(&self) -> bool {
        false
    }
}

/// `path` as seen from the folder `dir`, or `None` if it leaves the repository. The root is `""`.
pub fn join(dir: &str, path: &str) -> Option<String> {
    if path.starts_with(['/', '~']) {
        return None;
    }
    let mut parts = Vec::new();
    for part in dir.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}

/// A project that is given as each file's path and text.
pub struct ListedFiles<'a>(pub &'a [(&'a str, &'a str)]);

impl Files for ListedFiles<'_> {
    fn exists(&self, path: &str) -> bool {
        self.any(&|file| std::path::Path::new(file).starts_with(path))
    }

    fn read(&self, path: &str) -> Option<String> {
        self.0.iter().find(|file| file.0 == path).map(|file| file.1.to_owned())
    }

    fn any(&self, condition: &dyn Fn(&str) -> bool) -> bool {
        self.0.iter().any(|file| condition(file.0))
    }
}
