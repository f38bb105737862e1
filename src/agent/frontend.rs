//! What a user interface sees of agents, and what it may be asked.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::{Answer, Approval, Outcome, Pick, Screen};
use crate::{
    kernel::{Json, Level, Result, Task},
    sandbox::Environment,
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
    /// More of what a running call prints, without escapes. A piece may end inside a line.
    ToolOutput {
        id: String,
        text: String,
    },
    ToolResult(ToolResult),
    TurnEnd(Outcome),
}

impl Event {
    /// Masks keys in the parts that come straight from the model. The rest is masked where it is made.
    pub(super) fn redact(&mut self, env: &Environment) {
        match self {
            Self::Text { delta } | Self::Reasoning { delta } => env.redact_in_place(delta),
            Self::ToolCall { name, args, .. } => {
                env.redact_in_place(name);
                env.redact_json(args);
            }
            Self::ToolResult(result) => env.redact_in_place(&mut result.name),
            _ => {}
        }
    }
}

/// The agent that an event comes from.
#[derive(Clone)]
pub struct Sender {
    pub id: Rc<str>,
    pub is_subagent: bool,
    /// It is in a turn.
    pub is_busy: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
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
    fn event(&self, sender: &Sender, event: Event);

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

    /// Ends with the positions that were picked. None if this interface has no picker.
    fn pick(&self, _pick: Rc<Pick>) -> Option<Task<Option<Vec<usize>>>> {
        None
    }

    fn has_pickers(&self) -> bool {
        false
    }

    fn screen(&self) -> Option<&dyn Screen> {
        None
    }

    /// Turns to the open session of that id.
    fn focus(&self, _session: Rc<str>) {}
}
