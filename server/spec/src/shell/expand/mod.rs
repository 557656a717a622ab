//! Follows a command into whatever it runs in turn.

mod tasks;

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use super::interpreters::{SHELLS, is_interpreter, looks_like_script, python_module, script_operand, shell_text};
use super::{Context, Words, parse};
use crate::tools::{self, Found};
use crate::{Files, Span, join};

/// One program that a command ends up calling.
#[derive(Debug)]
pub struct Call {
    pub words: Words,
    /// The folder that it runs in.
    pub dir: String,
    /// The part of the spec's command that leads to it.
    pub origin: Range<usize>,
    /// The file that it is written in, unless that is the spec.
    pub via: Option<String>,
    pub context: Context,
    /// The file of the repository that it executes, whether or not that is there.
    pub script: Option<String>,
    /// It stands in a shell script, and not in the spec, a manifest or a Makefile.
    pub in_shell_script: bool,
    /// For make: the paths at which a file would make it skip a recipe.
    pub targets: Vec<String>,
    /// It is a wrapper, a package manager or make, and what it runs is among the calls after it.
    pub leads_on: bool,
    /// Its own place among the calls, up to that of the last one that it leads to.
    extent: Range<usize>,
    pub habits: Vec<Found>,
    /// It only prepares, tidies or shows.
    pub is_plumbing: bool,
}

impl Call {
    /// Whether `other` is this call, or is made by it.
    pub fn leads_to(&self, other: &Self) -> bool {
        self.extent.contains(&other.extent.start)
    }

    /// The calls that it makes, of `all` that its command leads to.
    pub fn made<'c>(&self, all: &'c [Self]) -> &'c [Self] {
        &all[self.extent.start + 1..self.extent.end]
    }

    /// The program as it is written, and the script that it is given to run.
    pub fn executed_words(&self) -> impl Iterator<Item = &str> {
        self.words.0.first().map(String::as_str).into_iter().chain(script_operand(&self.words))
    }
}

pub type Expansion = Vec<Call>;

/// Programs that run the rest of their arguments as a command.
const WRAPPERS: &[&str] = &[
    "env|exec|command|time|nice|nohup|sudo|npx|bunx|uvx|xargs|xvfb-run|cross-env|dotenv|env-cmd|c8|nyc|corepack|pnpx",
    "stdbuf|ionice|setsid|unbuffer|valgrind|strace|numactl|caffeinate",
    "timeout|taskset|chrt|flock *",
    "perf stat|record",
    "dotnet tool run",
    "docker compose run|exec *",
    "docker-compose run|exec *",
    "uv|poetry|pipenv|pdm|hatch|pipx|rye|pixi|conda|micromamba|dotenvx|doppler|op run",
    "mise|aws-vault exec",
    "bun x",
    "npm|pnpm|yarn|bundle exec|dlx",
];

const PACKAGE_MANAGERS: &str = "npm|pnpm|yarn|bun";
const MAX_DEPTH: usize = 8;

/// Reads each file of the project at most once.
pub struct Expander<'a> {
    files: &'a dyn Files,
    texts: HashMap<String, Option<Rc<str>>>,
}

#[derive(Clone, Default)]
struct Site {
    dir: String,
    origin: Option<Range<usize>>,
    via: Option<String>,
    context: Context,
    in_shell_script: bool,
    /// The shell that reads it has neither `-e` nor `pipefail`.
    is_lenient: bool,
    /// What the script was given.
    arguments: Rc<[String]>,
    depth: usize,
}

struct Walk<'e, 'a> {
    expander: &'e mut Expander<'a>,
    calls: Expansion,
    entered: HashSet<(String, String)>,
}

impl<'a> Expander<'a> {
    pub fn new(files: &'a dyn Files) -> Self {
        Self { files, texts: HashMap::new() }
    }

    pub fn expand(&mut self, command: &str, dir: &str) -> Expansion {
        let mut walk = Walk { expander: self, calls: Vec::new(), entered: HashSet::new() };
        walk.source(command, Site { dir: dir.to_owned(), ..Site::default() });
        walk.calls
    }

    fn read(&mut self, path: &str) -> Option<Rc<str>> {
        self.texts.entry(path.to_owned()).or_insert_with(|| self.files.read(path).map(Rc::from)).clone()
    }
}

impl Walk<'_, '_> {
    fn source(&mut self, source: &str, site: Site) {
        let is_repeat = site.depth > 0 && !self.entered.insert((site.dir.clone(), source.to_owned()));
        if is_repeat || site.depth > MAX_DEPTH {
            return;
        }
        let mut changes_of_dir: Vec<(usize, String)> = Vec::new();
        for command in &parse(source).commands {
            changes_of_dir.retain(|(scope_end, _)| command.span.start < *scope_end);
            let dir = changes_of_dir.last().map_or(&site.dir, |(_, dir)| dir).clone();
            if let [cd, target] = &command.words.0[..]
                && cd == "cd"
            {
                let target = join(&dir, target).filter(|target| !target.contains('$'));
                changes_of_dir.extend(target.map(|target| (command.scope_end, target)));
                continue;
            }
            let origin = site.origin.clone().or(Some(command.span.clone()));
            let mut context = command.context;
            let is_chosen = |arm: Span| {
                arm.of(source).split(['|', '"', '\'']).any(|word| site.arguments.iter().any(|given| given == word))
            };
            context.dormant |= context.arm.take().is_some_and(|arm| !is_chosen(arm));
            context.fate.is_lost |= site.is_lenient && context.fate.needs_strict_shell;
            context.fate.excuse = context.fate.excuse.filter(|_| site.depth == 0);
            let context = context.within(site.context);
            self.call(command.words.clone(), Site { dir, origin, context, ..site.clone() });
        }
    }

    fn call(&mut self, words: Words, site: Site) {
        let script = self.script_of(&words, &site);
        let has_errexit =
            words.is(SHELLS) && words.args().iter().any(|word| word.starts_with('-') && word.contains('e'));
        let mut inner = Site { depth: site.depth + 1, is_lenient: !has_errexit && !words.is("eval"), ..site.clone() };
        inner.context.fate.is_unawaited |=
            words.is("timeout") || (words.is("concurrently") && words.has(&["-k", "--kill-others"]));
        let index = self.calls.len();
        self.calls.push(Call {
            habits: tools::habits(&words).collect(),
            is_plumbing: tools::is_plumbing(&words) || (site.context.compared && tools::only_gathers(&words)),
            words,
            dir: site.dir,
            origin: site.origin.unwrap_or_default(),
            via: site.via,
            context: site.context,
            script,
            in_shell_script: site.in_shell_script,
            targets: Vec::new(),
            leads_on: false,
            extent: 0..0,
        });
        if inner.depth <= MAX_DEPTH {
            self.look_inside(index, inner);
        }
        let leads_on = self.calls.get(index + 1).is_some_and(|next| next.in_shell_script == site.in_shell_script);
        (self.calls[index].leads_on, self.calls[index].extent) = (leads_on, index..self.calls.len());
    }

    fn look_inside(&mut self, index: usize, site: Site) -> Option<()> {
        let Call { words, script, .. } = &self.calls[index];
        if let Some(wrapped) = wrapped(words) {
            self.call(wrapped, site);
        } else if let Some(source) = inline_source(words).map(str::to_owned) {
            self.source(&source, site);
        } else if words.is("hyperfine") {
            let commands: Vec<_> = words.args().iter().filter(|word| word.contains([' ', '/'])).cloned().collect();
            commands.iter().for_each(|command| self.source(command, site.clone()));
        } else if words.is("run-s|run-p|npm-run-all|concurrently") {
            self.several(words.clone(), site);
        } else if words.is("start-server-and-test|start-test|server-test") {
            // The servers are stopped when the last command ends.
            let last = words.operands().last()?.1;
            let command = if last.contains(' ') { last.to_owned() } else { format!("npm run {last}") };
            self.source(&command, site);
        } else if words.is("tox") {
            let path = join(&site.dir, "tox.ini")?;
            let given = words.after(&["--"]).map(|given| given.quoted());
            for line in super::tox::commands(&self.expander.read(&path)?, words.value_of(&["-e"])?, given.as_deref()) {
                self.source(&line, Site { via: Some(path.clone()), ..site.clone() });
            }
        } else if words.is("yarn workspace") {
            let member = Words(vec!["yarn".into(), "--workspace".into(), words.0.get(2)?.clone()]);
            self.call(Words([&member.0, &words.0[3..]].concat()), site);
        } else if words.is(PACKAGE_MANAGERS) {
            let words = words.clone();
            for dir in self.package_dirs(&words, &site.dir) {
                self.package_script(&words, Site { dir, ..site.clone() });
            }
        } else if words.is("make|gmake|just") {
            self.make(words.clone(), site);
        } else if let Some(path) = script.clone() {
            let (is_given_to_shell, arguments) = (words.is(SHELLS), words.args().into());
            let text = self.expander.read(&path)?;
            let shebang = text.lines().next().filter(|line| line.starts_with("#!"));
            if is_given_to_shell || shebang.map_or(path.ends_with(".sh"), |line| line.contains("sh")) {
                let is_lenient =
                    site.is_lenient && !shebang.is_some_and(|line| line.contains(" -") && line.contains('e'));
                self.source(&text, Site { via: Some(path), in_shell_script: true, is_lenient, arguments, ..site });
            }
        }
        Some(())
    }

    fn script_of(&self, words: &Words, site: &Site) -> Option<String> {
        if let Some(module) = python_module(words) {
            return join(&site.dir, &format!("{}.py", module.0.first()?.replace('.', "/")))
                .filter(|path| self.expander.files.exists(path));
        }
        let is_file = |program: &&str| program.contains('/') || looks_like_script(program);
        let word = script_operand(words).or(words.0.first().map(String::as_str).filter(is_file))?;
        match word.rfind(['$', ')', '}']) {
            None => join(&site.dir, word),
            // As in `"$(dirname "$0")/lib.sh"`: most likely beside the script, or at the root.
            Some(expansion) => {
                let rest = word[expansion..].split_once('/')?.1;
                let beside = site.via.as_deref()?.rsplit_once('/').map_or("", |(dir, _)| dir);
                [beside, ""].into_iter().filter_map(|dir| join(dir, rest)).find(|path| self.expander.files.exists(path))
            }
        }
    }
}

/// The command that a wrapper runs.
fn wrapped(words: &Words) -> Option<Words> {
    if is_interpreter(words) && !words.is("bun x") {
        return python_module(words);
    }
    if words.is("nix develop|shell") {
        return words.after(&["-c", "--command"]);
    }
    if let Some(after) = words.strip("go run|tool") {
        // A tool of another module, whose path ends in its name and maybe a major version.
        let (at, path) = words.operands().find(|&(index, _)| index >= after).filter(|(_, path)| is_module(path))?;
        let is_version = |part: &&str| part.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
        let name = path.split('@').next()?.rsplit('/').find(|part| !is_version(part))?;
        return Some(Words([&[name.to_owned()], &words.0[at + 1..]].concat()));
    }
    let after = WRAPPERS.iter().find_map(|wrapper| words.strip(wrapper))?;
    // What these take before `--` is their own, whatever it looks like.
    let has_own_operands = words.is("dotenv|dotenvx|doppler|op|mise|aws-vault");
    let after = words.0.iter().position(|word| word == "--").filter(|_| has_own_operands).unwrap_or(after);
    let is_lookup = words.is("command") && words.has(&["-v", "-V"]);
    let (start, _) = words.operands().find(|&(index, word)| index >= after && !word.contains('=') && !is_lookup)?;
    // After an option that is not known, the word may be its value. An interpreter further on is the surer sign.
    let may_be_value = words.0[1..start].iter().any(|word| word.starts_with('-')) && !is_program(&words.from(start));
    let mut further = (start..words.0.len()).filter(|_| may_be_value).map(|index| words.from(index));
    further.find(is_interpreter).or(Some(words.from(start)))
}

fn is_program(words: &Words) -> bool {
    tools::tools_of(words).next().is_some()
        || looks_like_script(words.program())
        || WRAPPERS.iter().any(|wrapper| words.is(wrapper))
}

fn is_module(path: &str) -> bool {
    path.split_once('/').is_some_and(|(host, _)| host.contains('.') && !host.starts_with('.'))
}

/// The text of `bash -c TEXT`, `eval TEXT` or the like.
fn inline_source(words: &Words) -> Option<&str> {
    if words.is("eval|trap") {
        return words.args().first().map(String::as_str);
    }
    if words.is("nix-shell") {
        return words.value_of(&["--run", "--command"]);
    }
    shell_text(words)
}
