//! The model that `doctor --live` tries.

use crate::{
    agent::Start,
    cli::arguments::Global,
    compose::Composer,
    kernel::{Result, Value},
    model::Model,
    net::is_loopback,
    provider::Provider,
};

pub struct Subject {
    pub provider: Provider,
    pub model: Model,
    pub effort: Option<String>,
}

impl Subject {
    pub async fn configured(composer: &Composer, global: &Global) -> Result<Self> {
        let agent = global.open(composer, Start::Unlogged, None).await?;
        agent.require_model()?;
        let (provider, model) = agent.runtime.models.model(&agent.model()?, None)?;
        // Many models reason only when they are asked to, and there is nothing to replay otherwise.
        let levels = model.settings.efforts.clone().unwrap_or_default();
        let modest =
            ["medium", "low", "high"].into_iter().find(|level| levels.iter().any(|it| it == level));
        let effort = agent.effort().or(model.settings.effort.clone()).or(modest.map(str::to_owned));
        Ok(Self { provider, model, effort })
    }

    /// A local server is not asked for its window here, and may have a small one.
    pub fn window(&self) -> u64 {
        const SMALL_WINDOW: u64 = 4096;
        let is_loopback = self.provider.url.as_ref().is_some_and(is_loopback);
        match self.model.settings.context_window {
            Some(window) if self.provider.spec.server.is_none() => window,
            None if !is_loopback => self.model.settings.window(),
            _ => SMALL_WINDOW,
        }
    }

    /// The server is named by its origin alone, since the rest of a URL may hold a key.
    pub fn heading(&self) -> String {
        let route = match &self.provider.url {
            Some(url) => {
                let protocol = Value::of(&self.provider.spec.protocol);
                let protocol = protocol.as_text().unwrap_or_default();
                format!("{} over {protocol}", url.origin().ascii_serialization())
            }
            None => "a plugin".to_owned(),
        };
        format!(
            "Wrench {} on {} {}\n{} from {route}, effort {}",
            env!("CARGO_PKG_VERSION"),
            std::env::consts::OS,
            std::env::consts::ARCH,
            self.model.id,
            self.effort.as_deref().unwrap_or("not set"),
        )
    }

    /// A gateway's key is often a header, and a server may quote it in an error.
    pub fn mask_headers(&self, mut text: String) -> String {
        const SHORTEST_KEY: usize = 12;
        let words = self.provider.spec.headers.values().flat_map(|value| value.split_whitespace());
        for word in words.filter(|word| word.len() >= SHORTEST_KEY) {
            text = text.replace(word, "[masked header]");
        }
        text
    }
}
