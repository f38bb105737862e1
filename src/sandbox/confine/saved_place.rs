//! A copy of a protected file or folder, to put back after a command has changed it.
//!
//! Wrench does this unconfined, in folders that commands can rearrange. So it works from open
//! folders, follows no link, and removes nothing.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    fs::{self, File, Permissions},
    io::{self, ErrorKind, Read, Write},
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::fs::{OpenOptionsExt, PermissionsExt, symlink},
    },
    path::{Path, PathBuf},
};

use rustix::fs::{Mode, OFlags};

use crate::sandbox::git_config;

const MAX_BYTES: u64 = 32 << 20;
/// What each entry counts for, which also bounds their number.
const ENTRY_BYTES: u64 = 4096;
const MAX_DEPTH: usize = 64;
const OWNER_ALL: u32 = 0o700;

#[derive(PartialEq)]
enum Node {
    File { mode: u32, content: Vec<u8> },
    Folder { mode: u32, entries: BTreeMap<OsString, Node> },
    Link(PathBuf),
}

pub struct SavedPlace {
    folder: PathBuf,
    name: OsString,
    content: Node,
}

impl SavedPlace {
    /// `path` is real. Fails for what is too large, or holds a special file.
    pub fn new(path: &Path) -> io::Result<Self> {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            return Err(ErrorKind::InvalidInput.into());
        };
        let content = Node::load(&Folder::reach(folder, Folder::open)?, name)?;
        Ok(Self { folder: folder.to_owned(), name: name.to_owned(), content })
    }

    /// Says what it did, unless nothing had changed.
    pub fn put_back(&self) -> Option<String> {
        let found = Folder::reach(&self.folder, Folder::open)
            .and_then(|folder| Node::load(&folder, &self.name));
        if found.is_ok_and(|found| found == self.content || self.is_harmless_config(&found)) {
            return None;
        }
        let path = self.folder.join(&self.name);
        let path = path.display();
        Some(match self.restore() {
            Ok(Some(aside)) => format!(
                "The sandbox put back protected {path}, which changed while a command ran; the \
                 changed one is {}",
                aside.display()
            ),
            Ok(None) => format!("The sandbox put back protected {path}, which was gone"),
            Err(cause) => format!(
                "Protected {path} changed while a command ran, and could NOT be put back ({cause}); \
                 the user has to check it before git or Wrench is run here again"
            ),
        })
    }

    fn is_harmless_config(&self, found: &Node) -> bool {
        let (Node::File { content: old, .. }, Node::File { content: new, .. }) =
            (&self.content, found)
        else {
            return false;
        };
        let (Ok(old), Ok(new)) = (str::from_utf8(old), str::from_utf8(new)) else { return false };
        let is_config = self.name == "config" && self.folder.join("HEAD").exists();
        is_config && git_config::unsafe_changes(old, new).is_empty()
    }

    /// Returns the new name of what was in the way.
    fn restore(&self) -> io::Result<Option<OsString>> {
        let folder = Folder::reach(&self.folder, Folder::open_or_make)?;
        folder.unlock();
        let aside = folder.set_aside(&self.name)?;
        self.content.write(&folder, &self.name)?;
        Ok(aside)
    }
}

impl Node {
    fn load(folder: &Folder, name: &OsStr) -> io::Result<Self> {
        let mut budget = MAX_BYTES;
        Self::read(folder, name, 0, &mut budget)
    }

    fn read(folder: &Folder, name: &OsStr, depth: usize, budget: &mut u64) -> io::Result<Self> {
        let path = folder.path().join(name);
        let found = path.symlink_metadata()?;
        let mode = found.permissions().mode() & 0o7777;
        let left = budget.checked_sub(found.len().max(ENTRY_BYTES)).filter(|_| depth < MAX_DEPTH);
        *budget = left.ok_or(ErrorKind::FileTooLarge)?;
        if found.is_symlink() {
            return path.read_link().map(Self::Link);
        }
        if found.is_dir() {
            let inner = folder.open(name)?;
            let mut entries = BTreeMap::new();
            for entry in inner.path().read_dir()? {
                let name = entry?.file_name();
                let node = Self::read(&inner, &name, depth + 1, budget)?;
                entries.insert(name, node);
            }
            return Ok(Self::Folder { mode, entries });
        }
        if !found.is_file() {
            return Err(ErrorKind::Unsupported.into());
        }
        let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
        let file = File::options().read(true).custom_flags(flags).open(path)?;
        let mut content = Vec::with_capacity(found.len() as usize);
        file.take(found.len()).read_to_end(&mut content)?;
        Ok(Self::File { mode, content })
    }

    fn write(&self, folder: &Folder, name: &OsStr) -> io::Result<()> {
        let path = folder.path().join(name);
        match self {
            Self::Link(target) => symlink(target, path),
            Self::File { mode, content } => {
                let mut file =
                    File::options().write(true).create_new(true).mode(0o600).open(path)?;
                file.write_all(content)?;
                file.set_permissions(Permissions::from_mode(*mode))
            }
            Self::Folder { mode, entries } => {
                fs::create_dir(path)?;
                let inner = folder.open(name)?;
                entries.iter().try_for_each(|(name, node)| node.write(&inner, name))?;
                fs::set_permissions(inner.path(), Permissions::from_mode(*mode))
            }
        }
    }
}

struct Folder(OwnedFd);

impl Folder {
    const FLAGS: OFlags =
        OFlags::PATH.union(OFlags::DIRECTORY).union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

    /// Goes from the root to `path`, one `step` for each name.
    fn reach(path: &Path, step: fn(&Self, &OsStr) -> io::Result<Self>) -> io::Result<Self> {
        let root = Self(rustix::fs::open("/", Self::FLAGS, Mode::empty())?);
        path.iter().skip(1).try_fold(root, |folder, name| step(&folder, name))
    }

    /// It leads to this folder, wherever that has been moved to.
    fn path(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.0.as_raw_fd()).into()
    }

    fn open(&self, name: &OsStr) -> io::Result<Self> {
        Ok(Self(rustix::fs::openat(&self.0, name, Self::FLAGS, Mode::empty())?))
    }

    fn open_or_make(&self, name: &OsStr) -> io::Result<Self> {
        let is_denied = |cause: io::Error| cause.kind() == ErrorKind::PermissionDenied;
        if self.open(name).is_err_and(is_denied) {
            self.unlock();
        }
        match self.open(name) {
            Err(cause)
                if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                self.unlock();
                self.set_aside(name)?;
                fs::create_dir(self.path().join(name))?;
                self.open(name)
            }
            opened => opened,
        }
    }

    /// A command may have taken away the owner's rights, to keep its change in place.
    fn unlock(&self) {
        let Ok(found) = self.path().metadata() else { return };
        let mode = found.permissions().mode();
        if mode & OWNER_ALL != OWNER_ALL {
            fs::set_permissions(self.path(), Permissions::from_mode(mode | OWNER_ALL)).ok();
        }
    }

    /// Returns the new name, or None if there is no such entry.
    fn set_aside(&self, name: &OsStr) -> io::Result<Option<OsString>> {
        let mut aside = name.to_owned();
        aside.push(".refused");
        if self.path().join(&aside).symlink_metadata().is_ok() {
            aside.push(format!("-{:08x}", fastrand::u32(..)));
        }
        match fs::rename(self.path().join(name), self.path().join(&aside)) {
            Ok(()) => Ok(Some(aside)),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(cause),
        }
    }
}
