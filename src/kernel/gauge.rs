//! Counts work in progress, so that an unload can wait for it.

use std::{cell::Cell, cell::RefCell, rc::Rc, time::Duration};

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

#[derive(Default)]
pub struct Gauge {
    count: Cell<usize>,
    emptied: Notify,
}

pub struct Lease(Rc<Gauge>);

impl Gauge {
    pub fn lease(self: &Rc<Self>) -> Lease {
        self.count.update(|count| count + 1);
        Lease(self.clone())
    }

    pub fn count(&self) -> usize {
        self.count.get()
    }

    pub async fn idle(&self) {
        while self.count() > 0 {
            self.emptied.notified().await;
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.0.count.update(|count| count - 1);
        if self.0.count() == 0 {
            self.0.emptied.notify_waiters();
        }
    }
}

/// What is running in one plugin, and what it has used.
#[derive(Default)]
pub struct Activity {
    pub calls: Rc<Gauge>,
    pub shields: Rc<Gauge>,
    pub cpu: Cell<Duration>,
    pub memory: Cell<usize>,
    /// Notified when an unload starts to wait for the calls.
    pub draining: Notify,
    evicted: RefCell<CancellationToken>,
}

impl Activity {
    /// Fires when the calls that are running now must end.
    pub fn eviction(&self) -> CancellationToken {
        self.evicted.borrow().clone()
    }

    /// Gives running calls `grace` to finish, and shielded ones the time they asked for.
    pub(super) async fn drain(&self, grace: Duration) {
        self.draining.notify_waiters();
        tokio::time::timeout(grace, self.calls.idle()).await.ok();
        // A plugin that keeps starting new shields must not hold the queue for ever.
        tokio::time::timeout(Duration::from_secs(30), self.shields.idle()).await.ok();
        self.evicted.take().cancel();
    }
}
