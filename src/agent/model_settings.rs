//! A model's settings, gathered from all that know something of it.

use super::{Provider, Runtime};
use crate::{
    kernel::{Fields, Value, object},
    net::is_loopback,
};

impl Runtime {
    /// From the weakest: the provider's defaults, the catalogue, what a plugin has found out, the provider's settings.
    pub fn model_settings(&self, provider: &Provider, model: &str) -> Value {
        let listed = self.catalogue_facts(provider, model).unwrap_or_default();
        let described =
            self.model_descriptions.get(&format!("{}/{model}", provider.spec.name), None);
        let described = described.map(|entry| entry.item.clone()).unwrap_or_default();
        let layers = [&provider.spec.defaults, &listed, &described, &provider.settings(model)];
        layers.into_iter().fold(object! {}, Value::merged)
    }

    pub fn catalogue_facts(&self, provider: &Provider, model: &str) -> Option<Value> {
        self.model_catalogue.facts(provider.spec.catalogue.as_ref()?, model)
    }

    /// What stays true of a model on a server other than its maker's: its quirks, output limit and levels
    /// of effort, but not its window or price.
    pub(super) fn traits_by_name(&self, model: &str) -> Value {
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
        let known = self.model_settings(&maker, model);
        let traits = TRAITS.into_iter().filter(|key| !known.get(key).is_nil());
        Value::from(traits.map(|key| (key.into(), known.get(key).clone())).collect::<Fields>())
    }

    /// What program serves this provider, where that can be told without sending a request.
    pub fn server_kind(&self, provider: &Provider) -> Option<String> {
        if provider.spec.server.is_some() {
            return provider.spec.server.clone();
        }
        let url = provider.url.as_ref().filter(|url| is_loopback(url))?;
        let by_port = self.providers.list(None).into_iter().find_map(|other| {
            let other_url = other.url.as_ref().filter(|url| is_loopback(url))?;
            other.spec.server.clone().filter(|_| other_url.port() == url.port())
        });
        self.client.http.server_header(url).or(by_port)
    }
}
