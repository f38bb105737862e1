//! Where a model is, and the ways in which its server is peculiar.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, de::Error};

use crate::{kernel::Json, session::Usage};

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    #[default]
    Chat,
    Messages,
    Responses,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Thinking {
    #[default]
    Effort,
    Deepseek,
    Openrouter,
    Template,
    Budget,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    input: f64,
    output: f64,
    cached: Option<f64>,
    cache_write: Option<f64>,
    long: Option<LongPrice>,
}

/// The price of a whole request whose input is `above` so many tokens.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
struct LongPrice {
    above: u64,
    input: f64,
    output: f64,
    cached: Option<f64>,
    cache_write: Option<f64>,
}

impl Price {
    pub fn of(&self, usage: &Usage) -> f64 {
        if let Some(long) = self.long.filter(|long| usage.input > long.above) {
            let LongPrice { input, output, cached, cache_write, .. } = long;
            return Self { input, output, cached, cache_write, long: None }.of(usage);
        }
        let fresh = usage.input.saturating_sub(usage.cached).saturating_sub(usage.cache_write);
        let parts = [
            (fresh, self.input),
            (usage.cached, self.cached.unwrap_or(self.input)),
            (usage.cache_write, self.cache_write.unwrap_or(self.input)),
            (usage.output, self.output),
        ];
        parts.iter().map(|(tokens, price)| *tokens as f64 * price).sum::<f64>() / 1e6
    }
}

/// `ModelSettings` in the Lua API, which documents each field.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub context_window: Option<u64>,
    pub max_tokens: Option<u64>,
    pub output_limit: Option<u64>,
    pub effort: Option<String>,
    pub efforts: Option<Vec<String>>,
    pub price: Option<Price>,
    pub images: Option<bool>,
    pub think_tags: bool,
    pub thinking: Thinking,
    pub max_tokens_field: Option<String>,
    pub always_reasoning: bool,
    pub foreign_call_content: Option<Json>,
    pub inline_tools: bool,
    pub session_field: Option<String>,
    pub cache_ttl: Option<u64>,
    pub drop_keywords: Vec<String>,
    #[serde(deserialize_with = "extras")]
    pub body: serde_json::Map<String, Json>,
    pub retries: Option<u32>,
    pub idle_timeout: Option<u64>,
}

fn extras<'de, D: Deserializer<'de>>(given: D) -> Result<serde_json::Map<String, Json>, D::Error> {
    let body = serde_json::Map::deserialize(given)?;
    match ["tools", "messages", "input"].into_iter().find(|key| body.contains_key(*key)) {
        Some(key) => {
            Err(D::Error::custom(format!("`{key}` comes from the session; leave it out of `body`")))
        }
        None => Ok(body),
    }
}

impl Settings {
    pub fn window(&self) -> u64 {
        self.context_window.unwrap_or(128_000)
    }
}

#[derive(Clone)]
pub struct Endpoint {
    pub protocol: Protocol,
    pub base_url: url::Url,
    pub key: Option<String>,
    /// The variable that the key comes from, for error messages.
    pub key_env: Option<String>,
    /// Where the key comes from instead. `Runtime::with_key` runs it.
    pub key_command: Option<std::rc::Rc<crate::sandbox::KeyCommand>>,
    pub headers: BTreeMap<String, String>,
}

impl Endpoint {
    /// Adds to a header that holds a list, and keeps what the user has put there.
    pub(super) fn add_to_header(&mut self, name: &str, value: &str) {
        match self.headers.iter_mut().find(|(given, _)| given.eq_ignore_ascii_case(name)) {
            Some((_, list)) => *list += &format!(",{value}"),
            None => drop(self.headers.insert(name.to_owned(), value.to_owned())),
        }
    }
}

#[derive(Clone)]
pub struct Model {
    /// `provider/name`.
    pub id: String,
    pub name: String,
    pub settings: Settings,
}
