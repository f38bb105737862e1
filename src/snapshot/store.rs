//! Where one plugin's snapshots of every workspace are kept.
//!
//! A snapshot is a manifest that names shards, and a shard is an object that lists some of the paths. Snapshots
//! share the shards and contents that did not change. Readers and writers share `lock`; only pruning takes it alone.

use std::{
    collections::{BTreeMap, HashMap},
    fs::File,
    io::Write,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};

use super::{
    entry::{Entry, folders_of, name_of},
    legacy,
    objects::{BLOCK, Objects},
};
use crate::{
    files::state,
    kernel::{Error, Result, bail, error, text},
};

const VERSION: u32 = 2;
const SHARDS: u32 = 128;
const MAX_CACHED_SHARDS: usize = 300;
const PRUNE_TIMEOUT: Duration = Duration::from_secs(10);

pub type Shard = BTreeMap<String, Entry>;

#[derive(Default, Serialize, Deserialize)]
pub struct Manifest {
    pub version: u32,
    pub workspace: String,
    /// Nanoseconds, by the file system's clock.
    pub time: i64,
    /// It knows only the paths that it lists.
    pub is_partial: bool,
    /// It holds what a restore was about to destroy.
    pub is_rescue: bool,
    /// Ignored paths that were asked for, and that later snapshots take in too.
    pub also: Vec<String>,
    /// The commit that git had checked out.
    pub head: Option<String>,
    pub shards: BTreeMap<u32, String>,
}

pub struct Store {
    pub folder: PathBuf,
    pub workspace: PathBuf,
    pub(super) objects: Objects,
    shards: Mutex<HashMap<String, Arc<Shard>>>,
}

/// By folder, so that a change to one folder touches few shards. The hash is part of the format.
fn shard_of(name: &str) -> u32 {
    let folder = folders_of(name).next().unwrap_or(name);
    folder.bytes().fold(0_u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()))
        % SHARDS
}

impl Store {
    pub fn new(folder: PathBuf, workspace: PathBuf) -> Self {
        let objects = Objects::new(folder.join("objects"));
        Self { folder, workspace, objects, shards: Mutex::default() }
    }

    /// Keeps pruning away for as long as the result lives.
    pub fn enter(&self) -> Result<File> {
        let lock = state::open(&self.folder.join("lock"))?;
        let started = Instant::now();
        while lock.try_lock_shared().is_err() {
            if started.elapsed() > PRUNE_TIMEOUT {
                bail!(
                    Conflict,
                    "another Wrench is pruning snapshots; resume it if it is suspended"
                );
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(lock)
    }

    /// Keeps this snapshot, and the workspace's later ones, for as long as the result lives.
    pub fn hold(&self, id: &str) -> Result<File> {
        let path = self.manifest_path(id);
        let file = File::open(&path).map_err(|cause| Error::io(&path, cause))?;
        file.try_lock_shared().map_err(|cause| Error::io(&path, cause))?;
        Ok(file)
    }

    fn tag(&self) -> String {
        text::head(&text::sha256(self.workspace.as_os_str().as_encoded_bytes()), 16).to_owned()
    }

    fn manifest_path(&self, id: &str) -> PathBuf {
        self.folder.join("manifests").join(id)
    }

    fn latest_path(&self) -> PathBuf {
        self.folder.join("latest").join(self.tag())
    }

    /// The workspace's last whole snapshot, or an empty one.
    pub(super) fn latest(&self) -> Manifest {
        let id = std::fs::read_to_string(self.latest_path()).unwrap_or_default();
        self.manifest(&id).unwrap_or_default()
    }

    pub(super) fn set_latest(&self, id: &str) -> Result<()> {
        state::write(&self.latest_path(), id.as_bytes())
    }

    pub(super) fn manifest(&self, id: &str) -> Result<Manifest> {
        let gone = || error!(Gone, "that snapshot has been cleared away");
        if id.is_empty() || id.len() > 64 || hex::decode(id).is_err() {
            return Err(gone());
        }
        let path = self.manifest_path(id);
        if !path.exists() {
            let old = legacy::import(&self.folder.join(self.tag()), id, &self.objects)?;
            let old = old.ok_or_else(gone)?;
            let manifest = Manifest { time: old.time, ..Manifest::default() };
            self.save_as(id, manifest, old.entries, &Manifest::default())?;
        }
        let manifest = read_manifest(&path)?;
        if manifest.workspace != name_of(&self.workspace) {
            bail!(Gone, "that snapshot is of {}; run Wrench there", manifest.workspace);
        }
        Ok(manifest)
    }

    pub(super) fn shard(&self, id: &str) -> Result<Arc<Shard>> {
        let cache = || self.shards.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(shard) = cache().get(id) {
            return Ok(shard.clone());
        }
        let shard: Arc<Shard> = serde_json::from_slice(&self.objects.get(id)?)
            .map_err(|cause| Error::io(&self.objects.path(id), cause))?;
        let mut cache = cache();
        if cache.len() >= MAX_CACHED_SHARDS {
            cache.clear();
        }
        cache.insert(id.to_owned(), shard.clone());
        Ok(shard)
    }

    pub(super) fn listed(&self, manifest: &Manifest, name: &str) -> Result<Option<Entry>> {
        let Some(id) = manifest.shards.get(&shard_of(name)) else { return Ok(None) };
        Ok(self.shard(id)?.get(name).cloned())
    }

    /// None if the snapshot cannot tell what was there.
    pub(super) fn entry(&self, manifest: &Manifest, name: &str) -> Result<Option<Entry>> {
        let listed = self.listed(manifest, name)?;
        if listed.is_some() || manifest.is_partial {
            return Ok(listed);
        }
        for folder in folders_of(name) {
            if self.listed(manifest, folder)?.is_some_and(|it| it.ignored && !it.has_content()) {
                return Ok(None);
            }
        }
        Ok(Some(Entry::default()))
    }

    /// The paths that a snapshot lists.
    pub fn names(&self, id: &str) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for shard in self.manifest(id)?.shards.values() {
            names.extend(self.shard(shard)?.keys().cloned());
        }
        Ok(names)
    }

    /// Returns the id. Ids sort by time.
    pub(super) fn save(
        &self,
        manifest: Manifest,
        entries: HashMap<String, Entry>,
        base: &Manifest,
    ) -> Result<String> {
        let now = jiff::Timestamp::now().as_nanosecond();
        let id = format!("{now:016x}{:08x}", fastrand::u32(..));
        self.save_as(&id, manifest, entries, base)?;
        Ok(id)
    }

    fn save_as(
        &self,
        id: &str,
        mut manifest: Manifest,
        entries: HashMap<String, Entry>,
        base: &Manifest,
    ) -> Result<()> {
        let fault = |cause| Error::io(&self.folder, cause);
        let mut shards: BTreeMap<u32, Shard> = BTreeMap::new();
        for (name, entry) in entries {
            shards.entry(shard_of(&name)).or_default().insert(name, entry);
        }
        for (number, shard) in shards {
            let is_same = |id: &&String| self.shard(id).is_ok_and(|old| *old == shard);
            let object = match base.shards.get(&number).filter(is_same) {
                Some(object) => object.clone(),
                None => self.objects.put(&serde_json::to_vec(&shard).map_err(fault)?)?,
            };
            manifest.shards.insert(number, object);
        }
        manifest.version = VERSION;
        manifest.workspace = name_of(&self.workspace);
        let text = serde_json::to_vec(&manifest).map_err(fault)?;
        state::write(&self.manifest_path(id), &text)?;

        // The tally tells when the store is full, without a look at every object.
        let added = self.objects.take_added() + (text.len() as u64).next_multiple_of(BLOCK);
        let tally = self.folder.join("tally");
        let line = format!("{added}\n");
        state::open(&tally)?.write_all(line.as_bytes()).map_err(|cause| Error::io(&tally, cause))
    }
}

pub(super) fn read_manifest(path: &Path) -> Result<Manifest> {
    let bytes = std::fs::read(path).map_err(|cause| Error::io(path, cause))?;
    let stored: serde_json::Value = serde_json::from_slice(&bytes).unwrap_or_default();
    if stored["version"].as_u64() > Some(VERSION.into()) {
        bail!(Invalid, "{} was written by a newer Wrench; upgrade to use it", path.display());
    }
    serde_json::from_value(stored)
        .map_err(|_| error!(Gone, "{} is damaged, so that snapshot is lost", path.display()))
}
