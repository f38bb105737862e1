//! Confinement of commands by the operating system.

use std::path::PathBuf;

#[cfg(target_os = "linux")]
mod filters;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod mounts;

#[cfg(target_os = "linux")]
pub use linux::Confiner;

/// What one command may reach. All paths are real, and exist.
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub struct Plan {
    pub writable: Vec<PathBuf>,
    /// Read-only, though they may lie within a writable folder.
    pub protected: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    /// None for everything.
    pub readable: Option<Vec<PathBuf>>,
    /// The host's network, in place of a loopback of the sandbox's own.
    pub network: bool,
    pub temp: PathBuf,
    pub cwd: PathBuf,
    pub null_input: bool,
}

#[cfg(not(target_os = "linux"))]
pub enum Confiner {}

#[cfg(not(target_os = "linux"))]
impl Confiner {
    pub fn probe() -> Result<Self, String> {
        Err(format!("Wrench has no sandbox for {}", std::env::consts::OS))
    }

    pub fn gaps(&self) -> Vec<&'static str> {
        match *self {}
    }

    pub fn prepare(&self, _: &Plan) -> std::io::Result<crate::process::Confine> {
        match *self {}
    }
}
