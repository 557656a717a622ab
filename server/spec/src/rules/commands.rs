//! The spec's commands that run inside the loop, each read once for all the rules.

use std::ops::Range;

use crate::edit::Change;
use crate::format::{Check, Command, Setting};
use crate::protection::says_it_verifies;
use crate::syntax::{quote, source_span};
use crate::{Files, Span, Spec};
use loopspec_stacks::calls::{Call, Expander};
use loopspec_stacks::forms::{Effect, Found, Remedy};

const ONLY_WITH_FIX: &[&str] = &[" --allow-dirty", " --allow-staged", " --allow-no-vcs"];

/// Steps that are taken out of a command.
#[derive(Clone)]
pub struct Split {
    pub removal: Change,
    /// The steps, as a command of their own.
    pub moved: String,
    /// Nothing that is left can have depended on them.
    pub is_harmless: bool,
}

#[derive(Clone, Copy)]
pub enum Role<'a> {
    Evaluation(&'a Check),
    Guardrail(&'a Check),
    Agent,
    Service,
    /// `setup`, or the source of data or items.
    Helper(&'static str),
}

pub struct Site<'a> {
    pub role: Role<'a>,
    pub command: &'a str,
    pub value: Span,
    /// What to remove if nothing is left of the command. Without it a placeholder is left.
    pub removable: Option<Span>,
    pub calls: Vec<Call>,
}

pub fn sites<'a>(spec: &'a Spec, files: &dyn Files) -> Vec<Site<'a>> {
    let (expander, dir, mut sites) = (Expander::new(files), spec.dir(), Vec::new());
    let mut add = |role, command: Option<&'a str>, value, removable| {
        sites.extend(command.map(|command| Site {
            role,
            command,
            value,
            removable,
            calls: expander.expand(command, &dir),
        }));
    };
    for service in spec.workspace.services.iter() {
        add(Role::Service, Some(service), service.value_span(), None);
    }
    let mut add = |role, setting: &'a Setting<Option<Command>>, removable| {
        add(role, setting.text(), setting.value_span(), removable);
    };
    for check in spec.guardrail.checks.iter() {
        add(Role::Guardrail(check), &check.run, Some(check.value_span()));
    }
    for check in spec.evaluation.checks.iter() {
        add(Role::Evaluation(check), &check.run, (spec.evaluation.checks.len() > 1).then(|| check.value_span()));
    }
    for data in spec.channels.data.iter() {
        add(Role::Helper("a data source"), &data.run, Some(data.value_span()));
    }
    spec.agents().for_each(|agent| add(Role::Agent, &agent.command, None));
    add(Role::Helper("`setup`"), &spec.workspace.setup, Some(spec.workspace.setup.key_span()));
    add(Role::Helper("the queue's command"), &spec.queue.run, None);
    sites
}

impl<'a> Site<'a> {
    pub fn check(&self) -> Option<&'a Check> {
        match self.role {
            Role::Evaluation(check) | Role::Guardrail(check) => Some(check),
            _ => None,
        }
    }

    pub fn owner(&self) -> &'static str {
        match self.role {
            Role::Evaluation(_) | Role::Guardrail(_) => "a check",
            Role::Agent => "an agent's command",
            Role::Service => "a service",
            Role::Helper(name) => name,
        }
    }

    /// The calls that are no mere wrappers. A script of checks is looked through, and any other counts as one.
    pub fn steps(&self) -> impl Iterator<Item = &Call> {
        let mut hidden = 0;
        self.calls.iter().filter(move |call| {
            let is_inside = hidden > 0;
            let is_step = !is_inside && !call.leads_on && !self.is_script_of_checks(call);
            hidden = if is_step { call.made(&self.calls).len() } else { hidden - usize::from(is_inside) };
            is_step
        })
    }

    /// A trap or another file may deal with failures out of sight.
    fn is_script_of_checks(&self, call: &Call) -> bool {
        let made = call.made(&self.calls);
        !made.is_empty()
            && call.script.as_deref().is_some_and(says_it_verifies)
            && !made.iter().any(|call| call.words.is("source|.|trap"))
    }

    /// The steps that do the work.
    pub fn workers(&self) -> impl Iterator<Item = &Call> {
        self.steps().filter(|call| !call.is_plumbing)
    }

    /// The calls with this effect, at most one for each part of the command. Of a wrapper and its tool, the tool.
    pub fn with_habit(&self, effect: Effect) -> Vec<(&Call, Found)> {
        let has = |call: &Call| call.effects.iter().find(|found| found.effect == effect).cloned();
        let mut found: Vec<_> = self.calls.iter().rev().filter_map(|call| Some((call, has(call)?))).collect();
        found.dedup_by_key(|(call, _)| call.origin.clone());
        found.reverse();
        found.truncate(20);
        found
    }

    /// The irreversible acts, each with its verb.
    pub fn acts(&self) -> Vec<(&Call, &'static str)> {
        let reached = self.calls.iter().filter(|call| !(call.context.dormant && call.via.is_some()));
        let mut acts: Vec<_> = reached
            .filter_map(|call| Some((call, loopspec_stacks::irreversible::act_among(&call.words, &call.effects)?)))
            .collect();
        acts.dedup_by_key(|(call, _)| call.origin.clone());
        acts
    }

    pub fn span(&self, text: &str, part: &Range<usize>) -> Span {
        source_span(text, self.value, part.clone())
    }

    /// Puts `new` in the place of a part of the command. The string keeps its quotes unless `new` needs others.
    pub fn rewrite(&self, text: &str, part: &Range<usize>, new: &str) -> Change {
        let quote_mark = self.value.of(text).chars().next().unwrap_or('"');
        if !new.contains([quote_mark, '\\']) && !new.contains(char::is_control) {
            return Change::Replace(self.span(text, part), new.to_owned());
        }
        Change::Replace(self.value, quote(&[&self.command[..part.start], new, &self.command[part.end..]].concat()))
    }

    /// The call's part of the command as the remedy would have it, if the cause stands there or in a package script.
    pub fn mended(&self, call: &Call, found: &Found) -> Option<String> {
        let is_sole = || self.workers().filter(|other| other.origin == call.origin).count() == 1;
        let is_package_script = call.via.as_ref().is_some_and(|file| file.ends_with("package.json"));
        let cause = call.words.0[found.words.clone()].join(" ");
        let written = Some(self.command[call.origin.clone()].to_owned())
            .filter(|written| call.via.is_none() || find_word(written, &cause).is_some())
            .or_else(|| (is_package_script && is_sole()).then(|| format!("npx {}", call.words.quoted())))?;
        let at = find_word(&written, &cause)?;
        let (before, after) = (&written[..at], &written[at + cause.len()..]);
        let mended = match found.remedy {
            Remedy::Unknown => return None,
            Remedy::Drop => format!("{}{after}", before.trim_end()).trim_end_matches(" --").to_owned(),
            Remedy::Swap(new) => format!("{before}{new}{after}"),
            Remedy::Add(new) => format!("{before}{cause} {new}{after}"),
        };
        Some(ONLY_WITH_FIX.iter().fold(mended, |mended, option| mended.replace(option, "")))
    }

    /// Takes out the top-level steps that hold one of `parts`. Nothing is taken from inside a larger construct,
    /// where it would change meaning.
    pub fn split_off(&self, parts: &[Range<usize>]) -> Option<Split> {
        let script = loopspec_shell::parse(self.command);
        let holds_part = |step: &Range<usize>| parts.iter().any(|part| step.contains(&part.start));
        if script.commands.iter().any(|command| command.context.conditional && parts.contains(&command.span)) {
            return None;
        }
        // The grammar reads `a && b 2>&1 | c` as one pipeline, and `a` must not be moved with it.
        let hides_steps = |step: &Range<usize>| {
            parts.iter().any(|part| step.contains(&part.start) && self.command[step.start..part.start].contains("&&"))
        };
        if script.steps.iter().any(hides_steps) {
            return None;
        }
        let last = script.steps.iter().rposition(holds_part)?;
        let (mut kept, mut moved) = (Vec::new(), Vec::new());
        for (index, step) in script.steps.iter().enumerate() {
            let text = &self.command[step.clone()];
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
        while kept.pop_if(|(_, prepares)| *prepares).is_some() {}
        let glue = if self.command.trim().contains('\n') { "\n" } else { " && " };
        let kept: Vec<_> = kept.into_iter().map(|(index, _)| index).collect();
        let removal = match (kept.is_empty(), self.removable) {
            (true, Some(whole)) => Change::Remove(whole),
            (true, None) => Change::Replace(self.value, quote("TODO")),
            (false, _) => Change::Replace(self.value, quote(&with_only_steps(self.command, &script.steps, &kept))),
        };
        let leaves_a_gap = kept.is_empty() && (self.removable.is_none() || self.check().is_none());
        Some(Split { removal, moved: moved.join(glue), is_harmless: last + 1 == script.steps.len() && !leaves_a_gap })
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
        // Nothing is joined on here any more, so the operator goes.
        let joint = [' ', '\t', '&', ';'];
        let rest = after.replace("\\\n", "");
        let comments = rest.trim_start_matches(joint);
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

/// As in "`git push` (in release.sh)". `cause` adds the words that matter.
pub fn describe(call: &Call, cause: Option<&Found>) -> String {
    let is_word = |word: &&str| word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
    let depth = if call.words.is("gh|glab|aws|gcloud|stripe|dotnet") { 2 } else { 1 };
    let subcommands = call.words.operands().map(|(_, word)| word).take(depth).take_while(is_word);
    let mut shown: Vec<_> = [call.words.program()].into_iter().chain(subcommands).collect();
    for word in cause.iter().flat_map(|found| &call.words.0[found.words.start.max(1)..found.words.end]) {
        shown.extend((!shown.contains(&&**word)).then_some(&**word));
    }
    let via = call.via.as_ref().map(|file| format!(" (in {})", file.escape_debug())).unwrap_or_default();
    format!("`{}`{via}", shown.join(" ").escape_debug())
}
