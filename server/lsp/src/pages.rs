//! The manual as files, since a diagnostic can link only to a URI.

use std::fs;
use std::sync::LazyLock;

use dashmap::DashMap;

use crate::lsp::Url;

static WRITTEN: LazyLock<DashMap<String, Option<Url>>> = LazyLock::new(DashMap::new);

/// Writes the page into the cache on first use.
pub fn url(topic: &str) -> Option<Url> {
    let write = || {
        let page = loopspec_spec::manual::explain(topic).ok()?;
        let dir = loopspec_engine::cache_dir().join("manual");
        let path = dir.join(format!("{topic}.md"));
        if fs::read_to_string(&path).ok().as_ref() != Some(&page) {
            fs::create_dir_all(dir).and_then(|()| fs::write(&path, page)).ok()?;
        }
        Url::from_file_path(path).ok()
    };
    WRITTEN.entry(topic.to_owned()).or_insert_with(write).clone()
}

/// Writes a text that belongs to no run into the cache, so that the editor can open it.
pub fn save(name: &str, text: &str) -> std::io::Result<std::path::PathBuf> {
    let dir = loopspec_engine::cache_dir().join("views");
    fs::create_dir_all(&dir)?;
    let path = dir.join(name);
    fs::write(&path, text)?;
    Ok(path)
}
