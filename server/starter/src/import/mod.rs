//! Turns a shell loop into a spec, and audits it against the ten slots. The script is parsed, and never run.

mod acts;
mod agent;
mod ending;
mod reading;
#[cfg(test)]
mod tests;
mod trace;
mod values;

use serde::Serialize;

use super::Draft;
use loopspec_spec::{Files, Spec};

pub const MAX_SCRIPT_BYTES: usize = 1024 * 1024;

/// Something that the script does, or lacks.
#[derive(Debug, Serialize)]
pub struct Remark {
    pub line: Option<usize>,
    pub text: String,
}

#[derive(Debug, Serialize)]
pub struct Audit {
    pub slot: String,
    pub name: &'static str,
    /// Whether the script itself fills the slot soundly.
    pub sound: bool,
    #[serde(flatten)]
    pub remark: Remark,
}

#[derive(Default, Serialize)]
pub struct Import {
    #[serde(skip)]
    pub draft: Draft,
    pub audit: Vec<Audit>,
    pub not_carried: Vec<Remark>,
}

impl Import {
    /// `dir` is the script's folder, from the repository's root. A `goal` is the objective.
    pub fn of(script: &str, dir: &str, goal: Option<&str>, files: &dyn Files) -> Result<Self, String> {
        let script = script.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace(values::FILE_MARK, "");
        let tree = (script.len() <= MAX_SCRIPT_BYTES)
            .then(|| loopspec_shell::tree(&script))
            .flatten()
            .ok_or("it is over 1 MB")?;
        let (trace, mut import) = (trace::trace(&script, tree.root_node(), dir), Self::default());
        goal.inspect(|goal| import.draft.set_goal(goal));
        reading::read(&trace, files, &mut import)?;
        if tree.root_node().has_error() {
            let first = std::iter::successors(Some(tree.root_node()), |node| {
                loopspec_shell::children(*node).into_iter().find(|child| child.has_error())
            });
            import.leave(
                first.last().map(|node| node.start_position().row + 1),
                "this is not bash that could be read, so steps may be missing",
            );
        }
        import.audit.sort_by_key(|audit| (audit.slot.len(), audit.slot.clone()));
        import.not_carried.sort_by_key(|remark| remark.line);
        import.not_carried.dedup_by(|a, b| (a.line, &a.text) == (b.line, &b.text));
        Ok(import)
    }

    fn judge(&mut self, name: &'static str, sound: bool, line: Option<usize>, text: impl Into<String>) {
        let number = Spec::KEYS.iter().find(|key| key.name == name).and_then(|key| key.slot).unwrap_or_default();
        self.audit.push(Audit {
            slot: format!("LSC-{number}"),
            name,
            sound,
            remark: Remark { line, text: text.into() },
        });
    }

    fn leave(&mut self, line: Option<usize>, text: impl Into<String>) {
        self.not_carried.push(Remark { line, text: text.into() });
    }
}

/// A piece of the script, on one line of a remark.
fn code(text: &str) -> String {
    let words: Vec<_> =
        text.split([' ', '\n', '\t', values::FILE_MARK]).filter(|word| !["", "\\"].contains(word)).collect();
    let line = words.join(" ").replace('`', "'");
    format!("`{}{}`", &line[..line.floor_char_boundary(70)], if line.len() > 70 { "…" } else { "" })
}
