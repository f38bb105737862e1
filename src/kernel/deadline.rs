//! Deadlines, on the clock of whoever the running code works for.

use std::time::Duration;

use super::{Origin, Result, bail};

/// Raises `timeout:` if `work` takes longer than `limit`. Time that the user takes to answer is not counted.
pub async fn within<T>(limit: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
    let mut origin = Origin::current();
    let clock = origin.clock();
    match clock.timeout(limit, origin.run(work)).await {
        Some(result) => result,
        None => bail!(Timeout, "it did not finish within {} ms", limit.as_millis()),
    }
}

/// Holds the deadlines of the running code, and of its session, until the user has answered.
pub async fn while_asking<T>(question: impl Future<Output = T>) -> T {
    let _pauses: Vec<_> = Origin::current().clocks().map(|clock| clock.pause()).collect();
    question.await
}
