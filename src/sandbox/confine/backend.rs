//! What every way of confining commands has to offer.

use std::{io, path::PathBuf, rc::Rc};

use super::{Loopback, Plan};
use crate::process::{Confine, Repair};

pub trait Backend {
    fn describe(&self) -> Description;

    fn confine(&self, plan: &Plan) -> io::Result<Confinement>;

    /// The loopback of the commands that may use the proxy. None from a back end that can make none.
    fn proxied_loopback(&self) -> io::Result<Option<Rc<Loopback>>> {
        Ok(None)
    }

    /// Whether it provides a plan's `substitutes`.
    fn can_substitute(&self) -> bool {
        false
    }

    /// What it has done or refused since the last call, for the model and the user.
    fn take_notes(&self) -> Vec<String> {
        Vec::new()
    }

    /// The protected places that a running command can change, until they are put back.
    fn exposed(&self) -> Vec<PathBuf> {
        Vec::new()
    }
}

pub struct Description {
    /// Completes "commands are confined by".
    pub means: &'static str,
    /// Each way in which it gives less than `docs/security.md` promises.
    pub gaps: Vec<String>,
}

/// What it takes to confine one command.
#[derive(Default)]
pub struct Confinement {
    pub enter: Option<Confine>,
    /// A program and its first arguments, to which the command is handed. Empty for none.
    pub wrapper: Vec<String>,
    pub repair: Option<Repair>,
    /// Writable folders in which the command can neither create nor remove entries.
    pub sealed_folders: Vec<PathBuf>,
}
