//! What the back ends have to tell: how they confine, and what they have done.

use std::path::PathBuf;

use super::{Sandbox, confine::Description};

/// The weaker sandbox, on a machine that lacks the full one.
pub struct Fallback {
    /// Why the full one does not work.
    pub why: String,
    pub description: Description,
}

impl Sandbox {
    /// Whether or not the user has accepted it.
    pub fn fallback(&self) -> Option<Fallback> {
        if self.settings().confine == Some(false) {
            return None;
        }
        let why = self.backends.full().err()?.to_owned();
        Some(Fallback { why, description: self.backends.basic().ok()?.describe() })
    }

    /// What the sandbox has done or refused since the last call.
    pub fn take_notes(&self) -> Vec<String> {
        let of_backends = self.backends.in_use().flat_map(|backend| backend.take_notes());
        self.review_notes.take().into_iter().chain(of_backends).collect()
    }

    /// A plugin, patch or project folder in use that a running command could be changing.
    pub fn exposed_source(&self) -> Option<PathBuf> {
        let mounted = self.mounted.borrow();
        let mut exposed = self.backends.in_use().flat_map(|backend| backend.exposed());
        exposed.find(|place| mounted.iter().any(|path| path.starts_with(place)))
    }
}
