//! Empty VMs, made on another core while this one loads plugins. Making them is half of start-up.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    thread::JoinHandle,
};

use super::bridge::{self, Prelude};

/// A sandboxed VM that has run the prelude, and belongs to no plugin yet.
pub(super) struct Empty {
    pub lua: mlua::Lua,
    pub prelude: Prelude,
}

impl Empty {
    fn new() -> mlua::Result<Self> {
        let first = mlua::Lua::new();
        let prelude = bridge::install(&first)?;
        first.sandbox(true)?;
        // Dropping the first handle collects the garbage, which is then reused. A clone's drop does not.
        Ok(Self { lua: first.clone(), prelude })
    }
}

// SAFETY: every handle to the VM and to its values is in here, and mlua ties none of it to a thread.
unsafe impl Send for Empty {}

struct Spares {
    ready: Vec<Empty>,
    /// How many more are expected to be taken than have been begun.
    wanted: usize,
    has_maker: bool,
}

fn spares() -> MutexGuard<'static, Spares> {
    static SPARES: Mutex<Spares> =
        Mutex::new(Spares { ready: Vec::new(), wanted: 0, has_maker: false });
    SPARES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Says that so many VMs are about to be made.
pub fn expect(count: usize) {
    let mut spares = spares();
    spares.wanted = count.saturating_sub(spares.ready.len());
    if !spares.has_maker {
        // With no thread to be had, `take` makes them all.
        spares.has_maker = std::thread::Builder::new().spawn(make).inspect(send_away).is_ok();
    }
}

fn make() {
    let mut made = None;
    loop {
        let mut spares = spares();
        spares.ready.extend(made);
        let Some(left) = spares.wanted.checked_sub(1) else { return spares.has_maker = false };
        spares.wanted = left;
        drop(spares);
        made = Empty::new().ok();
    }
}

/// Linux may leave a new thread on its parent's core for longer than this one lives.
#[cfg(target_os = "linux")]
fn send_away(thread: &JoinHandle<()>) {
    use std::os::unix::thread::JoinHandleExt;
    let (thread, size) = (thread.as_pthread_t(), size_of::<libc::cpu_set_t>());
    // SAFETY: the thread is not joined or detached, and all zeroes is a valid set. A failure changes nothing.
    unsafe {
        let mut cores: libc::cpu_set_t = std::mem::zeroed();
        libc::sched_getaffinity(0, size, &mut cores);
        libc::CPU_CLR(rustix::thread::sched_getcpu() % (8 * size), &mut cores);
        libc::pthread_setaffinity_np(thread, size, &cores);
    }
}

#[cfg(not(target_os = "linux"))]
fn send_away(_: &JoinHandle<()>) {}

pub(super) fn take() -> mlua::Result<Empty> {
    let mut spares = spares();
    if let Some(empty) = spares.ready.pop() {
        return Ok(empty);
    }
    spares.wanted = spares.wanted.saturating_sub(1);
    drop(spares);
    Empty::new()
}
