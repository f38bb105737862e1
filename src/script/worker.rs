//! Heavy work of a host function, on another thread. To its plugin the call still does not wait.

use std::{cell::Cell, rc::Rc, time::Duration};

use tokio_util::sync::CancellationToken;

use super::{meter::cpu_time, stretch::Stretch};
use crate::kernel::{Result, bail, error, off_thread};

/// Linear work on fewer bytes than this is done on the spot.
const LIGHT_BYTES: usize = 256 << 10;
/// For work that cannot be stopped from outside, and is then left to end by itself.
const LEAST_TIME_LIMIT: Duration = Duration::from_secs(30);

/// Tells heavy work when to give up.
pub struct Job {
    cancel: CancellationToken,
    /// In the thread's CPU time.
    deadline: Duration,
}

impl Job {
    /// For work that is done on the spot.
    pub fn unlimited() -> Self {
        Self { cancel: CancellationToken::new(), deadline: Duration::MAX }
    }

    pub fn check(&self) -> Result<()> {
        if self.deadline != Duration::MAX
            && (self.cancel.is_cancelled() || cpu_time() > self.deadline)
        {
            bail!(Timeout, "the work was stopped");
        }
        Ok(())
    }
}

/// Its CPU time counts as the plugin's.
pub fn offload<T: Send + 'static>(
    work: impl FnOnce(&Job) -> Result<T> + Send + 'static,
) -> Result<T> {
    let Some(stretch) = Stretch::running() else { return work(&Job::unlimited()) };
    let cpu_left = stretch.meter.left();
    let worker = stretch.budget.worker.clone();
    let job = async move {
        let permit = worker.acquire_owned().await;
        off_thread(move |cancel| {
            let _permit = permit;
            let started = cpu_time();
            let result = work(&Job { cancel: cancel.clone(), deadline: started + cpu_left });
            Ok((result, cpu_time() - started))
        })
        .await
    };
    let outcome = Rc::new(Cell::new(None));
    let slot = outcome.clone();
    let time_limit = cpu_left.max(LEAST_TIME_LIMIT);
    stretch.pause(Box::pin(async move {
        slot.set(tokio::time::timeout(time_limit, job).await.ok())
    }))?;
    let late = || error!(Timeout, "the work did not finish within {} s", time_limit.as_secs());
    let (result, cpu) = outcome.take().ok_or_else(late)??;
    stretch.meter.add(cpu);
    if stretch.meter.left().is_zero() {
        return Err(stretch.stop(stretch.meter.timeout()));
    }
    result
}

/// For work that takes time in proportion to `bytes`.
pub fn linear<T: Send + 'static>(
    bytes: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    if bytes < LIGHT_BYTES { Ok(work()) } else { offload(|_| Ok(work())) }
}
