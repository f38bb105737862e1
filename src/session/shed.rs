//! What a model's server has refused, and is no longer sent to it.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Shed {
    /// The images of the messages whose seq is in `from..to`.
    Images {
        from: u64,
        to: u64,
    },
    /// The signed or encrypted reasoning of the replies whose seq is below `to`.
    Reasoning {
        to: u64,
    },
    /// A key of the request's body, such as `temperature` or `reasoning.summary`.
    Parameter {
        path: String,
    },
    /// A key of assistant messages, such as `reasoning_content`.
    MessageField {
        name: String,
    },
    SchemaKeyword {
        name: String,
    },
    /// All in the tools' schemas but names, single types, descriptions and lists of choices.
    SchemaDetail,
    /// An output limit above this.
    OutputLimit {
        tokens: u64,
    },
    /// Levels of effort other than these.
    Efforts {
        supported: Vec<String>,
    },
    /// `max_tokens`, in favour of `max_completion_tokens`.
    MaxTokensField,
    /// An empty `reasoning_content`, in favour of a space.
    EmptyReasoning,
    /// A user's message directly after a tool's.
    UserAfterTool,
    /// The vendor's own way of adding tools, in favour of `call_tool`.
    InlineTools,
    /// One that a later release knows.
    #[serde(other)]
    Unknown,
}

/// Completes "the server refused ...".
impl fmt::Display for Shed {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Images { .. } => write!(out, "an image, so it is left out"),
            Self::Reasoning { .. } => write!(out, "earlier reasoning, so it is left out"),
            Self::Parameter { path } => write!(out, "the parameter `{path}`, so it is left out"),
            Self::MessageField { name } => write!(out, "the field `{name}`, so it is left out"),
            Self::SchemaKeyword { name } => {
                write!(out, "the schema keyword `{name}`, so it is left out")
            }
            Self::SchemaDetail => write!(out, "a tool's schema, so plainer ones are sent"),
            Self::OutputLimit { tokens } => {
                write!(out, "the output limit, so it is lowered to {tokens}")
            }
            Self::Efforts { supported } => {
                write!(
                    out,
                    "the level of effort, so the nearest of {} is sent",
                    supported.join(", ")
                )
            }
            Self::MaxTokensField => write!(out, "`max_tokens`, so `max_completion_tokens` is sent"),
            Self::EmptyReasoning => {
                write!(out, "a reply with no reasoning, so a space stands in for it")
            }
            Self::UserAfterTool => {
                write!(out, "a message after a result, so a short reply is put between")
            }
            Self::InlineTools => {
                write!(out, "tools in mid-conversation, so `call_tool` reaches them")
            }
            Self::Unknown => write!(out, "a part of the request, so it is left out"),
        }
    }
}
