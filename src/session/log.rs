//! Reading and appending to a log file, which has one writer and may be damaged anywhere.

use std::{
    fs::{File, TryLockError},
    io::{ErrorKind, Read, Write},
    path::{Path, PathBuf},
};

use super::{Line, Record, VERSION};
use crate::{
    files::state,
    kernel::{Error, Result, bail},
};

/// How each line starts. Quotes inside JSON strings are escaped, so text cannot look like this.
const OPENING: &[u8] = b"{\"seq\":";

#[derive(Default)]
pub struct Contents {
    pub lines: Vec<Line>,
    /// How many lines could not be read whole.
    pub damaged: usize,
}

impl Contents {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&std::fs::read(path).map_err(|cause| Error::io(path, cause))?, path)
    }

    pub(super) fn parse(bytes: &[u8], path: &Path) -> Result<Self> {
        let mut contents = Self::default();
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', bytes).chain([bytes.len()]) {
            let text =
                bytes[start..end].strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes[start..end]);
            start = end + 1;
            match serde_json::from_slice(text) {
                Ok(line) => contents.lines.push(line),
                Err(_) if text.trim_ascii().is_empty() => {}
                Err(_) => contents.salvage(text),
            }
        }
        let is_newer = |line: &Line| matches!(line.record, Record::Session { version, .. } if version > VERSION);
        if contents.lines.iter().any(is_newer) {
            bail!(Invalid, "{} was written by a newer Wrench; upgrade to open it", path.display());
        }
        Ok(contents)
    }

    /// Damage to a line break joins records that are themselves intact.
    fn salvage(&mut self, text: &[u8]) {
        self.damaged += 1;
        for at in memchr::memmem::find_iter(text, OPENING) {
            let mut stream = serde_json::Deserializer::from_slice(&text[at..]).into_iter::<Line>();
            self.lines.extend(stream.next().and_then(Result::ok));
        }
    }
}

pub struct Log {
    path: PathBuf,
    /// Holds the lock. None until there is something to write.
    file: Option<File>,
    /// The file does not end with a line break.
    torn: bool,
}

impl Log {
    pub fn new(path: PathBuf) -> Self {
        Self { path, file: None, torn: false }
    }

    pub fn open(path: PathBuf) -> Result<(Self, Contents)> {
        let mut file = lock(&path)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(|cause| Error::io(&path, cause))?;
        let contents = Contents::parse(&bytes, &path)?;
        Ok((
            Self { path, file: Some(file), torn: bytes.last().is_some_and(|last| *last != b'\n') },
            contents,
        ))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Syncs the log at `path`, and its name. It opens the file anew, since a copy of the writer's
    /// descriptor would keep the lock after the session has closed.
    pub fn sync(path: &Path) -> Result<()> {
        // Nothing may have been logged yet, and some file systems cannot sync.
        let harmless = [ErrorKind::NotFound, ErrorKind::InvalidInput, ErrorKind::Unsupported];
        for path in path.ancestors().take(2) {
            if let Err(cause) = File::open(path).and_then(|file| file.sync_data())
                && !harmless.contains(&cause.kind())
            {
                return Err(Error::io(path, cause).within("cannot sync the session log"));
            }
        }
        Ok(())
    }

    /// Appends whole lines with one write.
    pub fn append(&mut self, lines: &str) -> Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(lock(&self.path)?),
        };
        let written = match self.torn {
            true => file.write_all(format!("\n{lines}").as_bytes()),
            false => file.write_all(lines.as_bytes()),
        };
        self.torn = written.is_err();
        written.map_err(|cause| Error::io(&self.path, cause).within("cannot write the session log"))
    }
}

fn lock(path: &Path) -> Result<File> {
    let file = state::open(path)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::Error(cause)) => Err(Error::io(path, cause)),
        Err(TryLockError::WouldBlock) => {
            let id = path.file_stem().unwrap_or_default().display();
            bail!(
                Conflict,
                "session {id} is open in another Wrench; close that one, or start a new session"
            )
        }
    }
}
