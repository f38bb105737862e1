//! Snapshots of a workspace's files, kept apart from its git state.
//!
//! `journal` has one JSON line for each snapshot, with only what changed; `pack` has the contents, end to
//! end. Both are only appended to, under a lock, so several processes can share them.

use std::{
    collections::{BTreeMap, HashMap},
    fs::File,
    io::{BufWriter, Read, Seek, SeekFrom, Write},
    os::unix::fs::{FileExt, MetadataExt},
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use ignore::{WalkBuilder, WalkState};
use serde::{Deserialize, Serialize};

use crate::{
    files::{self, state},
    kernel::{Error, Result, bail, error},
};

const VERSION: u32 = 1;
const MAX_FILES: usize = 200_000;
const MAX_FILE: u64 = 16 << 20;
const MAX_BYTES: u64 = 1 << 30;
const MAX_PACK: u64 = 2 << 30;

/// Inode, size, mode, and the time of the last change in nanoseconds.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Stamp(u64, u64, u32, i64);

/// A file's stamp, and the offset and length of its content in the pack, unless it is too large.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Version(Stamp, Option<(u64, u64)>);

#[derive(Serialize, Deserialize)]
struct Snapshot {
    version: u32,
    id: String,
    time: i64,
    /// None for a file that is gone.
    changes: Vec<(String, Option<Version>)>,
}

pub enum Content {
    Absent,
    File(Vec<u8>, u32),
    Link(Vec<u8>),
}

#[derive(Serialize)]
pub struct Change {
    path: String,
    kind: &'static str,
    kept: bool,
}

#[derive(Default)]
pub struct Archive {
    folder: PathBuf,
    workspace: PathBuf,
    /// The journal's inode, and how much of it has been read.
    read: (u64, u64),
    /// Ids and times, oldest first.
    snapshots: Vec<(String, i64)>,
    /// For each path, its versions with the position of the snapshot that first had each.
    history: HashMap<String, Vec<(usize, Option<Version>)>>,
}

fn stamp(metadata: &std::fs::Metadata) -> Option<Stamp> {
    let changed = metadata.ctime().saturating_mul(1_000_000_000) + metadata.ctime_nsec();
    (metadata.is_file() || metadata.is_symlink())
        .then(|| Stamp(metadata.ino(), metadata.len(), metadata.mode(), changed))
}

impl Stamp {
    fn is_link(self) -> bool {
        rustix::fs::FileType::from_raw_mode(self.2 as _).is_symlink()
    }
}

impl Archive {
    pub fn new(folder: PathBuf, workspace: PathBuf) -> Self {
        Self { folder, workspace, ..Self::default() }
    }

    fn fault(&self, cause: impl Into<std::io::Error>) -> Error {
        Error::io(&self.folder, cause)
    }

    /// Takes the lock, and catches up with other processes. Returns the lock, the journal and the pack.
    fn open(&mut self) -> Result<[File; 3]> {
        let lock = state::open(&self.folder.join("lock"))?;
        lock.lock().map_err(|cause| self.fault(cause))?;
        let mut journal = state::open(&self.folder.join("journal"))?;
        let pack = state::open(&self.folder.join("pack"))?;
        let metadata = journal.metadata().map_err(|cause| self.fault(cause))?;
        if metadata.ino() != self.read.0 || metadata.len() < self.read.1 {
            *self = Self {
                read: (metadata.ino(), 0),
                ..Self::new(self.folder.clone(), self.workspace.clone())
            };
        }
        let mut unread = Vec::new();
        journal
            .seek(SeekFrom::Start(self.read.1))
            .and_then(|_| journal.read_to_end(&mut unread))
            .map_err(|cause| self.fault(cause))?;
        self.read.1 += unread.len() as u64;
        let snapshots = unread
            .split(|byte| *byte == b'\n')
            .filter_map(|line| serde_json::from_slice::<Snapshot>(line).ok());
        snapshots
            .filter(|snapshot| snapshot.version <= VERSION)
            .for_each(|snapshot| self.add(snapshot));
        Ok([lock, journal, pack])
    }

    fn add(&mut self, Snapshot { id, time, changes, .. }: Snapshot) {
        let next = self.snapshots.len();
        for (path, version) in changes {
            // A file that was ignored until now, and is older than a snapshot, was not absent from it.
            let since = version
                .filter(|_| !self.history.contains_key(&path))
                .map_or(next, |Version(stamp, _)| {
                    self.snapshots.partition_point(|(_, time)| *time <= stamp.3)
                });
            self.history.entry(path).or_default().push((since, version));
        }
        self.snapshots.push((id, time));
    }

    fn scan(&self, also: &[PathBuf], skipped: &[PathBuf]) -> Result<HashMap<String, Stamp>> {
        let name =
            |path: &Path| Some(path.strip_prefix(&self.workspace).ok()?.to_str()?.to_owned());
        let is_skipped = |skipped: &[PathBuf], path: &Path| {
            skipped.iter().any(|it| path.starts_with(it)) || path.ends_with(".git")
        };
        let inside: Vec<PathBuf> =
            skipped.iter().filter(|it| it.starts_with(&self.workspace)).cloned().collect();
        let mut walk = WalkBuilder::new(&self.workspace);
        walk.hidden(false)
            .require_git(false)
            .filter_entry(move |entry| !is_skipped(&inside, entry.path()));
        let found = Mutex::new(HashMap::with_capacity(self.history.len()));
        walk.build_parallel().run(|| {
            Box::new(|entry| {
                let file = entry
                    .ok()
                    .and_then(|entry| name(entry.path()).zip(stamp(&entry.metadata().ok()?)));
                let mut found = found.lock().unwrap_or_else(PoisonError::into_inner);
                found.extend(file);
                if found.len() > MAX_FILES { WalkState::Quit } else { WalkState::Continue }
            })
        });
        let mut found = found.into_inner().unwrap_or_else(PoisonError::into_inner);
        let known = self
            .history
            .keys()
            .filter(|it| !found.contains_key(*it))
            .map(|it| self.workspace.join(it));
        let others: Vec<PathBuf> = known
            .chain(also.iter().cloned())
            .filter(|it| !it.ancestors().any(|it| is_skipped(skipped, it)))
            .collect();
        let is_direct = |path: &&PathBuf| {
            path.parent()
                .is_some_and(|folder| folder.canonicalize().is_ok_and(|real| real == folder))
        };
        found.extend(
            others
                .iter()
                .filter(is_direct)
                .filter_map(|path| name(path).zip(stamp(&path.symlink_metadata().ok()?))),
        );
        if found.len() > MAX_FILES
            || found.values().map(|it| it.1).filter(|size| *size <= MAX_FILE).sum::<u64>()
                > MAX_BYTES
        {
            bail!(
                Limit,
                "the workspace has more than {MAX_FILES} files or 1 GB that git does not ignore"
            );
        }
        Ok(found)
    }

    pub fn snapshot(&mut self, also: &[PathBuf], skipped: &[PathBuf]) -> Result<String> {
        let [lock, mut journal, pack] = self.open()?;
        let mut end = pack.metadata().map_err(|cause| self.fault(cause))?.len();
        if end > MAX_PACK {
            ["journal", "pack"]
                .iter()
                .try_for_each(|name| state::write(&self.folder.join(name), b""))?;
            drop(lock);
            return self.snapshot(also, skipped);
        }
        // The file system's own clock, which may lag the system's.
        lock.set_len(0).map_err(|cause| self.fault(cause))?;
        let time = lock.metadata().ok().as_ref().and_then(stamp).map_or(0, |stamp| stamp.3);
        let found = self.scan(also, skipped)?;
        let latest = |path: &str| self.history.get(path).and_then(|versions| versions.last()?.1);
        let gone =
            self.history.keys().filter(|path| !found.contains_key(*path) && latest(path).is_some());
        let mut changes: Vec<_> = gone.map(|path| (path.clone(), None)).collect();

        // A file that was changed in the very tick of the last snapshot may have changed again, unseen.
        let last = self.snapshots.last().map_or(0, |(_, time)| *time);
        let mut writer = BufWriter::with_capacity(1 << 20, &pack);
        for (path, stamp) in found.iter().filter(|(path, stamp)| {
            stamp.3 >= last || latest(path).is_none_or(|it| it.0 != **stamp)
        }) {
            let content = self.capture(path, *stamp);
            let same = latest(path)
                .and_then(|it| it.1)
                .filter(|place| place.1 == stamp.1 && load(&pack, *place).ok() == content);
            let place = same.or(content.as_ref().map(|bytes| (end, bytes.len() as u64)));
            if let (None, Some(bytes)) = (same, &content) {
                writer.write_all(bytes).map_err(|cause| self.fault(cause))?;
                end += bytes.len() as u64;
            }
            changes.push((path.clone(), Some(Version(*stamp, place))));
        }
        writer.flush().map_err(|cause| self.fault(cause))?;
        let snapshot =
            Snapshot { version: VERSION, id: format!("{:016x}", fastrand::u64(..)), time, changes };
        // The break in front sets it apart from a line that a crash left unfinished.
        let line =
            [b"\n".to_vec(), serde_json::to_vec(&snapshot).map_err(|cause| self.fault(cause))?]
                .concat();
        journal.write_all(&line).map_err(|cause| self.fault(cause))?;
        self.read.1 += line.len() as u64;
        let id = snapshot.id.clone();
        self.add(snapshot);
        Ok(id)
    }

    fn capture(&self, name: &str, stamp: Stamp) -> Option<Vec<u8>> {
        let path = self.workspace.join(name);
        let mut bytes = Vec::new();
        if stamp.is_link() {
            return Some(path.read_link().ok()?.into_os_string().into_encoded_bytes());
        }
        (stamp.1 <= MAX_FILE).then(|| {
            files::open_plain(&path).ok()?.take(2 * MAX_FILE).read_to_end(&mut bytes).ok()
        })??;
        Some(bytes)
    }

    fn position(&self, id: &str) -> Result<usize> {
        self.snapshots
            .iter()
            .rposition(|(known, _)| known == id)
            .ok_or_else(|| error!(Gone, "that snapshot has been cleared away"))
    }

    fn version(&self, path: &str, position: usize) -> Option<Version> {
        self.history.get(path)?.iter().rev().find(|(since, _)| *since <= position)?.1
    }

    pub fn compare(&mut self, from: &str, to: &str) -> Result<Vec<Change>> {
        let [_lock, _, pack] = self.open()?;
        let from = self.position(from)?;
        let to = self.position(to)?;
        let is_same = |Version(a, here): Version, Version(b, there): Version| match here.zip(there)
        {
            Some((here, there)) => {
                a.2 == b.2
                    && (here == there
                        || here.1 == there.1 && load(&pack, here).ok() == load(&pack, there).ok())
            }
            None => a == b,
        };
        let mut changes = BTreeMap::new();
        for path in self.history.keys() {
            let before = self.version(path, from);
            let kind = match (before, self.version(path, to)) {
                (None, Some(_)) => "added",
                (Some(_), None) => "removed",
                (Some(before), Some(after)) if !is_same(before, after) => "changed",
                _ => continue,
            };
            changes.insert(
                path,
                Change { path: path.clone(), kind, kept: before.is_none_or(|it| it.1.is_some()) },
            );
        }
        Ok(changes.into_values().collect())
    }

    pub fn lacks(&mut self, id: &str, path: &str) -> Result<bool> {
        self.open()?;
        if !self.history.contains_key(path) {
            bail!(NotFound, "no snapshot has had {path}; give paths as `compare` does");
        }
        Ok(self.version(path, self.position(id)?).is_none())
    }

    pub fn content(&mut self, id: &str, path: &str) -> Result<Content> {
        let [_lock, _, pack] = self.open()?;
        let Some(Version(stamp, place)) = self.version(path, self.position(id)?) else {
            return Ok(Content::Absent);
        };
        let place = place.ok_or_else(|| error!(Limit, "{path} was too large to record"))?;
        let bytes = load(&pack, place).map_err(|cause| self.fault(cause))?;
        Ok(if stamp.is_link() {
            Content::Link(bytes)
        } else {
            Content::File(bytes, stamp.2 & 0o777)
        })
    }
}

fn load(pack: &File, (offset, length): (u64, u64)) -> std::io::Result<Vec<u8>> {
    let mut bytes = vec![0; length.min(2 * MAX_FILE) as usize];
    pack.read_exact_at(&mut bytes, offset).map(|()| bytes)
}
