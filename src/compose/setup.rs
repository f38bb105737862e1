//! What a Wrench is started with.

use std::{ffi::OsString, path::PathBuf};

use crate::{
    agent::Consent,
    sandbox::{Ceiling, PermissionMode, Places},
};

#[derive(Clone)]
pub struct Setup {
    pub places: Places,
    pub variables: Vec<(OsString, OsString)>,
    pub profile: String,
    /// Absolute paths.
    pub plugins: Vec<PathBuf>,
    pub patches: Vec<PathBuf>,
    pub trust: bool,
    pub safe: bool,
    pub permissions: Option<PermissionMode>,
    pub consent: Consent,
    /// Set for any test of a plugin.
    pub is_test: bool,
    /// Set for a test of attached source.
    pub jail: Option<Jail>,
}

#[derive(Clone)]
pub struct Jail {
    /// The folder to keep everything in.
    pub folder: PathBuf,
    /// Those of the Wrench that runs the test.
    pub secrets: Vec<PathBuf>,
}

impl Setup {
    pub(super) fn ceiling(&self) -> Ceiling {
        match self.jail.clone() {
            Some(Jail { folder, secrets }) => Ceiling::jail(folder, secrets),
            None => Ceiling { proxy: !self.is_test, ..Ceiling::NONE },
        }
    }
}
