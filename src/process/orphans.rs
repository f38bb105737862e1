//! Reaps commands, and finds and ends the processes that they leave behind.
//!
//! On Linux, Wrench adopts them, so that even one that called `setsid` stays its descendant.
//! Elsewhere only a command's process group is in reach.

use std::{
    cell::{Cell, RefCell},
    collections::{HashMap, HashSet},
    io,
    os::unix::process::ExitStatusExt,
    process::ExitStatus,
    rc::Rc,
    time::{Duration, Instant},
};

use rustix::process::{self, Pid, Signal, WaitOptions};
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::SetOnce,
};

use super::watchdog;

const GRACE: Duration = Duration::from_millis(300);
const KILL_TIMEOUT: Duration = Duration::from_secs(2);

thread_local! {
    /// Children whose exit status someone is waiting for.
    static EXPECTED: RefCell<HashMap<Pid, Rc<SetOnce<ExitStatus>>>> = RefCell::default();
    static ADOPTING: Cell<bool> = const { Cell::new(false) };
}

/// From now on, reaps each child when it ends.
pub(super) fn adopt() -> io::Result<()> {
    if ADOPTING.get() {
        return Ok(());
    }
    #[cfg(target_os = "linux")]
    process::set_child_subreaper(Some(process::getpid())).ok();
    let mut deaths = signal(SignalKind::child())?;
    // Whoever started Wrench may have left it blocked.
    super::signals::mask(libc::SIG_UNBLOCK, libc::SIGCHLD);
    ADOPTING.set(true);
    tokio::task::spawn_local(async move {
        while deaths.recv().await.is_some() {
            EXPECTED
                .with_borrow_mut(|expected| expected.retain(|pid, exit| still_runs(*pid, exit)));
            adopted();
        }
    });
    Ok(())
}

/// The status that the child will end with.
pub(super) fn expect(pid: Pid) -> Rc<SetOnce<ExitStatus>> {
    EXPECTED.with_borrow_mut(|expected| expected.entry(pid).or_default().clone())
}

fn still_runs(pid: Pid, exit: &SetOnce<ExitStatus>) -> bool {
    let Some(ended) = process::waitpid(Some(pid), WaitOptions::NOHANG).transpose() else {
        return true;
    };
    exit.set(ExitStatus::from_raw(ended.map_or(0, |(_, status)| status.as_raw()))).ok();
    false
}

fn listed(file: impl AsRef<std::path::Path>) -> Vec<Pid> {
    let text = std::fs::read_to_string(file).unwrap_or_default();
    text.split_whitespace().filter_map(|word| Pid::from_raw(word.parse().ok()?)).collect()
}

/// The adopted processes that still run. The others are reaped.
fn adopted() -> Vec<Pid> {
    let mut children = listed("/proc/thread-self/children");
    children.retain(|pid| {
        Some(*pid) != watchdog::pid()
            && !EXPECTED.with_borrow(|expected| expected.contains_key(pid))
            && matches!(process::waitpid(Some(*pid), WaitOptions::NOHANG), Ok(None))
    });
    children
}

fn with_descendants(mut found: Vec<Pid>) -> Vec<Pid> {
    let mut next = 0;
    while let Some(pid) = found.get(next) {
        let threads =
            std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
        found.extend(
            threads.flat_map(|thread| listed(thread.path().join("children"))).collect::<Vec<_>>(),
        );
        next += 1;
    }
    found
}

/// The living processes that stem from the command `leader`.
pub(super) fn family(leader: Pid, mark: &str) -> Vec<Pid> {
    if cfg!(not(target_os = "linux")) {
        return process::test_kill_process_group(leader).map_or(Vec::new(), |()| vec![leader]);
    }
    let belongs = |pid: &Pid| {
        let variables = || std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        process::getsid(Some(*pid)) == Ok(leader)
            || memchr::memmem::find(&variables(), mark.as_bytes()).is_some()
    };
    let running = EXPECTED.with_borrow(|expected| expected.contains_key(&leader)).then_some(leader);
    with_descendants(adopted().into_iter().filter(belongs).chain(running).collect())
}

/// Sends TERM to what `find` returns, and KILL to whatever it still returns after a moment.
pub(super) async fn end(find: impl Fn() -> Vec<Pid>) {
    let started = Instant::now();
    let mut warned = HashSet::new();
    loop {
        let living = find();
        if living.is_empty() || started.elapsed() > KILL_TIMEOUT {
            return;
        }
        let signal = if started.elapsed() < GRACE { Signal::TERM } else { Signal::KILL };
        for pid in living.into_iter().filter(|pid| warned.insert(*pid) || signal == Signal::KILL) {
            process::kill_process_group(pid, signal)
                .or_else(|_| process::kill_process(pid, signal))
                .ok();
        }
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
}

/// For when Wrench ends: whatever no command could be found to answer for.
pub async fn end_all() {
    if ADOPTING.get() {
        end(|| with_descendants(adopted())).await;
    }
    watchdog::dismiss();
}
