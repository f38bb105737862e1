//! Makes a command's `connect` calls for it, where Landlock cannot tell its own Unix sockets from the host's,
//! and its TCP calls, where it has no network namespace.
//!
//! Letting a checked call go on would not do: another thread could change the address or the socket in between. So
//! Wrench copies both, and connects the copy.

use std::{
    fs::File,
    io,
    os::{
        fd::{AsFd, AsRawFd, FromRawFd, OwnedFd},
        unix::{fs::FileExt, net::UnixStream, process::CommandExt},
    },
    process::{Command, Stdio},
    sync::Arc,
    thread,
};

use rustix::{
    event::{PollFd, PollFlags, poll},
    fs::OFlags,
    io::{Errno, retry_on_intr},
    process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open},
};

use super::{Plan, mounts::checked, own_sockets::OwnSockets};
use crate::process::descriptors;

/// How many of one command's calls may wait at once, each on a thread.
const MAX_WAITING: usize = 256;
const MAX_CAUGHT: usize = 3;
const MAX_ADDRESS: usize = size_of::<libc::sockaddr_storage>();

/// Whether this machine lets Wrench catch a child's calls, and reach into it.
pub fn is_possible() -> bool {
    let rehearse = || -> io::Result<()> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", "read line"]).env_clear().stdin(Stdio::piped());
        let install = || {
            rustix::thread::set_no_new_privs(true)?;
            catch(&[libc::SYS_connect]).map(drop)
        };
        // SAFETY: `install` makes only system calls.
        let mut child = unsafe { command.pre_exec(install) }.spawn()?;
        let socket = take_descriptor(child.id(), 0);
        let memory = File::open(format!("/proc/{}/mem", child.id()));
        child.wait()?;
        socket.and(memory).map(drop)
    };
    // Others also connect by way of `socketcall`.
    cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) && rehearse().is_ok()
}

/// Decides on a command's calls, and makes them.
pub trait Performer: Send + Sync {
    fn perform(&self, call: &Call) -> io::Result<Outcome>;
}

pub enum Outcome {
    Done,
    /// Only for a call that is safe with any arguments, since the command can still change them.
    LeftToCommand,
}

impl Performer for OwnSockets {
    fn perform(&self, call: &Call) -> io::Result<Outcome> {
        self.connect(call.socket.as_fd(), &call.address, call.thread).map(|()| Outcome::Done)
    }
}

/// The command's line to a thread that lasts as long as any of its processes.
pub struct Supervisor {
    line: UnixStream,
    caught: &'static [libc::c_long],
}

impl Supervisor {
    pub fn start(plan: &Plan) -> io::Result<Self> {
        Self::catching(&[libc::SYS_connect], Arc::new(OwnSockets::new(plan)?))
    }

    /// `caught` are among `connect`, `bind` and `listen`.
    pub fn catching(
        caught: &'static [libc::c_long],
        performer: Arc<dyn Performer>,
    ) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        thread::Builder::new().spawn(move || {
            if let Ok((_, Some(listener))) = descriptors::receive(ours.as_fd(), &mut [0]) {
                serve(&Arc::new(Calls { listener, performer }));
            }
        })?;
        Ok(Self { line: theirs, caught })
    }

    /// Runs in the child before its `exec`, so it must not allocate.
    pub fn submit(&self) -> io::Result<()> {
        descriptors::send(self.line.as_fd(), &[0], &[catch(self.caught)?.as_fd()])
    }
}

/// The command's other filter refuses every other architecture's calls.
fn catch(calls: &[libc::c_long]) -> io::Result<OwnedFd> {
    const X32: u32 = 0x4000_0000;
    let step = |code: u32, k, jf| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let skip_unless = |call| step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, call, 1);
    let answer = |action| step(libc::BPF_RET | libc::BPF_K, action, 0);
    let mut steps = [answer(libc::SECCOMP_RET_ALLOW); 4 * MAX_CAUGHT + 2];
    steps[0] = step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0);
    for (place, call) in steps[1..].as_chunks_mut().0.iter_mut().zip(calls) {
        *place = [
            skip_unless(*call as u32),
            answer(libc::SECCOMP_RET_USER_NOTIF),
            skip_unless(*call as u32 | X32),
            answer(libc::SECCOMP_RET_ERRNO | libc::EPERM as u32),
        ];
    }
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // A signal must not restart a call that Wrench is already making.
    let flags =
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    // SAFETY: the program outlives the call, which returns a new descriptor.
    unsafe {
        let mode = libc::SECCOMP_SET_MODE_FILTER;
        let listener = libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program);
        checked(listener)?;
        Ok(OwnedFd::from_raw_fd(listener as i32))
    }
}

struct Calls {
    listener: OwnedFd,
    performer: Arc<dyn Performer>,
}

/// A copy of one call's arguments.
pub struct Call {
    pub number: libc::c_long,
    thread: u32,
    pub socket: OwnedFd,
    /// Empty for `listen`.
    pub address: Vec<u8>,
    /// Only for `listen`.
    pub backlog: i32,
}

impl Calls {
    /// False once no process is left to make one.
    fn wait(&self) -> bool {
        let mut polled = [PollFd::new(&self.listener, PollFlags::IN)];
        retry_on_intr(|| poll(&mut polled, None)).is_ok()
            && polled[0].revents().contains(PollFlags::IN)
    }

    fn receive(&self) -> io::Result<libc::seccomp_notif> {
        // SAFETY: the kernel wants the structure zeroed, and fills it.
        unsafe {
            let mut call: libc::seccomp_notif = std::mem::zeroed();
            let request = libc::SECCOMP_IOCTL_NOTIF_RECV;
            checked(libc::ioctl(self.listener.as_raw_fd(), request, &raw mut call))?;
            Ok(call)
        }
    }

    fn copy(&self, call: &libc::seccomp_notif) -> io::Result<Call> {
        let [descriptor, pointer, length, ..] = call.data.args;
        let number = libc::c_long::from(call.data.nr);
        let length = if number == libc::SYS_listen { 0 } else { length as u32 as usize };
        if length > MAX_ADDRESS {
            return Err(Errno::INVAL.into());
        }
        let mut address = vec![0; length];
        let memory = File::open(format!("/proc/{}/mem", call.pid))?;
        memory.read_exact_at(&mut address, pointer).map_err(|_| Errno::FAULT)?;
        let socket = take_descriptor(call.pid, descriptor as i32)?;
        // Had the caller ended meanwhile, its number might have led to another process.
        // SAFETY: the call reads only the id.
        checked(unsafe {
            let request = libc::SECCOMP_IOCTL_NOTIF_ID_VALID;
            libc::ioctl(self.listener.as_raw_fd(), request, &raw const call.id)
        })?;
        Ok(Call { number, thread: call.pid, socket, address, backlog: pointer as i32 })
    }

    fn perform(&self, id: u64, call: &Call) {
        self.answer(id, self.performer.perform(call));
    }

    fn answer(&self, id: u64, outcome: io::Result<Outcome>) {
        let flags = match outcome {
            Ok(Outcome::LeftToCommand) => libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            _ => 0,
        };
        let error = outcome.err().map_or(0, |it| -it.raw_os_error().unwrap_or(libc::EACCES));
        let response = libc::seccomp_notif_resp { id, val: 0, error, flags };
        let request = libc::SECCOMP_IOCTL_NOTIF_SEND;
        // SAFETY: the call reads only the response.
        let send =
            || checked(unsafe { libc::ioctl(self.listener.as_raw_fd(), request, &response) });
        while send().is_err_and(|it| it.kind() == io::ErrorKind::Interrupted) {}
    }
}

fn serve(calls: &Arc<Calls>) {
    while calls.wait() {
        let Ok(notice) = calls.receive() else { continue };
        let id = notice.id;
        let call = match calls.copy(&notice) {
            Ok(call) => call,
            Err(cause) => {
                calls.answer(id, Err(cause));
                continue;
            }
        };
        let flags = rustix::fs::fcntl_getfl(&call.socket);
        if flags.is_ok_and(|it| it.contains(OFlags::NONBLOCK)) {
            calls.perform(id, &call);
            continue;
        }
        let shared = calls.clone();
        let is_started = Arc::strong_count(calls) <= MAX_WAITING
            && thread::Builder::new().spawn(move || shared.perform(id, &call)).is_ok();
        if !is_started {
            calls.answer(id, Err(Errno::AGAIN.into()));
        }
    }
}

fn take_descriptor(thread: u32, descriptor: i32) -> io::Result<OwnedFd> {
    let status = std::fs::read(format!("/proc/{thread}/status"))?;
    let status = String::from_utf8_lossy(&status);
    let group = status.lines().find_map(|line| line.strip_prefix("Tgid:")?.trim().parse().ok());
    let process =
        pidfd_open(group.and_then(Pid::from_raw).ok_or(Errno::SRCH)?, PidfdFlags::empty())?;
    Ok(pidfd_getfd(process, descriptor, PidfdGetfdFlags::empty())?)
}
