//! Wrench's own files: private to the user, versioned, and safe to update from two processes.

use std::{
    fs::{DirBuilder, File, OpenOptions},
    io::Write,
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::Path,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::kernel::{Error, Result, bail, error};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    version: u32,
    data: T,
}

pub fn make_folder(path: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
        .map_err(|cause| Error::io(path, cause))
}

/// Opens a private file for reading and appending, making it and its folder if need be.
pub fn open(path: &Path) -> Result<File> {
    make_folder(path.parent().unwrap_or(path))?;
    let file = OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(path);
    file.map_err(|cause| Error::io(path, cause))
}

/// Replaces a private file in one step.
pub fn write(path: &Path, content: &[u8]) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    make_folder(folder)?;
    let save = || -> std::io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(content)?;
        Ok(file.persist(path).map(drop)?)
    };
    save().map_err(|cause| Error::io(path, cause))
}

/// A missing file reads as the default.
pub fn load<T: DeserializeOwned + Default>(path: &Path) -> Result<T> {
    let bytes = match std::fs::read(path) {
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => return Ok(T::default()),
        other => other.map_err(|cause| Error::io(path, cause))?,
    };
    let damaged = |cause| {
        error!(Invalid, "{} is damaged ({cause}); repair it or move it away", path.display())
    };
    let stored: Stored<&serde_json::value::RawValue> =
        serde_json::from_slice(&bytes).map_err(damaged)?;
    if stored.version > VERSION {
        bail!(Invalid, "{} was written by a newer Wrench; upgrade to use it", path.display());
    }
    serde_json::from_str(stored.data.get()).map_err(damaged)
}

pub fn update<T: Serialize + DeserializeOwned + Default>(
    path: &Path,
    change: impl FnOnce(&mut T) -> Result<()>,
) -> Result<()> {
    let lock = open(&path.with_extension("lock"))?;
    lock.lock().map_err(|cause| Error::io(path, cause))?;
    let mut data = load(path)?;
    change(&mut data)?;
    let text = serde_json::to_vec(&Stored { version: VERSION, data });
    write(path, &text.map_err(|cause| Error::io(path, cause))?)
}
