//! Merges a list that was just read with the items that the queue already has.

use std::collections::{HashMap, HashSet};
use std::fs;

use anyhow::Result;

use crate::contract::Contract;
use crate::record::{Event, Item};
use crate::run::Run;
use crate::task_list::{Entry, seen};

type Listed = Vec<(String, Entry)>;

/// Items that were started stay, with their numbers. One that was not, and has left the list, is dropped.
pub fn take_in(run: &mut Run, mut listed: Listed) -> Result<()> {
    let context = &run.context;
    let spec = &context.contract.spec;
    let log = run.journal.log();
    let history = run.history();
    seen::remember(log, spec, &listed)?;
    let finished = seen::finished_tasks(log);
    listed.retain(|(key, entry)| !finished.contains(key) && !finished.contains(&seen::fingerprint(spec, key, entry)));
    let most = spec.queue.max_items.map_or(0, |most| most.0) as usize;
    let mut beyond = keep_own_shard(context.contract, &mut listed, most);
    if spec.queue.file.is_some() {
        take_in_rewordings(run, &mut listed)?;
    }

    let keys: HashSet<_> = listed.iter().map(|(key, _)| key).collect();
    let mut items: Vec<_> =
        history.items.values().filter(|item| item.branch.is_some() || keys.contains(&item.key)).cloned().collect();
    let known: HashSet<_> = items.iter().map(|item| item.key.clone()).collect();
    let mut number = history.items.keys().next_back().copied().unwrap_or(0);
    for (key, entry) in listed.iter().filter(|(key, _)| !known.contains(key)) {
        if items.len() >= most {
            beyond += 1;
            continue;
        }
        number += 1;
        let item = Item {
            number,
            key: key.clone(),
            id: context.clean(&entry.id),
            title: context.clean(&entry.title),
            ..Item::default()
        };
        fs::create_dir_all(item.dir_in(&log.dir))?;
        fs::write(item.file_in(&log.dir), context.clean(&entry.body))?;
        items.push(item);
    }
    // `max_items` may have been lowered.
    while items.len() > most && items.pop_if(|item| item.branch.is_none()).is_some() {
        beyond += 1;
    }
    if history.queue_spend.is_none() || beyond != history.beyond || !items.iter().eq(history.items.values()) {
        run.record(Event::Queued { items, beyond })?;
    }
    Ok(())
}

/// Where several machines share the list, leaves only this one's tasks. Gives how many are past `most`.
fn keep_own_shard(contract: &Contract, listed: &mut Listed, most: usize) -> usize {
    let (own, count) = contract.shard;
    if count == 1 {
        return 0;
    }
    let beyond = listed.split_off(most.min(listed.len())).len();
    let mut places = 0..;
    listed.retain(|(key, _)| {
        // A command may give each machine a slightly different list, and a task must still go to only one.
        let lot = if contract.spec.queue.file.is_some() { places.next() } else { u64::from_str_radix(key, 16).ok() };
        lot.unwrap_or_default() % count + 1 == own
    });
    beyond
}

/// A reworded task that is still open gets its new text. One that is done becomes a new item.
fn take_in_rewordings(run: &Run, listed: &mut Listed) -> Result<()> {
    let known: HashMap<_, _> = run.history().items.values().map(|item| (&item.key, item)).collect();
    for (key, entry) in listed {
        let Some(item) = known.get(key) else { continue };
        let file = item.file_in(&run.journal.log().dir);
        let body = run.context.clean(&entry.body);
        if seen::wording(&fs::read_to_string(&file)?) == seen::wording(&body) {
            continue;
        }
        if item.is_done() || item.is_at_gate {
            *key = seen::fingerprint(&run.context.contract.spec, key, entry);
        } else {
            fs::write(file, body)?;
        }
    }
    Ok(())
}
