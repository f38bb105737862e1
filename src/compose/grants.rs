//! `grants.json`: which workspaces are trusted, and which plugins are guards.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::{files::state, kernel::Result};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    workspaces: BTreeMap<String, Grant>,
    /// The plugins that declared `guard` when they were last loaded, by path.
    guards: BTreeSet<String>,
}

/// The user's trust in one version of a workspace's files.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Grant {
    pub hash: String,
    /// What they were shown, and agreed to.
    pub asks: BTreeSet<String>,
}

pub struct Grants {
    path: PathBuf,
}

impl Grants {
    pub fn new(wrench_home: &Path) -> Self {
        Self { path: wrench_home.join("grants.json") }
    }

    fn read(&self) -> Stored {
        state::load(&self.path).unwrap_or_default()
    }

    pub fn trust_in(&self, workspace: &Path) -> Option<Grant> {
        self.read().workspaces.remove(&*workspace.to_string_lossy())
    }

    pub fn trust(&self, workspace: &Path, grant: Grant) -> Result<()> {
        state::update(&self.path, |stored: &mut Stored| {
            stored.workspaces.insert(workspace.to_string_lossy().into_owned(), grant);
            Ok(())
        })
    }

    pub fn guards(&self) -> BTreeSet<String> {
        self.read().guards
    }

    /// Notes for each path whether it is a guard. Other paths stay as they are.
    pub fn note_guards(&self, found: &BTreeMap<String, bool>) -> Result<()> {
        let known = self.guards();
        if found.iter().all(|(path, is_guard)| known.contains(path) == *is_guard) {
            return Ok(());
        }
        state::update(&self.path, |stored: &mut Stored| {
            stored.guards.retain(|path| !found.contains_key(path));
            let guards = found.iter().filter(|(_, is_guard)| **is_guard);
            stored.guards.extend(guards.map(|(path, _)| path.clone()));
            Ok(())
        })
    }
}
