//! A command that is ready to start.

use std::{collections::BTreeMap, ffi::OsString, path::PathBuf};

/// Confines the process that calls it. It makes only system calls, so a child may call it before `exec`.
pub type Confine = Box<dyn Fn() -> std::io::Result<()>>;

pub struct Launch {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    pub cwd: PathBuf,
    pub variables: BTreeMap<OsString, OsString>,
    pub null_input: bool,
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    pub confine: Option<Confine>,
    /// Git settings that did not exist, and so could not be made read-only.
    pub absent: Vec<PathBuf>,
}
