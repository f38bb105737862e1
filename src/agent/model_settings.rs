//! A model's settings, gathered from all that know something of it.

use super::{Provider, Runtime};
use crate::{
    kernel::{Value, object},
    model::is_loopback,
};

impl Runtime {
    /// From the weakest: the provider's defaults, the catalogue, what a plugin has found out, the provider's settings.
    pub fn model_settings(&self, provider: &Provider, model: &str) -> Value {
        let listed = self.catalogue_facts(provider, model).unwrap_or_default();
        let described = self.model_descriptions.get(&format!("{}/{model}", provider.spec.name), None);
        let described = described.map(|entry| entry.item.clone()).unwrap_or_default();
        let layers = [&provider.spec.defaults, &listed, &described, &provider.settings(model)];
        layers.into_iter().fold(object! {}, Value::merged)
    }

    pub fn catalogue_facts(&self, provider: &Provider, model: &str) -> Option<Value> {
        self.model_catalogue.facts(provider.spec.catalogue.as_ref()?, model)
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
