//! A plugin's files as they were first read, so that a version can be applied again after they change.

use std::{cell::RefCell, collections::BTreeMap, path::PathBuf, rc::Rc};

use bytes::Bytes;

use super::Root;
use crate::kernel::{Result, bail, error};

const MAX_FILES: usize = 3000;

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

    /// The Lua files that have been read so far.
    pub fn modules(&self) -> Vec<String> {
        let seen = self.seen.borrow();
        let found = seen.iter().filter(|(name, content)| content.is_some() && !is_text(name));
        found.map(|(name, _)| name.clone()).collect()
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
