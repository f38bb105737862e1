//! The one TOML format of bundles, profiles, config files and patches.

use std::{collections::BTreeMap, path::PathBuf};

use serde::Deserialize;

use crate::{
    app::ServerSpec,
    host::API_LEVEL,
    kernel::{Error, Json, Result, Value, bail, error, text},
    sandbox::{PermissionMode, Settings},
    script::Root,
};

pub const MANIFEST: &str = "bundle.toml";

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Patch {
    pub bundle: Option<Bundle>,
    pub profile: Option<Profile>,
    pub row: Vec<RowPatch>,
    pub model: Option<String>,
    pub permissions: Option<PermissionMode>,
    pub sandbox: Option<Settings>,
    pub mcp: BTreeMap<String, ServerSpec>,
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bundle {
    pub name: String,
    pub version: String,
    pub description: Option<String>,
    /// The least level of the Lua API that it needs.
    api: u64,
    #[serde(default)]
    pub weak_fallbacks: bool,
    #[serde(default)]
    pub plain_errors: bool,
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    pub bundles: Vec<String>,
    pub description: Option<String>,
    #[serde(default)]
    pub interface: Interface,
}

/// What talks to the user.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Interface {
    #[default]
    Repl,
    Headless,
    Sdk,
    Acp,
    Web,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RowPatch {
    pub id: String,
    pub plugin: Option<String>,
    pub config: Option<serde_json::Map<String, Json>>,
    pub disabled: Option<bool>,
    pub required: Option<bool>,
    pub fallback: Option<bool>,
    pub memory_mb: Option<u64>,
    pub cpu_ms: Option<u64>,
}

/// Ids and names also name folders.
pub fn check_name(name: &str) -> Result<()> {
    let is_sign = |it: char| it.is_alphanumeric() || "-_. ".contains(it);
    if name.is_empty()
        || name.len() > 100
        || name.starts_with(['.', '-'])
        || !name.chars().all(is_sign)
    {
        bail!(Invalid, "{name:?} cannot be a name; use up to 100 letters, digits, `-` and `_`");
    }
    Ok(())
}

impl Patch {
    /// None if there is no such file.
    pub fn read(root: &Root, name: &str) -> Result<Option<Self>> {
        let parse = |bytes: bytes::Bytes| {
            let file = root.describe(name);
            let text = text::decode(&bytes).map_err(|error| error.at(&file))?;
            Self::parse(&text, &file)
        };
        root.read(name)?.map(parse).transpose()
    }

    pub fn parse(text: &str, file: &str) -> Result<Self> {
        let text = text::without_bom(text);
        if text.contains('\0') {
            return Err(error!(Invalid, "this file is not UTF-8; save it as that").at(file));
        }
        let table: toml::Table = text.parse().map_err(|cause: toml::de::Error| {
            let line = cause.span().map_or(1, |span| {
                text.bytes().take(span.start).filter(|it| *it == b'\n').count() + 1
            });
            error!(Invalid, "{}", cause.message()).at(format_args!("{file}:{line}"))
        })?;
        let document = Value::from_toml(table.into());
        // A newer bundle may have keys that are unknown here; its `api` is the better explanation.
        let api = document.get("bundle").get("api").decode::<u64>().unwrap_or(API_LEVEL);
        if !(1..=API_LEVEL).contains(&api) {
            return Err(error!(
                Invalid,
                "this bundle needs api {api}, and this Wrench has api {API_LEVEL}"
            )
            .at(file));
        }
        if matches!(document.get("row"), Value::Object(_)) {
            return Err(
                error!(Invalid, "each row starts with [[row]], in double brackets").at(file)
            );
        }
        let patch: Self = document.decode().map_err(|error| placed(error, text, file))?;
        patch.check().map_err(|error| error.at(file))?;
        Ok(patch)
    }

    fn check(&self) -> Result<()> {
        self.bundle.iter().try_for_each(|bundle| check_name(&bundle.name))?;
        for row in &self.row {
            check_name(&row.id)?;
            if row.memory_mb.is_some_and(|mb| !(1..=16_384).contains(&mb)) || row.cpu_ms == Some(0)
            {
                bail!(
                    Invalid,
                    "row `{}`: `memory_mb` is 1 to 16384, and `cpu_ms` at least 1",
                    row.id
                );
            }
        }
        Ok(())
    }

    /// A bundle's manifest, which holds rows and servers, and no settings.
    pub fn manifest(root: &Root) -> Result<Self> {
        let file = root.describe(MANIFEST);
        let patch = Self::read(root, MANIFEST)?
            .ok_or_else(|| error!(NotFound, "{file} does not exist, so this is not a bundle"))?;
        if patch.bundle.is_none() {
            return Err(error!(
                Invalid,
                "a manifest starts with [bundle], and its name, version and api = {API_LEVEL}"
            )
            .at(file));
        }
        if patch
            != (Self {
                bundle: patch.bundle.clone(),
                row: patch.row.clone(),
                mcp: patch.mcp.clone(),
                ..Self::default()
            })
        {
            return Err(error!(
                Invalid,
                "a bundle has only [bundle], [[row]] and [mcp.NAME] tables"
            )
            .at(file));
        }
        Ok(patch)
    }

    /// Makes the writable paths under [sandbox] absolute.
    pub fn anchored(mut self, expand: impl Fn(&PathBuf) -> PathBuf) -> Self {
        let paths = self.sandbox.iter_mut().flat_map(|it| &mut it.writable);
        paths.for_each(|path| *path = expand(path));
        self
    }
}

/// Adds the line of an unknown key.
fn placed(error: Error, text: &str, file: &str) -> Error {
    let key = error.key.as_deref();
    let starts = |line: &str, key: &str| {
        line.trim_start_matches([' ', '\t', '['])
            .strip_prefix(key)
            .is_some_and(|it| it.starts_with([' ', '=', ']', '.']))
    };
    match key.and_then(|key| text.lines().position(|line| starts(line, key))) {
        Some(index) => error.at(format_args!("{file}:{}", index + 1)),
        None => error.at(file),
    }
}
