//! Adds an action or a handoff to `[gate]`, in the spelling that the file uses.

use super::Subject;
use crate::Span;
use crate::edit::Change;
use crate::format::Place;
use crate::syntax::quote;

/// `stem`, with a number added if a gated action or a handoff already has that name.
pub fn free_name(subject: &Subject, stem: &str) -> String {
    let gate = &subject.spec.gate;
    let names =
        || gate.actions.iter().map(|action| &action.name).chain(gate.handoffs.iter().map(|handoff| &handoff.name));
    let mut candidates = [stem.to_owned()].into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
    candidates.find(|name| !names().any(|taken| taken.text() == Some(name))).unwrap_or_default()
}

/// `list` is the list's key, and `place` is where the list is written, if it is. `gate.none` is removed.
pub fn add(subject: &Subject, list: &str, place: Option<Place>, pairs: &[(&str, &str)]) -> Vec<Change> {
    let gate = &subject.spec.gate;
    let pairs: Vec<_> = pairs.iter().map(|(key, value)| format!("{key} = {}", quote(value))).collect();
    let element = format!("{{ {} }}", pairs.join(", "));
    let is_inline =
        |key: Span, value: Span| value.start() > key.end() && value.of(subject.text).starts_with(['{', '[']);
    let none = gate.none.place.map(|none| none.key.to(none.value));
    let addition = if let Some(place) = place.filter(|place| is_inline(place.key, place.value)) {
        Change::AddElement { array: place.value, element }
    } else if !is_inline(gate.key_span(), gate.value_span()) {
        Change::Append(format!("[[gate.{list}]]\n{}\n", pairs.join("\n")))
    } else if let Some(none) = none {
        return vec![Change::Replace(none, format!("{list} = [{element}]"))];
    } else {
        Change::AddPair { table: gate.key_span(), pair: format!("{list} = [{element}]") }
    };
    none.map(Change::Remove).into_iter().chain([addition]).collect()
}
