//! Folders such as `/tmp`, where commands may add files while all that was there stays as it is.
//!
//! Commands see a folder of Wrench's instead, with a link to a read-only view of each real entry. Mounting the entries
//! themselves would not do: Landlock's rights pass down through mounts, and would open the host's sockets and pipes.

use std::{
    collections::HashSet,
    ffi::OsString,
    os::unix::{ffi::OsStrExt, fs::FileTypeExt},
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use super::confine::{Overlay, Plan};
use crate::files::{DirEntryRef, state};

/// A folder's time of change can hide a second change that follows within this.
pub const TIME_GRAIN: Duration = Duration::from_secs(2);
/// How many folders are searched for named pipes before an overlay is given up.
const MAX_SEARCHED: usize = 200;
const SPARE_FOLDERS: [&str; 6] =
    ["/srv", "/media", "/mnt", "/var/empty", "/sys/fs/fuse/connections", "/proc/driver"];

/// Where commands will see the covered folders. It must inherit the rights of no folder in `avoided`.
pub fn originals_folder(wrench_home: &Path, avoided: &[PathBuf]) -> Option<PathBuf> {
    let is_clear = |folder: &Path| !avoided.iter().any(|it| folder.starts_with(it));
    let own = wrench_home.join("host");
    if is_clear(&own) && state::make_folder(&own).is_ok() {
        return Some(own);
    }
    let is_empty = |folder: &Path| folder.read_dir().is_ok_and(|mut it| it.next().is_none());
    let mut spare = SPARE_FOLDERS.into_iter().map(PathBuf::from);
    spare.find(|folder| is_clear(folder) && !folder.is_symlink() && is_empty(folder))
}

/// Whether `place` is one that the plan shows, and read-only.
pub fn can_cover(plan: &Plan, place: &Path) -> bool {
    !plan.writable.iter().chain(&plan.hidden).any(|root| place.starts_with(root))
}

pub fn names_in(folder: &Path) -> HashSet<OsString> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name()).collect()
}

/// Makes a link in a folder that commands can write, unless the name is taken.
pub fn link(path: &Path, target: &Path) {
    DirEntryRef::find(path).and_then(|entry| entry.link_to(target.as_os_str().as_bytes())).ok();
}

pub fn unlink(path: &Path, target: &Path) {
    if path.read_link().is_ok_and(|it| it == target) {
        DirEntryRef::find(path).and_then(|entry| entry.remove()).ok();
    }
}

/// The folder that stands in for `place` during one run.
pub struct Scratch {
    place: PathBuf,
    own: PathBuf,
    original: PathBuf,
    linked: HashSet<OsString>,
    kept: HashSet<OsString>,
    /// The time of the last change to `place` that `linked` is sure to reflect.
    synced: Option<SystemTime>,
}

impl Scratch {
    pub fn new(place: PathBuf, own: PathBuf, original: PathBuf) -> Self {
        Self { place, own, original, linked: HashSet::new(), kept: HashSet::new(), synced: None }
    }

    /// Adds itself to the plan, unless that would let the command reach more of the host.
    pub fn cover(&mut self, plan: &mut Plan, workspace: &Path) -> Option<()> {
        if !can_cover(plan, &self.place) || self.place == workspace {
            return None;
        }
        let roots: Vec<&PathBuf> = plan.writable.iter().chain([&plan.temp]).collect();
        // These must keep their real paths, which a link would not give them.
        let needed = roots.iter().map(|root| root.as_path()).chain([workspace]);
        let holders = needed.filter_map(|path| path.strip_prefix(&self.place).ok()?.iter().next());
        let mut kept = self.kept.clone();
        kept.extend(holders.map(OsString::from));
        kept.retain(|name| self.place.join(name).is_dir());
        let folders: Vec<PathBuf> = kept.iter().map(|name| self.place.join(name)).collect();
        let allows_sockets = folders.iter().all(|folder| *folder == plan.temp);
        let pipes = named_pipes(folders, &roots)?;

        state::make_folder(&self.own).ok()?;
        for name in &kept {
            self.make_mount_point(name)?;
        }
        self.sync_links();
        plan.hidden.extend(pipes);
        plan.substitutes.overlays.push(Overlay {
            place: self.place.clone(),
            own: self.own.clone(),
            original: self.original.clone(),
            kept: kept.into_iter().collect(),
            allows_sockets,
        });
        Some(())
    }

    /// The real path of what commands see at `path`, if that is another.
    pub fn locate(&self, path: &Path) -> Option<PathBuf> {
        if let Ok(rest) = path.strip_prefix(&self.original) {
            return Some(self.place.join(rest));
        }
        let rest = path.strip_prefix(&self.place).ok()?;
        let name = rest.iter().next()?;
        let entry = self.own.join(name);
        let is_ours = self.kept.contains(name)
            || entry.read_link().is_ok_and(|target| target == self.original.join(name));
        (!is_ours && entry.symlink_metadata().is_ok()).then(|| self.own.join(rest))
    }

    /// Whether what a command puts at `path` is gone when Wrench ends.
    pub fn is_temporary(&self, path: &Path) -> bool {
        let Ok(rest) = path.strip_prefix(&self.place) else { return false };
        rest.iter().next().is_none_or(|name| !self.kept.contains(name))
    }

    pub fn holds(&self, path: &Path) -> bool {
        path.parent() == Some(&self.place)
    }

    /// Whether `path` is a folder of the host's, at which commands find a link.
    pub fn is_linked_folder(&self, path: &Path) -> bool {
        let Some(name) = path.file_name() else { return false };
        self.holds(path) && self.own.join(name).is_symlink() && path.is_dir()
    }

    fn make_mount_point(&mut self, name: &OsString) -> Option<()> {
        let path = self.own.join(name);
        let is_folder = || path.symlink_metadata().is_ok_and(|it| it.is_dir());
        if !is_folder() {
            unlink(&path, &self.original.join(name));
            DirEntryRef::find(&path).ok()?.make_folder(0o700).ok()?;
        }
        self.kept.insert(name.clone());
        is_folder().then_some(())
    }

    fn sync_links(&mut self) {
        let changed = self.place.metadata().and_then(|it| it.modified()).ok();
        if changed.is_some() && changed == self.synced {
            return;
        }
        self.synced = changed.filter(|time| time.elapsed().is_ok_and(|age| age > TIME_GRAIN));
        let names = names_in(&self.place);
        for name in names.difference(&self.linked) {
            link(&self.own.join(name), &self.original.join(name));
        }
        for name in self.linked.difference(&names) {
            unlink(&self.own.join(name), &self.original.join(name));
        }
        self.linked = names;
    }
}

/// Those in `folders` but outside `roots`; a read-only mount does not stop a write to one. None if it would take long.
fn named_pipes(mut folders: Vec<PathBuf>, roots: &[&PathBuf]) -> Option<Vec<PathBuf>> {
    let mut pipes = Vec::new();
    for _ in 0..MAX_SEARCHED {
        let Some(folder) = folders.pop() else { return Some(pipes) };
        if roots.contains(&&folder) {
            continue;
        }
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => folders.push(entry.path()),
                Ok(kind) if kind.is_fifo() => pipes.push(entry.path()),
                _ => {}
            }
        }
    }
    None
}
