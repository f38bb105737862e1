//! A command can take away the right to enter a folder, so that the next one's secrets and
//! protected places seem not to exist, and then give it back.

use std::{
    io::ErrorKind,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use crate::kernel::{Result, bail};

/// False only for what is absent, or behind a folder that no command could open.
pub fn may_exist(path: &Path) -> bool {
    match path.metadata() {
        Ok(_) => true,
        Err(cause) if cause.kind() == ErrorKind::PermissionDenied => {
            let user = rustix::process::geteuid().as_raw();
            let nearest = path.ancestors().find_map(|folder| folder.metadata().ok());
            nearest.is_none_or(|found| found.uid() == user || path.exists())
        }
        Err(_) => false,
    }
}

/// `guarded` are paths that may exist.
pub fn require_open<'a>(guarded: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    let is_closed = |path: &&PathBuf| {
        path.metadata().is_err_and(|cause| cause.kind() == ErrorKind::PermissionDenied)
    };
    let Some(path) = guarded.into_iter().find(is_closed) else { return Ok(()) };
    let folder = path.ancestors().find(|folder| folder.exists()).unwrap_or(path).display();
    bail!(
        Denied,
        "the sandbox cannot guard what is in {folder}, which its owner may not enter; the user can \
         run: chmod u+rwx {folder}"
    )
}
