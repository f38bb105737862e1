//! What one plugin may use, shared by its own VM and those of its scripts.

use std::{
    cell::{Cell, RefCell},
    rc::{Rc, Weak},
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::sync::{Mutex, MutexGuard, Semaphore, watch};

use super::machine::Machine;
use crate::kernel::{Error, Origin, Result, bail, error};

/// A plugin that has run for this long, with hardly a break, lets the rest of Wrench run first.
const LONGEST_STREAK: Duration = Duration::from_millis(40);
const SHORTEST_BREAK: Duration = Duration::from_millis(2);
/// One value that leaves a plugin has to fit, whatever its `memory_mb`.
const LEAST_HELD: usize = 128 << 20;
const MAX_WORKERS: usize = 3;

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

pub struct Budget {
    pub(super) plugin: Rc<str>,
    pub(super) limits: Limits,
    /// Its threads for heavy work, which may outlast the call that started it.
    pub(super) workers: Arc<Semaphore>,
    machines: RefCell<Vec<Weak<dyn Machine>>>,
    /// Held from one wait to the next, even while the code is paused, so that a plugin's code never interleaves.
    turn: Mutex<()>,
    streak: Cell<Duration>,
    last_ran: Cell<Instant>,
    vm_bytes: Cell<usize>,
    held_bytes: Cell<usize>,
    changes: watch::Sender<()>,
}

/// Memory that the host holds for a plugin, until this is dropped.
pub struct Charge {
    budget: Rc<Budget>,
    bytes: usize,
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.budget.held_bytes.update(|held| held - self.bytes);
    }
}

impl Budget {
    pub fn new(plugin: Rc<str>, limits: Limits) -> Rc<Self> {
        Rc::new(Self {
            plugin,
            limits,
            workers: Arc::new(Semaphore::new(MAX_WORKERS)),
            machines: RefCell::default(),
            turn: Mutex::default(),
            streak: Cell::default(),
            last_ran: Cell::new(Instant::now()),
            vm_bytes: Cell::default(),
            held_bytes: Cell::default(),
            changes: watch::Sender::default(),
        })
    }

    pub(super) async fn take_turn(&self) -> MutexGuard<'_, ()> {
        let turn = match self.turn.try_lock() {
            Ok(turn) => turn,
            Err(_) => self.turn.lock().await,
        };
        if self.last_ran.get().elapsed() > SHORTEST_BREAK {
            self.streak.take();
        } else if self.streak.get() > LONGEST_STREAK {
            tokio::task::yield_now().await;
            self.streak.take();
        }
        turn
    }

    /// Ends once the code that is running, or about to, has reached a wait.
    pub async fn next_wait(&self) {
        drop(self.turn.lock().await);
    }

    pub(super) fn add_machine(&self, machine: Weak<dyn Machine>) {
        let mut machines = self.machines.borrow_mut();
        machines.retain(|it| it.strong_count() > 0);
        machines.push(machine);
    }

    /// A script lives until its functions are collected, and a VM that only holds them feels no need to.
    pub async fn free_unused_scripts(&self) {
        let _turn = self.turn.lock().await;
        let machines: Vec<_> = self.machines.borrow().iter().filter_map(Weak::upgrade).collect();
        if machines.len() < 2 || self.vm_bytes() < self.memory_limit() / 4 {
            return;
        }
        for machine in machines {
            machine.lua().gc_collect().ok();
        }
        tokio::task::yield_now().await;
    }

    pub(super) fn ran_for(&self, time: Duration) {
        self.streak.update(|streak| streak + time);
        self.last_ran.set(Instant::now());
    }

    /// Fires when its code has run for anything but a query, so that its state may be another.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    pub(super) fn note_change(&self) {
        if self.changes.receiver_count() > 0 && !Origin::current().is_query() {
            self.changes.send_replace(());
        }
    }

    fn memory_limit(&self) -> usize {
        usize::try_from(self.limits.memory_mb.saturating_mul(1 << 20)).unwrap_or(usize::MAX)
    }

    /// What all of its VMs use.
    pub(super) fn vm_bytes(&self) -> usize {
        self.vm_bytes.get()
    }

    pub(super) fn recount_vm(&self, before: usize, now: usize) {
        self.vm_bytes.update(|total| total - before + now);
    }

    /// The most that a VM may grow to, of whose memory `counted` bytes are in the total.
    pub(super) fn room_for_vm(&self, counted: usize) -> usize {
        // To mlua, a limit of 0 is none.
        self.memory_limit().saturating_sub(self.vm_bytes() - counted).max(1)
    }

    pub(super) fn out_of_memory(&self) -> Error {
        let plugin = &self.plugin;
        let limit = self.limits.memory_mb;
        let hint = "keep less, or raise `memory_mb` in its row";
        error!(Limit, "the plugin `{plugin}` ran out of its {limit} MB of memory; {hint}")
    }

    pub fn charge(self: &Rc<Self>, bytes: usize) -> Result<Charge> {
        let limit = self.memory_limit().saturating_mul(2).max(LEAST_HELD);
        if self.held_bytes.get().saturating_add(bytes) > limit {
            bail!(
                Limit,
                "Wrench would hold more than {} MB for the plugin `{}`; pass less at once, or raise `memory_mb` in its row",
                limit >> 20,
                self.plugin
            );
        }
        self.held_bytes.update(|held| held + bytes);
        Ok(Charge { budget: self.clone(), bytes })
    }
}
