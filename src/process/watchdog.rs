//! A second process that cleans up if Wrench is killed: it ends what commands left running, and removes temporary folders.
//!
//! It reads a socket from Wrench, which the kernel closes however Wrench ends. It needs `/proc`, and so Linux.

use std::{
    cell::RefCell,
    collections::HashSet,
    fs::File,
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::{fs::MetadataExt, net::UnixStream, process::CommandExt},
    },
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::{
        LazyLock,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use rustix::process::{self, Pid, Signal};
use serde::{Deserialize, Serialize};

use super::descriptors;

/// A variable that tells which command a process stems from. Its value starts with `RUN`.
pub(super) const MARK: &str = "WRENCH_JOB";
pub(super) static RUN: LazyLock<String> = LazyLock::new(|| format!("{:016x}", fastrand::u64(..)));

/// The `argv[0]` that makes Wrench's binary a watchdog.
const NAME: &str = "wrench-watchdog";
const KILL_TIMEOUT: Duration = Duration::from_secs(10);

static IS_AVAILABLE: AtomicBool = AtomicBool::new(false);

struct Watchdog {
    process: Child,
    socket: UnixStream,
}

thread_local! {
    static WATCHDOG: RefCell<Option<Watchdog>> = const { RefCell::new(None) };
}

#[derive(Serialize, Deserialize)]
enum Message {
    Started {
        session: i32,
    },
    Ended {
        session: i32,
    },
    /// Comes with a descriptor.
    Namespace,
    Folder(PathBuf),
}

/// To be called first in `main`. In a watchdog, it does not return.
pub fn take_over_if_asked() {
    let mut arguments = std::env::args_os();
    if arguments.next().is_some_and(|name| name == NAME)
        && let Some(run) = arguments.next()
    {
        watch(&run.to_string_lossy());
        std::process::exit(0);
    }
    IS_AVAILABLE.store(cfg!(target_os = "linux"), Ordering::Relaxed);
}

pub fn remove_after_death(folder: &Path) {
    send(&Message::Folder(folder.to_owned()));
}

/// Names an IPC namespace that only Wrench's commands enter. They can drop their mark and their session, but not this.
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub fn claim_namespace(ipc: &File) {
    send_with(&Message::Namespace, &[ipc.as_fd()]);
}

/// A command's session, which the watchdog knows of until this is dropped and its number may pass to another.
pub(super) struct Session(Pid);

impl Session {
    pub fn new(leader: Pid) -> Self {
        send(&Message::Started { session: leader.as_raw_pid() });
        Self(leader)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if pid().is_some() {
            send(&Message::Ended { session: self.0.as_raw_pid() });
        }
    }
}

pub(super) fn pid() -> Option<Pid> {
    let pid = |watchdog: &Watchdog| Pid::from_child(&watchdog.process);
    WATCHDOG.try_with(|it| it.borrow().as_ref().map(pid)).ok().flatten()
}

pub(super) fn ensure_running() {
    if pid().is_none() && IS_AVAILABLE.load(Ordering::Relaxed) {
        WATCHDOG.set(start().ok());
    }
}

/// For when Wrench has cleaned up by itself.
pub(super) fn dismiss() {
    if let Some(mut watchdog) = WATCHDOG.take() {
        watchdog.process.kill().ok();
        watchdog.process.wait().ok();
    }
}

fn start() -> std::io::Result<Watchdog> {
    let (socket, theirs) = UnixStream::pair()?;
    let mut command = Command::new("/proc/self/exe");
    // In a group of its own, it is spared by a signal to the terminal's.
    command.arg0(NAME).arg(&*RUN).env_clear().current_dir("/").process_group(0);
    command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null());
    Ok(Watchdog { process: command.spawn()?, socket })
}

fn send(message: &Message) {
    send_with(message, &[]);
}

fn send_with(message: &Message, files: &[BorrowedFd<'_>]) {
    ensure_running();
    let Ok(json) = serde_json::to_string(message) else { return };
    WATCHDOG.with_borrow(|watchdog| {
        if let Some(watchdog) = watchdog {
            descriptors::send(watchdog.socket.as_fd(), (json + "\n").as_bytes(), files).ok();
        }
    });
}

#[derive(Default)]
struct Remains {
    mark: String,
    sessions: HashSet<i32>,
    /// Held open, so that their numbers pass to no other namespace.
    namespaces: Vec<File>,
    folders: Vec<PathBuf>,
}

impl Remains {
    /// Returns when Wrench has ended.
    fn gather(&mut self) {
        let mut unread = Vec::new();
        let mut block = [0; 4096];
        while let Ok((length @ 1.., file)) =
            descriptors::receive(rustix::stdio::stdin(), &mut block)
        {
            self.namespaces.extend(file.map(File::from));
            unread.extend(&block[..length]);
            while let Some(end) = memchr::memchr(b'\n', &unread) {
                let line: Vec<u8> = unread.drain(..=end).collect();
                if let Ok(message) = serde_json::from_slice(&line) {
                    self.note(message);
                }
            }
        }
    }

    fn note(&mut self, message: Message) {
        match message {
            Message::Started { session } => drop(self.sessions.insert(session)),
            Message::Ended { session } => drop(self.sessions.remove(&session)),
            Message::Folder(folder) => self.folders.push(folder),
            Message::Namespace => {}
        }
    }

    fn includes(&self, pid: Pid) -> bool {
        let Some(session) = living_session(pid) else { return false };
        let identity = |metadata: std::fs::Metadata| (metadata.dev(), metadata.ino());
        let is_confined = std::fs::metadata(format!("/proc/{pid}/ns/ipc")).is_ok_and(|own| {
            let own = identity(own);
            self.namespaces.iter().flat_map(File::metadata).any(|it| identity(it) == own)
        });
        let variables = || std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        is_confined
            || self.sessions.contains(&session)
            || memchr::memmem::find(&variables(), self.mark.as_bytes()).is_some()
    }

    fn processes(&self) -> Vec<Pid> {
        let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        let pids = entries.filter_map(|it| Pid::from_raw(it.file_name().to_str()?.parse().ok()?));
        pids.filter(|pid| self.includes(*pid)).collect()
    }
}

/// None for a process that has ended.
fn living_session(pid: Pid) -> Option<i32> {
    let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let (_, after_name) = stat.rsplit_once(") ")?;
    let mut fields = after_name.split(' ');
    fields.next().filter(|state| *state != "Z")?;
    fields.nth(2)?.parse().ok()
}

fn watch(run: &str) {
    let mut remains = Remains { mark: format!("{MARK}={run}"), ..Remains::default() };
    remains.gather();
    let started = Instant::now();
    loop {
        let living = remains.processes();
        if living.is_empty() || started.elapsed() > KILL_TIMEOUT {
            break;
        }
        for pid in living {
            process::kill_process(pid, Signal::KILL).ok();
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    for folder in remains.folders {
        std::fs::remove_dir_all(folder).ok();
    }
}
