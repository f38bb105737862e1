//! A plugin's files as they were first read, so that a version can be applied again after they change.

use std::{cell::RefCell, collections::BTreeMap, io::ErrorKind, path::PathBuf, rc::Rc};

use bytes::Bytes;

use super::shipped;
use crate::{
    files,
    kernel::{Error, Result, bail, error},
};

const MAX_FILE: u64 = 4 << 20;
const MAX_FILES: usize = 3000;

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
                return Ok(shipped::file(&format!("{folder}/{name}")).map(|it| it.text.into()));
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

pub struct Source {
    pub root: Root,
    pub entry: String,
    /// Whether the folder is the plugin's or its bundle's own, rather than one that it merely lies in.
    owns_folder: bool,
    /// Every file that was looked for, and what was found.
    seen: RefCell<BTreeMap<String, Option<Bytes>>>,
}

impl Source {
    pub fn new(root: Root, entry: &str, owns_folder: bool) -> Rc<Self> {
        Rc::new(Self { root, entry: entry.to_owned(), owns_folder, seen: RefCell::default() })
    }

    pub fn inline(name: &str, text: &str) -> Rc<Self> {
        let source = Self::new(Root::Nowhere, name, false);
        source.seen.borrow_mut().insert(name.to_owned(), Some(text.to_owned().into()));
        source
    }

    pub fn read(&self, name: &str) -> Result<Option<Bytes>> {
        if let Some(known) = self.seen.borrow().get(name) {
            return Ok(known.clone());
        }
        if self.seen.borrow().len() >= MAX_FILES {
            bail!(Limit, "a plugin may look for at most {MAX_FILES} files");
        }
        let found = self.root.read(name);
        self.seen.borrow_mut().insert(name.to_owned(), found.clone().ok().flatten());
        found
    }

    /// The files on disk whose change, or appearance, makes this version out of date.
    pub fn paths(&self) -> Vec<PathBuf> {
        let Root::Folder(folder) = &self.root else { return Vec::new() };
        self.seen.borrow().keys().map(|name| folder.join(name)).collect()
    }

    pub fn is_stale(&self) -> bool {
        let differs = |(name, known): (&String, &Option<Bytes>)| {
            self.root.read(name).ok().flatten() != *known
        };
        matches!(self.root, Root::Folder(_)) && self.seen.borrow().iter().any(differs)
    }

    /// The file that `require(name)` means, when it is written in the file `from`.
    pub(super) fn find(&self, name: &str, from: &str) -> Result<String> {
        if !name.starts_with("./") && !name.starts_with("../") {
            bail!(
                Invalid,
                "write require(\"./{name}\") for a file of your own, or require(\"@wrench/{name}\") for a library"
            );
        }
        let mut parts: Vec<&str> = from.split('/').collect();
        parts.pop();
        for part in name.split('/').filter(|part| !matches!(*part, "" | ".")) {
            match part {
                ".." => {
                    parts.pop().ok_or_else(|| {
                        error!(Denied, "{name} is outside the plugin's own folder or bundle")
                    })?;
                }
                _ => parts.push(part),
            }
        }
        let path = parts.join("/");
        let is_whole = [".luau", ".lua"].iter().any(|end| path.ends_with(end))
            || self.owns_folder && is_text(&path);
        let endings: &[&str] =
            if is_whole { &[""] } else { &[".luau", ".lua", "/init.luau", "/init.lua"] };
        for candidate in endings
            .iter()
            .map(|ending| format!("{path}{ending}").trim_start_matches('/').to_owned())
        {
            if self.read(&candidate)?.is_some() {
                return Ok(candidate);
            }
        }
        match self.root {
            Root::Nowhere => {
                bail!(
                    NotFound,
                    "this source is a single file, so it can require only \"@wrench/...\""
                )
            }
            _ => bail!(
                NotFound,
                "there is no module {name}; looked for {}",
                self.root.describe(&format!("{path}{}", endings[0]))
            ),
        }
    }
}

pub(super) fn is_text(path: &str) -> bool {
    path.ends_with(".md") || path.ends_with(".txt")
}
