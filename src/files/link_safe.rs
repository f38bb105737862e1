//! File operations that act on the very path that was checked.
//!
//! `resolve` removes every link from a path, the policy judges the result, and the functions below
//! open it one name at a time without following links. A link swapped in between makes them fail.

use std::{
    ffi::OsStr,
    fs::{File, Metadata},
    io::{self, Write},
    os::{fd::OwnedFd, unix::fs::MetadataExt},
    path::{Component, Path, PathBuf},
};

use rustix::{
    fs::{self, AtFlags, Mode, OFlags},
    io::Errno,
};

use crate::kernel::{Error, Result, bail};

const MAX_LINKS: usize = 40;

#[cfg(target_os = "linux")]
const SEARCH: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const SEARCH: OFlags = OFlags::RDONLY;

const SAFELY: OFlags =
    OFlags::NOFOLLOW.union(OFlags::CLOEXEC).union(OFlags::NONBLOCK).union(OFlags::NOCTTY);

/// The real path of an absolute one, whose end need not exist.
pub fn resolve(path: &Path) -> Result<PathBuf> {
    let bytes = path.as_os_str().as_encoded_bytes();
    if bytes.len() > 4096 || bytes.contains(&0) {
        bail!(Invalid, "a path is at most 4096 bytes, and has no NUL");
    }
    let is_direct =
        path.is_absolute() && !path.components().any(|part| part == Component::ParentDir);
    if is_direct
        && matches!(open_unlinked(path, SEARCH | OFlags::CLOEXEC), Ok(_) | Err(Errno::NOENT))
    {
        return Ok(path.components().collect());
    }
    let mut real = PathBuf::from("/");
    let mut links = 0;
    let mut rest = path.to_owned();
    loop {
        let mut parts = rest.components();
        let Some(part) = parts.next() else { return Ok(real) };
        let mut after = parts.as_path().to_owned();
        match part {
            Component::RootDir => real = "/".into(),
            Component::ParentDir => drop(real.pop()),
            Component::Normal(name) => {
                real.push(name);
                if let Ok(target) = real.read_link() {
                    real.pop();
                    after = target.join(after);
                    links += 1;
                }
            }
            Component::CurDir | Component::Prefix(_) => {}
        }
        if links > MAX_LINKS {
            bail!(Invalid, "{} is in a loop of symbolic links", path.display());
        }
        rest = after;
    }
}

/// Does in one call what the walks here do name by name, and fails at the first link. Only Linux can.
#[cfg(target_os = "linux")]
fn open_unlinked(path: &Path, flags: OFlags) -> Result<OwnedFd, Errno> {
    fs::openat2(fs::CWD, path, flags, Mode::empty(), fs::ResolveFlags::NO_SYMLINKS)
}

#[cfg(not(target_os = "linux"))]
fn open_unlinked(_: &Path, _: OFlags) -> Result<OwnedFd, Errno> {
    Err(Errno::NOSYS)
}

/// Opens a regular file for reading, with as few calls as a search of a tree can afford.
pub fn open_plain(path: &Path) -> Result<File> {
    match open_unlinked(path, OFlags::RDONLY | SAFELY).map(File::from) {
        Ok(file) if file.metadata().is_ok_and(|it| it.is_file()) => Ok(file),
        _ => Ok(DirEntryRef::find(path)?.open(OFlags::RDONLY, 0)?.0),
    }
}

/// Where a file is, or would be: an open folder and a name in it.
pub struct DirEntryRef<'a> {
    path: &'a Path,
    folder: OwnedFd,
    name: &'a OsStr,
}

impl<'a> DirEntryRef<'a> {
    pub fn find(path: &'a Path) -> Result<Self> {
        Self::reach(path, None)
    }

    /// Makes the missing folders on the way, with that mode.
    pub fn make(path: &'a Path, mode: u32) -> Result<Self> {
        Self::reach(path, Some(Mode::from_raw_mode(mode as _)))
    }

    fn reach(path: &'a Path, make: Option<Mode>) -> Result<Self> {
        let flags = SEARCH | OFlags::DIRECTORY | SAFELY;
        let walk = || -> Result<OwnedFd, Errno> {
            let mut folder = fs::open("/", flags, Mode::empty())?;
            for name in path.parent().into_iter().flatten().skip(1) {
                folder = match (fs::openat(&folder, name, flags, Mode::empty()), make) {
                    (Err(Errno::NOENT), Some(mode)) => {
                        fs::mkdirat(&folder, name, mode).or_else(unless(Errno::EXIST))?;
                        fs::openat(&folder, name, flags, Mode::empty())?
                    }
                    (opened, _) => opened?,
                };
            }
            Ok(folder)
        };
        let folder = open_unlinked(
            path.parent().unwrap_or(path),
            SEARCH | OFlags::DIRECTORY | OFlags::CLOEXEC,
        );
        let folder = folder.or_else(|_| walk()).map_err(|cause| Error::io(path, cause))?;
        Ok(Self { path, folder, name: path.file_name().unwrap_or(OsStr::new(".")) })
    }

    fn fault(&self, cause: impl Into<io::Error>) -> Error {
        Error::io(self.path, cause)
    }

    pub fn stat(&self) -> Result<fs::Stat> {
        fs::statat(&self.folder, self.name, AtFlags::SYMLINK_NOFOLLOW)
            .map_err(|cause| self.fault(cause))
    }

    /// Opens a regular file; a pipe or device could block or never end.
    pub fn open(&self, flags: OFlags, mode: u32) -> Result<(File, Metadata)> {
        let opened =
            fs::openat(&self.folder, self.name, flags | SAFELY, Mode::from_raw_mode(mode as _));
        let file = File::from(opened.map_err(|cause| self.fault(cause))?);
        let metadata = file.metadata().map_err(|cause| self.fault(cause))?;
        if !metadata.is_file() {
            let what =
                if metadata.is_dir() { "a folder, not a file" } else { "not a regular file" };
            bail!(Invalid, "{} is {what}", self.path.display());
        }
        Ok((file, metadata))
    }

    pub fn open_folder(&self) -> Result<OwnedFd> {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | SAFELY;
        fs::openat(&self.folder, self.name, flags, Mode::empty()).map_err(|cause| self.fault(cause))
    }

    pub fn make_folder(&self, mode: u32) -> Result<()> {
        let made = fs::mkdirat(&self.folder, self.name, Mode::from_raw_mode(mode as _));
        made.or_else(unless(Errno::EXIST)).map_err(|cause| self.fault(cause))?;
        self.open_folder().map(drop)
    }

    pub fn remove(&self) -> Result<()> {
        let is_folder = fs::FileType::from_raw_mode(self.stat()?.st_mode).is_dir();
        let flags = if is_folder { AtFlags::REMOVEDIR } else { AtFlags::empty() };
        fs::unlinkat(&self.folder, self.name, flags).map_err(|cause| self.fault(cause))
    }

    pub fn rename(&self, to: &DirEntryRef<'_>) -> Result<()> {
        fs::renameat(&self.folder, self.name, &to.folder, to.name)
            .map_err(|cause| self.fault(cause))
    }

    /// Like `rename`, but it never takes the place of anything.
    pub fn rename_to_free(&self, to: &DirEntryRef<'_>) -> Result<()> {
        let flags = fs::RenameFlags::NOREPLACE;
        match fs::renameat_with(&self.folder, self.name, &to.folder, to.name, flags) {
            // Not every file system has the flag.
            Err(Errno::INVAL | Errno::NOSYS) if to.stat().is_err() => self.rename(to),
            renamed => renamed.map_err(|cause| to.fault(cause)),
        }
    }

    pub fn set_mode(&self, mode: u32) -> Result<()> {
        fs::fchmod(self.open(OFlags::RDONLY, 0)?.0, Mode::from_raw_mode(mode as _))
            .map_err(|cause| self.fault(cause))
    }

    pub fn link_to(&self, target: &[u8]) -> Result<()> {
        fs::symlinkat(target, &self.folder, self.name).map_err(|cause| self.fault(cause))
    }

    pub fn append(&self, content: &[u8], mode: u32, sync: bool) -> Result<()> {
        let (mut file, before) =
            self.open(OFlags::WRONLY | OFlags::APPEND | OFlags::CREATE, mode)?;
        if let Err(cause) = file.write_all(content) {
            file.set_len(before.len()).ok();
            return Err(self.fault(cause));
        }
        if sync { self.sync(&file) } else { Ok(()) }
    }

    /// Makes a file that appears whole, or fails if there is one.
    pub fn create(&self, content: &[u8], mode: u32, sync: bool) -> Result<()> {
        self.staged(content, mode, sync, None, |name| {
            fs::linkat(&self.folder, name, &self.folder, self.name, AtFlags::empty())
        })
    }

    /// Changes a file's content and nothing else about it, so that no reader sees half.
    pub fn replace(&self, content: &[u8], mode: u32, sync: bool) -> Result<()> {
        let old = match self.open(OFlags::WRONLY, 0) {
            Err(error) if error.kind == crate::kernel::Kind::NotFound => None,
            opened => Some(opened?),
        };
        match &old {
            // A rename would part the file from its other names.
            Some((file, metadata)) if metadata.nlink() > 1 => {
                use std::os::unix::fs::FileExt;
                let written =
                    file.write_all_at(content, 0).and_then(|()| file.set_len(content.len() as u64));
                written.map_err(|cause| self.fault(cause))?;
                if sync { self.sync(file) } else { Ok(()) }
            }
            _ => self.staged(content, mode, sync, old.as_ref(), |name| {
                fs::renameat(&self.folder, name, &self.folder, self.name)
            }),
        }
    }

    fn staged(
        &self,
        content: &[u8],
        mode: u32,
        sync: bool,
        like: Option<&(File, Metadata)>,
        publish: impl FnOnce(&str) -> Result<(), Errno>,
    ) -> Result<()> {
        let name = format!(".wrench-{:016x}.tmp", fastrand::u64(..));
        let stage = || -> io::Result<File> {
            let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | SAFELY;
            let mode = Mode::from_raw_mode(if like.is_some() { 0o600 } else { mode as _ });
            let mut file = File::from(fs::openat(&self.folder, &name, flags, mode)?);
            file.write_all(content)?;
            if let Some((old, metadata)) = like {
                copy_attributes(old, metadata, &file)?;
            }
            if sync {
                file.sync_all()?;
            }
            publish(&name)?;
            Ok(file)
        };
        let staged = stage();
        fs::unlinkat(&self.folder, &name, AtFlags::empty()).ok();
        let file = staged.map_err(|cause| self.fault(cause))?;
        if sync { self.sync(&file) } else { Ok(()) }
    }

    fn sync(&self, file: &File) -> Result<()> {
        let folder = fs::openat(&self.folder, ".", OFlags::RDONLY | SAFELY, Mode::empty());
        fs::fsync(file).and(folder.and_then(fs::fsync)).map_err(|cause| self.fault(cause))
    }
}

fn unless(expected: Errno) -> impl Fn(Errno) -> Result<(), Errno> {
    move |cause| if cause == expected { Ok(()) } else { Err(cause) }
}

/// The owner and extended attributes are kept as far as this user may set them.
fn copy_attributes(old: &File, metadata: &Metadata, new: &File) -> io::Result<()> {
    std::os::unix::fs::fchown(new, Some(metadata.uid()), Some(metadata.gid())).ok();
    let mut names = [0_u8; 4096];
    let mut value = [0_u8; 4096];
    let length = fs::flistxattr(old, &mut names[..]).unwrap_or(0);
    for name in names[..length].split(|byte| *byte == 0).filter(|name| !name.is_empty()) {
        if let Ok(length) = fs::fgetxattr(old, name, &mut value[..]) {
            fs::fsetxattr(new, name, &value[..length], fs::XattrFlags::empty()).ok();
        }
    }
    new.set_permissions(metadata.permissions())
}
