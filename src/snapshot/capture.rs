//! Takes snapshots.

use std::{
    collections::HashMap,
    io::Read,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use ignore::WalkState;
use tokio_util::sync::CancellationToken;

use super::{
    entry::{Entry, Kind, Stamp, folders_of, name_of, path_of},
    store::{Manifest, Store},
};
use crate::{
    files::{self, Repository, Tree},
    kernel::{Error, Result, bail},
};

const MAX_FILES: usize = 200_000;
pub const MAX_FILE: u64 = 16 << 20;
const MAX_BYTES: u64 = 1 << 30;

type Entries = HashMap<String, Entry>;

pub struct Capture<'a> {
    pub store: &'a Store,
    /// Secrets, and Wrench's own files.
    pub hidden: &'a [PathBuf],
    /// For secrets that are named by a pattern.
    pub is_secret: &'a (dyn Fn(&Path) -> bool + Sync),
    pub cancel: &'a CancellationToken,
}

impl Capture<'_> {
    /// The whole workspace, and the paths in `also` even if they are ignored.
    pub fn whole(&self, also: &[PathBuf]) -> Result<String> {
        let time = self.clock()?;
        let base = self.store.latest();
        let mut entries = self.scan()?;
        let mut also: Vec<String> = also.iter().filter_map(|path| self.name(path)).collect();
        let is_there = |name: &&String| self.path(name).symlink_metadata().is_ok();
        also.extend(base.also.iter().filter(is_there).cloned());
        also.sort();
        also.dedup();
        for name in &also {
            let entry = self.look(name).filter(|entry| entry.kind != Kind::Folder);
            entries.extend(entry.map(|entry| (name.clone(), entry)));
        }
        self.add_ignored(&mut entries);
        self.keep_contents(&mut entries, &base)?;
        let head = Repository::around(&self.store.workspace).and_then(|it| it.head());
        let manifest = Manifest { time, also, head, ..Manifest::default() };
        let id = self.store.save(manifest, entries, &base)?;
        self.store.set_latest(&id)?;
        Ok(id)
    }

    /// Only these paths and the folders that they are in.
    pub fn partial(&self, paths: &[PathBuf]) -> Result<String> {
        let time = self.clock()?;
        let mut entries = Entries::new();
        for name in paths.iter().filter_map(|path| self.name(path)) {
            for name in folders_of(&name).chain([name.as_str()]) {
                if !entries.contains_key(name) {
                    entries.extend(self.look(name).map(|entry| (name.to_owned(), entry)));
                }
            }
        }
        self.keep_contents(&mut entries, &self.store.latest())?;
        let manifest = Manifest { time, is_partial: true, ..Manifest::default() };
        self.store.save(manifest, entries, &Manifest::default())
    }

    /// The file system's own time, which may lag the system's.
    pub(super) fn clock(&self) -> Result<i64> {
        let folder = &self.store.folder;
        let metadata = tempfile::tempfile_in(folder).and_then(|file| file.metadata());
        let entry = Entry::of(&metadata.map_err(|cause| Error::io(folder, cause))?);
        Ok(entry.map_or(0, |entry| entry.stamp.modified))
    }

    fn name(&self, path: &Path) -> Option<String> {
        path.strip_prefix(&self.store.workspace).ok().map(name_of).filter(|name| !name.is_empty())
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.store.workspace.join(path_of(name))
    }

    /// None for what no snapshot may hold. The `.git` of an inner repository is seen, so that it can move.
    pub(super) fn look(&self, name: &str) -> Option<Entry> {
        let path = self.path(name);
        let is_barred = name == ".git"
            || folders_of(name).any(|folder| Path::new(folder).ends_with(".git"))
            || self.hidden.iter().any(|it| files::is_within(&path, it))
            || (self.is_secret)(&path);
        if is_barred { None } else { Entry::at(&path) }
    }

    fn scan(&self) -> Result<Entries> {
        let workspace = &self.store.workspace;
        let found = Mutex::new(Entries::new());
        let tree = Tree { root: workspace, workspace, hidden: self.hidden, with_ignored: false };
        tree.walk(|| {
            |path: &Path, _| {
                let entry = path.symlink_metadata().ok().as_ref().and_then(Entry::of);
                let named = self.name(path).zip(entry).filter(|_| !(self.is_secret)(path));
                let mut found = found.lock().unwrap_or_else(PoisonError::into_inner);
                found.extend(named);
                let is_over = found.len() > MAX_FILES || self.cancel.is_cancelled();
                if is_over { WalkState::Quit } else { WalkState::Continue }
            }
        });
        let found = found.into_inner().unwrap_or_else(PoisonError::into_inner);
        let sizes = found.values().filter(|it| it.has_content()).map(|it| it.stamp.size);
        let bytes: u64 = sizes.filter(|size| *size <= MAX_FILE).sum();
        if found.len() > MAX_FILES || bytes > MAX_BYTES {
            bail!(
                Limit,
                "the workspace has more than {MAX_FILES} files or 1 GB that git does not ignore"
            );
        }
        Ok(found)
    }

    /// Notes what the walk passed over, so that a move of it can be told from a new file.
    fn add_ignored(&self, entries: &mut Entries) {
        let mut folders = vec![String::new()];
        for (name, entry) in entries.iter_mut().filter(|(_, entry)| entry.kind == Kind::Folder) {
            // These change with every file inside, and mean nothing for a folder.
            entry.stamp =
                Stamp { inode: entry.stamp.inode, born: entry.stamp.born, ..Stamp::default() };
            folders.push(format!("{name}/"));
        }
        for folder in folders {
            let Ok(children) = self.path(&folder).read_dir() else {
                if let Some(entry) = entries.get_mut(folder.trim_end_matches('/')) {
                    entry.ignored = true;
                }
                continue;
            };
            for child in children.flatten() {
                let name = format!("{folder}{}", name_of(Path::new(&child.file_name())));
                if !entries.contains_key(&name)
                    && let Some(entry) = self.look(&name)
                {
                    entries.insert(name, Entry { ignored: true, ..entry });
                }
            }
        }
    }

    fn keep_contents(&self, entries: &mut Entries, base: &Manifest) -> Result<()> {
        for (name, entry) in entries {
            if self.cancel.is_cancelled() {
                bail!(Cancelled, "the snapshot was stopped");
            }
            if !entry.has_content() || entry.ignored || entry.stamp.size > MAX_FILE {
                continue;
            }
            // A file that was changed in the very tick of the last snapshot may have changed again, unseen.
            let known = self.store.listed(base, name).ok().flatten();
            let known = known.filter(|it| it.stamp == entry.stamp && it.stamp.changed < base.time);
            entry.chunks = match known.and_then(|it| it.chunks) {
                Some(chunks) => Some(chunks),
                None => self.content(name, entry)?,
            };
        }
        Ok(())
    }

    /// Stores a file's content, whatever its size. None if it cannot be opened.
    pub(super) fn content(&self, name: &str, entry: &Entry) -> Result<Option<Vec<String>>> {
        let path = self.path(name);
        let objects = &self.store.objects;
        if entry.kind == Kind::Link {
            let Ok(target) = path.read_link() else { return Ok(None) };
            return objects.put_content(target.as_os_str().as_encoded_bytes(), &path).map(Some);
        }
        let Ok(file) = files::open_plain(&path) else { return Ok(None) };
        objects.put_content(file.take(entry.stamp.size), &path).map(Some)
    }
}
