//! Namespaces, Landlock and seccomp, which a child enters before its `exec`.
//!
//! The user, network and IPC namespaces are made once and shared: they are slow to make, and a
//! server that one command starts should be in reach of the next. Each command gets its own mounts.

use std::{
    cell::OnceCell,
    ffi::CStr,
    fs::File,
    io,
    os::{
        fd::{AsFd, AsRawFd},
        unix::process::CommandExt,
    },
    process::{Command, Stdio},
    rc::Rc,
};

use rustix::{
    fs::{Mode, OFlags},
    process,
    thread::{self, CapabilitySet, CapabilitySets, UnshareFlags},
};
use seccompiler::BpfProgram;

use super::{
    Backend, Description, Loopback, Plan,
    backend::Confinement,
    filters::{self, SocketGuard},
    loopback,
    mounts::{Mounts, checked},
    supervisor::{self, Supervisor},
};
use crate::process::{Confine, watchdog};

/// Enough for root to work with files as usual, and nothing that could lift the confinement.
pub(super) const KEPT: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::NET_BIND_SERVICE);

struct Namespaces {
    /// Root needs none, and inside one would lose its say over other users' files.
    user: Option<File>,
    net: File,
    ipc: File,
    seccomp: BpfProgram,
}

pub struct Confiner {
    landlock: i32,
    sockets: SocketGuard,
    shared: Rc<Namespaces>,
    proxied: OnceCell<Rc<Loopback>>,
}

impl Backend for Confiner {
    fn describe(&self) -> Description {
        let gaps = self.gaps().iter().map(|gap| format!("on this kernel, {gap}")).collect();
        Description { means: "namespaces, Landlock and seccomp", gaps }
    }

    fn confine(&self, plan: &Plan) -> io::Result<Confinement> {
        Ok(Confinement { enter: Some(self.prepare(plan)?), ..Confinement::default() })
    }

    fn proxied_loopback(&self) -> io::Result<Option<Rc<Loopback>>> {
        if self.proxied.get().is_none() {
            let loopback = loopback::Loopback::new(self.shared.user.as_ref(), raise_loopback)?;
            self.proxied.set(Rc::new(Loopback::Own(loopback))).ok();
        }
        Ok(self.proxied.get().cloned())
    }

    fn can_substitute(&self) -> bool {
        true
    }
}

impl Confiner {
    pub fn probe() -> Result<Self, String> {
        let landlock = filters::landlock_version();
        if landlock < 2 {
            return Err(
                "this kernel lacks Landlock 2 (Linux 5.19, with `landlock` in its lsm= list)"
                    .to_owned(),
            );
        }
        let sockets = match landlock {
            9.. => SocketGuard::Landlock,
            _ if supervisor::is_possible() => SocketGuard::Supervisor,
            _ => SocketGuard::Seccomp,
        };
        let seccomp =
            filters::seccomp(sockets).map_err(|cause| format!("no seccomp filter: {cause}"))?;
        let as_root =
            process::geteuid().is_root().then(|| namespaces(false, &seccomp).ok()).flatten();
        let shared = as_root.map_or_else(|| namespaces(true, &seccomp), Ok).map_err(|cause| {
            format!(
                "unprivileged user namespaces are not allowed here ({cause}); see the sysctls \
                 user.max_user_namespaces and kernel.apparmor_restrict_unprivileged_userns"
            )
        })?;
        watchdog::claim_namespace(&shared.ipc);
        Ok(Self { landlock, sockets, shared: Rc::new(shared), proxied: OnceCell::new() })
    }

    pub fn gaps(&self) -> Vec<&'static str> {
        let gaps = [
            (self.landlock < 6, "commands can signal your other processes (needs Landlock 6)"),
            (
                self.sockets == SocketGuard::Seccomp,
                "commands cannot use Unix sockets, even their own (needs Landlock 9)",
            ),
        ];
        gaps.into_iter().filter_map(|(applies, gap)| applies.then_some(gap)).collect()
    }

    pub fn prepare(&self, plan: &Plan) -> io::Result<Confine> {
        let mounts = Mounts::new(plan)?;
        let ruleset = filters::landlock(plan).map_err(io::Error::other)?;
        let ruleset = ruleset.ok_or_else(|| io::Error::other("Landlock is not enforced"))?;
        let shared = self.shared.clone();
        let network = plan.network;
        let proxied = plan.proxied.clone();
        let is_supervised = self.sockets == SocketGuard::Supervisor;
        let supervisor = is_supervised.then(|| Supervisor::start(plan)).transpose()?;
        Ok(Box::new(move || {
            let net = (!network && proxied.is_none()).then_some(&shared.net);
            for namespace in shared.user.iter().chain(net).chain([&shared.ipc]) {
                thread::move_into_link_name_space(namespace.as_fd(), None)?;
            }
            if let Some(Loopback::Own(loopback)) = proxied.as_deref() {
                thread::move_into_link_name_space(loopback.namespace(), None)?;
            }
            mounts.enter()?;
            // SAFETY: sets flags only. What Wrench itself inherited would lead out of the sandbox.
            checked(unsafe {
                libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC)
            })?;
            let kept = thread::capabilities(None)?.permitted & KEPT;
            thread::set_capabilities(
                None,
                CapabilitySets {
                    effective: kept,
                    permitted: kept,
                    inheritable: CapabilitySet::empty(),
                },
            )?;
            thread::set_no_new_privs(true)?;
            // SAFETY: takes an open descriptor and flags, and touches no memory.
            checked(unsafe {
                libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0)
            })?;
            supervisor.as_ref().map_or(Ok(()), Supervisor::submit)?;
            seccompiler::apply_filter(&shared.seccomp).map_err(|_| io::Error::last_os_error())
        }))
    }
}

/// Makes the shared namespaces in a short-lived child, and keeps them open.
fn namespaces(with_user: bool, seccomp: &BpfProgram) -> io::Result<Namespaces> {
    let uid = process::geteuid().as_raw();
    let gid = process::getegid().as_raw();
    let users = format!("{uid} {uid} 1");
    let groups = format!("{gid} {gid} 1");
    let create = move || -> io::Result<()> {
        let user = if with_user { UnshareFlags::NEWUSER } else { UnshareFlags::empty() };
        // SAFETY: the child has one thread, and its descriptor table is not among the flags.
        unsafe { thread::unshare_unsafe(user | UnshareFlags::NEWNET | UnshareFlags::NEWIPC) }?;
        if with_user {
            write(c"/proc/self/setgroups", "deny")?;
            write(c"/proc/self/uid_map", &users)?;
            write(c"/proc/self/gid_map", &groups)?;
        }
        raise_loopback()?;
        Mounts::rehearse()
    };
    let mut command = Command::new("/bin/sh");
    command.args(["-c", "read line"]).env_clear().stdin(Stdio::piped());
    // SAFETY: `create` makes only system calls, on data prepared above.
    let mut holder = unsafe { command.pre_exec(create) }.spawn()?;
    let open = |name| File::open(format!("/proc/{}/ns/{name}", holder.id()));
    let user = with_user.then(|| open("user"));
    let net = open("net");
    let ipc = open("ipc");
    holder.wait()?;
    Ok(Namespaces { user: user.transpose()?, net: net?, ipc: ipc?, seccomp: seccomp.clone() })
}

fn write(path: &CStr, text: &str) -> io::Result<()> {
    rustix::io::write(rustix::fs::open(path, OFlags::WRONLY, Mode::empty())?, text.as_bytes())?;
    Ok(())
}

fn raise_loopback() -> io::Result<()> {
    let socket = rustix::net::socket(
        rustix::net::AddressFamily::INET,
        rustix::net::SocketType::DGRAM,
        None,
    )?;
    // SAFETY: all zeroes is a valid `ifreq`, and the call reads only that.
    unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        checked(libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request))
    }
}
