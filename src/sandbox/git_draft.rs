//! Lets a command change the harmless part of a protected git config.
//!
//! The command sees a link to a copy in place of the file, and git follows links when it writes. Wrench judges the
//! copy afterwards, so the real file never holds a line that was not checked.

use std::{
    cell::RefCell,
    io::{Read, Write},
    path::{Path, PathBuf},
};

use rustix::fs::OFlags;
use tempfile::{TempDir, TempPath};

use super::{confine::Link, git_config};
use crate::{
    files::DirEntryRef,
    kernel::{Error, Result, bail},
};

const MAX_CONFIG_BYTES: u64 = 1 << 20;

/// None unless it is a regular file of text, of a sane size, that no link leads to.
pub fn read_config(path: &Path) -> Option<String> {
    let (file, _) = DirEntryRef::find(path).ok()?.open(OFlags::RDONLY, 0).ok()?;
    let mut text = String::new();
    let length = file.take(MAX_CONFIG_BYTES).read_to_string(&mut text).ok()?;
    (length < MAX_CONFIG_BYTES as usize).then_some(text)
}

pub struct Draft {
    real: PathBuf,
    folder: TempDir,
    link: TempPath,
    /// The copy, as it was when last judged.
    judged: RefCell<String>,
}

impl Draft {
    /// Commands can write in `temp`, and not in `store`.
    pub fn new(real: &Path, temp: &Path, store: &Path) -> Option<Self> {
        let text = read_config(real)?;
        let mut builder = tempfile::Builder::new();
        builder.prefix(".git-config-");
        let folder = builder.tempdir_in(temp).ok()?;
        let copy = folder.path().join("config");
        DirEntryRef::find(&copy).ok()?.create(text.as_bytes(), 0o600, false).ok()?;
        let link = builder.make_in(store, |path| std::os::unix::fs::symlink(&copy, path)).ok()?;
        let link = link.into_temp_path();
        Some(Self { real: real.to_owned(), folder, link, judged: RefCell::new(text) })
    }

    pub fn link(&self) -> Link {
        Link { place: self.real.clone(), link: self.link.to_path_buf() }
    }

    /// Keeps the command's changes, all or none. If none, says why.
    pub fn apply(&self) -> Option<String> {
        let new = read_config(&self.folder.path().join("config"))?;
        let old = self.judged.replace(new.clone());
        if new == old {
            return None;
        }
        let keys = git_config::unsafe_changes(&old, &new);
        let why = if keys.is_empty() {
            self.store(&old, &new).err()?.message
        } else {
            format!("{} is protected, since such keys can make git run a program", keys.join(", "))
        };
        Some(format!(
            "The sandbox discarded this command's changes to {}: {why}",
            self.real.display()
        ))
    }

    fn store(&self, old: &str, new: &str) -> Result<()> {
        let lock_path = self.real.with_added_extension("lock");
        let lock = DirEntryRef::find(&lock_path)?;
        lock.create(b"", 0o600, false)?;
        let stored = self.overwrite(old, new);
        lock.remove().ok();
        stored
    }

    /// In place, since a rename would lift the file's read-only mount in every command that still runs.
    fn overwrite(&self, old: &str, new: &str) -> Result<()> {
        if read_config(&self.real).as_deref() != Some(old) {
            bail!(Conflict, "something else changed it meanwhile; run the command again");
        }
        let (mut file, _) = DirEntryRef::find(&self.real)?.open(OFlags::WRONLY, 0)?;
        // The padding keeps the tail of the old text from ever being read as part of the new.
        let padded = new.to_owned() + &"\n".repeat(old.len().saturating_sub(new.len()));
        let written = file.write_all(padded.as_bytes());
        let cut = written.and_then(|()| file.set_len(new.len() as u64));
        cut.map_err(|cause| Error::io(&self.real, cause))
    }
}
