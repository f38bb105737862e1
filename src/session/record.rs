//! The lines of a session log. docs/sessions.md describes the format, which must stay readable.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Amendment, Assistant, Image, Message, Shed, ToolResult, ToolSchema, Usage, User};
use crate::kernel::Json;

pub const VERSION: u32 = 1;

#[derive(Clone, Serialize, Deserialize)]
pub struct Line {
    pub seq: u64,
    /// Milliseconds since 1970.
    pub time: i64,
    #[serde(flatten)]
    pub record: Record,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Record {
    Session {
        version: u32,
        id: String,
        cwd: PathBuf,
    },
    Choices(Choices),
    Prompt {
        text: String,
    },
    Tools {
        tools: Vec<ToolSchema>,
        /// More may be added by amendments.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        extensible: bool,
    },
    Amendment(Amendment),
    Parameters(Parameters),
    User(User),
    Assistant(Assistant),
    Result(ToolResult),
    /// A call by a plugin or a person, which is no part of the model's history.
    Call {
        id: String,
        name: String,
        args: Json,
        caller: String,
        parent: Option<String>,
    },
    CallResult(ToolResult),
    /// The items from `first` to `last`, each named by its seq and part, give way to `messages`.
    Replace {
        first: (u64, usize),
        last: (u64, usize),
        messages: Vec<Message>,
    },
    /// Takes back the messages, replacements, amendments and plugin records from seq `to` on.
    Rewind {
        to: u64,
    },
    /// Like `Rewind`, but it takes back the rewinds from seq `to` on as well.
    Unrewind {
        to: u64,
    },
    /// Signed reasoning before this point is no longer sent.
    DropReasoning,
    /// The server of `model` refused `what`, with these words, and took the request without it.
    Shed {
        model: String,
        what: Shed,
        error: String,
    },
    /// The server refused a request, and nothing that was tried helped. `turn_end` has its words.
    Refusal,
    /// Tokens spent for this session outside its own steps, as by a subagent or a summary.
    Usage(Usage),
    TurnEnd {
        status: Status,
        error: Option<String>,
    },
    Plugin {
        plugin: String,
        kind: String,
        data: Json,
    },
    #[serde(other)]
    Unknown,
}

/// What the user picked for this session, which a resume brings back.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Choices {
    pub model: Option<String>,
    pub effort: Option<String>,
    pub mode: Option<String>,
}

/// What a request holds besides prompt, tools and history.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Parameters {
    pub model: String,
    pub effort: Option<String>,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Done,
    Cancelled,
    /// By a plugin, or by the limit on steps.
    Stopped,
    Failed,
}

impl Record {
    pub fn images_mut(&mut self) -> &mut [Image] {
        match self {
            Self::User(user) => &mut user.images,
            Self::Result(result) | Self::CallResult(result) => &mut result.images,
            _ => &mut [],
        }
    }

    pub fn into_message(self) -> Option<Message> {
        match self {
            Self::User(user) => Some(Message::User(user)),
            Self::Assistant(assistant) => Some(Message::Assistant(assistant)),
            Self::Result(result) => Some(Message::Tool(result)),
            _ => None,
        }
    }
}
