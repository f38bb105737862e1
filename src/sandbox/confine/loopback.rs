//! The network namespace of commands that may use the proxy, and Wrench's way into it.
//!
//! Other commands have a namespace apart, where nothing of Wrench's listens. A process with threads
//! cannot enter a user namespace, so a short-lived child opens what Wrench needs. A socket stays in
//! the namespace that it was made in, whoever binds or connects it.

use std::{
    cell::{Cell, RefCell},
    ffi::{CStr, c_int, c_void},
    fs::File,
    io::{self, Read, Seek},
    mem::{MaybeUninit, zeroed},
    net::{IpAddr, SocketAddr},
    os::fd::{AsFd, BorrowedFd, OwnedFd},
    ptr::null_mut,
};

use rustix::{
    fs::{Mode, OFlags},
    net::{AddressFamily, SocketFlags, SocketType},
    process::{Pid, WaitOptions, waitpid},
    thread::{self, UnshareFlags},
};
use tokio::net::TcpSocket;

const STACK_BYTES: usize = 64 << 10;
/// Every command needs a socket, and one child for each would slow its start.
const BATCH: usize = 8;
/// The state of a listening socket in /proc/net/tcp.
const LISTEN: &str = "0A";

pub struct Loopback {
    user: Option<File>,
    net: OwnedFd,
    /// The namespace's /proc/net/tcp and, if the kernel has IPv6, tcp6.
    tables: Vec<File>,
    spare_ipv4: RefCell<Vec<OwnedFd>>,
    spare_ipv6: RefCell<Vec<OwnedFd>>,
}

impl Loopback {
    /// `set_up` runs in the new namespace, and makes only system calls.
    pub(super) fn new(user: Option<&File>, set_up: fn() -> io::Result<()>) -> io::Result<Self> {
        let open =
            |path: &CStr| rustix::fs::open(path, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty());
        let (net, tables) = in_child(user, || {
            // SAFETY: the descriptor table is not among the flags.
            unsafe { thread::unshare_unsafe(UnshareFlags::NEWNET) }?;
            set_up()?;
            let tables = [Some(open(c"/proc/self/net/tcp")?), open(c"/proc/self/net/tcp6").ok()];
            Ok((open(c"/proc/self/ns/net")?, tables))
        })?;
        let user = user.map(File::try_clone).transpose()?;
        let tables = tables.into_iter().flatten().map(File::from).collect();
        Ok(Self {
            user,
            net,
            tables,
            spare_ipv4: RefCell::default(),
            spare_ipv6: RefCell::default(),
        })
    }

    pub(super) fn namespace(&self) -> BorrowedFd<'_> {
        self.net.as_fd()
    }

    /// A socket inside, of the family that `address` needs.
    pub fn socket(&self, address: SocketAddr) -> io::Result<TcpSocket> {
        let (family, mut spare) = match address {
            SocketAddr::V4(_) => (AddressFamily::INET, self.spare_ipv4.borrow_mut()),
            SocketAddr::V6(_) => (AddressFamily::INET6, self.spare_ipv6.borrow_mut()),
        };
        if let Some(socket) = spare.pop() {
            return Ok(TcpSocket::from_std_stream(socket.into()));
        }
        let [first, rest @ ..]: [_; BATCH] = in_child(self.user.as_ref(), || {
            thread::move_into_link_name_space(self.namespace(), None)?;
            let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
            let open = |_| rustix::net::socket_with(family, SocketType::STREAM, flags, None);
            Ok(std::array::from_fn(open))
        })?;
        spare.extend(rest.into_iter().flatten());
        Ok(TcpSocket::from_std_stream(first?.into()))
    }

    /// Every address that something listens on inside.
    pub fn listeners(&self) -> io::Result<Vec<SocketAddr>> {
        let mut text = String::new();
        for mut table in &self.tables {
            table.rewind()?;
            table.read_to_string(&mut text)?;
        }
        Ok(text.lines().filter_map(listening_address).collect())
    }
}

/// Reads a line such as `0: 0100007F:1F90 00000000:0000 0A ...`.
pub(super) fn listening_address(line: &str) -> Option<SocketAddr> {
    let mut columns = line.split_whitespace();
    let (address, port) = columns.nth(1)?.split_once(':')?;
    if columns.nth(1)? != LISTEN {
        return None;
    }
    // Each four bytes are printed as one number of this machine's.
    let mut bytes = hex::decode(address).ok()?;
    if cfg!(target_endian = "little") {
        bytes.chunks_mut(4).for_each(<[u8]>::reverse);
    }
    let address = match <[u8; 4]>::try_from(bytes.as_slice()) {
        Ok(v4) => IpAddr::from(v4),
        Err(_) => IpAddr::from(<[u8; 16]>::try_from(bytes).ok()?),
    };
    Some(SocketAddr::new(address.to_canonical(), u16::from_str_radix(port, 16).ok()?))
}

/// Runs `work` in a child that has entered `user`, and that shares Wrench's memory and descriptors.
/// This thread stands still meanwhile. `work` must not allocate, lock or unwind.
fn in_child<T>(user: Option<&File>, work: impl Fn() -> io::Result<T>) -> io::Result<T> {
    extern "C" fn run(task: *mut c_void) -> c_int {
        // SAFETY: `in_child` passed this reference, and does not run meanwhile.
        let task = unsafe { *task.cast::<&dyn Fn()>() };
        task();
        0
    }
    let enter_and_work = || {
        if let Some(user) = user {
            thread::move_into_link_name_space(user.as_fd(), None)?;
        }
        work()
    };
    let outcome = Cell::new(None);
    let mut task: &dyn Fn() = &|| outcome.set(Some(enter_and_work()));
    // A u128 is aligned as a stack must be.
    let mut stack: Box<[MaybeUninit<u128>]> = Box::new_uninit_slice(STACK_BYTES / 16);
    // SAFETY: the stack and the task outlast the child, and all zeroes is the empty set.
    let pid = unsafe {
        let mut all = zeroed();
        let mut usual = zeroed();
        // No handler of Wrench's may run in the child.
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut usual);
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::CLONE_FILES | libc::SIGCHLD;
        let top = stack.as_mut_ptr_range().end.cast();
        let pid = libc::clone(run, top, flags, (&raw mut task).cast());
        let pid = Pid::from_raw(pid.max(0)).ok_or_else(io::Error::last_os_error);
        libc::pthread_sigmask(libc::SIG_SETMASK, &usual, null_mut());
        pid?
    };
    rustix::io::retry_on_intr(|| waitpid(Some(pid), WaitOptions::empty())).ok();
    outcome.take().unwrap_or_else(|| Err(io::Error::other("the helper process was killed")))
}
