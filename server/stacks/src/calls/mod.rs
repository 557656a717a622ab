//! Follows a command into whatever it runs in turn.

mod interpreters;

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use loopspec_shell::{Context, Span, Words, parse};

pub(crate) use interpreters::script_operand;
pub use interpreters::{Interpreter, module_call};
use interpreters::{is_interpreter, module_file, shell_text};

use crate::detection::Folder;
use crate::forms::{self, Found};
use crate::general::SHELLS;
use crate::sources::is_script;
use crate::{Files, STACKS, join, tools};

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
    /// The indices, among all the calls, of this one and of those that it leads to.
    extent: Range<usize>,
    pub effects: Vec<Found>,
    /// It only prepares, tidies or shows.
    pub is_plumbing: bool,
    /// It is a test runner that is set to report in a way that no reader knows.
    pub(crate) has_unknown_reporter: bool,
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

/// From a command, its folder and the project: what it runs in turn. `None` if it is not this stack's.
pub type Follow = fn(&Words, &str, &dyn Files) -> Option<Followed>;

pub struct Followed {
    pub steps: Vec<Step>,
    /// See [`Call::targets`].
    pub targets: Vec<String>,
}

pub enum Step {
    Call {
        words: Words,
        dir: String,
    },
    /// Shell text, and the file that it is written in if that is another than the caller's.
    Script {
        text: String,
        dir: String,
        file: Option<String>,
    },
}

impl Followed {
    pub(crate) fn call(words: Words, dir: &str) -> Self {
        Self { steps: vec![Step::Call { words, dir: dir.to_owned() }], targets: Vec::new() }
    }

    pub(crate) fn scripts(texts: impl IntoIterator<Item = impl Into<String>>, dir: &str, file: Option<&str>) -> Self {
        let step = |text: String| Step::Script { text, dir: dir.to_owned(), file: file.map(str::to_owned) };
        Self { steps: texts.into_iter().map(|text| step(text.into())).collect(), targets: Vec::new() }
    }
}

const MAX_DEPTH: usize = 8;

/// Reads each file of the project at most once.
pub struct Expander<'a> {
    files: &'a dyn Files,
    texts: RefCell<HashMap<String, Option<String>>>,
}

impl Files for Expander<'_> {
    fn exists(&self, path: &str) -> bool {
        self.files.exists(path)
    }

    fn read(&self, path: &str) -> Option<String> {
        self.texts.borrow_mut().entry(path.to_owned()).or_insert_with(|| self.files.read(path)).clone()
    }

    fn any(&self, condition: &dyn Fn(&str) -> bool) -> bool {
        self.files.any(condition)
    }
}

/// Where a command is written, and how it is reached.
#[derive(Clone, Default)]
struct Origin {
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
    expander: &'e Expander<'a>,
    calls: Expansion,
    entered: HashSet<(String, String)>,
}

impl<'a> Expander<'a> {
    pub fn new(files: &'a dyn Files) -> Self {
        Self { files, texts: RefCell::default() }
    }

    pub fn expand(&self, command: &str, dir: &str) -> Expansion {
        let mut walk = Walk { expander: self, calls: Vec::new(), entered: HashSet::new() };
        walk.source(command, Origin { dir: dir.to_owned(), ..Origin::default() });
        walk.calls
    }
}

impl Walk<'_, '_> {
    fn source(&mut self, source: &str, at: Origin) {
        let is_repeat = at.depth > 0 && !self.entered.insert((at.dir.clone(), source.to_owned()));
        if is_repeat || at.depth > MAX_DEPTH {
            return;
        }
        let mut changes_of_dir: Vec<(usize, String)> = Vec::new();
        for command in &parse(source).commands {
            changes_of_dir.retain(|(scope_end, _)| command.span.start < *scope_end);
            let dir = changes_of_dir.last().map_or(&at.dir, |(_, dir)| dir).clone();
            if let [cd, target] = &command.words.0[..]
                && cd == "cd"
            {
                let target = join(&dir, target).filter(|target| !target.contains('$'));
                changes_of_dir.extend(target.map(|target| (command.scope_end, target)));
                continue;
            }
            let origin = at.origin.clone().or(Some(command.span.clone()));
            let mut context = command.context;
            let is_chosen = |arm: Span| {
                arm.of(source).split(['|', '"', '\'']).any(|word| at.arguments.iter().any(|given| given == word))
            };
            context.dormant |= context.arm.take().is_some_and(|arm| !is_chosen(arm));
            context.status.is_lost |= at.is_lenient && context.status.needs_strict_shell;
            if at.depth > 0 {
                // It is a place in the source, of use only where that is the spec's own command.
                context.status.lost_by = None;
            }
            let context = context.within(at.context);
            self.call(command.words.clone(), Origin { dir, origin, context, ..at.clone() });
        }
    }

    fn call(&mut self, words: Words, at: Origin) {
        let script = self.script_of(&words, &at);
        let has_errexit =
            words.is(SHELLS) && words.args().iter().any(|word| word.starts_with('-') && word.contains('e'));
        let mut inner = Origin { depth: at.depth + 1, is_lenient: !has_errexit && !words.is("eval"), ..at.clone() };
        inner.context.status.is_unawaited |=
            words.is("timeout") || (words.is("concurrently") && words.has(&["-k", "--kill-others"]));
        let index = self.calls.len();
        self.calls.push(Call {
            effects: forms::effects(&words).collect(),
            is_plumbing: tools::is_plumbing(&words) || (at.context.compared && tools::only_gathers(&words)),
            has_unknown_reporter: tools::has_unknown_reporter(&words, &Folder { files: self.expander, dir: &at.dir }),
            words,
            dir: at.dir,
            origin: at.origin.unwrap_or_default(),
            via: at.via,
            context: at.context,
            script,
            in_shell_script: at.in_shell_script,
            targets: Vec::new(),
            leads_on: false,
            extent: 0..0,
        });
        if inner.depth <= MAX_DEPTH {
            self.look_inside(index, inner);
        }
        let leads_on = self.calls.get(index + 1).is_some_and(|next| next.in_shell_script == at.in_shell_script);
        self.calls[index].leads_on = leads_on;
        self.calls[index].extent = index..self.calls.len();
    }

    fn look_inside(&mut self, index: usize, at: Origin) -> Option<()> {
        let Call { words, script, .. } = &self.calls[index];
        if let Some(wrapped) = wrapped(words) {
            self.call(wrapped, at);
        } else if let Some(source) = shell_text(words).map(str::to_owned) {
            self.source(&source, at);
        } else if let Some(followed) = self.follow(words, &at.dir) {
            self.calls[index].targets = followed.targets;
            for step in followed.steps {
                match step {
                    Step::Call { words, dir } => self.call(words, Origin { dir, ..at.clone() }),
                    Step::Script { text, dir, file } => {
                        self.source(&text, Origin { dir, via: file.or(at.via.clone()), ..at.clone() })
                    }
                }
            }
        } else if let Some(path) = script.clone() {
            let is_given_to_shell = words.is(SHELLS);
            let arguments = words.args().into();
            let text = self.expander.read(&path)?;
            let shebang = text.lines().next().filter(|line| line.starts_with("#!"));
            if is_given_to_shell || shebang.map_or(path.ends_with(".sh"), |line| line.contains("sh")) {
                let is_lenient =
                    at.is_lenient && !shebang.is_some_and(|line| line.contains(" -") && line.contains('e'));
                self.source(&text, Origin { via: Some(path), in_shell_script: true, is_lenient, arguments, ..at });
            }
        }
        Some(())
    }

    fn follow(&self, words: &Words, dir: &str) -> Option<Followed> {
        STACKS.iter().find_map(|stack| stack.commands.follow?(words, dir, self.expander))
    }

    fn script_of(&self, words: &Words, at: &Origin) -> Option<String> {
        if module_call(words).is_some() {
            return join(&at.dir, &module_file(words)?).filter(|path| self.expander.exists(path));
        }
        let is_file = |program: &&str| program.contains('/') || is_script(program);
        let word = script_operand(words).or(words.0.first().map(String::as_str).filter(is_file))?;
        match word.rfind(['$', ')', '}']) {
            None => join(&at.dir, word),
            // As in `"$(dirname "$0")/lib.sh"`: most likely beside the script, or at the root.
            Some(expansion) => {
                let rest = word[expansion..].split_once('/')?.1;
                let beside = at.via.as_deref()?.rsplit_once('/').map_or("", |(dir, _)| dir);
                [beside, ""].into_iter().filter_map(|dir| join(dir, rest)).find(|path| self.expander.exists(path))
            }
        }
    }
}

/// The command that a wrapper runs.
fn wrapped(words: &Words) -> Option<Words> {
    let Some(mut after) = wrappers().find_map(|wrapper| words.strip(wrapper)) else { return module_call(words) };
    // What these take before `--` is their own, whatever it looks like.
    let has_own_operands = words.is("dotenv|dotenvx|doppler|op|mise|aws-vault");
    if has_own_operands && let Some(separator) = words.0.iter().position(|word| word == "--") {
        after = separator;
    }
    // It only looks the program up.
    if words.is("command") && words.has(&["-v", "-V"]) {
        return None;
    }
    let (start, _) = words.operands().find(|&(index, word)| index >= after && !word.contains('='))?;
    // After an option that is not known, the word may be its value. An interpreter further on is the surer sign.
    let may_be_value = words.0[1..start].iter().any(|word| word.starts_with('-')) && !is_program(&words.from(start));
    if may_be_value && let Some(call) = (start..words.0.len()).map(|index| words.from(index)).find(is_interpreter) {
        return Some(call);
    }
    Some(words.from(start))
}

fn is_program(words: &Words) -> bool {
    tools::tools_of(words).next().is_some() || is_script(words.program()) || wrappers().any(|wrapper| words.is(wrapper))
}

fn wrappers() -> impl Iterator<Item = &'static &'static str> {
    STACKS.iter().flat_map(|stack| stack.commands.wrappers)
}
