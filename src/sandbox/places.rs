//! The folders that everything else is found from.

use std::path::{Path, PathBuf};

use serde::Serialize;

/// Real paths.
#[derive(Clone, Serialize)]
pub struct Places {
    pub workspace: PathBuf,
    pub home: PathBuf,
    pub wrench_home: PathBuf,
    /// Where Wrench was started, if the work goes on in a folder below that, such as a worktree.
    pub origin: Option<PathBuf>,
}

impl Places {
    /// The folder whose `.wrench/` is in use, and which the user trusts or not.
    pub fn project(&self) -> &PathBuf {
        self.origin.as_ref().unwrap_or(&self.workspace)
    }

    /// For work in a folder below the workspace.
    pub fn within(&self, folder: PathBuf) -> Self {
        Self { workspace: folder, origin: Some(self.project().clone()), ..self.clone() }
    }

    /// These places, and those of the origin if there is one.
    pub(super) fn with_origin(&self) -> Vec<Self> {
        let outer =
            self.origin.clone().map(|workspace| Self { workspace, origin: None, ..self.clone() });
        [self.clone()].into_iter().chain(outer).collect()
    }

    /// Makes a path absolute. `~` is the user's home, and other relative paths start at `base`.
    pub fn expand(&self, base: &Path, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        path.strip_prefix("~").map_or_else(|_| base.join(path), |rest| self.home.join(rest))
    }
}
