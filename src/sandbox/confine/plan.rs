//! What a back end is asked to enforce.

use std::{path::PathBuf, rc::Rc};

use super::Loopback;

use super::substitutes::Substitutes;

/// What one command may reach. All paths are real, and exist.
#[derive(Default)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub struct Plan {
    pub writable: Vec<PathBuf>,
    /// Read-only, though they may lie within a writable folder.
    pub protected: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    pub substitutes: Substitutes,
    /// None for everything.
    pub readable: Option<Vec<PathBuf>>,
    /// The host's network, in place of a loopback of the sandbox's own.
    pub network: bool,
    /// The loopback on which the proxy listens, in place of one where nothing does.
    pub proxied: Option<Rc<Loopback>>,
    pub temp: PathBuf,
    pub cwd: PathBuf,
    pub null_input: bool,
    /// The command's own pseudo-terminal, which it opens again as /dev/stderr and the like.
    pub terminal: Option<PathBuf>,
}
