//! Reads format 1: `journal` has a JSON line of changes for each snapshot, and `pack` the contents, end to end.

use std::{
    collections::HashMap,
    fs::File,
    io::{Read, Seek, SeekFrom},
    path::Path,
};

use serde::Deserialize;

use super::{
    entry::{Entry, Kind, Stamp, folders_of},
    objects::Objects,
};
use crate::kernel::{Error, Result};

/// Inode, size, mode and time of the last change; then offset and length in the pack, unless it was too large.
#[derive(Clone, Copy, Deserialize)]
struct Version((u64, u64, u32, i64), Option<(u64, u64)>);

#[derive(Deserialize)]
struct Line {
    id: String,
    time: i64,
    changes: Vec<(String, Option<Version>)>,
}

pub struct Imported {
    pub time: i64,
    pub entries: HashMap<String, Entry>,
}

/// Copies a snapshot's contents into `objects`. None if the folder has no such snapshot.
pub fn import(folder: &Path, id: &str, objects: &Objects) -> Result<Option<Imported>> {
    let journal = std::fs::read(folder.join("journal")).unwrap_or_default();
    let lines: Vec<Line> = journal
        .split(|byte| *byte == b'\n')
        .filter_map(|line| serde_json::from_slice(line).ok())
        .collect();
    let Some(position) = lines.iter().rposition(|line| line.id == id) else { return Ok(None) };
    let time = lines[position].time;
    let (earlier, later) = lines.split_at(position + 1);
    let mut versions: HashMap<&String, Option<Version>> =
        earlier.iter().flat_map(|line| &line.changes).map(|(name, it)| (name, *it)).collect();
    // A file that was ignored until later, and is older than the snapshot, was not absent from it.
    for (name, version) in later.iter().flat_map(|line| &line.changes) {
        versions.entry(name).or_insert(version.filter(|Version((.., changed), _)| *changed < time));
    }

    let path = folder.join("pack");
    let mut pack = File::open(&path).map_err(|cause| Error::io(&path, cause))?;
    let mut entries = HashMap::new();
    for (name, version) in versions {
        let Some(Version((_, size, mode, changed), place)) = version else { continue };
        let mut chunks = None;
        if let Some((offset, length)) = place {
            pack.seek(SeekFrom::Start(offset)).map_err(|cause| Error::io(&path, cause))?;
            chunks = Some(objects.put_content((&pack).take(length), &path)?);
        }
        let is_link = rustix::fs::FileType::from_raw_mode(mode as _).is_symlink();
        let kind = if is_link { Kind::Link } else { Kind::File };
        let stamp = Stamp { size, modified: changed, ..Stamp::default() };
        let entry = Entry { kind, mode: mode & 0o777, stamp, ignored: false, chunks };
        entries.insert(name.clone(), entry);
        for folder in folders_of(name) {
            let entry = Entry { kind: Kind::Folder, mode: 0o755, ..Entry::default() };
            entries.insert(folder.to_owned(), entry);
        }
    }
    Ok(Some(Imported { time, entries }))
}
