//! Makes paths what they were in snapshots.
//!
//! A file is removed or overwritten only if the rescue snapshot, which is saved first, has it as it is at that
//! moment. Everything else is a rename to a free name. So a kill at any point loses nothing.

use std::{
    collections::{BTreeMap, HashMap},
    fs::Permissions,
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::Path,
};

use rustix::fs::OFlags;

use super::{
    capture::{Capture, MAX_FILE},
    entry::{Entry, Identity, Kind, folders_of, name_of, path_of},
    store::{Manifest, Store},
};
use crate::{
    files::DirEntryRef,
    kernel::{Error, Result, bail, error, text},
};

#[derive(Default)]
pub struct Revert {
    targets: BTreeMap<String, Entry>,
    /// For each path that a file has been moved away from, where that file is now.
    moves: BTreeMap<String, String>,
    rescued: HashMap<Identity, Entry>,
    pub failures: BTreeMap<String, Error>,
}

fn spare_name(name: &str) -> String {
    let folder = folders_of(name).next().map(|folder| format!("{folder}/")).unwrap_or_default();
    format!("{folder}.wrench-{:016x}.tmp", fastrand::u64(..))
}

/// It keeps the start of the name, so that after a kill nobody takes the file for litter.
fn aside_name(name: &str) -> String {
    let folder = folders_of(name).next().map(|folder| format!("{folder}/")).unwrap_or_default();
    let own = name.rsplit('/').next().and_then(|own| own.split('\0').next()).unwrap_or_default();
    format!("{folder}{}.moved-{:08x}", text::head(own, 200), fastrand::u32(..))
}

impl Revert {
    /// `wanted` has the id of a snapshot for each path.
    pub fn plan(store: &Store, wanted: BTreeMap<String, String>) -> Result<Self> {
        let mut revert = Self::default();
        let mut manifests = HashMap::new();
        for (name, id) in wanted {
            if !manifests.contains_key(&id) {
                manifests.insert(id.clone(), store.manifest(&id)?);
            }
            let Some(target) = store.entry(&manifests[&id], &name)? else {
                let error =
                    error!(NotFound, "no snapshot has had {name}; give paths as `compare` does");
                revert.failures.insert(name, error);
                continue;
            };
            // A folder that came with the file goes with it, if that leaves it empty.
            for folder in folders_of(&name).filter(|_| !target.exists()) {
                if store.entry(&manifests[&id], folder)?.is_some_and(|it| !it.exists())
                    && Entry::at(&store.workspace.join(path_of(folder)))
                        .is_some_and(|it| !it.has_content())
                {
                    revert.targets.entry(folder.to_owned()).or_default();
                }
            }
            revert.targets.insert(name, target);
        }
        Ok(revert)
    }

    /// Saves what is at the paths now, and returns that snapshot's id.
    pub fn rescue(&mut self, capture: &Capture) -> Result<String> {
        let time = capture.clock()?;
        let mut present: HashMap<String, Entry> = self
            .targets
            .keys()
            .filter_map(|name| Some((name.clone(), capture.look(name)?)))
            .collect();
        self.find_moves(&present);
        for (to, from) in &self.moves {
            // What is only moved needs no copy, however large it is.
            if let Some(entry) = present.get_mut(from) {
                entry.ignored = entry.kind == Kind::Folder || !self.targets[to].is_kept();
            }
        }
        for (name, entry) in present.iter_mut().filter(|(_, it)| it.has_content() && !it.ignored) {
            if capture.cancel.is_cancelled() {
                bail!(Cancelled, "the restore was stopped before it changed anything");
            }
            entry.chunks = capture.content(name, entry)?;
            if let Some(identity) = entry.identity().filter(|_| entry.is_kept()) {
                self.rescued.insert(identity, entry.clone());
            }
        }
        // The folders that the restore makes on its way must be known to have been absent.
        for folder in self.targets.keys().flat_map(|name| folders_of(name)) {
            if !present.contains_key(folder) {
                let entry = capture.look(folder).filter(|entry| !entry.has_content());
                present.extend(entry.map(|entry| (folder.to_owned(), entry)));
            }
        }
        let manifest = Manifest { time, is_partial: true, is_rescue: true, ..Manifest::default() };
        capture.store.save(manifest, present, &Manifest::default())
    }

    fn find_moves(&mut self, present: &HashMap<String, Entry>) {
        let mut strays: HashMap<Identity, &String> = present
            .iter()
            .filter(|(name, entry)| self.targets[*name].identity() != entry.identity())
            .filter_map(|(name, entry)| Some((entry.identity()?, name)))
            .collect();
        for (name, target) in &self.targets {
            let Some(now) = present.get(name) else { continue };
            let Some(identity) = target.identity().filter(|_| now.identity() != target.identity())
            else {
                continue;
            };
            let Some(from) = strays.remove(&identity) else { continue };
            // A folder whose files are listed goes back file by file, which leaves others' files where they are.
            let inside = format!("{from}/");
            let next = self.targets.range(inside.clone()..).next();
            let is_listed = next.is_some_and(|(name, _)| name.starts_with(&inside));
            if target.kind == present[from].kind && (target.ignored || !is_listed) {
                self.moves.insert(name.clone(), from.clone());
            }
        }
    }

    /// One failure costs only that path.
    pub fn apply(&mut self, capture: &Capture) {
        while let Some((to, from)) = self.moves.first_key_value() {
            let to = to.clone();
            let from = from.clone();
            let moved = self.move_back(capture, &from, &to);
            self.moves.remove(&to);
            if let Err(error) = moved {
                self.targets.remove(&from);
                self.targets.remove(&to);
                self.failures.insert(from, error.clone());
                self.failures.insert(to, error);
            }
        }
        // Removals come first, the deepest first, since a file may be standing where a folder was.
        let removals = self.targets.iter().rev().filter(|(_, target)| !target.exists());
        let rest = self.targets.iter().filter(|(_, target)| target.exists());
        for (name, target) in removals.chain(rest) {
            if let Err(error) = self.put(capture, name, target) {
                self.failures.insert(name.clone(), error);
            }
        }
    }

    fn move_back(&mut self, capture: &Capture, from: &str, to: &str) -> Result<()> {
        let mut from = from.to_owned();
        let is_in_the_way = |name: &&str| {
            capture.look(name).is_none_or(|it| it.has_content() || it.exists() && *name == to)
        };
        if let Some(obstacle) = folders_of(to).chain([to]).find(is_in_the_way) {
            if !self.is_accounted_for(capture, obstacle) {
                bail!(Conflict, "{obstacle} is in the way; move it, then try again");
            }
            let aside = aside_name(obstacle);
            rename(&capture.path(obstacle), &capture.path(&aside))?;
            let follow = |name: &str| {
                let rest = name.strip_prefix(obstacle)?;
                (rest.is_empty() || rest.starts_with('/')).then(|| format!("{aside}{rest}"))
            };
            for source in self.moves.values_mut().chain([&mut from]) {
                if let Some(moved) = follow(source) {
                    *source = moved;
                }
            }
            let leftovers: Vec<String> = self.targets.keys().filter_map(|it| follow(it)).collect();
            self.targets.extend(leftovers.into_iter().map(|name| (name, Entry::default())));
        }
        rename(&capture.path(&from), &capture.path(to))
    }

    /// Whether all that is at this path will be moved or removed, so that nothing is stranded if it is set aside.
    fn is_accounted_for(&self, capture: &Capture, name: &str) -> bool {
        if self.moves.values().any(|source| source == name) {
            return true;
        }
        let is_folder = capture.look(name).is_some_and(|it| it.kind == Kind::Folder);
        let children = is_folder.then(|| capture.path(name).read_dir().ok()).flatten();
        self.targets.contains_key(name)
            && children.into_iter().flatten().flatten().all(|child| {
                let child = name_of(Path::new(&child.file_name()));
                self.is_accounted_for(capture, &format!("{name}/{child}"))
            })
    }

    fn put(&self, capture: &Capture, name: &str, target: &Entry) -> Result<()> {
        let path = capture.path(name);
        let Some(now) = capture.look(name) else {
            bail!(Denied, "{name} is not a file that snapshots hold, so it is left alone");
        };
        let copy = now.identity().and_then(|it| self.rescued.get(&it));
        let copy = copy.filter(|copy| copy.is_untouched(&now));
        let is_folder = now.kind == Kind::Folder;
        if copy.unwrap_or(&now).is_same(target) {
            return Ok(());
        }
        if !target.is_kept() {
            if now.identity() == target.identity() {
                bail!(Limit, "{name} is in its place, but its earlier content was not recorded");
            }
            bail!(Limit, "{name} was ignored or too large to record");
        }
        if now.has_content() && copy.is_none() {
            // Writing through one hard link has put back the others too.
            if now.kind == target.kind && capture.content(name, &now)? == target.chunks {
                return Ok(());
            }
            bail!(Conflict, "{name} is changing or cannot be read, so it is left alone");
        }
        if is_folder && !target.exists() {
            // It stays if it holds something that is not to be removed.
            DirEntryRef::find(&path)?.remove().ok();
            return Ok(());
        }
        if now.exists() && (is_folder || !target.has_content()) {
            DirEntryRef::find(&path)?.remove()?;
        }
        match target.kind {
            Kind::Absent => Ok(()),
            Kind::Folder => DirEntryRef::make(&path, 0o777)?.make_folder(target.mode | 0o700),
            Kind::File | Kind::Link => write(capture, name, target, &now),
        }
    }
}

fn rename(from: &Path, to: &Path) -> Result<()> {
    DirEntryRef::find(from)?.rename_to_free(&DirEntryRef::make(to, 0o777)?)
}

fn write(capture: &Capture, name: &str, target: &Entry, now: &Entry) -> Result<()> {
    let objects = &capture.store.objects;
    let chunks = target.chunks.as_deref().unwrap_or_default();
    let path = capture.path(name);
    let slot = DirEntryRef::make(&path, 0o777)?;
    let read_whole = || {
        let mut bytes = Vec::new();
        objects.write_content(chunks, &mut bytes, &path).map(|()| bytes)
    };

    // `replace` keeps owner, attributes and hard links. It must not write through a link that was made since.
    let may_replace = |(_, metadata): (_, std::fs::Metadata)| {
        metadata.nlink() == 1 || now.identity() == target.identity()
    };
    if target.kind == Kind::File
        && target.stamp.size <= MAX_FILE
        && slot.open(OFlags::WRONLY, 0).is_ok_and(may_replace)
    {
        slot.replace(&read_whole()?, target.mode, false)?;
        return slot.set_mode(target.mode & 0o777);
    }

    let spare = capture.path(&spare_name(name));
    let staged = DirEntryRef::find(&spare)?;
    let stage = || {
        if target.kind == Kind::Link {
            return staged.link_to(&read_whole()?);
        }
        let (mut file, _) = staged.open(OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL, 0o600)?;
        objects.write_content(chunks, &mut file, &path)?;
        file.set_permissions(Permissions::from_mode(target.mode & 0o777))
            .map_err(|cause| Error::io(&path, cause))
    };
    let publish =
        |()| if now.has_content() { staged.rename(&slot) } else { staged.rename_to_free(&slot) };
    let written = stage().and_then(publish);
    if written.is_err() {
        staged.remove().ok();
    }
    written
}
