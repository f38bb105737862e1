//! A command that is ready to start.

use std::{collections::BTreeMap, ffi::OsString, path::PathBuf};

/// Confines the process that calls it. It makes only system calls, so a child may call it before `exec`.
pub type Confine = Box<dyn Fn() -> std::io::Result<()>>;

/// Undoes what a command did but may not do, and says what that was. It may be called more than once.
pub type Review = Box<dyn Fn() -> Vec<String>>;

pub struct Launch {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    pub cwd: PathBuf,
    pub variables: BTreeMap<OsString, OsString>,
    pub null_input: bool,
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    pub confine: Option<Confine>,
    pub review: Option<Review>,
}
