//! `credentials.toml`: provider keys by the name of their variable. People edit it too, so their lines are kept.

use std::{collections::BTreeMap, os::unix::fs::MetadataExt, path::PathBuf};

use toml::Spanned;

use crate::{
    files::{self, DirEntryRef, state},
    kernel::{Error, Result, bail, error, text::without_bom},
};

#[derive(Default)]
pub struct Credentials {
    pub path: PathBuf,
}

impl Credentials {
    pub fn read(&self) -> Result<BTreeMap<String, String>> {
        let entries = self.parse(without_bom(&self.text()?))?;
        Ok(entries.into_iter().map(|(name, key)| (name, key.into_inner())).collect())
    }

    pub fn store(&self, name: &str, key: &str) -> Result<()> {
        let lock = state::open(&self.path.with_extension("lock"))?;
        lock.lock().map_err(|cause| Error::io(&self.path, cause))?;
        let mut text = self.text()?;
        let body = without_bom(&text);
        let bom_length = text.len() - body.len();
        let value = toml::Value::from(key).to_string();
        match self.parse(body)?.get(name).map(Spanned::span) {
            Some(span) => {
                text.replace_range(span.start + bom_length..span.end + bom_length, &value)
            }
            None => {
                let newline = if body.contains("\r\n") { "\r\n" } else { "\n" };
                let separator = if body.is_empty() || body.ends_with('\n') { "" } else { newline };
                text += &format!("{separator}{} = {value}{newline}", toml_key(name));
            }
        }
        // The file may be a link into a folder of dotfiles, and stays one.
        let target = files::resolve(&self.path)?;
        DirEntryRef::make(&target, 0o700)?.replace(text.as_bytes(), 0o600, true)
    }

    fn text(&self) -> Result<String> {
        let Ok(metadata) = self.path.metadata() else { return Ok(String::new()) };
        if metadata.mode() & 0o077 != 0 {
            let path = self.path.display();
            bail!(Denied, "other users can read {path}; run: chmod 600 {path}");
        }
        std::fs::read_to_string(&self.path).map_err(|cause| Error::io(&self.path, cause))
    }

    fn parse(&self, text: &str) -> Result<BTreeMap<String, Spanned<String>>> {
        // The parser's own message would quote the line, and so the key.
        toml::from_str(text).map_err(|_| {
            error!(Invalid, "each line of {} must be NAME = \"key\"", self.path.display())
        })
    }
}

fn toml_key(name: &str) -> String {
    let is_bare = !name.is_empty()
        && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_' || it == '-');
    if is_bare { name.to_owned() } else { toml::Value::from(name).to_string() }
}
