//! The three folders that everything else is found from.

use std::path::{Path, PathBuf};

use serde::Serialize;

/// Real paths.
#[derive(Clone, Serialize)]
pub struct Places {
    pub workspace: PathBuf,
    pub home: PathBuf,
    pub wrench_home: PathBuf,
}

impl Places {
    /// Makes a path absolute. `~` is the user's home, and other relative paths start at `base`.
    pub fn expand(&self, base: &Path, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        path.strip_prefix("~").map_or_else(|_| base.join(path), |rest| self.home.join(rest))
    }
}
