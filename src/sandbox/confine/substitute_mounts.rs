//! Mounts a plan's substitutes, on top of a view that already protects and hides all that it must.

use std::{
    ffi::{CStr, CString},
    io,
    os::fd::{AsRawFd, OwnedFd},
    path::Path,
};

use rustix::{
    fs::{CWD, Mode},
    mount::{
        MountFlags, MoveMountFlags, OpenTreeFlags, mount, mount_bind_recursive, move_mount,
        open_tree,
    },
};

use super::substitutes::{Overlay, Substitutes};

struct Bind {
    from: CString,
    to: CString,
}

impl Bind {
    fn new(from: &Path, to: &Path) -> io::Result<Self> {
        Ok(Self { from: c_path(from)?, to: c_path(to)? })
    }

    /// Follows a link at the end of neither path, since a command may have put one there.
    fn mount(&self) -> io::Result<()> {
        attach(&clone_tree(&self.from, OpenTreeFlags::AT_RECURSIVE)?, &self.to)
    }
}

struct OverlayMounts {
    place: CString,
    own: CString,
    original: CString,
    kept: Vec<Bind>,
}

impl OverlayMounts {
    fn new(overlay: &Overlay) -> io::Result<Self> {
        let keep = |name| Bind::new(&overlay.original.join(name), &overlay.place.join(name));
        Ok(Self {
            place: c_path(&overlay.place)?,
            own: c_path(&overlay.own)?,
            original: c_path(&overlay.original)?,
            kept: overlay.kept.iter().map(keep).collect::<io::Result<_>>()?,
        })
    }

    fn mount(&self) -> io::Result<()> {
        rustix::fs::mkdir(self.original.as_c_str(), Mode::RWXU)?;
        mount_bind_recursive(self.place.as_c_str(), self.original.as_c_str())?;
        let own = clone_tree(&self.own, OpenTreeFlags::empty())?;
        make_writable(&own)?;
        attach(&own, &self.place)?;
        self.kept.iter().try_for_each(Bind::mount)
    }
}

pub struct SubstituteMounts {
    links: Vec<Bind>,
    overlays: Vec<OverlayMounts>,
    originals: Option<CString>,
}

impl SubstituteMounts {
    pub fn new(substitutes: &Substitutes) -> io::Result<Self> {
        let links = substitutes.links.iter().map(|it| Bind::new(&it.link, &it.place));
        let overlays = substitutes.overlays.iter().map(OverlayMounts::new);
        Ok(Self {
            links: links.collect::<io::Result<_>>()?,
            overlays: overlays.collect::<io::Result<_>>()?,
            originals: substitutes.originals.as_deref().map(c_path).transpose()?,
        })
    }

    /// Runs in the child before its `exec`, so it must not allocate.
    pub fn enter(&self) -> io::Result<()> {
        for link in &self.links {
            // Without its link, the file stays read-only.
            link.mount().ok();
        }
        let Some(originals) = &self.originals else { return Ok(()) };
        mount(c"none", originals.as_c_str(), c"tmpfs", MountFlags::NODEV, c"mode=755")?;
        self.overlays.iter().try_for_each(OverlayMounts::mount)
    }
}

pub(super) fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_encoded_bytes())?)
}

fn clone_tree(path: &CStr, flags: OpenTreeFlags) -> io::Result<OwnedFd> {
    let usual = OpenTreeFlags::OPEN_TREE_CLONE
        | OpenTreeFlags::OPEN_TREE_CLOEXEC
        | OpenTreeFlags::AT_SYMLINK_NOFOLLOW;
    Ok(open_tree(CWD, path, usual | flags)?)
}

fn attach(tree: &OwnedFd, place: &CStr) -> io::Result<()> {
    Ok(move_mount(tree, c"", CWD, place, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
}

fn make_writable(tree: &OwnedFd) -> io::Result<()> {
    let attributes = libc::mount_attr {
        attr_set: 0,
        attr_clr: libc::MOUNT_ATTR_RDONLY,
        propagation: 0,
        userns_fd: 0,
    };
    // SAFETY: both pointers are valid for the call, and the size is that of the structure.
    let status = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            tree.as_raw_fd(),
            c"".as_ptr(),
            libc::AT_EMPTY_PATH,
            &raw const attributes,
            size_of_val(&attributes),
        )
    };
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
