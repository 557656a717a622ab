//! Lists whose items have fields: JSON, JSON Lines, YAML and CSV. Each is first read as JSON.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value};

use super::Entry;
use crate::text;

const LIST_KEYS: &[&str] = &["userStories", "stories", "items", "tasks", "features", "issues"];
const ID_KEYS: &[&str] = &["number", "id", "key"];
const TITLE_KEYS: &[&str] = &["title", "name", "summary", "description", "task"];
const DONE_FLAGS: &[&str] = &["passes", "done", "completed", "closed"];
/// An item in one of these states is not to be worked on.
const CLOSED_STATES: &[&str] = &[
    "closed",
    "done",
    "complete",
    "completed",
    "merged",
    "resolved",
    "cancelled",
    "canceled",
    "deferred",
    "tombstone",
    "skipped",
    "wontfix",
];
const BLOCKER_KEYS: &[&str] = &["dependencies", "depends_on", "dependsOn", "blocked_by", "blockedBy"];

pub fn of_json(list: &str) -> Result<Vec<Entry>> {
    let documents = serde_json::Deserializer::from_str(list).into_iter().collect::<Result<Vec<Value>, _>>();
    of_documents(documents.context("it is not valid JSON")?)
}

pub fn of_yaml(list: &str) -> Result<Vec<Entry>> {
    let document: Value = serde_norway::from_str(list).context("it is not valid YAML")?;
    ensure!(!document.is_string(), "it is not a YAML list: start each item with `- `");
    of_documents(vec![document])
}

/// `None` if its first row names no column of ids or titles, so that it is no header.
pub fn of_csv(list: &str) -> Result<Option<Vec<Entry>>> {
    let header = list.lines().next().unwrap_or_default();
    // Where the decimal mark is a comma, spreadsheets separate with semicolons.
    let delimiter = *b"\t;,".iter().max_by_key(|mark| header.matches(char::from(**mark)).count()).unwrap_or(&b',');
    let mut reader =
        csv::ReaderBuilder::new().delimiter(delimiter).flexible(true).trim(csv::Trim::All).from_reader(list.as_bytes());
    let columns: Vec<_> = reader.headers()?.iter().map(str::to_lowercase).collect();
    if !columns.iter().any(|column| ID_KEYS.contains(&&**column) || TITLE_KEYS.contains(&&**column)) {
        return Ok(None);
    }
    let mut items = Vec::new();
    for row in reader.records() {
        let row = row.context("it is not valid CSV")?;
        let cells = columns.iter().zip(&row).filter(|(_, cell)| !cell.is_empty());
        let item: Map<_, _> = cells.map(|(column, cell)| (column.clone(), cell.into())).collect();
        items.extend((!item.is_empty()).then_some(Value::Object(item)));
    }
    of_documents(vec![items.into()]).map(Some)
}

fn of_documents(documents: Vec<Value>) -> Result<Vec<Entry>> {
    let items: Vec<&Value> = match &documents[..] {
        [only @ Value::Object(object)] => {
            items_in_object(object)?.unwrap_or(std::slice::from_ref(only)).iter().collect()
        }
        _ => documents
            .iter()
            .flat_map(|document| document.as_array().map_or(std::slice::from_ref(document), Vec::as_slice))
            .collect(),
    };
    blockers_first(items.into_iter().filter_map(|item| Some((entry_of(item)?, blockers_of(item)))).collect())
}

/// The items of a list that is a single object. `None` if it is an item itself.
fn items_in_object(object: &Map<String, Value>) -> Result<Option<&[Value]>> {
    fn named_list(object: &Map<String, Value>) -> Option<&[Value]> {
        LIST_KEYS.iter().find_map(|key| Some(object.get(*key)?.as_array()?.as_slice()))
    }
    if let Some(items) = named_list(object) {
        return Ok(Some(items));
    }
    if ["id", "number", "title"].iter().any(|key| object.contains_key(*key)) {
        return Ok(None);
    }
    let arrays: Vec<_> = object.values().filter_map(Value::as_array).collect();
    // Task Master keeps each list under a tag.
    let tagged: Vec<_> = object.values().filter_map(|tag| named_list(tag.as_object()?)).collect();
    match (&arrays[..], &tagged[..]) {
        ([items], []) if !items.is_empty() && !object.contains_key("errors") => Ok(Some(items)),
        ([], [items]) => Ok(Some(items)),
        _ => bail!("it is not clear which of its arrays holds the items: call that one `items`"),
    }
}

fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// `None` for an item that is closed or empty.
fn entry_of(item: &Value) -> Option<Entry> {
    let first_of =
        |keys: &[&str]| keys.iter().find_map(|key| item.get(key).filter(|found| !found.is_null())).map(as_text);
    let state = first_of(&["state", "status"]).unwrap_or_default().to_lowercase();
    let is_set = |flag: &&str| ["true", "yes", "x"].contains(&&*as_text(&item[flag]).to_lowercase());
    let title = first_of(TITLE_KEYS);
    let id = first_of(ID_KEYS).or(title.clone()).unwrap_or_else(|| as_text(item));
    if DONE_FLAGS.iter().any(is_set) || CLOSED_STATES.contains(&&*state) || item.is_null() || id.trim().is_empty() {
        return None;
    }
    let body = match item {
        Value::String(text) => format!("{text}\n"),
        _ => format!("{item:#}\n"),
    };
    Some(Entry::new(&id, title.as_ref().unwrap_or(&id), body, ""))
}

/// The ids of the items that must come before it.
fn blockers_of(item: &Value) -> Vec<String> {
    let id_in = |link: &Value| match link {
        // beads also links items that only have to do with each other.
        Value::Object(_) if link.get("type").is_some_and(|kind| kind != "blocks") => None,
        Value::Object(link) => link.get("depends_on_id").or(link.get("id")).map(as_text),
        id => Some(as_text(id)),
    };
    let ids = BLOCKER_KEYS.iter().filter_map(|key| item.get(key)).flat_map(|links| match links {
        Value::Array(links) => links.iter().filter_map(id_in).collect(),
        cell => as_text(cell).split([',', ';']).map(|id| id.trim().to_owned()).collect::<Vec<_>>(),
    });
    ids.collect()
}

/// Otherwise the order stays. A blocker that is closed, or not on the list, holds nothing up.
fn blockers_first(items: Vec<(Entry, Vec<String>)>) -> Result<Vec<Entry>> {
    let places: HashMap<_, _> = items.iter().enumerate().map(|(place, (entry, _))| (&entry.id, place)).collect();
    let mut blocked = vec![Vec::new(); items.len()];
    let mut open_blockers = vec![0; items.len()];
    for (place, (_, blockers)) in items.iter().enumerate() {
        for blocker in blockers.iter().filter_map(|id| places.get(id)) {
            blocked[*blocker].push(place);
            open_blockers[place] += 1;
        }
    }
    let mut ready: BTreeSet<_> = (0..items.len()).filter(|place| open_blockers[*place] == 0).collect();
    let mut ordered = Vec::new();
    while let Some(next) = ready.pop_first() {
        ordered.push(items[next].0.clone());
        for &place in &blocked[next] {
            open_blockers[place] -= 1;
            ready.extend((open_blockers[place] == 0).then_some(place));
        }
    }
    let stuck: Vec<_> =
        items.iter().zip(open_blockers).filter(|(_, open)| *open > 0).map(|((entry, _), _)| entry.id.clone()).collect();
    ensure!(stuck.is_empty(), "its dependencies go round in a circle, which holds up {}", text::some_of(&stuck));
    Ok(ordered)
}
