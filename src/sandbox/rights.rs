//! What a plugin declares, and what that lets it do.

use std::{
    fmt,
    path::{Path, PathBuf},
    rc::Rc,
};

use globset::GlobSet;
use serde::{Deserialize, Deserializer, Serialize, de::Error as _};
use url::Url;

use super::{Hosts, Places, host_and_port};
use crate::{
    files::{self, GLOB_SIGNS, Names, glob},
    kernel::{Error, Result, Value, bail, error},
};

/// What files and commands may do unasked, narrowest first.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum PermissionMode {
    ReadOnly,
    #[default]
    Workspace,
    Full,
}

impl fmt::Display for PermissionMode {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Allowed {
    Session,
    #[serde(untagged)]
    Listed(Vec<String>),
}

impl Default for Allowed {
    fn default() -> Self {
        Self::Listed(Vec::new())
    }
}

impl Allowed {
    pub fn list(&self) -> &[String] {
        match self {
            Self::Session => &[],
            Self::Listed(list) => list,
        }
    }

    pub fn is_session(&self) -> bool {
        *self == Self::Session
    }
}

impl<'de> Deserialize<'de> for Allowed {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(source)?;
        match value.as_text().as_deref() {
            Some("session") => Ok(Self::Session),
            Some(word) => {
                Err(D::Error::custom(format!("write a list, {{ {word:?} }}, or \"session\"")))
            }
            None => {
                value.decode().map(Self::Listed).map_err(|error| D::Error::custom(error.message))
            }
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Permissions {
    pub read: Allowed,
    pub write: Allowed,
    pub exec: Allowed,
    pub net: Allowed,
    pub env: Vec<String>,
    pub tools: Allowed,
    pub observe: bool,
    pub steer: bool,
    pub guard: bool,
    pub approve: bool,
    pub listen: bool,
    pub mcp: bool,
    pub input: bool,
    pub r#override: Vec<String>,
}

impl Permissions {
    /// Only the keys that grant something.
    pub fn declared(&self) -> Value {
        let Ok(crate::kernel::Json::Object(mut fields)) = serde_json::to_value(self) else {
            return Value::Nil;
        };
        fields.retain(|_, value| {
            *value != false && value.as_array().is_none_or(|list| !list.is_empty())
        });
        crate::kernel::Json::Object(fields).into()
    }

    /// One entry for each right, such as `read {workspace}` or `guard`.
    pub fn items(&self) -> Vec<String> {
        let Value::Object(fields) = self.declared() else { return Vec::new() };
        let of = |(key, value): (&String, &Value)| match value {
            Value::Array(list) => {
                list.iter().filter_map(Value::as_text).map(|it| format!("{key} {it}")).collect()
            }
            Value::Text(_) => vec![format!("{key} (as the session allows)")],
            _ => vec![key.clone()],
        };
        fields.iter().flat_map(of).collect()
    }
}

#[derive(Clone, Copy)]
pub enum Power {
    Observe,
    Steer,
    Guard,
    Approve,
    Listen,
    Mcp,
    Input,
}

/// A folder or file, or the files below a folder that match a glob.
#[derive(Clone)]
pub(super) struct Region {
    pub root: PathBuf,
    pub glob: Option<GlobSet>,
}

impl Region {
    fn new(declared: &str, places: &Places, data: &Path) -> Result<Self> {
        let (first, rest) = declared.split_once('/').unwrap_or((declared, ""));
        let (base, rest) = match first {
            "{workspace}" => (places.workspace.as_path(), rest),
            "{home}" | "~" => (places.home.as_path(), rest),
            "{wrench_home}" => (places.wrench_home.as_path(), rest),
            "{data}" => (data, rest),
            "" => (Path::new("/"), rest),
            _ if first.starts_with('{') && !first.contains(',') => {
                bail!(
                    Invalid,
                    "unknown place {first}; use {{workspace}}, {{home}}, {{wrench_home}} or {{data}}"
                )
            }
            _ => (places.workspace.as_path(), declared),
        };
        let parts: Vec<&str> = rest.split('/').collect();
        let plain = parts.iter().position(|part| part.contains(GLOB_SIGNS)).unwrap_or(parts.len());
        let (plain, pattern) = parts.split_at(plain);
        let glob = (!pattern.is_empty()).then(|| glob(&pattern.join("/"), true)).transpose()?;
        let root = files::resolve(&base.join(plain.join("/").trim_start_matches('/')))?;
        // Whoever can write to the workspace can plant a link there, which must not move a right out of it.
        let root =
            match base == places.workspace && !plain.contains(&"..") && !root.starts_with(base) {
                true => base.join(plain.join("/")),
                false => root,
            };
        Ok(Self { root, glob })
    }

    pub fn contains(&self, path: &Path) -> bool {
        path.strip_prefix(&self.root)
            .is_ok_and(|rest| self.glob.as_ref().is_none_or(|glob| glob.is_match(rest)))
    }
}

/// The most that any plugin of one kernel gets, whatever it declares. `Rights` applies it, so a service that
/// asks for a right cannot forget it.
pub struct Ceiling {
    /// No file outside this folder is in reach.
    pub folder: Option<PathBuf>,
    pub network: bool,
    /// Confined commands may have a proxy, and their ports forwarded.
    pub proxy: bool,
    pub unconfined_commands: bool,
    /// Hidden besides the kernel's own.
    pub secrets: Vec<PathBuf>,
}

impl Ceiling {
    pub const NONE: Self = Self {
        folder: None,
        network: true,
        proxy: true,
        unconfined_commands: true,
        secrets: Vec::new(),
    };

    /// For a test of source that nobody has approved yet.
    pub fn jail(folder: PathBuf, secrets: Vec<PathBuf>) -> Self {
        Self {
            folder: Some(folder),
            network: false,
            proxy: false,
            unconfined_commands: false,
            secrets,
        }
    }

    pub(super) fn admits(&self, path: &Path) -> bool {
        self.folder.as_ref().is_none_or(|folder| path.starts_with(folder))
    }
}

/// On what ground a plugin may reach a host.
#[derive(Clone, Copy, PartialEq)]
pub enum HostAccess {
    Declared,
    /// As far as the session allows.
    Session,
}

#[derive(Clone)]
pub struct Rights {
    /// As the plugin wrote them. What they grant is for the methods here to say.
    pub declared: Permissions,
    ceiling: Rc<Ceiling>,
    /// The plugin's private folder.
    pub data: PathBuf,
    hosts: Hosts,
    pub(super) read: Vec<Region>,
    pub(super) write: Vec<Region>,
    tools: Names,
}

impl Rights {
    pub(super) fn new(
        declared: Permissions,
        ceiling: Rc<Ceiling>,
        places: &Places,
        data: PathBuf,
    ) -> Result<Self> {
        let regions = |allowed: &Allowed| -> Result<Vec<Region>> {
            allowed.list().iter().map(|path| Region::new(path, places, &data)).collect()
        };
        Ok(Self {
            read: regions(&declared.read).map_err(|error| error.within("read"))?,
            write: regions(&declared.write).map_err(|error| error.within("write"))?,
            hosts: Hosts::new(declared.net.list()).map_err(|error| error.within("net"))?,
            tools: Names::new(declared.tools.list()).map_err(|error| error.within("tools"))?,
            declared,
            ceiling,
            data,
        })
    }

    /// With `{workspace}` standing for that of `places`. What could be read still can.
    pub(super) fn moved_to(&self, places: &Places) -> Self {
        let regions = |allowed: &Allowed| -> Vec<Region> {
            allowed
                .list()
                .iter()
                .filter_map(|it| Region::new(it, places, &self.data).ok())
                .collect()
        };
        Self {
            read: self.readable().cloned().chain(regions(&self.declared.read)).collect(),
            write: regions(&self.declared.write),
            ..self.clone()
        }
    }

    /// What may be written may be read.
    pub(super) fn readable(&self) -> impl Iterator<Item = &Region> {
        self.read.iter().chain(&self.write)
    }

    pub(super) fn reads_as_session(&self) -> bool {
        self.declared.read.is_session() || self.declared.write.is_session()
    }

    pub fn has(&self, power: Power) -> bool {
        match power {
            Power::Observe => self.declared.observe || self.declared.steer,
            Power::Steer => self.declared.steer,
            Power::Guard => self.declared.guard,
            Power::Approve => self.declared.approve,
            Power::Listen => self.declared.listen && self.ceiling.network,
            Power::Mcp => self.declared.mcp,
            Power::Input => self.declared.input,
        }
    }

    pub fn require(&self, power: Power, action: &str) -> Result<()> {
        let key = match power {
            Power::Observe => "observe",
            Power::Steer => "steer",
            Power::Guard => "guard",
            Power::Approve => "approve",
            Power::Listen => "listen",
            Power::Mcp => "mcp",
            Power::Input => "input",
        };
        if matches!(power, Power::Listen) {
            self.require_network()?;
        }
        if !self.has(power) {
            bail!(Denied, "this plugin may not {action}\n  add to its permissions:  {key} = true");
        }
        Ok(())
    }

    fn require_network(&self) -> Result<()> {
        if !self.ceiling.network {
            bail!(Denied, "a test of attached source has no network");
        }
        Ok(())
    }

    /// Fails unless the plugin declares that host. For an address that is only being written down.
    pub fn require_declared_host(&self, action: &str, url: &Url) -> Result<()> {
        if !self.hosts.allows(url) {
            return Err(self.missing(action, "net", &host_and_port(url)));
        }
        Ok(())
    }

    pub fn require_host(&self, url: &Url) -> Result<()> {
        self.require_declared_host("connect to", url)?;
        self.require_network()
    }

    pub fn host_access(&self, url: &Url) -> Result<HostAccess> {
        if self.declared.net.is_session() {
            return self.require_network().map(|()| HostAccess::Session);
        }
        self.require_host(url).map(|()| HostAccess::Declared)
    }

    pub(super) fn reaches_every_host(&self) -> bool {
        self.ceiling.network && self.hosts.is_unlimited()
    }

    /// Whether a command of the plugin's may ever run unconfined, if the user agrees.
    pub fn may_leave_sandbox(&self) -> bool {
        self.ceiling.unconfined_commands
    }

    pub fn require_tool(&self, name: &str) -> Result<()> {
        let allowed = self.declared.tools.is_session() || self.tools.contains(name);
        allowed.then_some(()).ok_or_else(|| self.missing("call the tool", "tools", name))
    }

    pub fn require_env(&self, name: &str) -> Result<()> {
        let allowed = self.declared.env.iter().any(|declared| declared == name);
        allowed.then_some(()).ok_or_else(|| self.missing("read the variable", "env", name))
    }

    pub fn covers(&self, noun: &str, name: &str) -> bool {
        self.declared.r#override.iter().any(|it| it.split_once(':') == Some((noun, name)))
    }

    pub fn missing(&self, action: &str, key: &str, subject: &str) -> Error {
        error!(
            Denied,
            "this plugin may not {action} {subject}\n  add to its permissions:  {key} = {{ {subject:?} }}"
        )
    }
}
