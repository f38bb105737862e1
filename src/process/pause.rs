//! Holds a command still.

use futures_util::FutureExt;
use rustix::process::{Pid, Signal, kill_process_group};

use super::Child;

/// The command's process group is stopped until this is dropped.
pub struct Paused(Pid);

impl Paused {
    /// None once the command has exited, when its id may be another's.
    pub fn new(child: &Child) -> Option<Self> {
        if child.exit().now_or_never().is_some() {
            return None;
        }
        kill_process_group(child.pid, Signal::STOP).ok()?;
        Some(Self(child.pid))
    }
}

impl Drop for Paused {
    fn drop(&mut self) {
        kill_process_group(self.0, Signal::CONT).ok();
    }
}
