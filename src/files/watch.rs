//! Notices saved files, however an editor saves them. Serves `fs.watch` and hot reload alike.
//!
//! What decides is a comparison of the files' stamps. Events from the system only say when to compare,
//! so their number and kind do not matter, and an agent's step can compare without waiting for one.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, BTreeSet},
    hash::{DefaultHasher, Hash, Hasher},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    rc::Rc,
    sync::Arc,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use tokio::sync::{Mutex, Notify};

use crate::kernel::{EffectList, Origin, Result, Scope, Task, detached};

/// Files must hold still for this long.
const QUIET: Duration = Duration::from_millis(8);
/// How many such pauses a file that is absent or empty gets to come back.
const MAX_PAUSES: usize = 20;
/// How far the clock that stamps files may lag.
const LAG: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    hash: u64,
    changed: Duration,
    is_empty: bool,
}

type Stamps = BTreeMap<PathBuf, Option<Stamp>>;

fn stamp(path: &Path) -> Option<Stamp> {
    let own = path.metadata().ok()?;
    let mut stamp = Stamp {
        hash: own.ino(),
        changed: Duration::ZERO,
        is_empty: own.is_file() && own.len() == 0,
    };
    let entries = own
        .is_dir()
        .then(|| path.read_dir().ok())
        .flatten()
        .into_iter()
        .flatten()
        .flatten()
        .take(10_000);
    let inner = entries.filter_map(|entry| Some((entry.file_name(), entry.metadata().ok()?)));
    for (name, file) in inner.chain(own.is_file().then(|| (Default::default(), own.clone()))) {
        let changed = Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32);
        let mut hasher = DefaultHasher::new();
        (name, file.ino(), file.len(), changed).hash(&mut hasher);
        stamp = Stamp {
            hash: stamp.hash ^ hasher.finish(),
            changed: stamp.changed.max(changed),
            ..stamp
        };
    }
    Some(stamp)
}

fn now() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

pub struct Watch {
    paths: Box<dyn Fn() -> Vec<PathBuf>>,
    changed: Box<dyn Fn() -> Task<()>>,
    stamps: RefCell<Stamps>,
    /// A path that is new to the list was read no earlier than this.
    since: Cell<Duration>,
    checking: Mutex<()>,
}

impl Watch {
    /// Make it before the files are read, so that a save in between is not missed.
    pub fn new(
        paths: impl Fn() -> Vec<PathBuf> + 'static,
        changed: impl Fn() -> Task<()> + 'static,
    ) -> Rc<Self> {
        let paths = Box::new(paths);
        let changed = Box::new(changed);
        Rc::new(Self {
            paths,
            changed,
            stamps: RefCell::default(),
            since: Cell::new(now() - LAG),
            checking: Mutex::default(),
        })
    }

    fn look(&self) -> Stamps {
        (self.paths)().into_iter().map(|path| (path.clone(), stamp(&path))).collect()
    }

    /// Takes the files as they are now to be the ones that were read, unless they are too new for that.
    pub fn adopt(&self) {
        let mut stamps = self.stamps.borrow_mut();
        for (path, stamp) in self.look() {
            stamps.entry(path).or_insert(stamp.filter(|stamp| stamp.changed < self.since.get()));
        }
    }

    /// Takes the files as they are now to be the ones that were read, however new they are.
    pub fn reset(&self) {
        self.stamps.replace(self.look());
    }

    fn differs(&self, seen: &Stamps) -> bool {
        let stamps = self.stamps.borrow();
        seen.iter().any(|(path, stamp)| {
            stamps
                .get(path)
                .map_or(stamp.is_some_and(|it| it.changed >= self.since.get()), |old| old != stamp)
        })
    }

    pub async fn check(self: Rc<Self>) {
        if self.checking.try_lock().is_ok() && !self.differs(&self.look()) {
            return;
        }
        detached(Origin::host().run(async move {
            let _turn = self.checking.lock().await;
            let mut seen = self.look();
            if !self.differs(&seen) {
                return;
            }
            for _ in 0..MAX_PAUSES {
                tokio::time::sleep(QUIET).await;
                let before = std::mem::replace(&mut seen, self.look());
                let had_content = |path: &PathBuf| {
                    self.stamps
                        .borrow()
                        .get(path)
                        .is_some_and(|old| old.is_some_and(|it| !it.is_empty))
                };
                if before == seen
                    && !seen
                        .iter()
                        .any(|(path, it)| it.is_none_or(|it| it.is_empty) && had_content(path))
                {
                    break;
                }
            }
            self.stamps.replace(seen);
            self.since.set(now() - QUIET);
            (self.changed)().await;
            self.adopt();
        }))
        .await;
    }
}

#[derive(Default)]
pub struct Watcher {
    watches: EffectList<Watch>,
    wake: Arc<Notify>,
}

impl Watcher {
    /// Keeps checking `watch` until `scope` ends.
    pub fn add(&self, scope: &Rc<Scope>, watch: Rc<Watch>) -> Result<()> {
        watch.adopt();
        self.watches.add(scope, "watch", watch)?;
        self.review();
        Ok(())
    }

    /// Has the system's events drive the checks. Ends only when it is dropped, or if there are none to be had.
    pub async fn run(&self) -> Result<(), notify::Error> {
        let wake = self.wake.clone();
        let config = notify::Config::default().with_event_kinds(EventKindMask::CORE);
        let mut system = RecommendedWatcher::new(move |_| wake.notify_one(), config)?;
        let mut watched: BTreeSet<(PathBuf, u64)> = BTreeSet::new();
        loop {
            let wanted = self.folders();
            watched
                .difference(&wanted)
                .for_each(|(folder, _)| system.unwatch(folder).unwrap_or_default());
            wanted.difference(&watched).for_each(|(folder, _)| {
                system.watch(folder, RecursiveMode::NonRecursive).unwrap_or_default()
            });
            watched = wanted;
            for watch in self.watches.items() {
                watch.check().await;
            }
            if self.folders() == watched {
                self.wake.notified().await;
            }
        }
    }

    /// A watch on a file dies when the file is replaced, so these are folders: the nearest that exist.
    fn folders(&self) -> BTreeSet<(PathBuf, u64)> {
        let paths = self.watches.items().into_iter().flat_map(|watch| (watch.paths)());
        let both = paths.flat_map(|path| [path.canonicalize().ok(), Some(path)]).flatten();
        let nearest = |path: PathBuf| {
            path.ancestors().find_map(|it| {
                Some((it.to_owned(), it.metadata().ok().filter(|it| it.is_dir())?.ino()))
            })
        };
        both.filter_map(nearest).collect()
    }

    /// For when a watch's list of paths has changed.
    pub fn review(&self) {
        self.wake.notify_one();
    }
}
