//! A command's view of the file system: read-only and without devices, but for what its plan names.
//!
//! Landlock alone would allow `chmod` anywhere, and cannot protect a folder inside a writable one.

use std::{
    collections::BTreeMap,
    ffi::{CStr, CString},
    io,
    path::Path,
};

use rustix::{
    fs::{Mode, OFlags},
    mount::{MountFlags, mount, mount_bind_recursive},
    thread::{UnshareFlags, unshare_unsafe},
};

use super::{
    Plan,
    substitute_mounts::{SubstituteMounts, c_path},
};

const READ_ONLY: u64 = libc::MOUNT_ATTR_RDONLY;
const NO_DEVICES: u64 = libc::MOUNT_ATTR_NODEV;
const DEVICES: [&CStr; 6] =
    [c"/dev/null", c"/dev/zero", c"/dev/full", c"/dev/random", c"/dev/urandom", c"/dev/tty"];

#[derive(Clone, Copy, PartialEq)]
enum View {
    Writable,
    /// A mount point cannot be renamed, which would carry a protected path away from its mount.
    Pinned,
    ReadOnly,
    HiddenFolder,
    HiddenFile,
}

pub struct Mounts {
    /// Outer paths come first.
    views: Vec<(CString, View)>,
    everything_writable: bool,
    shared_memory: Option<CString>,
    substitutes: SubstituteMounts,
    cwd: CString,
    null_input: bool,
}

impl Mounts {
    pub fn new(plan: &Plan) -> io::Result<Self> {
        let mut views: BTreeMap<&Path, View> = BTreeMap::new();
        let is_writable = |path: &&Path| plan.writable.iter().any(|root| path.starts_with(root));
        let guarded = plan.protected.iter().chain(&plan.hidden);
        views.extend(
            guarded
                .flat_map(|path| path.ancestors().skip(1).take_while(is_writable))
                .map(|it| (it, View::Pinned)),
        );
        views.extend(
            plan.writable.iter().chain([&plan.temp]).map(|path| (path.as_path(), View::Writable)),
        );
        views.extend(plan.protected.iter().map(|path| (path.as_path(), View::ReadOnly)));
        views.retain(|path, _| !plan.hidden.iter().any(|hidden| path.starts_with(hidden)));
        let outermost = plan
            .hidden
            .iter()
            .filter(|path| !plan.hidden.iter().any(|it| it != *path && path.starts_with(it)));
        views.extend(outermost.map(|it| {
            (it.as_path(), if it.is_dir() { View::HiddenFolder } else { View::HiddenFile })
        }));
        let everything_writable = views.remove(Path::new("/")).is_some();
        let uses_shm =
            views.keys().copied().chain([&*plan.cwd]).any(|path| path.starts_with("/dev/shm"));
        Ok(Self {
            views: views
                .into_iter()
                .map(|(path, view)| Ok((c_path(path)?, view)))
                .collect::<io::Result<_>>()?,
            everything_writable,
            shared_memory: (!uses_shm).then(|| c_path(&plan.temp)).transpose()?,
            substitutes: SubstituteMounts::new(&plan.substitutes)?,
            cwd: c_path(&plan.cwd)?,
            null_input: plan.null_input,
        })
    }

    /// Fails where mounting would, so that the probe finds out and not the first command.
    pub fn rehearse() -> io::Result<()> {
        isolate(READ_ONLY)?;
        Ok(mount_bind_recursive(c"/dev/null", c"/dev/null")?)
    }

    /// Runs in the child before its `exec`, so it must not allocate.
    pub fn enter(&self) -> io::Result<()> {
        isolate(if self.everything_writable { NO_DEVICES } else { NO_DEVICES | READ_ONLY })?;
        for (path, view) in &self.views {
            show(path, *view)?;
        }
        // Best effort from here: a missing device or terminal only takes something away.
        for device in DEVICES {
            if mount_bind_recursive(device, device).is_ok() {
                set(device, 0, READ_ONLY, NO_DEVICES).ok();
            }
        }
        if mount(
            c"devpts",
            c"/dev/pts",
            c"devpts",
            MountFlags::NOSUID,
            c"newinstance,ptmxmode=0666",
        )
        .is_ok()
        {
            mount_bind_recursive(c"/dev/pts/ptmx", c"/dev/ptmx").ok();
        }
        if let Some(temp) = &self.shared_memory {
            mount_bind_recursive(temp.as_c_str(), c"/dev/shm").ok();
        }
        self.substitutes.enter()?;
        // What was opened before still refers to the host's writable mounts.
        if self.null_input {
            rustix::stdio::dup2_stdin(rustix::fs::open(
                c"/dev/null",
                OFlags::RDONLY | OFlags::CLOEXEC,
                Mode::empty(),
            )?)?;
        }
        Ok(rustix::process::chdir(self.cwd.as_c_str())?)
    }
}

fn isolate(attributes: u64) -> io::Result<()> {
    // SAFETY: the child has one thread, and its descriptor table is not among the flags.
    unsafe { unshare_unsafe(UnshareFlags::NEWNS) }?;
    let private = libc::mount_attr {
        attr_set: attributes,
        attr_clr: 0,
        propagation: libc::MS_PRIVATE as _,
        userns_fd: 0,
    };
    set_attributes(c"/", libc::AT_RECURSIVE, &private)
}

fn show(path: &CStr, view: View) -> io::Result<()> {
    match view {
        View::HiddenFolder => {
            return Ok(mount(c"none", path, c"tmpfs", MountFlags::RDONLY, c"mode=000")?);
        }
        // On a mount without devices, opening it is refused.
        View::HiddenFile => mount_bind_recursive(c"/dev/null", path)?,
        _ => mount_bind_recursive(path, path)?,
    }
    match view {
        View::Writable => set(path, libc::AT_RECURSIVE, 0, READ_ONLY)
            .or_else(|_| set(path, 0, 0, READ_ONLY))
            .or(Ok(())),
        View::Pinned => Ok(()),
        _ => set(path, libc::AT_RECURSIVE, READ_ONLY, 0),
    }
}

fn set(path: &CStr, flags: i32, attr_set: u64, attr_clr: u64) -> io::Result<()> {
    set_attributes(
        path,
        flags,
        &libc::mount_attr { attr_set, attr_clr, propagation: 0, userns_fd: 0 },
    )
}

fn set_attributes(path: &CStr, flags: i32, attributes: &libc::mount_attr) -> io::Result<()> {
    let size = size_of_val(attributes);
    let attributes = std::ptr::from_ref(attributes);
    // SAFETY: both pointers are valid for the call, and the size is that of the structure.
    checked(unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            flags,
            attributes,
            size,
        )
    })
}

/// Of a raw system call.
pub(super) fn checked(status: impl Into<i64>) -> io::Result<()> {
    if status.into() < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
