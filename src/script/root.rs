//! The folder that a plugin's files come from.

use std::{io::ErrorKind, path::PathBuf};

use bytes::Bytes;

use super::embedded;
use crate::{
    files,
    kernel::{Error, Result, bail},
};

const MAX_FILE: u64 = 4 << 20;

/// The folder that `require` cannot leave.
#[derive(Clone, PartialEq)]
pub enum Root {
    Shipped(String),
    Folder(PathBuf),
    /// Source that was handed over as text, with no folder.
    Nowhere,
}

impl Root {
    /// None if there is no such file.
    pub fn read(&self, name: &str) -> Result<Option<Bytes>> {
        let folder = match self {
            Self::Shipped(folder) => {
                return Ok(embedded::file(&format!("{folder}/{name}")).map(|it| it.text.into()));
            }
            Self::Nowhere => return Ok(None),
            Self::Folder(folder) => folder,
        };
        let path = files::resolve(&folder.join(name))?;
        match path.metadata() {
            Err(cause)
                if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(None);
            }
            Ok(metadata) if !metadata.is_file() => return Ok(None),
            Ok(metadata) if metadata.len() > MAX_FILE => {
                bail!(Limit, "{} is larger than 4 MB", path.display())
            }
            _ if !path.starts_with(folder) => {
                bail!(Denied, "{name} is a link that leads out of {}", folder.display())
            }
            _ => {}
        }
        Ok(Some(std::fs::read(&path).map_err(|cause| Error::io(&path, cause))?.into()))
    }

    pub fn describe(&self, name: &str) -> String {
        match self {
            Self::Shipped(folder) => format!("{folder}/{name}"),
            Self::Folder(folder) => folder.join(name).display().to_string(),
            Self::Nowhere => name.to_owned(),
        }
    }
}
