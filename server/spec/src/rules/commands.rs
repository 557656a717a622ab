//! The spec's shell commands, each parsed once for all the rules.

use std::fmt;
use std::ops::Range;

use crate::edit::Change;
use crate::format::{Action, Check, Command, Setting};
use crate::protection::says_it_verifies;
use crate::syntax::{quote, source_span};
use crate::{Files, Span, Spec};
use loopspec_stacks::calls::{Call, Expander};
use loopspec_stacks::forms::{Effect, Found, Remedy};
use loopspec_stacks::irreversible;

/// Options that a tool refuses once its `--fix` is gone.
const OPTIONS_THAT_NEED_FIX: &[&str] = &[" --allow-dirty", " --allow-staged", " --allow-no-vcs"];

/// Bounds the findings that one rule gives for one command.
pub const MAX_FINDINGS_PER_COMMAND: usize = 20;

/// Steps that are taken out of a command.
#[derive(Clone)]
pub struct Split {
    pub removal: Change,
    /// The steps, as a command of their own.
    pub moved: String,
    /// No remaining step can depend on them, so the move needs no one's judgement.
    pub is_harmless: bool,
}

#[derive(Clone, Copy)]
pub enum Role<'a> {
    Evaluation(&'a Check),
    Guardrail(&'a Check),
    Agent,
    Service,
    Setup,
    DataSource,
    Queue,
    GatedAction(&'a Action),
}

/// One shell command that is written in the spec, with all that it runs in turn.
pub struct SpecCommand<'a> {
    pub role: Role<'a>,
    pub text: &'a str,
    /// Where its TOML string is written.
    pub value: Span,
    /// What a fix removes if nothing is left of the command. With `None` it leaves a placeholder.
    pub removable: Option<Span>,
    pub calls: Vec<Call>,
}

/// The commands that run without anyone's approval: checks, agents, services, `setup` and the sources of input.
pub fn inside_loop<'a>(spec: &'a Spec, files: &dyn Files) -> Vec<SpecCommand<'a>> {
    let mut list = CommandList::new(spec, files);
    for service in spec.workspace.services.iter() {
        list.add_text(Role::Service, service, service.value_span(), None);
    }
    for check in spec.guardrail.checks.iter() {
        list.add(Role::Guardrail(check), &check.run, Some(check.value_span()));
    }
    for check in spec.evaluation.checks.iter() {
        // A spec needs at least one evaluation check.
        let removable = (spec.evaluation.checks.len() > 1).then(|| check.value_span());
        list.add(Role::Evaluation(check), &check.run, removable);
    }
    for source in spec.channels.data.iter() {
        list.add(Role::DataSource, &source.run, Some(source.value_span()));
    }
    for agent in spec.agents() {
        list.add(Role::Agent, &agent.command, None);
    }
    list.add(Role::Setup, &spec.workspace.setup, Some(spec.workspace.setup.key_span()));
    list.add(Role::Queue, &spec.queue.run, None);
    list.commands
}

/// The `run` of each gated action.
pub fn of_gated_actions<'a>(spec: &'a Spec, files: &dyn Files) -> Vec<SpecCommand<'a>> {
    let mut list = CommandList::new(spec, files);
    for action in spec.gate.actions.iter() {
        list.add(Role::GatedAction(action), &action.run, None);
    }
    list.commands
}

struct CommandList<'a, 'f> {
    expander: Expander<'f>,
    dir: String,
    commands: Vec<SpecCommand<'a>>,
}

impl<'a, 'f> CommandList<'a, 'f> {
    fn new(spec: &Spec, files: &'f dyn Files) -> Self {
        Self { expander: Expander::new(files), dir: spec.dir(), commands: Vec::new() }
    }

    fn add(&mut self, role: Role<'a>, setting: &'a Setting<Option<Command>>, removable: Option<Span>) {
        if let Some(text) = setting.text() {
            self.add_text(role, text, setting.value_span(), removable);
        }
    }

    fn add_text(&mut self, role: Role<'a>, text: &'a str, value: Span, removable: Option<Span>) {
        let calls = self.expander.expand(text, &self.dir);
        self.commands.push(SpecCommand { role, text, value, removable, calls });
    }
}

impl<'a> SpecCommand<'a> {
    pub fn check(&self) -> Option<&'a Check> {
        match self.role {
            Role::Evaluation(check) | Role::Guardrail(check) => Some(check),
            _ => None,
        }
    }

    /// What a message calls the thing that runs this command.
    pub fn owner(&self) -> &'static str {
        match self.role {
            Role::Evaluation(_) | Role::Guardrail(_) => "a check",
            Role::Agent => "an agent's command",
            Role::Service => "a service",
            Role::Setup => "`setup`",
            Role::DataSource => "a data source",
            Role::Queue => "the queue's command",
            Role::GatedAction(_) => "a gated action",
        }
    }

    /// The calls, leaving out wrappers such as `env` or `npm run`. A script of checks is replaced by the calls in it.
    /// Any other script counts as one step.
    pub fn steps(&self) -> impl Iterator<Item = &Call> {
        let mut inner_calls_to_skip = 0;
        self.calls.iter().filter(move |call| {
            if inner_calls_to_skip > 0 {
                inner_calls_to_skip -= 1;
                return false;
            }
            if call.leads_on || self.is_script_of_checks(call) {
                return false;
            }
            inner_calls_to_skip = call.made(&self.calls).len();
            true
        })
    }

    /// A script that sets a trap or sources another file does not count: it may handle failures in ways not seen here.
    fn is_script_of_checks(&self, call: &Call) -> bool {
        let made = call.made(&self.calls);
        !made.is_empty()
            && call.script.as_deref().is_some_and(says_it_verifies)
            && !made.iter().any(|call| call.words.is("source|.|trap"))
    }

    /// The steps that do more than prepare, tidy up or print.
    pub fn working_steps(&self) -> impl Iterator<Item = &Call> {
        self.steps().filter(|call| !call.is_plumbing)
    }

    /// The calls with this effect, at most one for each part of the command. A tool is preferred to its wrapper.
    pub fn calls_with_effect(&self, effect: Effect) -> Vec<(&Call, Found)> {
        let mut calls = Vec::new();
        for call in self.calls.iter().rev() {
            if let Some(found) = call.effects.iter().find(|found| found.effect == effect) {
                calls.push((call, found.clone()));
            }
        }
        calls.dedup_by_key(|(call, _)| call.origin.clone());
        calls.reverse();
        calls.truncate(MAX_FINDINGS_PER_COMMAND);
        calls
    }

    /// The first irreversible act in each part of the command, with its verb, such as "push".
    pub fn acts(&self) -> Vec<(&Call, &'static str)> {
        let mut acts: Vec<_> = self.all_acts().collect();
        acts.dedup_by_key(|(call, _)| call.origin.clone());
        acts
    }

    /// Every irreversible act, except those that a script keeps behind an option that is not given.
    pub fn all_acts(&self) -> impl Iterator<Item = (&Call, &'static str)> {
        let reached = self.calls.iter().filter(|call| !(call.context.dormant && call.via.is_some()));
        reached.filter_map(|call| Some((call, irreversible::act_among(&call.words, &call.effects)?)))
    }

    /// Where a part of the command is written in the spec.
    pub fn span(&self, spec_text: &str, part: &Range<usize>) -> Span {
        source_span(spec_text, self.value, part.clone())
    }

    /// Puts `new` in the place of a part of the command. The string keeps its quotes unless `new` needs others.
    pub fn rewrite(&self, spec_text: &str, part: &Range<usize>, new: &str) -> Change {
        let quote_mark = self.value.of(spec_text).chars().next().unwrap_or('"');
        if !new.contains([quote_mark, '\\']) && !new.contains(char::is_control) {
            return Change::Replace(self.span(spec_text, part), new.to_owned());
        }
        let rewritten = [&self.text[..part.start], new, &self.text[part.end..]].concat();
        Change::Replace(self.value, quote(&rewritten))
    }

    /// The call's part of the command, rewritten so that it no longer has the effect that was `found`. `None` unless
    /// the words that cause the effect are written in the spec or in a package script.
    pub fn corrected(&self, call: &Call, found: &Found) -> Option<String> {
        let cause = call.words.0[found.words.clone()].join(" ");
        let mut written = self.text[call.origin.clone()].to_owned();
        if let Some(file) = &call.via
            && find_word(&written, &cause).is_none()
        {
            // A package script that runs only this tool can be replaced by a direct call of it.
            let steps_in_script = self.working_steps().filter(|other| other.origin == call.origin).count();
            if !file.ends_with("package.json") || steps_in_script != 1 {
                return None;
            }
            written = format!("npx {}", call.words.quoted());
        }
        let at = find_word(&written, &cause)?;
        let before = &written[..at];
        let after = &written[at + cause.len()..];
        let mut corrected = match found.remedy {
            Remedy::Unknown => return None,
            Remedy::Drop => format!("{}{after}", before.trim_end()).trim_end_matches(" --").to_owned(),
            Remedy::Swap(new) => format!("{before}{new}{after}"),
            Remedy::Add(new) => format!("{before}{cause} {new}{after}"),
            Remedy::Unwrap(repeated) => repeated(&call.words)?,
        };
        for option in OPTIONS_THAT_NEED_FIX {
            corrected = corrected.replace(option, "");
        }
        Some(corrected)
    }

    /// Takes out the top-level steps that hold one of `parts`. Nothing is taken from inside a larger construct,
    /// where it would change meaning.
    pub fn split_off(&self, parts: &[Range<usize>]) -> Option<Split> {
        let script = loopspec_shell::parse(self.text);
        let holds_part = |step: &Range<usize>| parts.iter().any(|part| step.contains(&part.start));
        if script.commands.iter().any(|command| command.context.conditional && parts.contains(&command.span)) {
            return None;
        }
        // The grammar reads `a && b 2>&1 | c` as one pipeline, and `a` must not be moved with it.
        let hides_steps = |step: &Range<usize>| {
            parts.iter().any(|part| step.contains(&part.start) && self.text[step.start..part.start].contains("&&"))
        };
        if script.steps.iter().any(hides_steps) {
            return None;
        }
        let last = script.steps.iter().rposition(holds_part)?;
        let mut kept = Vec::new();
        let mut moved = Vec::new();
        for (index, step) in script.steps.iter().enumerate() {
            let text = &self.text[step.clone()];
            let first_word = text.split_whitespace().next().unwrap_or_default();
            let is_assignment = first_word.contains('=') && !script.commands.iter().any(|c| c.span.start == step.start);
            let prepares = ["cd", "export", "source", ".", "set"].contains(&first_word) || is_assignment;
            if holds_part(step) || (prepares && index < last) {
                moved.push(text);
            }
            if !holds_part(step) {
                kept.push((index, prepares));
            }
        }
        // A `cd` or an `export` at the end has nothing left to prepare for.
        while kept.pop_if(|(_, prepares)| *prepares).is_some() {}
        let separator = if self.text.trim().contains('\n') { "\n" } else { " && " };
        let kept: Vec<_> = kept.into_iter().map(|(index, _)| index).collect();
        let removal = match (kept.is_empty(), self.removable) {
            (true, Some(whole)) => Change::Remove(whole),
            (true, None) => Change::Replace(self.value, quote("TODO")),
            (false, _) => Change::Replace(self.value, quote(&with_only_steps(self.text, &script.steps, &kept))),
        };
        let leaves_a_gap = kept.is_empty() && (self.removable.is_none() || self.check().is_none());
        Some(Split {
            removal,
            moved: moved.join(separator),
            is_harmless: last + 1 == script.steps.len() && !leaves_a_gap,
        })
    }
}

/// The command without its other steps. Its comments and its layout stay.
fn with_only_steps(command: &str, steps: &[Range<usize>], kept: &[usize]) -> String {
    let mut text = command[..steps[0].start].to_owned();
    for (index, step) in steps.iter().enumerate() {
        let after = &command[step.end..steps.get(index + 1).map_or(command.len(), |next| next.start)];
        let is_kept = kept.contains(&index);
        if is_kept {
            text += &command[step.clone()];
        }
        if is_kept && kept.last() != Some(&index) {
            text += after;
            continue;
        }
        // No step follows this one any more, so the `&&` or `;` after it is dropped.
        let rest = after.replace("\\\n", "");
        let comments = rest.trim_start_matches([' ', '\t', '&', ';']);
        if is_kept && comments.starts_with('#') {
            text += &rest[..rest.len() - comments.len()].replace(['&', ';'], "");
        }
        let is_at_line_start = text.trim_end_matches([' ', '\t']).ends_with('\n') || text.is_empty();
        if is_at_line_start && comments.starts_with('\n') {
            text.truncate(text.trim_end_matches([' ', '\t']).len());
            text += &comments[1..];
        } else {
            if !is_at_line_start && !is_kept && comments.starts_with('#') {
                text.push(' ');
            }
            text += comments;
        }
    }
    text
}

fn find_word(text: &str, word: &str) -> Option<usize> {
    let is_edge = |character: Option<char>| character.is_none_or(|edge| " \t\n\"'/".contains(edge));
    let mut starts = text.match_indices(word).map(|(start, _)| start);
    starts
        .find(|&start| is_edge(text[..start].chars().next_back()) && is_edge(text[start + word.len()..].chars().next()))
}

/// A call as a message names it, such as "`git push` (in release.sh)".
pub struct CallName {
    words: String,
    file: Option<String>,
}

impl CallName {
    /// The program and its subcommand. `cause` adds the options that the message is about.
    pub fn of(call: &Call, cause: Option<&Found>) -> Self {
        let is_subcommand = |word: &&str| word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
        let depth = if call.words.is("gh|glab|aws|gcloud|stripe|dotnet") { 2 } else { 1 };
        let mut shown = vec![call.words.program()];
        shown.extend(call.words.operands().map(|(_, word)| word).take(depth).take_while(is_subcommand));
        if let Some(cause) = cause {
            for word in &call.words.0[cause.words.start.max(1)..cause.words.end] {
                if !shown.contains(&word.as_str()) {
                    shown.push(word);
                }
            }
        }
        Self { words: shown.join(" "), file: call.via.clone() }
    }

    pub fn without_markdown(&self) -> String {
        format!("{}{}", self.words.escape_debug(), self.file_note())
    }

    fn file_note(&self) -> String {
        match &self.file {
            Some(file) => format!(" (in {})", file.escape_debug()),
            None => String::new(),
        }
    }
}

impl fmt::Display for CallName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "`{}`{}", self.words.escape_debug(), self.file_note())
    }
}
