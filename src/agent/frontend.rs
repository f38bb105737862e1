//! What a user interface sees of agents, and what it may be asked.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::{Agent, Answer, Approval, Outcome};
use crate::{
    kernel::{Json, Level, Result, Task},
    session::{ToolResult, Usage},
};

/// These are also the lines of `--json`, so names and fields may be added but never changed.
#[derive(Clone, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    Session {
        resumed: bool,
    },
    TurnStart {
        text: String,
        /// The plugin that sent it; None for the person.
        source: Option<String>,
    },
    /// What the person said has joined the running turn.
    Input {
        text: String,
    },
    /// A request is on its way.
    Step {
        step: u64,
        model: String,
    },
    Text {
        delta: String,
    },
    Reasoning {
        delta: String,
    },
    /// What was streamed in this step is void.
    Retry {
        attempt: u32,
        delay: u64,
        error: String,
    },
    Message {
        text: String,
        usage: Usage,
    },
    ToolCall {
        id: String,
        name: String,
        args: Json,
        caller: String,
        parent: Option<String>,
    },
    ToolProgress {
        id: String,
        text: String,
    },
    ToolResult(ToolResult),
    TurnEnd(Outcome),
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Span {
    pub text: String,
    pub style: Option<String>,
}

impl Span {
    /// The text of them all, without styles.
    pub fn plain(spans: &[Self]) -> String {
        spans.iter().map(|span| span.text.as_str()).collect()
    }
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    Text,
    Markdown,
    Diff,
}

pub trait Frontend {
    fn event(&self, agent: &Rc<Agent>, event: Event);

    fn notice(&self, level: Level, text: &str);

    fn print(&self, text: Vec<Span>, format: Format);

    /// Whether there is somebody to ask.
    fn is_interactive(&self) -> bool {
        false
    }

    /// Whether a step waits for the tools that are on their way.
    fn waits_for_tools(&self) -> bool {
        true
    }

    fn approve(&self, _approval: Approval) -> Task<Answer> {
        Box::pin(async { Answer::No(None) })
    }

    fn ask(&self, _question: String, _choices: Vec<String>) -> Task<Option<String>> {
        Box::pin(async { None })
    }

    /// Whether a person is at a terminal, and so can type a secret.
    fn is_terminal(&self) -> bool {
        false
    }

    /// Like `ask`, but the answer is neither shown nor kept. None if this interface cannot promise that.
    fn ask_secret(&self, _question: String) -> Option<Task<Result<Option<String>>>> {
        None
    }

    /// Turns to another session.
    fn focus(&self, _agent: Rc<Agent>) {}
}
