//! A reply while it streams in, and the checks that make it fit to keep.

use std::{collections::HashSet, time::Duration};

use super::{Cause, Failure};
use crate::session::{Assistant, ToolCall};

const MAX_CALLS: usize = 256;

pub enum Delta<'a> {
    Text(&'a str),
    Reasoning(&'a str),
    /// What was streamed so far is void.
    Retry {
        failure: &'a Failure,
        attempt: u32,
        delay: Duration,
    },
}

#[derive(Clone, Copy, PartialEq)]
enum Tags {
    Expected,
    Inside,
    Past,
}

pub struct Draft<'a> {
    pub reply: Assistant,
    /// The server has said why the reply ends.
    pub(super) finished: bool,
    /// The server has said that the stream is over.
    pub(super) closed: bool,
    tags: Tags,
    held: String,
    show: &'a dyn Fn(Delta<'_>),
}

/// Turns one protocol's events into a draft.
pub(super) trait Decoder: Default {
    fn event(&mut self, data: &str, draft: &mut Draft<'_>) -> Result<(), Failure>;

    fn finish(self, draft: &mut Draft<'_>);
}

impl<'a> Draft<'a> {
    pub fn new(think_tags: bool, show: &'a dyn Fn(Delta<'_>)) -> Self {
        let tags = if think_tags { Tags::Expected } else { Tags::Past };
        Self {
            reply: Assistant::default(),
            finished: false,
            closed: false,
            tags,
            held: String::new(),
            show,
        }
    }

    pub fn reasoning(&mut self, piece: &str) {
        if !piece.is_empty() {
            self.reply.reasoning += piece;
            (self.show)(Delta::Reasoning(piece));
        }
    }

    pub fn text(&mut self, piece: &str) {
        if self.tags != Tags::Past {
            let held = std::mem::take(&mut self.held) + piece;
            return self.split_tags(&held);
        }
        if !piece.is_empty() {
            self.reply.text += piece;
            (self.show)(Delta::Text(piece));
        }
    }

    /// Keeps the next block of text apart from the one before.
    pub(super) fn start_paragraph(&mut self) {
        if !self.reply.text.is_empty() && !self.reply.text.ends_with('\n') {
            self.text("\n\n");
        }
    }

    /// The same for reasoning.
    pub(super) fn start_reasoning_paragraph(&mut self) {
        if !self.reply.reasoning.is_empty() && !self.reply.reasoning.ends_with('\n') {
            self.reasoning("\n\n");
        }
    }

    fn split_tags(&mut self, text: &str) {
        let (next, rest) = match (
            self.tags,
            text.trim_start().strip_prefix("<think>"),
            text.split_once("</think>"),
        ) {
            (Tags::Expected, Some(rest), _) => (Tags::Inside, rest),
            (Tags::Expected, ..) if "<think>".starts_with(text.trim_start()) => {
                return self.held = text.to_owned();
            }
            (Tags::Expected, ..) => (Tags::Past, text),
            (_, _, Some((thought, rest))) => {
                self.reasoning(thought);
                (Tags::Past, rest.trim_start())
            }
            _ => {
                let partial =
                    text.rfind('<').filter(|at| "</think>".starts_with(text.split_at(*at).1));
                let (thought, held) = text.split_at(partial.unwrap_or(text.len()));
                self.reasoning(thought);
                return self.held = held.to_owned();
            }
        };
        self.tags = next;
        self.text(rest);
    }

    pub(super) fn open_call(&mut self, call: ToolCall) -> Result<usize, Failure> {
        if self.reply.calls.len() >= MAX_CALLS {
            return Err(Failure::new(
                Cause::Fatal,
                format!("the reply holds more than {MAX_CALLS} tool calls"),
            ));
        }
        self.reply.calls.push(call);
        Ok(self.reply.calls.len() - 1)
    }

    /// Notes why the reply ended. Reasons in `usual` need no mention.
    pub(super) fn end(&mut self, reason: &str, usual: &[&str]) {
        self.finished = true;
        self.reply.finish = (!usual.contains(&reason)).then(|| reason.to_owned());
    }

    pub fn complete(mut self) -> Result<Assistant, Failure> {
        let held = std::mem::take(&mut self.held);
        self.tags = Tags::Past;
        self.text(&held);
        let mut reply = self.reply;
        if matches!(reply.finish.as_deref(), Some("content_filter" | "refusal")) {
            return Err(Failure::new(
                Cause::Policy,
                "the provider's content filter stopped the reply",
            ));
        }
        // Reasoning may be hidden, and have used up the output limit. Asking again would buy the same.
        let has_reasoned = !reply.reasoning.trim().is_empty()
            || reply.opaque.is_some()
            || reply.finish.as_deref() == Some("length");
        if reply.text.trim().is_empty() && reply.calls.is_empty() && !has_reasoned {
            return Err(Failure::transient("the reply was empty"));
        }
        let cut = (reply.finish.as_deref() == Some("length"))
            .then(|| reply.calls.len().checked_sub(1))
            .flatten();
        let mut ids = HashSet::new();
        for (position, call) in reply.calls.iter_mut().enumerate() {
            if call.id.is_empty() || !ids.insert(call.id.clone()) {
                call.id = format!("call_{:016x}", fastrand::u64(..));
            }
            call.name = tool_name(&call.name);
            if call.arguments.trim().is_empty() && cut != Some(position) {
                call.arguments = "{}".to_owned();
            }
        }
        Ok(reply)
    }
}

/// A name that no server refuses when it is sent back.
pub(super) fn tool_name(written: &str) -> String {
    let name: String =
        written.trim().chars().take(64).map(|it| if is_sign(it) { it } else { '_' }).collect();
    if name.is_empty() { "unnamed_tool".to_owned() } else { name }
}

fn is_sign(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_' || character == '-'
}

/// Empty, and so made afresh, if it is an id that Messages and Responses would refuse in every later request.
pub(super) fn strict_id(id: &str) -> String {
    if id.len() <= 64 && id.chars().all(is_sign) { id.to_owned() } else { String::new() }
}

pub(super) fn unreadable(data: &str, cause: &serde_json::Error) -> Failure {
    Failure::transient(format!(
        "the server sent an unreadable event ({cause}): {}",
        crate::kernel::text::excerpt(data, 120)
    ))
}
