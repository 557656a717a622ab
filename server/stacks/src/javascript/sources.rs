//! JavaScript's imports, and the files that its test runners load before the tests.

use std::sync::LazyLock;

use regex::Regex;

use crate::calls::Call;
use crate::{Files, join};

const USUAL_CONFIGS: &[&str] = &["jest.config", "vitest.config", "vite.config", "package.json"];
const SETUP_KEYS: &[&str] = &["setupFiles", "globalSetup", "testEnvironment", "testRunner", "testSequencer"];
const ENDINGS: &[&str] = &["", ".js", ".ts", ".tsx", ".jsx", ".mjs", "/index.js", "/index.ts"];

pub fn imports(path: &str, source: &str) -> Vec<String> {
    static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?:from |require\(|import\(|import )['"](\.[^'"\n]*)['"]"#).expect("a valid pattern")
    });
    let mut candidates = Vec::new();
    for import in IMPORT.captures_iter(source) {
        let stem = import[1].trim_end_matches(".js");
        candidates.extend(ENDINGS.iter().filter_map(|ending| join(folder_of(path), &format!("{stem}{ending}"))));
    }
    candidates
}

fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(dir, _)| dir)
}

pub fn setup_files(calls: &[Call], given: &[String], files: &dyn Files) -> Vec<String> {
    let mut configs = given.to_vec();
    if calls.iter().any(|call| call.words.is("jest|vitest")) {
        configs.extend(files.all(&|path| USUAL_CONFIGS.iter().any(|name| path.contains(name))));
    }
    let mut found = Vec::new();
    for config in &configs {
        let text = files.read(config).unwrap_or_default();
        for after_key in SETUP_KEYS.iter().flat_map(|key| text.split(key).skip(1)) {
            let is_list = after_key.lines().next().is_some_and(|line| line.contains('['));
            let value = after_key.split(if is_list { ']' } else { '\n' }).next().unwrap_or_default();
            for path in value.split(['"', '\'']).map(|path| path.trim_start_matches("<rootDir>/")) {
                found.extend([folder_of(config), ""].into_iter().filter_map(|dir| join(dir, path)));
            }
        }
    }
    found.retain(|path| path.contains('.') && files.exists(path));
    found
}
