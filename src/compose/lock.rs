//! `wrench.lock`: the installed bundles, each pinned to its commit and content.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{patch::check_name, shipped::shipped_bundle};
use crate::{
    files::state,
    kernel::{Error, Result, bail, error, text},
    script::Root,
};

const VERSION: u32 = 1;
const MAX_FILES: usize = 5000;
const MAX_BYTES: u64 = 64 << 20;
pub const SHIPPED: &str = "shipped";

#[derive(Default, Serialize, Deserialize)]
pub struct Lock {
    version: u32,
    #[serde(default)]
    pub bundle: Vec<Entry>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    /// "shipped", a folder, or a git URL.
    pub source: String,
    pub r#ref: Option<String>,
    pub commit: Option<String>,
    pub hash: Option<String>,
    /// Empty for all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub profiles: Vec<String>,
    /// What the user has seen and agreed to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub granted: Vec<String>,
}

impl Lock {
    pub fn path(home: &Path) -> PathBuf {
        home.join("wrench.lock")
    }

    pub fn read(home: &Path) -> Result<Self> {
        let path = Self::path(home);
        let text = match std::fs::read_to_string(&path) {
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => {
                return Ok(Self::default());
            }
            other => other.map_err(|cause| Error::io(&path, cause))?,
        };
        let lock: Self = toml::from_str(text::without_bom(&text)).map_err(|cause| {
            error!(
                Invalid,
                "{}; repair it, or remove it and add the bundles again",
                cause.message()
            )
            .at(path.display())
        })?;
        if lock.version > VERSION {
            bail!(Invalid, "{} was written by a newer Wrench; upgrade to use it", path.display());
        }
        lock.bundle.iter().try_for_each(|entry| check_name(&entry.name))?;
        Ok(lock)
    }

    pub fn write(self, home: &Path) -> Result<()> {
        let path = Self::path(home);
        if self.bundle.is_empty() {
            return std::fs::remove_file(&path).map_err(|cause| Error::io(&path, cause));
        }
        let text = toml::to_string(&Self { version: VERSION, ..self })
            .map_err(|cause| error!(Failed, "{cause}"))?;
        state::write(
            &path,
            format!("# Kept by `wrench plugin add`, `update` and `remove`.\n{text}").as_bytes(),
        )
    }
}

impl Entry {
    pub fn serves(&self, profile: &str) -> bool {
        self.profiles.is_empty() || self.profiles.iter().any(|it| it == profile)
    }

    /// Each version has its own, so that rewriting the lock file is the one step that switches.
    pub fn folder(&self, home: &Path) -> PathBuf {
        let hash: String = self
            .hash
            .iter()
            .flat_map(|hash| hash.chars())
            .filter(char::is_ascii_hexdigit)
            .take(12)
            .collect();
        home.join("installed").join(&self.name).join(hash)
    }

    /// Where the bundle is, provided that it is still what was installed.
    pub fn root(&self, home: &Path) -> Result<Root> {
        let name = &self.name;
        if self.source == SHIPPED {
            return shipped_bundle(name).ok_or_else(|| {
                error!(
                    NotFound,
                    "this Wrench does not ship `{name}`; run: wrench plugin remove {name}"
                )
            });
        }
        let folder = self.folder(home);
        if tree_hash(&folder, |_| true).ok() != self.hash {
            bail!(
                Conflict,
                "{} is not what was installed; run: wrench plugin update {name}",
                folder.display()
            );
        }
        Ok(Root::Folder(folder))
    }
}

/// The files below a folder, less git's, as sorted paths from there.
pub fn tree(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false).filter_entry(|entry| entry.file_name() != ".git");
    let mut files = Vec::new();
    let mut bytes = 0;
    for entry in walk.build() {
        let path = entry.map_err(|cause| error!(Failed, "{cause}"))?.into_path();
        if let (Some(metadata), Ok(name)) =
            (path.metadata().ok().filter(|it| it.is_file()), path.strip_prefix(folder))
        {
            bytes += metadata.len();
            files.push(name.to_owned());
        }
        if files.len() > MAX_FILES || bytes > MAX_BYTES {
            bail!(Limit, "{} holds more than {MAX_FILES} files or 64 MB", folder.display());
        }
    }
    files.sort();
    Ok(files)
}

pub fn tree_hash(folder: &Path, counts: impl Fn(&Path) -> bool) -> Result<String> {
    let mut hasher = Sha256::new();
    for name in tree(folder)?.iter().filter(|name| counts(name)) {
        let content = std::fs::read(folder.join(name)).map_err(|cause| Error::io(name, cause))?;
        hasher.update(name.as_os_str().as_encoded_bytes());
        hasher.update([0]);
        hasher.update(Sha256::digest(content));
    }
    Ok(hex::encode(hasher.finalize()))
}
