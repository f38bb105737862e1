//! What is said in a conversation, in no provider's format.

use serde::{Deserialize, Serialize};

use super::Image;
use crate::kernel::{Error, Json, Kind};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "lowercase")]
pub enum Message {
    User(User),
    Assistant(Assistant),
    Tool(ToolResult),
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct User {
    pub text: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub images: Vec<Image>,
    /// The plugin that added it; None for the person.
    #[serde(skip_serializing_if = "is_default")]
    pub source: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub key: Option<String>,
    /// It is sent as a part of the user message before it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub join: bool,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Assistant {
    pub text: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub reasoning: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub calls: Vec<ToolCall>,
    /// `provider/name`.
    #[serde(default)]
    pub model: String,
    /// Reasoning, and the order of the reply's blocks, in the provider's own form. For that model only.
    #[serde(skip_serializing_if = "is_default")]
    pub opaque: Option<Json>,
    /// Why it stopped, where that was not simply its choice.
    #[serde(skip_serializing_if = "is_default")]
    pub finish: Option<String>,
    #[serde(default)]
    pub usage: Usage,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As the model wrote them, even if that is not JSON.
    pub arguments: String,
    /// The provider's own data, such as a signature.
    #[serde(skip_serializing_if = "is_default")]
    pub extra: Option<Json>,
    /// The arguments of the `call_tool` that the model wrote to make this call.
    #[serde(skip_serializing_if = "is_default")]
    pub wrapper: Option<String>,
}

impl ToolCall {
    pub fn args(&self) -> Result<Json, String> {
        match serde_json::from_str(&self.arguments) {
            Ok(object @ Json::Object(_)) => Ok(object),
            Ok(_) => Err("they must be a JSON object".to_owned()),
            Err(cause) => Err(cause.to_string()),
        }
    }

    /// Servers parse history, and would refuse broken arguments for ever.
    pub fn wire_arguments(&self) -> &str {
        if self.args().is_ok() { &self.arguments } else { "{}" }
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    pub id: String,
    pub name: String,
    pub text: String,
    #[serde(default)]
    pub error: bool,
    /// A guard had the user asked.
    #[serde(default, skip_serializing_if = "is_default")]
    pub asked: bool,
    /// Who refused the call: a row id, `user` or `host`.
    #[serde(skip_serializing_if = "is_default")]
    pub denied_by: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub data: Option<Json>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub images: Vec<Image>,
    /// The error that `text` spells, while the call's result is still at hand. It is not logged.
    #[serde(skip)]
    pub cause: Option<Box<Error>>,
}

impl Assistant {
    /// The server has broken off a long turn, and wants the reply sent back as it is.
    pub fn is_paused(&self) -> bool {
        self.finish.as_deref() == Some("pause_turn")
    }
}

impl ToolResult {
    /// The result of a call that succeeded, or else its error.
    pub fn succeeded(self) -> Result<Self, Error> {
        match self.cause {
            _ if !self.error => Ok(self),
            Some(cause) => Err(*cause),
            None => Err(Error::new(Kind::Raised, self.text)),
        }
    }

    pub fn failure(id: &str, name: &str, text: impl ToString) -> Self {
        Self {
            id: id.to_owned(),
            name: name.to_owned(),
            text: text.to_string(),
            error: true,
            ..Self::default()
        }
    }

    pub fn interrupted(call: &ToolCall) -> Self {
        Self::failure(
            &call.id,
            &call.name,
            "interrupted, outcome unknown; check before you run it again",
        )
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolSchema {
    pub name: String,
    pub description: String,
    pub parameters: Json,
}

/// Tokens. `input` includes `cached` and `cache_write`.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input: u64,
    pub cached: u64,
    pub cache_write: u64,
    pub output: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub cost: Option<f64>,
}

impl Usage {
    pub fn add(&mut self, more: &Self) {
        self.input = self.input.saturating_add(more.input);
        self.cached = self.cached.saturating_add(more.cached);
        self.cache_write = self.cache_write.saturating_add(more.cache_write);
        self.output = self.output.saturating_add(more.output);
        self.cost = more.cost.map(|cost| cost + self.cost.unwrap_or(0.0)).or(self.cost);
    }
}

impl Message {
    pub fn text(&self) -> &str {
        match self {
            Self::User(User { text, .. })
            | Self::Assistant(Assistant { text, .. })
            | Self::Tool(ToolResult { text, .. }) => text,
        }
    }

    pub fn images(&self) -> &[Image] {
        match self {
            Self::User(User { images, .. }) | Self::Tool(ToolResult { images, .. }) => images,
            Self::Assistant(_) => &[],
        }
    }

    /// A rough count, for when the provider has given none.
    pub fn tokens(&self) -> u64 {
        const PER_IMAGE: usize = 6000;
        let more = match self {
            Self::User(User { images, .. }) | Self::Tool(ToolResult { images, .. }) => {
                images.len() * PER_IMAGE
            }
            Self::Assistant(it) => {
                it.reasoning.len()
                    + it.calls.iter().map(|call| call.arguments.len() + 40).sum::<usize>()
            }
        };
        (self.text().len() + more) as u64 / 4 + 4
    }
}
