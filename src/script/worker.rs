//! Heavy work of a host function, on another thread. To its plugin the call still does not wait.

use std::{
    cell::Cell,
    pin::Pin,
    rc::Rc,
    sync::Arc,
    task::{Context, Poll, Wake, Waker},
    thread::{self, Thread},
    time::{Duration, Instant},
};

use tokio::task::coop::unconstrained;
use tokio_util::sync::CancellationToken;

use super::{
    meter::cpu_time,
    stretch::{Stretch, checkpoint},
};
use crate::kernel::{Result, bail, error, off_thread};

/// Linear work on fewer bytes than this is done on the spot.
const LIGHT_BYTES: usize = 256 << 10;
/// For work that cannot be stopped from outside, and is then left to end by itself.
const LEAST_TIME_LIMIT: Duration = Duration::from_secs(30);

/// Tells heavy work when to give up.
pub enum Job {
    OnTheSpot,
    OffThread {
        cancel: CancellationToken,
        /// In the thread's CPU time.
        deadline: Duration,
    },
}

impl Job {
    pub fn check(&self) -> Result<()> {
        let Self::OffThread { cancel, deadline } = self else { return checkpoint() };
        if cancel.is_cancelled() || cpu_time() > *deadline {
            bail!(Timeout, "the work was stopped");
        }
        Ok(())
    }
}

/// Its CPU time counts as the plugin's.
pub fn offload<T: Send + 'static>(
    work: impl FnOnce(&Job) -> Result<T> + Send + 'static,
) -> Result<T> {
    let Some(stretch) = Stretch::running() else { return work(&Job::OnTheSpot) };
    let cpu_left = stretch.meter.left();
    let workers = stretch.budget.workers.clone();
    let mut job = Box::pin(unconstrained(async move {
        let permit = workers.acquire_owned().await;
        off_thread(move |cancel| {
            let _permit = permit;
            let started = cpu_time();
            let job = Job::OffThread { cancel: cancel.clone(), deadline: started + cpu_left };
            let result = work(&job);
            Ok((result, cpu_time() - started))
        })
        .await
    }));
    let (result, cpu) = match block_on(job.as_mut(), stretch.meter.left_of_first_slice()) {
        Some(outcome) => outcome?,
        None => pause_for(&stretch, job, cpu_left.max(LEAST_TIME_LIMIT))??,
    };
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

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Keeps the thread for at most `patience`, so that brief code is not paused, and so not cancelled halfway.
fn block_on<T>(mut job: Pin<&mut impl Future<Output = T>>, patience: Duration) -> Option<T> {
    let deadline = Instant::now() + patience;
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    loop {
        if let Poll::Ready(outcome) = job.as_mut().poll(&mut Context::from_waker(&waker)) {
            return Some(outcome);
        }
        thread::park_timeout(deadline.checked_duration_since(Instant::now())?);
    }
}

fn pause_for<T: 'static>(
    stretch: &Stretch,
    job: impl Future<Output = T> + 'static,
    time_limit: Duration,
) -> Result<T> {
    let outcome = Rc::new(Cell::new(None));
    let slot = outcome.clone();
    stretch.pause(Box::pin(async move {
        slot.set(tokio::time::timeout(time_limit, job).await.ok());
    }))?;
    let late = || error!(Timeout, "the work did not finish within {} s", time_limit.as_secs());
    outcome.take().ok_or_else(late)
}
