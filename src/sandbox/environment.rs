//! Environment variables, and the provider keys among them that must not get out.

use std::{
    borrow::Cow,
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    ffi::OsString,
    path::Path,
};

use super::credentials::Credentials;
use crate::kernel::{Json, Result};

pub const KEY_MASK: &str = "[masked key]";

/// Local servers take placeholder keys such as "none", which must not be masked out of ordinary text.
const SHORTEST_SECRET: usize = 8;

#[derive(Default)]
pub struct Environment {
    variables: RefCell<BTreeMap<OsString, OsString>>,
    key_names: RefCell<BTreeSet<String>>,
    keys: RefCell<BTreeSet<String>>,
    pub credentials: Credentials,
}

/// Whether an HTTP header can carry it.
pub fn is_key(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ')
}

impl Environment {
    pub fn new(
        variables: impl IntoIterator<Item = (OsString, OsString)>,
        wrench_home: &Path,
    ) -> Self {
        let variables = RefCell::new(variables.into_iter().collect());
        let credentials = Credentials { path: wrench_home.join("credentials.toml") };
        let environment = Self { variables, credentials, ..Self::default() };
        environment.conceal("WRENCH_API_KEY");
        for key in environment.credentials.read().unwrap_or_default().values() {
            environment.remember(key);
        }
        environment
    }

    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<String> {
        let value =
            self.variables.borrow().get(std::ffi::OsStr::new(name))?.to_string_lossy().into_owned();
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
        if let Some(key) = self.get(name) {
            self.remember(&key);
        }
    }

    /// Like `conceal`, if credentials.toml has a key of that name.
    pub fn conceal_if_stored(&self, name: &str) {
        if self.get(name).is_some()
            && self.credentials.read().is_ok_and(|keys| keys.contains_key(name))
        {
            self.conceal(name);
        }
    }

    /// Masks that text from now on.
    pub fn remember(&self, key: &str) {
        if key.trim().len() >= SHORTEST_SECRET {
            self.keys.borrow_mut().insert(key.trim().to_owned());
        }
    }

    /// A provider key, from the environment or else from credentials.toml.
    pub fn key(&self, name: &str) -> Result<Option<String>> {
        let key = match self.get(name) {
            Some(key) if !self.key_names.borrow().contains(name) => Some(key),
            Some(key) => Some(key).inspect(|key| self.remember(key)),
            None => self.credentials.read()?.remove(name).inspect(|key| self.remember(key)),
        };
        Ok(key.map(|key| key.trim().to_owned()))
    }

    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let keys = self.keys.borrow();
        keys.iter().rev().fold(text.into(), |text, key| match text.contains(key) {
            true => text.replace(key, KEY_MASK).into(),
            false => text,
        })
    }

    /// How many bytes at the end of `text` are the start of a key.
    pub fn unfinished_key_length(&self, text: &str) -> usize {
        let length_for = |key: &String| {
            let mut starts = (1..key.len()).rev().filter_map(|length| key.get(..length));
            starts.find(|start| text.ends_with(start)).map(str::len)
        };
        self.keys.borrow().iter().filter_map(length_for).max().unwrap_or(0)
    }

    pub fn redact_in_place(&self, text: &mut String) {
        if let Cow::Owned(masked) = self.redact(text) {
            *text = masked;
        }
    }

    pub fn redact_json(&self, json: &mut Json) {
        if let Cow::Owned(masked) = self.redact(&json.to_string()) {
            *json = serde_json::from_str(&masked).unwrap_or_default();
        }
    }

    /// The variables that `wanted` picks, less provider keys under any name.
    pub fn for_child(&self, wanted: impl Fn(&str) -> bool) -> Vec<(OsString, OsString)> {
        let is_safe = |name: &str, value: &str| {
            wanted(name)
                && !self.key_names.borrow().contains(name)
                && matches!(self.redact(value), Cow::Borrowed(_))
        };
        let variables = self.variables.borrow();
        let safe = variables
            .iter()
            .filter(|(name, value)| is_safe(&name.to_string_lossy(), &value.to_string_lossy()));
        safe.map(|(name, value)| (name.clone(), value.clone())).collect()
    }
}
