//! Where a plugin's source is, and which files count as plugins and tests.

use std::{path::Path, rc::Rc};

use crate::{
    files,
    kernel::{Result, bail},
    script::{Root, Source},
};

const ENTRIES: [&str; 2] = ["init.luau", "init.lua"];

/// Where a plugin's source is.
#[derive(Clone, PartialEq)]
pub struct Location {
    pub root: Root,
    pub entry: String,
    pub owns_folder: bool,
}

pub fn is_lua(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "luau" || extension == "lua")
}

pub fn is_test(path: &Path) -> bool {
    is_lua(path) && path.with_extension("").extension().is_some_and(|extension| extension == "test")
}

pub fn has_entry(folder: &Path) -> bool {
    ENTRIES.iter().any(|entry| folder.join(entry).is_file())
}

impl Location {
    /// A plugin file, or a folder with an init file. It need not exist yet.
    pub fn of(path: &Path) -> Result<Self> {
        let real = files::resolve(path)?;
        match (real.parent(), real.file_name().and_then(|name| name.to_str())) {
            (Some(folder), Some(name)) if is_lua(&real) => Ok(Self {
                root: Root::Folder(folder.to_owned()),
                entry: name.to_owned(),
                owns_folder: false,
            }),
            _ if real.is_file() => bail!(Invalid, "{} is not a .luau or .lua file", path.display()),
            _ => Self::within(Root::Folder(real), ""),
        }
    }

    /// A path inside a bundle, all of which the plugin may require.
    pub fn within(root: Root, path: &str) -> Result<Self> {
        let path = path.strip_prefix("./").unwrap_or(path);
        if path.starts_with('/') || path.split('/').any(|part| part == "..") {
            bail!(Invalid, "the plugin `{path}` is outside its bundle");
        }
        let entries =
            ENTRIES.map(|entry| Path::new(path).join(entry).to_string_lossy().into_owned());
        let entry = match is_lua(Path::new(path)) {
            true => path,
            false => entries
                .iter()
                .find(|entry| matches!(root.read(entry), Ok(Some(_))))
                .unwrap_or(&entries[0]),
        };
        Ok(Self { entry: entry.to_owned(), root, owns_folder: true })
    }

    pub fn path(&self) -> String {
        self.root.describe(&self.entry)
    }

    pub fn source(&self) -> Rc<Source> {
        Source::new(self.root.clone(), &self.entry, self.owns_folder)
    }
}
