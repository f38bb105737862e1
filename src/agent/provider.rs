//! Providers, and how a model's name leads to one.

use std::{cell::OnceCell, collections::BTreeMap, rc::Rc};

use serde::Deserialize;
use url::Url;

use super::{Agent, Runtime};
use crate::{
    files::Names,
    kernel::{Callback, Error, Kind, Level, Result, Value, bail, error, object},
    model::{Model, Protocol, Settings},
    sandbox::KeyCommand,
};

/// The provider that `WRENCH_BASE_URL` stands for.
const CUSTOM: &str = "custom";

const NO_MODEL: &str = "no model is set. Run `wrench login` in a terminal (/login in the REPL),\n\
    or export a provider's key (such as DEEPSEEK_API_KEY), or pass --model PROVIDER/NAME,\n\
    or for any compatible server set WRENCH_BASE_URL=http://HOST:PORT/v1 and WRENCH_MODEL=NAME.";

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
    key_lifetime: Option<u64>,
    key_timeout: Option<u64>,
    pub headers: BTreeMap<String, String>,
    pub default_model: Option<String>,
    pub fallback: bool,
    pub catalogue: Option<String>,
    pub server: Option<String>,
    pub needs: Option<String>,
    pub(super) defaults: Value,
    settings: Value,
    models: BTreeMap<String, Value>,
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

    /// The address without its user, password and query, any of which may be a secret.
    pub fn public_url(&self) -> Option<String> {
        let url = self.url.as_ref()?;
        Some(url.origin().ascii_serialization() + url.path().trim_end_matches('/'))
    }
}

impl Runtime {
    /// All providers with the rows that they come from, the environment's first.
    pub fn providers(&self) -> Vec<(Provider, Rc<str>)> {
        let agent = Agent::current().map(|agent| agent.id.clone());
        let registered = self
            .providers
            .list(agent.as_deref())
            .into_iter()
            .map(|it| (it.item.clone(), it.scope.owner.clone()));
        self.custom("")
            .ok()
            .flatten()
            .map(|it| (it, "environment".into()))
            .into_iter()
            .chain(registered)
            .collect()
    }

    fn custom(&self, model: &str) -> Result<Option<Provider>> {
        let env = &self.sandbox.env;
        let Some(base_url) = env.get("WRENCH_BASE_URL") else { return Ok(None) };
        let protocol = Value::from(env.get("WRENCH_PROTOCOL"))
            .decode::<Option<Protocol>>()
            .map_err(|it| it.within("WRENCH_PROTOCOL"))?;
        let window =
            env.get("WRENCH_CONTEXT_WINDOW").map(|text| text.trim().parse::<u64>()).transpose();
        let window = window.map_err(|_| {
            error!(Invalid, "WRENCH_CONTEXT_WINDOW must be a number of tokens, such as 128000")
        })?;
        let settings = self.traits_by_name(model).merged(&object! { "context_window": window });
        let spec = ProviderSpec {
            name: CUSTOM.into(),
            description: Some("WRENCH_BASE_URL".into()),
            protocol: protocol.unwrap_or_default(),
            base_url: Some(base_url),
            key_env: Some("WRENCH_API_KEY".into()),
            key_optional: true,
            settings,
            ..ProviderSpec::default()
        };
        Provider::new(spec).map(Some).map_err(|error| error.within("WRENCH_BASE_URL"))
    }

    pub fn provider(&self, name: &str, model: &str, agent: Option<&str>) -> Result<Provider> {
        match if name == CUSTOM { self.custom(model)? } else { None } {
            Some(custom) => Ok(custom),
            None => Ok(self.providers.find(name, agent)?.item.clone()),
        }
    }

    /// Makes `provider/name` of a name, which may leave out the provider where that is plain.
    pub fn qualify(
        &self,
        name: &str,
        current: Option<&str>,
        agent: Option<&str>,
    ) -> Result<String> {
        let name = name.trim();
        let has_custom = self.sandbox.env.get("WRENCH_BASE_URL").is_some();
        let (first, rest) = name.split_once('/').unwrap_or((name, ""));
        // A fallback gives way wherever the words could name a model on another server, as `qwen/qwen3-8b`
        // may on WRENCH_BASE_URL, or `mistral` on Ollama.
        let may_be_model =
            has_custom || (rest.is_empty() && self.serves_unlisted_models(current, agent));
        let provider =
            self.providers.get(first, agent).filter(|it| !(it.spec.fallback && may_be_model));
        match (provider, current.and_then(|id| id.split_once('/'))) {
            _ if first == CUSTOM && has_custom && !rest.is_empty() => Ok(name.to_owned()),
            (Some(_), _) if !rest.is_empty() => Ok(name.to_owned()),
            _ if has_custom && !name.is_empty() => Ok(format!("{CUSTOM}/{name}")),
            (Some(provider), _) => match &provider.spec.default_model {
                Some(model) => Ok(format!("{first}/{model}")),
                None => bail!(Invalid, "name a model too, as in {first}/NAME"),
            },
            (None, Some((provider, _))) if rest.is_empty() && !name.is_empty() => {
                Ok(format!("{provider}/{name}"))
            }
            _ => Err(self
                .providers
                .find(first, agent)
                .err()
                .unwrap_or_else(|| error!(Invalid, ""))
                .within("a model is PROVIDER/NAME")),
        }
    }

    fn serves_unlisted_models(&self, id: Option<&str>, agent: Option<&str>) -> bool {
        let Some((name, _)) = id.and_then(|id| id.split_once('/')) else { return false };
        self.providers.get(name, agent).is_some_and(|provider| provider.spec.catalogue.is_none())
    }

    pub fn default_model(&self) -> Result<String> {
        let env = &self.sandbox.env;
        match (
            env.get("WRENCH_MODEL"),
            env.get("WRENCH_BASE_URL"),
            self.options.borrow().model.clone(),
        ) {
            (Some(name), Some(_), _) => return Ok(format!("{CUSTOM}/{name}")),
            (Some(name), None, _) | (None, _, Some(name)) => {
                return self.qualify(&name, None, None);
            }
            (None, Some(_), None) => {
                bail!(
                    Invalid,
                    "WRENCH_BASE_URL is set, so set WRENCH_MODEL to a model on that server"
                )
            }
            (None, None, None) => {}
        }
        let mut providers = self.providers.list(None);
        providers.retain(|provider| provider.spec.needs.is_none());
        providers.sort_by_key(|provider| provider.spec.fallback);
        for provider in providers {
            let has_key = provider.key_command.is_some()
                || provider
                    .spec
                    .key_env
                    .as_ref()
                    .map(|name| env.key(name))
                    .transpose()?
                    .flatten()
                    .is_some();
            if let (Some(model), true) =
                (&provider.spec.default_model, has_key || provider.spec.stream.is_some())
            {
                return Ok(format!("{}/{model}", provider.name));
            }
        }
        Err(Error::new(Kind::Raised, NO_MODEL))
    }

    pub fn model(&self, id: &str, agent: Option<&str>) -> Result<(Provider, Model)> {
        let (provider, name) = id.split_once('/').unwrap_or((id, ""));
        let provider = self.provider(provider, name, agent)?;
        let settings = self.model_settings(&provider, name).decode()?;
        Ok((provider, Model { id: id.to_owned(), name: name.to_owned(), settings }))
    }
}

impl Agent {
    /// `provider/name`.
    pub fn model(&self) -> Result<String> {
        if let Some(chosen) = self.choices.borrow().model.clone() {
            return Ok(chosen);
        }
        let inherited = || {
            self.parent
                .as_ref()
                .map_or_else(|| self.runtime.default_model(), |parent| parent.model())
        };
        match self.entered.borrow().as_ref().and_then(|entered| entered.preset.model.clone()) {
            Some(name) => self.runtime.qualify(&name, inherited().ok().as_deref(), Some(&self.id)),
            None => inherited(),
        }
    }

    pub fn set_model(self: &Rc<Self>, name: &str) -> Result<()> {
        let id = self.runtime.qualify(name, self.model().ok().as_deref(), Some(&self.id))?;
        self.choose(|choices| choices.model = Some(id))?;
        self.conceal_key();
        Ok(())
    }

    /// A resumed session whose provider is gone goes on with the usual model.
    pub(super) fn restore_model(&self) {
        let is_gone = |id: &mut String| self.runtime.model(id, Some(&self.id)).is_err();
        let gone = self.choices.borrow_mut().model.take_if(is_gone);
        if let Some(id) = gone {
            self.runtime.kernel.notify(
                Level::Warning,
                format!("this session's model, {id}, is not set up; the usual one is used"),
            );
        }
    }

    /// Fails, saying what to do, unless a request could be sent.
    pub fn require_model(&self) -> Result<()> {
        self.conceal_key();
        self.runtime.route(&self.runtime.model(&self.model()?, Some(&self.id))?.0).map(drop)
    }

    pub fn effort(&self) -> Option<String> {
        self.lineage().find_map(|agent| agent.choices.borrow().effort.clone())
    }

    pub fn set_effort(self: &Rc<Self>, effort: Option<String>) -> Result<()> {
        self.choose(|choices| choices.effort = effort)
    }
}
