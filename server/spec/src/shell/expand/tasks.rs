//! Follows a task runner into its package scripts and recipes.

use super::{Site, Walk};
use crate::join;
use crate::shell::{Words, makefile, quote};

impl Walk<'_, '_> {
    /// The packages whose script a command runs. Of a monorepo's members, one that is picked is known by its folder.
    pub(super) fn package_dirs(&self, words: &Words, dir: &str) -> Vec<String> {
        let picked = words
            .value_of(&["--workspace", "--filter"])
            .or(words.value_of(&["-w"]).filter(|_| words.is("npm") && !words.has(&["-ws"])))
            .and_then(|name| name.rsplit('/').next());
        if picked.is_none() && !words.has(&["--workspaces", "-ws", "-r", "--recursive"]) {
            return join(dir, words.value_of(&["--prefix", "--cwd", "--dir", "-C"]).unwrap_or("."))
                .into_iter()
                .collect();
        }
        let mut members = self.expander.files.all(&|path| path.starts_with(dir) && path.ends_with("/package.json"));
        members.iter_mut().for_each(|path| path.truncate(path.len() - "/package.json".len()));
        members.retain(|member| member != dir && picked.is_none_or(|name| member.ends_with(name)));
        members
    }

    pub(super) fn package_script(&mut self, words: &Words, site: Site) -> Option<()> {
        let dir = site.dir.clone();
        let is_member = |at: usize| words.is("npm") && words.0[at - 1] == "-w";
        let (at, name) =
            words.operands().find(|&(at, word)| !(["run", "run-script"].contains(&word) || is_member(at)))?;
        let name = if name == "t" { "test" } else { name };
        let manifest = join(&dir, "package.json")?;
        let package: serde_json::Value =
            serde_json::from_str(&self.expander.read(&manifest).unwrap_or_default()).unwrap_or_default();
        let script = |prefix: &str| package["scripts"][format!("{prefix}{name}")].as_str();
        let is_builtin = words.is("pnpm|yarn|bun publish|install|add|test|run");
        if script("").is_none() && words.program() != "npm" && !is_builtin {
            self.call(words.from(at), site);
            return Some(());
        }
        // A script of the same name does not hide npm's own commands.
        if words.is("npm")
            && !words.args().iter().any(|word| ["run", "run-script", "t", "test", "start"].contains(&word.as_str()))
        {
            return None;
        }
        let rest = &words.0[at + 1..];
        // Before `--`, an operand may be the value of one of npm's own options.
        let own = if words.is("npm") { rest.iter().position(|word| word == "--").unwrap_or(rest.len()) } else { 0 };
        let extra =
            rest.iter().enumerate().filter(|(index, word)| (*index >= own || word.starts_with('-')) && *word != "--");
        let main = script("").map(|main| extra.fold(main.to_owned(), |line, (_, word)| line + " " + &quote(word)));
        let hook = |prefix| script(prefix).filter(|_| !words.has(&["--ignore-scripts"]));
        for source in [hook("pre"), main.as_deref(), hook("post")].into_iter().flatten() {
            self.source(source, Site { dir: dir.clone(), via: Some(manifest.clone()), ..site.clone() });
        }
        Some(())
    }

    /// A tool that runs several package scripts, or several commands.
    pub(super) fn several(&mut self, words: Words, site: Site) -> Option<()> {
        let manifest = self.expander.read(&join(&site.dir, "package.json")?).unwrap_or_default();
        let package: serde_json::Value = serde_json::from_str(&manifest).unwrap_or_default();
        for (_, operand) in words.operands() {
            let pattern = if words.is("concurrently") { operand.strip_prefix("npm:") } else { Some(operand) };
            let Some(pattern) = pattern else {
                self.source(operand, site.clone());
                continue;
            };
            let fits =
                |name: &&String| pattern.split_once('*').map_or(*name == pattern, |(start, _)| name.starts_with(start));
            for name in package["scripts"].as_object().into_iter().flat_map(|scripts| scripts.keys()).filter(fits) {
                self.call(Words(vec!["npm".into(), "run".into(), name.clone()]), site.clone());
            }
        }
        Some(())
    }

    pub(super) fn make(&mut self, words: Words, site: Site) -> Option<()> {
        let dir = join(&site.dir, words.value_of(&["-C", "--directory"]).unwrap_or("."))?;
        let named = words.value_of(&["-f", "--file"]);
        let usual = if words.is("just") {
            ["justfile", "Justfile", ".justfile"]
        } else {
            ["GNUmakefile", "makefile", "Makefile"]
        };
        let mut candidates = named.into_iter().chain(usual);
        let (path, text) = candidates.find_map(|name| {
            let path = join(&dir, name)?;
            self.expander.read(&path).map(|text| (path, text))
        })?;
        let is_target = |word: &&str| !word.contains('=') && word.parse::<u32>().is_err() && Some(*word) != named;
        let targets: Vec<_> = words.operands().map(|(_, word)| word).filter(is_target).collect();
        if !words.has(&["-n", "--dry-run"]) {
            let text = if words.is("just") { makefile::from_justfile(&text).into() } else { text };
            let (lines, targets) = makefile::recipes(&text, &targets);
            self.calls.last_mut()?.targets =
                targets.iter().filter(|_| !words.is("just")).filter_map(|target| join(&dir, target)).collect();
            for line in lines {
                self.source(&line, Site { dir: dir.clone(), via: Some(path.clone()), ..site.clone() });
            }
        }
        Some(())
    }
}
