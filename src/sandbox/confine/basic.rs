//! Landlock and seccomp alone, for machines without user namespaces.
//!
//! Landlock cannot protect a path inside a writable folder. So a protected place there is saved
//! when a command starts, and put back when it ends. What must never be touched, even for a
//! moment, is sealed instead: the folders above it are not granted, only their other entries.

use std::{
    cell::{LazyCell, RefCell},
    collections::{BTreeMap, BTreeSet},
    io,
    os::fd::{AsRawFd, OwnedFd},
    path::{Path, PathBuf},
    rc::{Rc, Weak},
    sync::Arc,
};

use rustix::thread::{self, CapabilitySet, CapabilitySets};
use seccompiler::BpfProgram;

use super::{
    Backend, Description, Loopback, Plan,
    backend::Confinement,
    basic_filters::{self, Network},
    filters,
    linux::KEPT,
    mounts::checked,
    saved_place::SavedPlace,
    shared_loopback::{self, Commons, SharedLoopback},
    supervisor::{self, Supervisor},
};

const GAPS: [&str; 7] = [
    "a command can change protected places in the workspace, such as .git/hooks, until it ends \
     and they are put back; so are your own changes to them meanwhile",
    "nothing is put back if Wrench is killed first, for a process that detaches itself, or in a \
     repository that the command created",
    "commands can change the mode, owner, times and attributes of any file of yours",
    "commands can list the names in secret folders, but not read the files",
    "commands cannot create, rename or remove files directly in a folder above a secret or \
     $WRENCH_HOME",
    "commands have no pseudo-terminals of their own making, or System V IPC",
    "commands share /dev/shm with your other programs",
];

const SHARED_LOOPBACK_GAPS: [&str; 5] = [
    "commands share your loopback: while one runs, any program or user on this machine can use \
     its proxy",
    "a command's server is open on your loopback at once, and until it ends, in read-only too; \
     it cannot have a port that is taken, or reserved when the command starts",
    "a command's server on ::1 could pose as one of yours on 127.0.0.1, or the other way round, \
     unless the port is reserved",
    "commands have no UDP or SO_REUSEPORT, and a process that Wrench may not trace can neither \
     connect nor listen",
    "commands that get no proxy, as in read-only, have no loopback either",
];
const NO_LOOPBACK_GAP: &str = "commands have no proxy and no loopback, only all of the network with \
    `network = true` (needs Landlock 4, and leave to trace them, which Docker gives with \
    --cap-add SYS_PTRACE)";

pub struct Basic {
    landlock: i32,
    offline_filter: Rc<BpfProgram>,
    online_filter: Rc<BpfProgram>,
    supervised_filter: Rc<BpfProgram>,
    may_trace: LazyCell<bool>,
    commons: Arc<Commons>,
    /// Wrench itself keeps writing there, so it cannot be put back.
    wrench_home: PathBuf,
    /// Commands that overlap share one copy, or the later one would save what the earlier one changed.
    saved: RefCell<BTreeMap<PathBuf, Weak<SavedPlace>>>,
    notes: Rc<RefCell<BTreeSet<String>>>,
    /// The writable folders that a note has said to be partly sealed.
    explained: RefCell<BTreeSet<PathBuf>>,
}

/// How the protected places of one command are kept.
#[derive(Default)]
struct Protection {
    saved: Vec<Rc<SavedPlace>>,
    sealed: Vec<PathBuf>,
}

impl Basic {
    pub fn new(wrench_home: &Path) -> Result<Self, String> {
        let landlock = filters::landlock_version();
        // Before that, nothing but a read-only mount keeps a command from truncating any file.
        if landlock < 3 {
            return Err("it needs Landlock 3 (Linux 6.2, with `landlock` in its lsm= list)".into());
        }
        let filter = |network| match basic_filters::seccomp(landlock, network) {
            Ok(filter) => Ok(Rc::new(filter)),
            Err(cause) => Err(format!("no seccomp filter: {cause}")),
        };
        Ok(Self {
            landlock,
            offline_filter: filter(Network::None)?,
            online_filter: filter(Network::All)?,
            supervised_filter: filter(Network::Supervised)?,
            may_trace: LazyCell::new(supervisor::is_possible),
            commons: Arc::default(),
            wrench_home: wrench_home.to_owned(),
            saved: RefCell::default(),
            notes: Rc::default(),
            explained: RefCell::default(),
        })
    }

    /// Landlock has rules for TCP from version 4.
    fn can_supervise(&self) -> bool {
        self.landlock >= 4 && *self.may_trace
    }

    fn protect(&self, plan: &Plan) -> io::Result<Protection> {
        let mut protection = Protection::default();
        let is_writable = |place: &&Path| plan.writable.iter().any(|root| place.starts_with(root));
        let places: BTreeSet<&Path> =
            plan.protected.iter().map(PathBuf::as_path).filter(is_writable).collect();
        for place in &places {
            if place.ancestors().skip(1).any(|outer| places.contains(outer)) {
                continue;
            }
            let holds = |path: &PathBuf| path.starts_with(place);
            // Setting a changed place aside would carry a secret in it away from its listed path.
            let mut unmovable = plan.hidden.iter().chain(&plan.writable).chain([&self.wrench_home]);
            let must_seal = unmovable.any(holds);
            let saved = if must_seal { None } else { self.save(place) };
            match saved {
                Some(saved) => protection.saved.push(saved),
                None => protection.sealed.push(place.canonicalize()?),
            }
        }
        Ok(protection)
    }

    /// None if the place is too large, or cannot be read.
    fn save(&self, place: &Path) -> Option<Rc<SavedPlace>> {
        let mut all = self.saved.borrow_mut();
        all.retain(|_, saved| saved.strong_count() > 0);
        if let Some(saved) = all.get(place) {
            return saved.upgrade();
        }
        let saved = Rc::new(SavedPlace::new(place).ok()?);
        all.insert(place.to_owned(), Rc::downgrade(&saved));
        Some(saved)
    }

    /// Says once why a folder that should be writable is so only in part.
    fn explain(&self, plan: &Plan, sealed: &[PathBuf]) {
        for root in &plan.writable {
            let inner = plan.hidden.iter().chain(sealed).find(|path| path.starts_with(root));
            if let Some(inner) = inner
                && self.explained.borrow_mut().insert(root.clone())
            {
                self.notes.borrow_mut().insert(format!(
                    "To guard {}, the basic sandbox lets no command create, rename or remove files \
                     directly in the folders above it",
                    inner.display()
                ));
            }
        }
    }
}

impl Backend for Basic {
    fn describe(&self) -> Description {
        let mut gaps: Vec<String> = GAPS.map(str::to_owned).into();
        if self.can_supervise() {
            gaps.extend(SHARED_LOOPBACK_GAPS.map(str::to_owned));
        } else {
            gaps.push(NO_LOOPBACK_GAP.to_owned());
        }
        if self.landlock < 6 {
            gaps.push("commands can signal your other processes (needs Landlock 6)".to_owned());
        }
        if self.landlock < 9 {
            let gap = "commands cannot use Unix sockets, even their own (needs Landlock 9)";
            gaps.push(gap.to_owned());
        }
        Description { means: "Landlock and seccomp alone", gaps }
    }

    fn confine(&self, plan: &Plan) -> io::Result<Confinement> {
        let Protection { saved, sealed } = self.protect(plan)?;
        self.explain(plan, &sealed);
        let ruleset = basic_filters::landlock(plan, &sealed).map_err(io::Error::other)?;
        let ruleset = ruleset.ok_or_else(|| io::Error::other("Landlock is not enforced"))?;
        let supervisor = match plan.proxied.as_deref() {
            Some(Loopback::Shared(shared)) => {
                Some(Supervisor::catching(&shared_loopback::CALLS, shared.clone())?)
            }
            _ => None,
        };
        let seccomp = match supervisor {
            Some(_) => self.supervised_filter.clone(),
            None if plan.network => self.online_filter.clone(),
            None => self.offline_filter.clone(),
        };
        let notes = self.notes.clone();
        let repair = move || notes.borrow_mut().extend(saved.iter().filter_map(|it| it.put_back()));
        Ok(Confinement {
            enter: Some(Box::new(move || enter(&ruleset, supervisor.as_ref(), &seccomp))),
            repair: Some(Box::new(repair)),
            sealed_folders: sealed_folders(plan, &sealed),
            ..Confinement::default()
        })
    }

    fn proxied_loopback(&self) -> io::Result<Option<Rc<Loopback>>> {
        let shared = Arc::new(SharedLoopback::new(self.commons.clone()));
        Ok(self.can_supervise().then(|| Rc::new(Loopback::Shared(shared))))
    }

    fn take_notes(&self) -> Vec<String> {
        self.notes.take().into_iter().chain(self.commons.take_notes()).collect()
    }

    fn exposed(&self) -> Vec<PathBuf> {
        let all = self.saved.borrow();
        let held = all.iter().filter(|(_, saved)| saved.strong_count() > 0);
        held.map(|(place, _)| place.clone()).collect()
    }
}

/// The writable folders above what is hidden or sealed.
fn sealed_folders(plan: &Plan, sealed: &[PathBuf]) -> Vec<PathBuf> {
    let is_writable = |folder: &&Path| plan.writable.iter().any(|root| folder.starts_with(root));
    let above = plan.hidden.iter().chain(sealed).flat_map(|path| path.ancestors().skip(1));
    let folders: BTreeSet<&Path> = above.filter(is_writable).collect();
    folders.into_iter().map(Path::to_owned).collect()
}

/// Runs in the child before its `exec`, so it must not allocate.
fn enter(
    ruleset: &OwnedFd,
    supervisor: Option<&Supervisor>,
    seccomp: &BpfProgram,
) -> io::Result<()> {
    // SAFETY: sets flags only. What Wrench itself inherited would lead out of the sandbox.
    checked(unsafe {
        libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC)
    })?;
    let kept = thread::capabilities(None)?.permitted & KEPT;
    let inheritable = CapabilitySet::empty();
    thread::set_capabilities(
        None,
        CapabilitySets { effective: kept, permitted: kept, inheritable },
    )?;
    thread::set_no_new_privs(true)?;
    // SAFETY: takes an open descriptor and flags, and touches no memory.
    checked(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) })?;
    supervisor.map_or(Ok(()), Supervisor::submit)?;
    seccompiler::apply_filter(seccomp).map_err(|_| io::Error::last_os_error())
}
