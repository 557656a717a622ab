//! What PHPUnit's XML configuration says.

use loopspec_shell::Words;

use crate::calls::Call;
use crate::detection::Folder;
use crate::{Files, join};

/// In the order in which PHPUnit looks for them.
pub const USUAL_FILES: &[&str] = &["phpunit.xml", "phpunit.dist.xml", "phpunit.xml.dist"];

/// As seen from the folder in which the command runs.
fn file<'w>(words: &'w Words, folder: &Folder) -> Option<&'w str> {
    words.value_of(&["--configuration", "-c"]).or_else(|| folder.first(USUAL_FILES))
}

/// A printer class, or from PHPUnit 10 an extension, may replace the usual output.
pub fn has_own_printer(words: &Words, folder: &Folder) -> bool {
    let text = file(words, folder).map(|name| folder.text(name)).unwrap_or_default();
    text.contains("printerClass") || text.contains("<bootstrap ")
}

/// Each call's configuration, and its bootstrap script.
pub fn setup_files(calls: &[Call], _: &[String], files: &dyn Files) -> Vec<String> {
    let mut found = Vec::new();
    for call in calls.iter().filter(|call| call.words.is("phpunit|pest|paratest")) {
        found.extend(call.words.value_of(&["--bootstrap"]).and_then(|path| join(&call.dir, path)));
        let config = file(&call.words, &Folder { files, dir: &call.dir }).and_then(|name| join(&call.dir, name));
        if let Some(config) = config {
            found.extend(bootstrap(&config, files));
            found.push(config);
        }
    }
    found.retain(|path| files.exists(path));
    found
}

fn bootstrap(config: &str, files: &dyn Files) -> Option<String> {
    let text = files.read(config)?;
    let document = roxmltree::Document::parse(&text).ok()?;
    join(&format!("{config}/.."), document.root_element().attribute("bootstrap")?)
}
