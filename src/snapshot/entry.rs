//! What a snapshot knows of one path.

use std::{
    ffi::OsString,
    fs::Metadata,
    os::unix::{ffi::OsStringExt, fs::MetadataExt},
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[default]
    Absent,
    File,
    Link,
    Folder,
}

/// Times are nanoseconds.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub inode: u64,
    /// Zero where the file system does not say.
    pub born: i64,
    pub size: u64,
    pub modified: i64,
    pub changed: i64,
}

/// What stays the same when a file is moved, and differs when its inode is used again.
#[derive(PartialEq, Eq, Hash)]
pub struct Identity {
    inode: u64,
    time: i64,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub kind: Kind,
    pub mode: u32,
    pub stamp: Stamp,
    /// An ignored file has no content here, and an ignored folder no children.
    pub ignored: bool,
    /// The objects that make up its content, if that was kept.
    pub chunks: Option<Vec<String>>,
}

fn nanoseconds(seconds: i64, rest: i64) -> i64 {
    seconds.saturating_mul(1_000_000_000).saturating_add(rest)
}

impl Entry {
    /// None for a socket, pipe or device.
    pub fn of(metadata: &Metadata) -> Option<Self> {
        let kind = match metadata.file_type() {
            kind if kind.is_file() => Kind::File,
            kind if kind.is_symlink() => Kind::Link,
            kind if kind.is_dir() => Kind::Folder,
            _ => return None,
        };
        let age = metadata.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        let stamp = Stamp {
            inode: metadata.ino(),
            born: age.map_or(0, |age| age.as_nanos() as i64),
            size: metadata.len(),
            modified: nanoseconds(metadata.mtime(), metadata.mtime_nsec()),
            changed: nanoseconds(metadata.ctime(), metadata.ctime_nsec()),
        };
        Some(Self { kind, mode: metadata.mode() & 0o7777, stamp, ..Self::default() })
    }

    /// What is there now. Nothing is, behind a link.
    pub fn at(path: &Path) -> Option<Self> {
        let is_direct = |folder: &Path| crate::files::resolve(folder).is_ok_and(|it| it == folder);
        match path.symlink_metadata() {
            Ok(metadata) if path.parent().is_some_and(is_direct) => Self::of(&metadata),
            Err(cause) if cause.kind() == std::io::ErrorKind::PermissionDenied => None,
            _ => Some(Self::default()),
        }
    }

    pub fn exists(&self) -> bool {
        self.kind != Kind::Absent
    }

    pub fn has_content(&self) -> bool {
        matches!(self.kind, Kind::File | Kind::Link)
    }

    /// Whether it can be made again from the snapshot alone.
    pub fn is_kept(&self) -> bool {
        if self.has_content() { self.chunks.is_some() } else { !self.ignored }
    }

    pub fn identity(&self) -> Option<Identity> {
        let Stamp { inode, born, modified, .. } = self.stamp;
        (inode != 0).then_some(Identity { inode, time: if born == 0 { modified } else { born } })
    }

    /// The same file, not written to in between. It may have been moved.
    pub fn is_untouched(&self, other: &Self) -> bool {
        self.identity() == other.identity()
            && self.stamp.size == other.stamp.size
            && self.stamp.modified == other.stamp.modified
    }

    pub fn is_same(&self, other: &Self) -> bool {
        match (self.kind, &self.chunks, &other.chunks) {
            _ if self.kind != other.kind => false,
            (Kind::Absent, ..) => true,
            (Kind::Folder, ..) if self.ignored || other.ignored => {
                self.stamp.inode == other.stamp.inode && self.stamp.born == other.stamp.born
            }
            (Kind::Folder, ..) => true,
            (_, Some(ours), Some(theirs)) => self.mode == other.mode && ours == theirs,
            _ => self.mode == other.mode && self.is_untouched(other),
        }
    }
}

/// A relative path as text. A byte that is not UTF-8 becomes a NUL, which no path has, and two hex digits.
pub fn name_of(path: &Path) -> String {
    let mut name = String::new();
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        name.push_str(chunk.valid());
        name.extend(chunk.invalid().iter().map(|byte| format!("\0{byte:02x}")));
    }
    name
}

/// The reverse of `name_of`.
pub fn path_of(name: &str) -> PathBuf {
    let mut parts = name.as_bytes().split(|byte| *byte == 0);
    let mut bytes = parts.next().unwrap_or_default().to_vec();
    for part in parts {
        let (digits, rest) = part.split_at(part.len().min(2));
        // Only such a byte is ever escaped, so an escape cannot smuggle in a slash or a dot.
        let byte = hex::decode(digits).ok().filter(|it| !it.is_ascii());
        bytes.extend(byte.unwrap_or(vec![0]));
        bytes.extend(rest);
    }
    OsString::from_vec(bytes).into()
}

/// The folders that a name is in, innermost first.
pub fn folders_of(name: &str) -> impl Iterator<Item = &str> {
    name.rmatch_indices('/').filter_map(|(at, _)| name.get(..at))
}
