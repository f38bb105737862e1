//! Child processes: starting them, reaping them, and ending all that they leave behind.

mod child;
pub mod descriptors;
mod launch;
pub mod orphans;
mod pause;
mod pty;
pub mod signals;
mod spawn;
#[cfg(target_os = "linux")]
mod vfork;
pub mod watchdog;

pub use child::{Child, Errors, Pipes};
pub use launch::{Confine, Launch, Repair};
pub use pause::Paused;
pub use pty::Pty;
