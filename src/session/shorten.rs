//! A shorter history, to try when a server refuses a request and does not say why.
//!
//! The fault is probably the size, or something that the server has not accepted before. So the cut
//! takes the older half of history, and the content of whatever is newer than the last reply. It keeps
//! the message that is being answered.

use std::rc::Rc;

use super::{History, Item, Message, ToolResult, User};

const SOURCE: &str = "host";
const OPENING_NOTE: &str = "[The server refused this conversation, so parts of it were left out. Look up again what you need.]";
const RESULT_NOTE: &str =
    "[The call ran, but the server refused the request that held its result.]";

impl History {
    /// None if there is nothing to leave out.
    pub fn cut(&self) -> Option<Vec<Message>> {
        let request = request_position(&self.items)?;
        if self.items.len() == 1 {
            return None;
        }
        let accepted = self.cache.intact();
        // Where a milder cut has failed already, or this model has accepted nothing, only the request stays.
        let is_drastic = self.is_stuck || accepted == 0;
        let start = if is_drastic { self.items.len() } else { newer_half(&self.items[..accepted]) };

        let note = User {
            text: OPENING_NOTE.to_owned(),
            source: Some(SOURCE.to_owned()),
            ..User::default()
        };
        let mut kept = vec![Message::User(note)];
        for (position, item) in self.items.iter().enumerate() {
            let mut message = item.message.clone();
            match &mut message {
                Message::User(user) if position == request => user.images.clear(),
                _ if position < start => continue,
                Message::User(user) if position < accepted => user.images.clear(),
                Message::User(_) => continue,
                Message::Assistant(reply) => reply.opaque = None,
                Message::Tool(result) if position < accepted => result.images.clear(),
                Message::Tool(result) => {
                    *result = ToolResult::failure(&result.id, &result.name, RESULT_NOTE)
                }
            }
            kept.push(message);
        }
        Some(kept)
    }
}

/// The last message that the person wrote; for a subagent, its task.
fn request_position(items: &[Rc<Item>]) -> Option<usize> {
    let is_typed =
        |item: &Rc<Item>| matches!(&item.message, Message::User(user) if user.source.is_none());
    let is_user = |item: &Rc<Item>| matches!(item.message, Message::User(_));
    items.iter().rposition(is_typed).or_else(|| items.iter().position(is_user))
}

/// Where the newer half of the accepted messages starts, by count and by size. Never at a result, which needs its call.
fn newer_half(items: &[Rc<Item>]) -> usize {
    let total: u64 = items.iter().map(|item| item.message.tokens()).sum();
    // The last reply stays, since the results after it need their calls.
    let mut start =
        items.iter().rposition(|item| !matches!(item.message, Message::Tool(_))).unwrap_or(0);
    let mut tokens = 0;
    for (position, item) in items.iter().enumerate().rev() {
        tokens += item.message.tokens();
        if tokens > total / 2 || position < items.len().div_ceil(2) {
            break;
        }
        if !matches!(item.message, Message::Tool(_)) {
            start = position;
        }
    }
    start
}
