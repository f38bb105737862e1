//! A provider, as a plugin or the environment describes it.

use std::{cell::OnceCell, collections::BTreeMap, rc::Rc};

use serde::Deserialize;
use url::Url;

use crate::{
    files::Names,
    kernel::{Callback, Result, Value, bail, error, object},
    model::{Protocol, Settings},
    sandbox::KeyCommand,
};

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProviderSpec {
    pub name: String,
    pub description: Option<String>,
    pub protocol: Protocol,
    pub base_url: Option<String>,
    pub key_env: Option<String>,
    pub(super) key_optional: bool,
    pub key_command: Option<String>,
    pub(super) key_lifetime: Option<u64>,
    pub(super) key_timeout: Option<u64>,
    pub headers: BTreeMap<String, String>,
    pub default_model: Option<String>,
    pub fallback: bool,
    pub catalogue: Option<String>,
    pub server: Option<String>,
    pub needs: Option<String>,
    pub(super) defaults: Value,
    pub(super) settings: Value,
    pub(super) models: BTreeMap<String, Value>,
    pub(super) stream: Option<Callback>,
}

#[derive(Clone)]
pub struct Provider {
    pub spec: ProviderSpec,
    pub url: Option<Url>,
    pub key_command: Option<Rc<KeyCommand>>,
    /// The keys of `spec.models`, in order. Globs are slow to compile, so that waits for the first use.
    patterns: Rc<OnceCell<Vec<Names>>>,
}

impl Provider {
    pub fn new(spec: ProviderSpec) -> Result<Self> {
        if spec.name.is_empty() || spec.name.contains('/') {
            bail!(Invalid, "a provider needs a `name`, with no slash in it");
        }
        let parse = |text: &String| {
            let url = Url::parse(text.trim())
                .ok()
                .filter(|url| ["http", "https"].contains(&url.scheme()));
            url.ok_or_else(|| {
                error!(Invalid, "the base URL `{text}` must look like http://HOST:PORT/v1")
            })
        };
        let url = spec.base_url.as_ref().map(parse).transpose()?;
        if url.is_some() == spec.stream.is_some() && spec.needs.is_none() {
            bail!(
                Invalid,
                "provider `{}` needs either a `base_url` or a `stream` function",
                spec.name
            );
        }
        spec.defaults.decode::<Option<Settings>>().map_err(|error| error.within("defaults"))?;
        spec.settings.decode::<Option<Settings>>().map_err(|error| error.within("settings"))?;
        for (name, settings) in &spec.models {
            settings.decode::<Settings>().map_err(|error| error.within(name).within("models"))?;
        }
        let key_command = spec
            .key_command
            .clone()
            .map(|line| Rc::new(KeyCommand::new(line, spec.key_lifetime, spec.key_timeout)));
        Ok(Self { spec, url, key_command, patterns: Rc::default() })
    }

    /// The provider's settings, then those of globs that match, then the model's own.
    pub fn settings(&self, model: &str) -> Value {
        let compile = |pattern| Names::new(std::slice::from_ref(pattern)).unwrap_or_default();
        let patterns = self.patterns.get_or_init(|| self.spec.models.keys().map(compile).collect());
        let by_glob = patterns
            .iter()
            .zip(self.spec.models.values())
            .filter(|(pattern, _)| pattern.contains(model))
            .map(|(_, settings)| settings);
        let layers =
            [&self.spec.settings].into_iter().chain(by_glob).chain(self.spec.models.get(model));
        layers.fold(object! {}, Value::merged)
    }

    /// Fails if it lacks a setting, such as the address of a cloud's region.
    pub(super) fn require_setup(&self) -> Result<()> {
        match &self.spec.needs {
            Some(needs) => bail!(Invalid, "provider `{}` needs {needs}", self.spec.name),
            None => Ok(()),
        }
    }

    /// The address without its user, password and query, any of which may be a secret.
    pub fn public_url(&self) -> Option<String> {
        let url = self.url.as_ref()?;
        Some(url.origin().ascii_serialization() + url.path().trim_end_matches('/'))
    }
}
