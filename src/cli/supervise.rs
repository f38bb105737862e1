//! Runs some work in a Wrench, and takes that down in good order.

use std::rc::Rc;

use super::signals::Signals;
use crate::{
    agent::Frontend,
    compose::{self, Composer, Setup},
    kernel::Result,
    script,
};

/// Mounts the plugins, does `work`, and takes everything down, however `work` or the process ends.
pub async fn with_plugins(
    setup: Setup,
    frontend: Rc<dyn Frontend>,
    work: impl AsyncFnOnce(&Rc<Composer>) -> Result<u8>,
) -> Result<u8> {
    supervise(setup, frontend, Signals::all()?, work).await
}

pub async fn supervise(
    setup: Setup,
    frontend: Rc<dyn Frontend>,
    mut signals: Signals,
    work: impl AsyncFnOnce(&Rc<Composer>) -> Result<u8>,
) -> Result<u8> {
    let composer = compose::boot(setup, frontend)?;
    let live = async {
        composer.start().await?;
        tokio::select! {
            status = work(&composer) => status,
            never = composer.follow() => never,
        }
    };
    let status = tokio::select! {
        biased;
        status = signals.next() => Ok(status),
        status = composer.app.exit.wait() => Ok(*status),
        status = live => status,
    };
    tokio::select! {
        () = script::before_exit(composer.stop()) => {}
        _ = signals.next() => {}
    }
    status
}
