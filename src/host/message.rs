//! Messages that plugins write.

use serde::Deserialize;

use crate::{
    kernel::{Json, Result},
    session::{Assistant, Image, Message, ToolCall, ToolResult, User},
};

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    User,
    Assistant,
    Tool,
}

/// A message as a plugin writes it, or hands it back.
#[derive(Deserialize)]
pub(super) struct PluginMessage {
    role: Role,
    text: String,
    #[serde(default)]
    images: Vec<Image>,
    #[serde(default)]
    calls: Vec<PluginCall>,
    source: Option<String>,
    key: Option<String>,
    id: Option<String>,
    name: Option<String>,
    #[serde(default)]
    error: bool,
    data: Option<Json>,
}

#[derive(Deserialize)]
struct PluginCall {
    id: String,
    name: String,
    args: Json,
}

impl PluginMessage {
    pub fn message(self, plugin: &str) -> Result<Message> {
        let Self { role, text, images, calls, source, key, id, name, error, data } = self;
        images.iter().try_for_each(Image::check)?;
        let call = |it: PluginCall| ToolCall {
            id: it.id,
            name: it.name,
            arguments: it.args.to_string(),
            ..ToolCall::default()
        };
        Ok(match role {
            Role::User => Message::User(User {
                text,
                images,
                source: source.or(Some(plugin.to_owned())),
                key,
                join: false,
            }),
            Role::Assistant => Message::Assistant(Assistant {
                text,
                calls: calls.into_iter().map(call).collect(),
                ..Assistant::default()
            }),
            Role::Tool => Message::Tool(ToolResult {
                id: id.unwrap_or_default(),
                name: name.unwrap_or_default(),
                text,
                error,
                data,
                images,
                ..ToolResult::default()
            }),
        })
    }
}
