//! Turns a shell loop into a spec, and says how well the script covers each of the spec's ten main tables (slots).
//! The script is parsed, and never run.

mod acts;
mod agent;
mod agent_loop;
mod ending;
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
        if script.len() > MAX_SCRIPT_BYTES {
            return Err("it is over 1 MB".to_owned());
        }
        let tree = loopspec_shell::tree(&script).ok_or("it could not be parsed as bash")?;
        let trace = trace::trace(&script, tree.root_node(), dir);
        let mut import = Self::default();
        if let Some(goal) = goal {
            import.draft.set_goal(goal);
        }
        agent_loop::read(&trace, files, &mut import)?;
        if tree.root_node().has_error() {
            let first = std::iter::successors(Some(tree.root_node()), |node| {
                loopspec_shell::children(*node).into_iter().find(|child| child.has_error())
            });
            import.note_not_carried(
                first.last().map(|node| node.start_position().row + 1),
                "this line could not be parsed as bash, so steps may be missing",
            );
        }
        import.audit.sort_by_key(|audit| (audit.slot.len(), audit.slot.clone()));
        import.not_carried.sort_by_key(|remark| remark.line);
        import.not_carried.dedup_by(|a, b| (a.line, &a.text) == (b.line, &b.text));
        Ok(import)
    }

    /// Records whether the script fills the slot `name` soundly.
    fn rate_slot(&mut self, name: &'static str, sound: bool, line: Option<usize>, text: impl Into<String>) {
        let number = Spec::KEYS.iter().find(|key| key.name == name).and_then(|key| key.slot).unwrap_or_default();
        self.audit.push(Audit {
            slot: format!("LSC-{number}"),
            name,
            sound,
            remark: Remark { line, text: text.into() },
        });
    }

    /// Records something in the script that the spec does not carry over.
    fn note_not_carried(&mut self, line: Option<usize>, text: impl Into<String>) {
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
