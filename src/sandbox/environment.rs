//! Environment variables, and the provider keys among them that must not get out.

use std::{
    borrow::Cow,
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    ffi::OsString,
    path::{Path, PathBuf},
};

use crate::kernel::{Error, Result, bail, text::without_bom};

/// Local servers take placeholder keys such as "none", which must not be masked out of ordinary text.
const SHORTEST_SECRET: usize = 8;

#[derive(Default)]
pub struct Environment {
    variables: RefCell<BTreeMap<OsString, OsString>>,
    key_names: RefCell<BTreeSet<String>>,
    keys: RefCell<BTreeSet<String>>,
    credentials: PathBuf,
}

impl Environment {
    pub fn new(variables: impl IntoIterator<Item = (OsString, OsString)>, wrench_home: &Path) -> Self {
        let variables = RefCell::new(variables.into_iter().collect());
        let environment =
            Self { variables, credentials: wrench_home.join("credentials.toml"), ..Self::default() };
        environment.conceal("WRENCH_API_KEY");
        environment
            .stored()
            .into_iter()
            .flat_map(BTreeMap::into_values)
            .for_each(|key| environment.remember(&key));
        environment
    }

    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<String> {
        let value = self.variables.borrow().get(std::ffi::OsStr::new(name))?.to_string_lossy().into_owned();
        Some(value).filter(|value| !value.is_empty())
    }

    pub fn set(&self, name: &str, value: Option<&str>) {
        let mut variables = self.variables.borrow_mut();
        match value {
            Some(value) => variables.insert(name.into(), value.into()),
            None => variables.remove(std::ffi::OsStr::new(name)),
        };
    }

    /// Treats that variable as a provider key from now on.
    pub fn conceal(&self, name: &str) {
        self.key_names.borrow_mut().insert(name.to_owned());
        self.get(name).iter().for_each(|key| self.remember(key));
    }

    fn remember(&self, key: &str) {
        if key.trim().len() >= SHORTEST_SECRET {
            self.keys.borrow_mut().insert(key.trim().to_owned());
        }
    }

    /// A provider key, from the environment or else from credentials.toml.
    pub fn key(&self, name: &str) -> Result<Option<String>> {
        let key = match self.get(name) {
            Some(key) => Some(key),
            None => self.stored()?.remove(name),
        };
        Ok(key.map(|key| key.trim().to_owned()).inspect(|key| self.remember(key)))
    }

    fn stored(&self) -> Result<BTreeMap<String, String>> {
        use std::os::unix::fs::MetadataExt;
        let (file, path) = (&self.credentials, self.credentials.display());
        let Ok(metadata) = file.metadata() else { return Ok(BTreeMap::new()) };
        if metadata.mode() & 0o077 != 0 {
            bail!(Denied, "other users can read {path}; run: chmod 600 {path}");
        }
        let text = std::fs::read_to_string(file).map_err(|cause| Error::io(file, cause))?;
        // The parser's own message would quote the line, and so the key.
        toml::from_str(without_bom(&text))
            .or_else(|_| bail!(Invalid, "each line of {path} must be NAME = \"key\""))
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let keys = self.keys.borrow();
        keys.iter().rev().fold(text.into(), |text, key| match text.contains(key) {
            true => text.replace(key, "[masked key]").into(),
            false => text,
        })
    }

    /// The variables that `wanted` picks, less provider keys under any name.
    pub fn for_child(&self, wanted: impl Fn(&str) -> bool) -> Vec<(OsString, OsString)> {
        let is_safe = |name: &str, value: &str| {
            wanted(name)
                && !self.key_names.borrow().contains(name)
                && matches!(self.mask(value), Cow::Borrowed(_))
        };
        let variables = self.variables.borrow();
        let safe = variables
            .iter()
            .filter(|(name, value)| is_safe(&name.to_string_lossy(), &value.to_string_lossy()));
        safe.map(|(name, value)| (name.clone(), value.clone())).collect()
    }
}
