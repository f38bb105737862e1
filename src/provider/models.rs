//! The providers that there are, how a model's name leads to one, and what is known of that model.

use std::{cell::RefCell, rc::Rc};

use url::Url;

use super::{ModelCatalogue, Provider, ProviderSpec};
use crate::{
    kernel::{Error, Fields, Kernel, Kind, Registry, Result, Value, bail, error, object},
    model::{Model, Protocol},
    net::is_loopback,
    sandbox::Sandbox,
};

/// The provider that `WRENCH_BASE_URL` stands for.
const CUSTOM: &str = "custom";

const NO_MODEL: &str = "no model is set. Run `wrench login` in a terminal (/login in the REPL),\n\
    or export a provider's key (such as DEEPSEEK_API_KEY), or pass --model PROVIDER/NAME,\n\
    or for any compatible server set WRENCH_BASE_URL=http://HOST:PORT/v1 and WRENCH_MODEL=NAME.";

pub struct Models {
    pub providers: Rc<Registry<Provider>>,
    pub catalogue: ModelCatalogue,
    /// What plugins have found out about models, by `provider/name`.
    pub descriptions: Rc<Registry<Value>>,
    sandbox: Rc<Sandbox>,
    /// The configuration's model, which the environment and the session override.
    configured: RefCell<Option<String>>,
}

impl Models {
    pub fn new(kernel: &Rc<Kernel>, sandbox: &Rc<Sandbox>) -> Self {
        Self {
            providers: Registry::new("provider"),
            catalogue: ModelCatalogue::new(kernel.clone(), &sandbox.places.wrench_home),
            descriptions: Registry::new("model"),
            sandbox: sandbox.clone(),
            configured: RefCell::default(),
        }
    }

    pub fn configure(&self, model: Option<String>) {
        self.configured.replace(model);
    }

    /// All providers with the rows that they come from, the environment's first.
    pub fn list(&self, agent: Option<&str>) -> Vec<(Provider, Rc<str>)> {
        let mut listed = Vec::new();
        if let Ok(Some(custom)) = self.custom("") {
            listed.push((custom, "environment".into()));
        }
        for entry in self.providers.list(agent) {
            listed.push((entry.item.clone(), entry.scope.owner.clone()));
        }
        listed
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
            self.configured.borrow().clone(),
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
        let settings = self.settings(&provider, name).decode()?;
        Ok((provider, Model { id: id.to_owned(), name: name.to_owned(), settings }))
    }

    /// From the weakest: the provider's defaults, the catalogue, what a plugin has found out, the provider's settings.
    pub fn settings(&self, provider: &Provider, model: &str) -> Value {
        let listed = self.catalogue_facts(provider, model).unwrap_or_default();
        let described = self.descriptions.get(&format!("{}/{model}", provider.spec.name), None);
        let described = described.map(|entry| entry.item.clone()).unwrap_or_default();
        let layers = [&provider.spec.defaults, &listed, &described, &provider.settings(model)];
        layers.into_iter().fold(object! {}, Value::merged)
    }

    pub fn catalogue_facts(&self, provider: &Provider, model: &str) -> Option<Value> {
        self.catalogue.facts(provider.spec.catalogue.as_ref()?, model)
    }

    /// What stays true of a model on a server other than its maker's: its quirks, output limit and levels
    /// of effort, but not its window or price.
    fn traits_by_name(&self, model: &str) -> Value {
        const TRAITS: [&str; 6] = [
            "thinking",
            "always_reasoning",
            "foreign_call_content",
            "drop_keywords",
            "output_limit",
            "efforts",
        ];
        // A name with a slash is a reseller's, and says nothing of the dialect that this server speaks.
        let is_listed = |provider: &Provider| {
            !model.contains('/') && self.catalogue_facts(provider, model).is_some()
        };
        let mut providers =
            self.providers.list(None).into_iter().filter(|provider| !provider.spec.fallback);
        let Some(maker) =
            providers.find(|provider| model.starts_with(&provider.name) || is_listed(provider))
        else {
            return object! {};
        };
        let known = self.settings(&maker, model);
        let traits = TRAITS.into_iter().filter(|key| !known.get(key).is_nil());
        Value::from(traits.map(|key| (key.into(), known.get(key).clone())).collect::<Fields>())
    }

    /// What program usually serves on the port of this provider on loopback.
    pub fn server_by_port(&self, url: &Url) -> Option<String> {
        self.providers.list(None).into_iter().find_map(|other| {
            let other_url = other.url.as_ref().filter(|url| is_loopback(url))?;
            other.spec.server.clone().filter(|_| other_url.port() == url.port())
        })
    }

    /// A fallback provider's variable may be in use for other work, so it is withheld from commands only
    /// once one of its models is selected.
    pub fn conceal_key(&self, model: &str, agent: Option<&str>) {
        let name = model.split('/').next().unwrap_or_default();
        if let Some(provider) = self.providers.get(name, agent)
            && let Some(variable) = &provider.spec.key_env
        {
            self.sandbox.env.conceal(variable);
        }
    }
}
