//! Fixes to the spec that would allow a change of the agent's which a run has undone.

use crate::edit::Change;
use crate::format::Place;
use crate::syntax::quote;
use crate::{Analysis, Fix, Globs, is_spec_name};
use loopspec_stacks::packages;

impl Analysis {
    /// The fixes that unlock a file. There are none for a spec, or for a file that the spec locks by name.
    pub fn unlocking(&self, path: &str) -> Vec<Fix> {
        let spec = &self.spec;
        let guardrail = &self.spec.guardrail;
        let named = [&spec.channels.instructions_file, &spec.state.schema].into_iter().filter_map(|file| file.text());
        let is_own = Globs::new(&spec.dir(), guardrail.protect.texts().chain(spec.hidden()).chain(named)).matches(path);
        if is_own || is_spec_name(path.rsplit('/').next().unwrap_or(path)) {
            return Vec::new();
        }
        let mut fixes = Vec::new();
        if packages::manifests().matches(path) && !guardrail.dependencies.get() {
            fixes.push(self.allowing_dependencies());
        }
        fixes.extend(self.add_to_globs("unprotect", guardrail.unprotect.place, path));
        fixes
    }

    pub fn allowing_dependencies(&self) -> Fix {
        let title = "Let the agent change dependencies".to_owned();
        self.set_guardrail_key(title, "dependencies", self.spec.guardrail.dependencies.place, "true")
    }

    /// For checks that pass at the start, and so cannot show that the goal is met.
    pub fn writing_tests_first(&self) -> Fix {
        let title = "Have failing tests written first".to_owned();
        self.set_key(title, ("evaluation", "tests_first"), self.spec.evaluation.tests_first.place, "true")
    }

    pub fn making_writable(&self, path: &str) -> Option<Fix> {
        self.add_to_globs("writable", self.spec.guardrail.writable.place, path)
    }

    pub fn raising_line_limit(&self, lines: u64) -> Fix {
        let limit = lines.next_multiple_of(100).to_string();
        let place = self.spec.guardrail.max_changed_lines.place;
        self.set_guardrail_key(format!("Raise `max_changed_lines` to {limit}"), "max_changed_lines", place, &limit)
    }

    /// The fix that adds `path` to a list of globs in `[guardrail]`.
    fn add_to_globs(&self, key: &str, place: Option<Place>, path: &str) -> Option<Fix> {
        let inner = std::path::Path::new(path).strip_prefix(self.spec.dir()).ok()?.to_str()?;
        // The agent chose the file's name, so it is escaped: as a glob it must match no other file.
        let mut escaped = String::new();
        for character in inner.chars() {
            if "\\*?[]{} ".contains(character) {
                escaped.push('\\');
            }
            escaped.push(character);
        }
        let element = quote(&format!("/{escaped}"));
        let title = format!("Add {} to `{key}`", inner.escape_debug());
        Some(match place {
            Some(place) => {
                Fix { title, changes: vec![Change::AddElement { array: place.value, element }], is_suggestion: true }
            }
            None => self.set_guardrail_key(title, key, None, &format!("[{element}]")),
        })
    }

    fn set_guardrail_key(&self, title: String, key: &str, place: Option<Place>, value: &str) -> Fix {
        self.set_key(title, ("guardrail", key), place, value)
    }

    fn set_key(&self, title: String, (table, key): (&str, &str), place: Option<Place>, value: &str) -> Fix {
        let change = match (place, self.spec.span_of(table)) {
            (Some(place), _) => Change::Replace(place.value, value.to_owned()),
            (None, Some(table)) => Change::AddPair { table, pair: format!("{key} = {value}") },
            (None, None) => Change::Append(format!("[{table}]\n{key} = {value}\n")),
        };
        Fix { title, changes: vec![change], is_suggestion: true }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::analyse;
    use crate::{Globs, edit};

    #[test]
    fn the_glob_frees_that_file_alone() {
        let analysis = analyse("workspace.dir = 'app'\n[guardrail]\nprotect = ['db/']\n");
        let freed = analyse(&edit::apply(&analysis.text, &analysis.edits(&analysis.unlocking("app/[id] *.js")[0])));
        let globs = Globs::new("app", freed.spec.guardrail.unprotect.texts());
        assert_eq!(["app/[id] *.js", "app/[id] a.js"].map(|path| globs.matches(path)), [true, false]);
        assert_eq!(
            ["app/db/1.sql", "app/a.loop.toml", "app/package.json"].map(|path| analysis.unlocking(path).len()),
            [0, 0, 2]
        );
    }
}
