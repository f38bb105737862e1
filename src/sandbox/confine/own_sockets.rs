//! Connects a command's socket, unless the address is that of a Unix socket of the host.

use std::{
    ffi::OsStr,
    io,
    os::{
        fd::{AsFd, AsRawFd, BorrowedFd},
        unix::{ffi::OsStrExt, net::UnixDatagram},
    },
    path::{Path, PathBuf},
};

use rustix::{
    fs::{Mode, OFlags, ResolveFlags},
    io::Errno,
    net::{AddressFamily, SocketAddrUnix, sockopt::socket_domain},
};

use super::{Plan, mounts::checked};

/// A folder in which only commands make sockets.
struct Folder {
    seen_at: PathBuf,
    real: PathBuf,
}

pub struct OwnSockets {
    /// Inner ones come first.
    folders: Vec<Folder>,
    host_network: u64,
}

impl OwnSockets {
    pub fn new(plan: &Plan) -> io::Result<Self> {
        let mut folders = vec![Folder { seen_at: plan.temp.clone(), real: plan.temp.clone() }];
        for overlay in &plan.substitutes.overlays {
            folders.push(Folder { seen_at: overlay.place.clone(), real: overlay.own.clone() });
        }
        Ok(Self { folders, host_network: network_of(UnixDatagram::unbound()?.as_fd())? })
    }

    /// `address` is a `sockaddr`, as `thread` gave it.
    pub fn connect(&self, socket: BorrowedFd<'_>, address: &[u8], thread: u32) -> io::Result<()> {
        let name = address.get(size_of::<libc::sa_family_t>()..).unwrap_or_default();
        let is_allowed = match socket_domain(socket)? {
            AddressFamily::INET | AddressFamily::INET6 => true,
            // To reach any peer but the kernel takes a capability, which Wrench may have and the command has not.
            AddressFamily::NETLINK => name.iter().skip(2).take(8).all(|byte| *byte == 0),
            // An abstract name belongs to a network namespace.
            AddressFamily::UNIX if name.first() == Some(&0) => {
                network_of(socket)? != self.host_network
            }
            AddressFamily::UNIX => {
                let path = name.split(|byte| *byte == 0).next().unwrap_or_default();
                return self.connect_to_path(socket, Path::new(OsStr::from_bytes(path)), thread);
            }
            _ => false,
        };
        if !is_allowed {
            return Err(Errno::ACCESS.into());
        }
        // SAFETY: the pointer and the length are those of the slice.
        checked(unsafe {
            libc::connect(socket.as_raw_fd(), address.as_ptr().cast(), address.len() as _)
        })
    }

    fn connect_to_path(&self, socket: BorrowedFd<'_>, path: &Path, thread: u32) -> io::Result<()> {
        let path = std::fs::read_link(format!("/proc/{thread}/cwd"))?.join(path);
        let within = |it: &Folder| Some((it.real.clone(), path.strip_prefix(&it.seen_at).ok()?));
        let (folder, rest) = self.folders.iter().find_map(within).ok_or(Errno::ACCESS)?;
        let flags = OFlags::PATH | OFlags::CLOEXEC;
        let folder = rustix::fs::open(folder, flags | OFlags::NOFOLLOW, Mode::empty())?;
        let file = rustix::fs::openat2(folder, rest, flags, Mode::empty(), ResolveFlags::BENEATH)
            .map_err(|cause| if cause == Errno::XDEV { Errno::ACCESS } else { cause })?;
        // By way of the descriptor, so that it is the very file that was found there.
        let address = SocketAddrUnix::new(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
        Ok(rustix::net::connect(socket, &address)?)
    }
}

/// A number that stands for the socket's network namespace.
fn network_of(socket: BorrowedFd<'_>) -> io::Result<u64> {
    const SO_NETNS_COOKIE: i32 = 71;
    let mut cookie = 0_u64;
    let mut length = size_of_val(&cookie) as libc::socklen_t;
    let value = (&raw mut cookie).cast();
    // SAFETY: the call writes at most `length` bytes to the cookie.
    checked(unsafe {
        libc::getsockopt(socket.as_raw_fd(), libc::SOL_SOCKET, SO_NETNS_COOKIE, value, &mut length)
    })?;
    Ok(cookie)
}
