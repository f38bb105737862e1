//! The folder of session logs. An id holds a tag of its workspace, so finding one reads no log.

use std::{
    io::Read,
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use serde::Serialize;

use super::{Contents, Line, Record, VERSION};
use crate::{
    files::state,
    kernel::{Error, Result, bail, text},
    sandbox::Places,
};

/// A title is looked for only this far into a log.
const PREVIEW: u64 = 64 * 1024;

#[derive(Clone)]
pub struct Catalog {
    folder: PathBuf,
    tag: String,
}

#[derive(Serialize)]
pub struct Summary {
    pub id: String,
    pub cwd: PathBuf,
    pub title: String,
    pub modified: u64,
    pub size: u64,
}

impl Catalog {
    pub fn new(places: &Places) -> Self {
        let hash = text::sha256(places.workspace.as_os_str().as_encoded_bytes());
        Self {
            folder: places.wrench_home.join("sessions"),
            tag: format!("-{}-", text::head(&hash, 8)),
        }
    }

    pub fn new_id(&self) -> String {
        format!(
            "{}{}{:06x}",
            jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S"),
            self.tag,
            fastrand::u32(..1 << 24)
        )
    }

    pub fn path(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{id}.jsonl"))
    }

    fn ids(&self) -> impl Iterator<Item = String> {
        let entries = self.folder.read_dir().into_iter().flatten().flatten();
        entries.filter_map(|entry| {
            Some(entry.file_name().to_str()?.strip_suffix(".jsonl")?.to_owned())
        })
    }

    /// The full id, given that or an unambiguous start or end of it.
    pub fn find(&self, id: &str) -> Result<String> {
        if !id.contains(['/', '\0']) && self.path(id).is_file() {
            return Ok(id.to_owned());
        }
        let fits = |known: &String| {
            !id.is_empty() && !known.contains('.') && (known.starts_with(id) || known.ends_with(id))
        };
        match self.ids().filter(fits).collect::<Vec<_>>().as_slice() {
            [only] => Ok(only.clone()),
            [] => bail!(NotFound, "there is no session `{id}`; `wrench session list` shows them"),
            many => bail!(Invalid, "`{id}` fits {} sessions; give more of the id", many.len()),
        }
    }

    /// Sessions other than subagents', newest first, with their times and sizes.
    fn newest(&self, all: bool) -> Vec<(std::time::Duration, String, u64)> {
        let stat = |id: String| {
            let metadata = self.path(&id).metadata().ok()?;
            Some((metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()?, id, metadata.len()))
        };
        let wanted = self.ids().filter(|id| !id.contains('.') && (all || id.contains(&self.tag)));
        let mut found: Vec<_> = wanted.filter_map(stat).collect();
        found.sort_by(|a, b| b.cmp(a));
        found
    }

    pub fn latest(&self) -> Option<String> {
        self.newest(false).into_iter().next().map(|(_, id, _)| id)
    }

    pub fn list(&self, all: bool, query: Option<&str>, limit: usize) -> Vec<Summary> {
        let query = query.map(str::to_lowercase);
        let mentions = |id: &str, query: &str| {
            let lines = Contents::read(&self.path(id)).unwrap_or_default().lines;
            lines
                .into_iter()
                .filter_map(|line| line.record.into_message())
                .any(|it| it.text().to_lowercase().contains(query))
        };
        let found = self
            .newest(all)
            .into_iter()
            .filter(|(_, id, _)| query.as_ref().is_none_or(|query| mentions(id, query)));
        let summary = |(modified, id, size): (std::time::Duration, String, u64)| {
            let (cwd, title) = preview(&self.path(&id));
            Summary { id, cwd, title, modified: modified.as_millis() as u64, size }
        };
        found.take(limit).map(summary).collect()
    }

    /// Copies a log, up to and without record `before`, as a new session.
    pub fn fork(&self, id: &str, before: u64) -> Result<String> {
        let fork = self.new_id();
        let mut text = String::new();
        for Line { seq, time, mut record } in Contents::read(&self.path(id))?.lines {
            if let Record::Session { id, version, .. } = &mut record {
                (*id, *version) = (fork.clone(), VERSION);
            } else if seq >= before {
                break;
            }
            text += &serde_json::to_string(&Line { seq, time, record })
                .map_err(|cause| Error::io(&self.folder, cause))?;
            text.push('\n');
        }
        state::write(&self.path(&fork), text.as_bytes())?;
        Ok(fork)
    }
}

fn preview(path: &Path) -> (PathBuf, String) {
    let mut bytes = Vec::new();
    std::fs::File::open(path).and_then(|file| file.take(PREVIEW).read_to_end(&mut bytes)).ok();
    let mut workspace = PathBuf::new();
    for line in bytes
        .split(|byte| *byte == b'\n')
        .filter_map(|line| serde_json::from_slice::<Line>(line).ok())
    {
        match line.record {
            Record::Session { cwd, .. } => workspace = cwd,
            Record::User(user) if user.key.is_none() => {
                let first = user.text.trim().lines().next().unwrap_or_default();
                return (workspace, text::excerpt(&text::clean(first), 100));
            }
            _ => {}
        }
    }
    (workspace, String::new())
}
