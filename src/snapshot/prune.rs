//! Frees disk: drops the oldest snapshots, then the objects that no other needs.

use std::{
    collections::{HashMap, HashSet},
    fs::File,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::{
    entry::path_of,
    store::{Manifest, Store, read_manifest},
};
use crate::{
    files::state,
    kernel::{Error, Kind, Result, bail},
};

pub const DEFAULT_CAP: u64 = 2 << 30;
/// How long the cap spares what a restore destroyed, which may be the only copy.
const RESCUE_NANOSECONDS: i64 = 30 * 24 * 3600 * 1_000_000_000;

/// A snapshot, or a whole folder of format 1, which has no shards.
struct Candidate {
    path: PathBuf,
    manifest: Manifest,
    is_spared: bool,
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

fn size(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => children(path).map(|child| size(&child)).sum(),
        Ok(metadata) => metadata.blocks() * 512,
        Err(_) => 0,
    }
}

fn stores(wrench_home: &Path) -> impl Iterator<Item = PathBuf> {
    children(&wrench_home.join("data"))
        .map(|data| data.join("snapshots"))
        .filter(|folder| children(folder).any(|it| it.ends_with("tally") || is_legacy(&it)))
}

fn is_legacy(folder: &Path) -> bool {
    folder.join("journal").is_file() && folder.join("pack").is_file()
}

/// The bytes that every plugin's snapshots take.
pub fn disk_used(wrench_home: &Path) -> u64 {
    stores(wrench_home).map(|folder| size(&folder)).sum()
}

/// Leaves each plugin at most `keep` bytes, besides what is spared.
pub fn prune_all(wrench_home: &Path, keep: u64, spares_rescues: bool) -> Result<()> {
    stores(wrench_home)
        .try_for_each(|folder| prune(&Store::new(folder, PathBuf::new()), keep, spares_rescues))
}

pub fn prune_if_full(store: &Store, cap: u64) -> Result<()> {
    let tally = std::fs::read_to_string(store.folder.join("tally")).unwrap_or_default();
    let mut amounts = tally.lines().filter_map(|line| line.parse::<u64>().ok());
    let left = amounts.next().unwrap_or(0);
    let added = amounts.fold(0, u64::saturating_add);
    // What is spared may exceed the cap, and must not make every snapshot prune.
    if left.saturating_add(added) > cap && added > cap / 10 {
        prune(store, cap - cap / 5, true)?;
    }
    Ok(())
}

/// Newest first.
fn candidates(store: &Store, spares_rescues: bool) -> Result<Vec<Candidate>> {
    let mut found = Vec::new();
    for path in children(&store.folder.join("manifests")) {
        let manifest = match read_manifest(&path) {
            Err(error) if error.kind == Kind::Gone => Manifest::default(),
            read => read?,
        };
        found.push(Candidate { path, manifest, is_spared: false });
    }
    for path in children(&store.folder).filter(|path| is_legacy(path)) {
        let seconds = path.join("journal").metadata().map_or(0, |it| it.mtime());
        let time = seconds.saturating_mul(1_000_000_000);
        let manifest = Manifest { time, workspace: "/".to_owned(), ..Manifest::default() };
        found.push(Candidate { path, manifest, is_spared: false });
    }
    found.sort_by(|a, b| (a.manifest.time, &a.path).cmp(&(b.manifest.time, &b.path)));

    let recent = jiff::Timestamp::now().as_nanosecond() as i64 - RESCUE_NANOSECONDS;
    let mut in_use = HashSet::new();
    for Candidate { path, manifest, is_spared } in &mut found {
        if File::open(path).is_ok_and(|file| file.try_lock().is_err()) {
            in_use.insert(manifest.workspace.clone());
        }
        *is_spared = in_use.contains(&manifest.workspace)
            || spares_rescues && manifest.is_rescue && manifest.time > recent;
    }
    found.reverse();
    Ok(found)
}

/// The objects that a snapshot needs besides those in `live`, with their sizes.
fn needs(store: &Store, manifest: &Manifest, live: &HashSet<PathBuf>) -> HashMap<PathBuf, u64> {
    let mut needed = HashMap::new();
    for id in manifest.shards.values().filter(|id| !live.contains(&store.objects.path(id))) {
        let shard = store.shard(id).unwrap_or_default();
        let chunks = shard.values().flat_map(|entry| entry.chunks.iter().flatten());
        for path in chunks.chain([id]).map(|id| store.objects.path(id)) {
            if !live.contains(&path) {
                needed.entry(path).or_insert_with_key(|path| size(path));
            }
        }
    }
    needed
}

fn prune(store: &Store, keep: u64, spares_rescues: bool) -> Result<()> {
    let lock = state::open(&store.folder.join("lock"))?;
    if lock.try_lock().is_err() {
        bail!(Conflict, "another Wrench is taking a snapshot; try again when it has finished");
    }
    let mut candidates = candidates(store, spares_rescues)?;
    candidates.sort_by_key(|it| !it.is_spared);
    let mut live = HashSet::new();
    let mut used = 0;
    let mut is_full = false;
    for Candidate { path, manifest, is_spared } in candidates {
        if is_spared || !is_full && path_of(&manifest.workspace).is_dir() {
            let needed = needs(store, &manifest, &live);
            let cost = size(&path) + needed.values().sum::<u64>();
            is_full = !is_spared && used + cost > keep;
            if !is_full {
                used += cost;
                live.extend(needed.into_keys());
                continue;
            }
        }
        let removed = if path.is_dir() {
            std::fs::remove_dir_all(&path)
        } else {
            std::fs::remove_file(&path)
        };
        removed.map_err(|cause| Error::io(&path, cause))?;
    }
    let objects = children(&store.objects.folder).flat_map(|folder| children(&folder));
    for path in objects.filter(|path| !live.contains(path)) {
        std::fs::remove_file(&path).map_err(|cause| Error::io(&path, cause))?;
    }
    state::write(&store.folder.join("tally"), format!("{used}\n").as_bytes())
}
