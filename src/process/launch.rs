//! A command that is ready to start.

use std::{collections::BTreeMap, ffi::OsString, os::fd::OwnedFd, path::PathBuf};

/// Confines the process that calls it. It makes only system calls, so a child may call it before `exec`.
pub type Confine = Box<dyn Fn() -> std::io::Result<()>>;

/// Undoes what the confinement could not prevent. It is called when the command ends, and again when all
/// that it started has, and then dropped.
pub type Repair = Box<dyn Fn()>;

pub struct Launch {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    pub cwd: PathBuf,
    pub variables: BTreeMap<OsString, OsString>,
    pub null_input: bool,
    /// A pseudo-terminal that it gets for all three streams, so that its pipes stay empty.
    pub terminal: Option<OwnedFd>,
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    pub confine: Option<Confine>,
    /// For whoever reads its output.
    pub warning: Option<String>,
    pub repairs: Vec<Repair>,
}

impl Launch {
    /// Hands the command to another: a program and its first arguments. None changes nothing.
    pub fn wrap(&mut self, wrapper: &[String]) {
        let Some((program, first)) = wrapper.split_first() else { return };
        let inner = std::mem::replace(&mut self.program, program.into());
        let inner = inner.to_string_lossy().into_owned();
        self.arguments.splice(..0, first.iter().cloned().chain([inner]));
    }
}
