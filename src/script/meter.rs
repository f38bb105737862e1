//! The CPU time of one stretch of a plugin's code, and when that must pause or end.

use std::{cell::Cell, time::Duration};

use rustix::time::{ClockId, clock_gettime};

use crate::kernel::{Error, error};

/// Code that waits sooner than this is never paused, and so never cancelled halfway.
const FIRST_SLICE: Duration = Duration::from_millis(40);
const SLICE: Duration = Duration::from_millis(8);

#[cfg(target_os = "linux")]
const CHEAP_CLOCK: ClockId = ClockId::MonotonicCoarse;
#[cfg(not(target_os = "linux"))]
const CHEAP_CLOCK: ClockId = ClockId::Monotonic;

pub(super) enum Reading {
    GoOn,
    Pause,
    Spent,
}

pub(super) struct Meter {
    limit: Duration,
    spent: Cell<Duration>,
    next_pause: Cell<Duration>,
    /// Reading it is a system call, which a stretch that ends within a tick is spared.
    last_cpu_time: Cell<Option<Duration>>,
    tick: Cell<i64>,
}

/// Of the calling thread.
pub(super) fn cpu_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

fn tick() -> i64 {
    clock_gettime(CHEAP_CLOCK).tv_nsec >> 20
}

impl Meter {
    pub fn new(cpu_ms: u64) -> Self {
        Self {
            limit: Duration::from_millis(cpu_ms),
            spent: Cell::default(),
            next_pause: Cell::new(FIRST_SLICE),
            last_cpu_time: Cell::default(),
            tick: Cell::new(tick()),
        }
    }

    /// Called at every Lua call and loop, so it reads the costly clock only once a millisecond.
    pub fn read(&self) -> Reading {
        let tick = tick();
        if self.tick.replace(tick) == tick {
            return Reading::GoOn;
        }
        let now = cpu_time();
        let last = self.last_cpu_time.replace(Some(now)).unwrap_or(now);
        self.add(now.saturating_sub(last));
        if self.left().is_zero() {
            return Reading::Spent;
        }
        if self.spent.get() < self.next_pause.get() {
            return Reading::GoOn;
        }
        self.next_pause.set(self.spent.get() + SLICE);
        Reading::Pause
    }

    /// What the thread did during a pause is not this stretch's.
    pub fn resume(&self) {
        self.last_cpu_time.set(Some(cpu_time()));
    }

    pub fn add(&self, time: Duration) {
        self.spent.update(|spent| spent + time);
    }

    pub fn left(&self) -> Duration {
        self.limit.saturating_sub(self.spent.get())
    }

    pub fn left_of_first_slice(&self) -> Duration {
        FIRST_SLICE.saturating_sub(self.spent.get())
    }

    pub fn timeout(&self) -> Error {
        let hint = "look for an endless loop, call ctx.sleep(0) in long work, or raise `cpu_ms` in its row";
        let limit = self.limit.as_millis();
        error!(Timeout, "the plugin used {limit} ms of CPU without yielding; {hint}")
    }
}
