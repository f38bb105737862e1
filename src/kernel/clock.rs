//! Deadlines that stand still while the user is being asked something.

use std::{
    cell::Cell,
    pin::pin,
    rc::Rc,
    time::{Duration, Instant},
};

use super::{Gauge, Result, bail};

#[derive(Default)]
pub struct Clock {
    questions: Rc<Gauge>,
    paused: Cell<Duration>,
}

impl Clock {
    pub async fn paused<T>(&self, question: impl Future<Output = T>) -> T {
        let (_lease, since) = (self.questions.lease(), Instant::now());
        let answer = question.await;
        self.paused.update(|paused| paused + since.elapsed());
        answer
    }

    pub async fn within<T>(
        &self,
        limit: Duration,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let mut work = pin!(work);
        let mut left = limit;
        while !left.is_zero() {
            let paused = self.paused.get();
            let expired = async {
                tokio::time::sleep(left).await;
                self.questions.idle().await;
            };
            tokio::select! {
                biased;
                result = &mut work => return result,
                () = expired => left = (self.paused.get() - paused).min(limit),
            }
        }
        bail!(Timeout, "it did not finish within {} ms", limit.as_millis())
    }
}
