//! The CPU budget of a VM: how long it may run without waiting for anything.

use std::{
    cell::{Cell, RefCell},
    sync::atomic::{AtomicU64, Ordering},
    time::{Duration, Instant},
};

use rustix::time::{ClockId, clock_gettime};

use crate::kernel::{Error, error};

#[derive(Clone, Copy, PartialEq)]
pub struct Limits {
    pub memory_mb: u64,
    pub cpu_ms: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { memory_mb: 64, cpu_ms: 5000 }
    }
}

/// Ctrl-C spares code that has run for less than this, which is about to yield anyway.
const BRIEF: Duration = Duration::from_millis(100);

#[cfg(target_os = "linux")]
const CHEAP_CLOCK: ClockId = ClockId::MonotonicCoarse;
#[cfg(not(target_os = "linux"))]
const CHEAP_CLOCK: ClockId = ClockId::Monotonic;

static INTERRUPTS: AtomicU64 = AtomicU64::new(0);

/// Stops Lua that is hogging the thread. For other threads to call.
pub fn interrupt() {
    INTERRUPTS.fetch_add(1, Ordering::Relaxed);
}

#[derive(Default)]
pub(super) struct Meter {
    started: Cell<Option<Instant>>,
    /// Reading it is a system call, which a stretch that ends within a tick is spared.
    cpu_at_first_tick: Cell<Option<Duration>>,
    interrupts: Cell<u64>,
    tick: Cell<i64>,
    pub was_interrupted: Cell<bool>,
    /// Stays set until the VM is left, so that `pcall` cannot swallow it.
    pub tripped: RefCell<Option<Error>>,
}

fn cpu_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

fn tick() -> i64 {
    clock_gettime(CHEAP_CLOCK).tv_nsec >> 20
}

impl Meter {
    pub fn start(&self) {
        self.started.set(Some(Instant::now()));
        self.cpu_at_first_tick.take();
        self.tick.set(tick());
        self.interrupts.set(INTERRUPTS.load(Ordering::Relaxed));
    }

    pub fn elapsed(&self) -> Duration {
        self.started.get().map_or(Duration::ZERO, |started| started.elapsed())
    }

    /// Called at every Lua call and loop, so it reads the costly clock only once a millisecond.
    pub fn check(&self, limits: Limits) -> Option<Error> {
        let tick = tick();
        if self.tick.replace(tick) == tick {
            return None;
        }
        let now = cpu_time();
        self.cpu_at_first_tick.update(|first| first.or(Some(now)));
        let spent = now.saturating_sub(self.cpu_at_first_tick.get()?);
        if spent > BRIEF && INTERRUPTS.load(Ordering::Relaxed) != self.interrupts.get() {
            self.was_interrupted.set(true);
            return Some(error!(Cancelled, "interrupted"));
        }
        let hint = "look for an endless loop, call ctx.sleep(0) in long work, or raise `cpu_ms` in its row";
        (spent.as_millis() > limits.cpu_ms.into()).then(|| {
            error!(Timeout, "the plugin used {} ms of CPU without yielding; {hint}", limits.cpu_ms)
        })
    }
}
