//! Time that stands still while the user is being asked something. Each session has its own.

use std::{
    cell::Cell,
    pin::pin,
    rc::Rc,
    time::{Duration, Instant},
};

use super::{Gauge, Lease};

#[derive(Default)]
pub struct Clock {
    questions: Rc<Gauge>,
    total_paused: Cell<Duration>,
}

/// Holds a clock still until it is dropped.
pub(super) struct Pause {
    clock: Rc<Clock>,
    since: Instant,
    _question: Lease,
}

impl Drop for Pause {
    fn drop(&mut self) {
        self.clock.total_paused.update(|paused| paused + self.since.elapsed());
    }
}

impl Clock {
    pub(super) fn pause(self: &Rc<Self>) -> Pause {
        Pause { clock: self.clone(), since: Instant::now(), _question: self.questions.lease() }
    }

    /// None if `work` takes longer than `limit`, not counting pauses.
    pub(super) async fn timeout<T>(
        &self,
        limit: Duration,
        work: impl Future<Output = T>,
    ) -> Option<T> {
        let mut work = pin!(work);
        let mut left = limit;
        while !left.is_zero() {
            let paused_before = self.total_paused.get();
            let expired = async {
                tokio::time::sleep(left).await;
                self.questions.idle().await;
            };
            tokio::select! {
                biased;
                result = &mut work => return Some(result),
                () = expired => left = (self.total_paused.get() - paused_before).min(limit),
            }
        }
        None
    }
}
