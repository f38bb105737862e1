//! The signals that end Wrench in good order.

use std::task::Poll;

use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::kernel::{Result, error};

pub struct Signals(Vec<(i32, Signal)>);

impl Signals {
    pub fn all() -> Result<Self> {
        Self::of(&[libc::SIGINT, libc::SIGTERM, libc::SIGHUP])
    }

    /// For the REPL, where an interrupt stops only the turn.
    pub fn but_interrupt() -> Result<Self> {
        Self::of(&[libc::SIGTERM, libc::SIGHUP])
    }

    fn of(numbers: &[i32]) -> Result<Self> {
        let listen = |number: &i32| Ok((*number, signal(SignalKind::from_raw(*number))?));
        numbers
            .iter()
            .map(listen)
            .collect::<std::io::Result<_>>()
            .map(Self)
            .map_err(|cause| error!(Failed, "cannot catch signals: {cause}"))
    }

    /// The exit status for the next signal.
    pub async fn next(&mut self) -> u8 {
        std::future::poll_fn(|context| {
            let arrived = self.0.iter_mut().find_map(|(number, signal)| {
                signal.poll_recv(context).is_ready().then_some(*number)
            });
            arrived.map_or(Poll::Pending, |number| Poll::Ready(128 + number as u8))
        })
        .await
    }
}
