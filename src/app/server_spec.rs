//! How an MCP server is declared.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};
use url::Url;

use crate::{
    files::Names,
    kernel::{Json, Result, Value, bail, error},
    sandbox::{Environment, Rights},
};

/// Each key is optional, so that a later layer can change some and keep the rest.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServerSpec {
    pub command: Option<String>,
    pub args: Option<Vec<String>>,
    pub env: Option<BTreeMap<String, String>>,
    pub url: Option<String>,
    pub headers: Option<BTreeMap<String, String>>,
    pub start_timeout: Option<u64>,
    pub timeout: Option<u64>,
    pub disabled: Option<bool>,
    pub tools: BTreeMap<String, ToolSettings>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ToolSettings {
    pub read_only: Option<bool>,
    meta: Option<serde_json::Map<String, Json>>,
    disabled: Option<bool>,
}

impl ToolSettings {
    fn under(self, over: &Self) -> Self {
        let Self { read_only, meta, disabled } = over.clone();
        Self {
            read_only: read_only.or(self.read_only),
            meta: meta.or(self.meta),
            disabled: disabled.or(self.disabled),
        }
    }
}

impl ServerSpec {
    /// With the keys that `over` gives. A new command or URL inherits nothing that was meant for the old one.
    pub fn under(mut self, over: Self) -> Self {
        if over.command.is_some() || over.url.is_some() {
            (self.command, self.args, self.env, self.url, self.headers) = Default::default();
        }
        for (name, settings) in over.tools {
            let merged = self.tools.remove(&name).unwrap_or_default().under(&settings);
            self.tools.insert(name, merged);
        }
        Self {
            command: over.command.or(self.command),
            args: over.args.or(self.args),
            env: over.env.or(self.env),
            url: over.url.or(self.url),
            headers: over.headers.or(self.headers),
            start_timeout: over.start_timeout.or(self.start_timeout),
            timeout: over.timeout.or(self.timeout),
            disabled: over.disabled.or(self.disabled),
            tools: self.tools,
        }
    }

    pub fn check(&self, name: &str) -> Result<()> {
        if name.is_empty() || name.len() > 100 || name.contains(char::is_control) {
            bail!(
                Invalid,
                "the name of an MCP server has 1 to 100 bytes, and no control characters"
            );
        }
        if self.command.is_some() == self.url.is_some() {
            bail!(Invalid, "the MCP server `{name}` needs either a `command` or a `url`");
        }
        Ok(())
    }

    /// The keys that are set, as TOML.
    pub fn to_toml(&self) -> String {
        let mut json = Value::of(self).to_json().unwrap_or_default();
        if let Json::Object(keys) = &mut json {
            keys.retain(|_, value| *value != serde_json::json!({}));
        }
        toml::Value::try_from(json).map_or(String::new(), |table| table.to_string())
    }

    pub fn require_rights(&self, rights: &Rights) -> Result<()> {
        let exec = &rights.declared.exec;
        match (&self.command, self.address()?) {
            (Some(program), _) if !exec.is_session() && !exec.list().contains(program) => {
                Err(rights.missing("run", "exec", program))
            }
            (_, Some(url)) => rights.require_declared_host("connect to", &url),
            _ => Ok(()),
        }
    }

    pub fn address(&self) -> Result<Option<Url>> {
        let parse = |text: &String| {
            let url = Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
            url.ok_or_else(|| error!(Invalid, "its `url` must look like https://HOST/PATH"))
        };
        self.url.as_ref().map(parse).transpose()
    }

    /// Those of the globs that match, then the tool's own.
    pub fn settings(&self, tool: &str) -> ToolSettings {
        let matches = |pattern: &String| {
            Names::new(std::slice::from_ref(pattern)).is_ok_and(|it| it.contains(tool))
        };
        let by_glob =
            self.tools.iter().filter(|(pattern, _)| matches(pattern)).map(|(_, settings)| settings);
        by_glob.chain(self.tools.get(tool)).fold(ToolSettings::default(), ToolSettings::under)
    }

    pub fn start_timeout(&self) -> Duration {
        Duration::from_millis(self.start_timeout.unwrap_or(30_000))
    }

    pub fn request_timeout(&self) -> Duration {
        Duration::from_millis(self.timeout.unwrap_or(120_000))
    }

    /// With `${NAME}` and `${NAME:-default}` filled in.
    pub fn expanded(mut self, env: &Environment) -> Result<Self> {
        let tables = self.env.iter_mut().chain(&mut self.headers).flat_map(BTreeMap::values_mut);
        for text in self
            .command
            .iter_mut()
            .chain(&mut self.url)
            .chain(self.args.iter_mut().flatten())
            .chain(tables)
        {
            *text = expand(text, env)?;
        }
        Ok(self)
    }
}

fn expand(mut text: &str, env: &Environment) -> Result<String> {
    let mut expanded = String::new();
    while let Some((before, rest)) = text.split_once("${")
        && let Some((inside, after)) = rest.split_once('}')
    {
        let (name, default) =
            inside.split_once(":-").map_or((inside, None), |(name, it)| (name, Some(it)));
        let value = match (env.get(name), default) {
            (Some(_), _) if env.for_child(|it| it == name).is_empty() => {
                bail!(
                    Denied,
                    "{name} is a provider's key, which no server gets; give it a key of its own"
                )
            }
            (Some(value), _) => value,
            (None, Some(default)) => default.to_owned(),
            (None, None) => {
                bail!(NotFound, "the variable {name} is not set; export it, or write ${{{name}:-}}")
            }
        };
        expanded.extend([before, &value]);
        text = after;
    }
    Ok(expanded + text)
}
