//! What an approval asks, who may answer it, and the answers.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

/// Who may say yes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Authority {
    /// A plugin that remembers answers, `--yes`, or the person.
    Anyone,
    /// `--yes` or the person.
    Flag,
    /// The person, whom `--yes` stands for only in a call that they typed.
    TypedCallOrPrompt,
    /// The person, there and then.
    PromptOnly,
    /// The same, and no permission mode spares the question.
    PromptInAnyMode,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ApprovalKind {
    Tool,
    Command,
    Write,
    Net,
    /// A confined command wants to reach a host.
    Connect,
    Mode,
    Plugin,
    Trust,
}

/// Worded by the host alone. An interface shows each part with its control characters visible.
#[derive(Clone)]
pub struct Approval {
    pub kind: ApprovalKind,
    pub subject: String,
    /// What is asked, such as "run a command outside the sandbox".
    pub title: String,
    /// The exact command, diff, arguments or source.
    pub detail: String,
    pub reason: Option<String>,
    pub plugin: Rc<str>,
    pub authority: Authority,
    /// A pattern, such as `cargo test *`, that the answer may be remembered for. `approve` fills it in.
    pub prefix: Option<String>,
}

impl Approval {
    pub fn shows_diff(&self) -> bool {
        self.kind == ApprovalKind::Write
            || self.kind == ApprovalKind::Tool && self.detail.starts_with("--- ")
    }
}

#[derive(Clone, PartialEq)]
pub enum Answer {
    Once,
    Session,
    Always,
    PrefixForSession,
    PrefixAlways,
    /// With a word for the model.
    No(Option<String>),
}

/// Who said yes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grant {
    User,
    Flag,
}

/// Mildest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Ruling {
    Allow,
    Ask,
    Deny,
    Cancel,
}

/// A plugin's answer to `tools/pre-execute` or `approval/request`.
#[derive(PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Verdict {
    pub kind: Ruling,
    pub reason: Option<String>,
    #[serde(default)]
    pub human: bool,
}
