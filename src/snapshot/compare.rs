//! How two snapshots differ.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use super::{
    entry::{Entry, Kind, folders_of},
    store::{Manifest, Store},
};
use crate::kernel::Result;

#[derive(Serialize)]
pub struct Change {
    path: String,
    kind: &'static str,
    kept: bool,
    #[serde(flatten)]
    more: Option<More>,
}

#[derive(Default, Serialize)]
struct More {
    folder: bool,
    ignored: bool,
    /// It was born before the first snapshot.
    old: bool,
    moved_from: Option<String>,
    /// Only for `.git/HEAD`: the commit that was checked out before.
    commit: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Files,
    /// Also folders, ignored files, moves and HEAD.
    All,
}

struct Pair {
    before: Entry,
    after: Entry,
}

fn differences(store: &Store, from: &Manifest, to: &Manifest) -> Result<BTreeMap<String, Pair>> {
    let mut names = BTreeSet::new();
    for (one, other) in [(from, to), (to, from)] {
        if other.is_partial && !one.is_partial {
            continue;
        }
        for (number, id) in &one.shards {
            if other.shards.get(number) != Some(id) {
                names.extend(store.shard(id)?.keys().cloned());
            }
        }
    }
    let mut pairs = BTreeMap::new();
    for name in names {
        if let Some((before, after)) = store.entry(from, &name)?.zip(store.entry(to, &name)?)
            && !before.is_same(&after)
        {
            pairs.insert(name, Pair { before, after });
        }
    }
    Ok(pairs)
}

pub fn compare(store: &Store, from: &str, to: &str, detail: Detail) -> Result<Vec<Change>> {
    let from = store.manifest(from)?;
    let to = store.manifest(to)?;
    let pairs = differences(store, &from, &to)?;
    if detail == Detail::Files {
        return Ok(pairs.into_iter().filter_map(file_change).collect());
    }

    let origins: HashMap<_, _> =
        pairs.iter().filter_map(|(name, pair)| Some((pair.before.identity()?, name))).collect();
    let origin = |name: &str| {
        origins.get(&pairs.get(name)?.after.identity()?).copied().filter(|it| *it != name)
    };
    let mut changes = Vec::new();
    for (name, Pair { before, after }) in &pairs {
        // What was in an ignored folder is unknown, and moves with it.
        let was_ignored = |folder| origin(folder).is_some_and(|it| pairs[it].before.ignored);
        if !before.exists() && folders_of(name).any(was_ignored) {
            continue;
        }
        let present = if before.exists() { before } else { after };
        let more = More {
            folder: present.kind == Kind::Folder,
            ignored: present.ignored,
            old: (1..from.time).contains(&after.stamp.born),
            moved_from: origin(name).cloned(),
            commit: None,
        };
        let kind = kind(before.exists(), after.exists());
        changes.push(Change { path: name.clone(), kind, kept: before.is_kept(), more: Some(more) });
    }
    if from.head != to.head && from.head.is_some() && to.head.is_some() {
        let more = Some(More { commit: from.head, ..More::default() });
        changes.push(Change { path: ".git/HEAD".to_owned(), kind: "changed", kept: false, more });
    }
    Ok(changes)
}

fn file_change((path, Pair { before, after }): (String, Pair)) -> Option<Change> {
    let is_shown = |entry: &Entry| entry.has_content() && !entry.ignored;
    let kind = kind(before.has_content(), after.has_content());
    let kept = !before.has_content() || before.is_kept();
    (is_shown(&before) || is_shown(&after)).then_some(Change { path, kind, kept, more: None })
}

fn kind(was_there: bool, is_there: bool) -> &'static str {
    match (was_there, is_there) {
        (false, _) => "added",
        (_, false) => "removed",
        _ => "changed",
    }
}
