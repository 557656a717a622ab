//! The edits that would have let the agent do what the runner undid.

use crate::edit::Change;
use crate::format::Place;
use crate::syntax::quote;
use crate::{Analysis, Fix, Globs, is_spec_name};
use loopspec_stacks::packages;

impl Analysis {
    /// For a locked file. There are none for one that the spec itself locks.
    pub fn unlocking(&self, path: &str) -> Vec<Fix> {
        let spec = &self.spec;
        let guardrail = &self.spec.guardrail;
        let named = [&spec.channels.instructions_file, &spec.state.schema].into_iter().filter_map(|file| file.text());
        let is_own = Globs::new(&spec.dir(), guardrail.protect.texts().chain(spec.hidden()).chain(named)).matches(path);
        if is_own || is_spec_name(path.rsplit('/').next().unwrap_or(path)) {
            return Vec::new();
        }
        let is_manifest = packages::manifests().matches(path);
        let dependencies = (is_manifest && !guardrail.dependencies.get()).then(|| {
            self.setting(
                "Let the agent change dependencies".to_owned(),
                "dependencies",
                guardrail.dependencies.place,
                "true",
            )
        });
        dependencies.into_iter().chain(self.listing("unprotect", guardrail.unprotect.place, path)).collect()
    }

    pub fn making_writable(&self, path: &str) -> Option<Fix> {
        self.listing("writable", self.spec.guardrail.writable.place, path)
    }

    pub fn raising_line_limit(&self, lines: u64) -> Fix {
        let limit = lines.next_multiple_of(100).to_string();
        let place = self.spec.guardrail.max_changed_lines.place;
        self.setting(format!("Raise `max_changed_lines` to {limit}"), "max_changed_lines", place, &limit)
    }

    fn listing(&self, key: &str, place: Option<Place>, path: &str) -> Option<Fix> {
        let inner = std::path::Path::new(path).strip_prefix(self.spec.dir()).ok()?.to_str()?;
        // The agent chose the name, and it must match nothing else.
        let escaped: String =
            inner.chars().flat_map(|c| ["\\*?[]{} ".contains(c).then_some('\\'), Some(c)]).flatten().collect();
        let element = quote(&format!("/{escaped}"));
        let title = format!("Add {} to `{key}`", inner.escape_debug());
        Some(match place {
            Some(place) => {
                Fix { title, changes: vec![Change::AddElement { array: place.value, element }], is_suggestion: true }
            }
            None => self.setting(title, key, None, &format!("[{element}]")),
        })
    }

    fn setting(&self, title: String, key: &str, place: Option<Place>, value: &str) -> Fix {
        let change = match (place, self.spec.span_of("guardrail")) {
            (Some(place), _) => Change::Replace(place.value, value.to_owned()),
            (None, Some(table)) => Change::AddPair { table, pair: format!("{key} = {value}") },
            (None, None) => Change::Append(format!("[guardrail]\n{key} = {value}\n")),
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
