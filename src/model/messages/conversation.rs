//! Puts runs of content blocks into messages, in an order that the Messages API takes.

use bytes::Bytes;

const MISSING_START: &str =
    r#"{"type":"text","text":"(The start of this conversation is missing.)"}"#;
/// In place of a block's closing brace.
const CACHE_MARKER: &[u8] = br#","cache_control":{"type":"ephemeral"}}"#;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    User,
    Assistant,
    System,
}

struct WireMessage {
    role: Role,
    runs: Vec<Bytes>,
}

#[derive(Default)]
pub struct Conversation {
    messages: Vec<WireMessage>,
    /// A system message may stand only before a reply or at the end, so its blocks wait for either.
    system_runs: Vec<Bytes>,
}

impl Conversation {
    pub fn push(&mut self, role: Role, run: Bytes) {
        match role {
            _ if run.is_empty() => {}
            Role::System => self.system_runs.push(run),
            Role::User => self.append(role, run),
            Role::Assistant => {
                self.prepare_for_reply();
                self.append(role, run);
            }
        }
    }

    /// Roles must alternate, so neighbours share a message.
    fn append(&mut self, role: Role, run: Bytes) {
        match self.messages.last_mut() {
            Some(last) if last.role == role => last.runs.push(run),
            _ => self.messages.push(WireMessage { role, runs: vec![run] }),
        }
    }

    fn prepare_for_reply(&mut self) {
        if self.messages.is_empty() {
            self.append(Role::User, MISSING_START.into());
        }
        for run in std::mem::take(&mut self.system_runs) {
            self.append(Role::System, run);
        }
    }

    /// Each message as JSON.
    pub fn finish(mut self, marks_cache: bool) -> Vec<Bytes> {
        self.prepare_for_reply();
        if marks_cache {
            // The server looks for a cached prefix only 20 blocks back from a marker, and a step with many
            // calls adds more. So the end of the previous request is marked as well as the end of this one.
            let last_reply =
                self.messages.iter().rposition(|message| message.role == Role::Assistant);
            if let Some(position) = last_reply.and_then(|position| position.checked_sub(1)) {
                self.messages[position].mark();
            }
            if let Some(last) = self.messages.last_mut().filter(|last| last.role != Role::Assistant)
            {
                last.mark();
            }
        }
        self.messages.iter().map(WireMessage::to_json).collect()
    }
}

impl WireMessage {
    fn mark(&mut self) {
        if let Some(run) = self.runs.last_mut() {
            *run = [&run[..run.len() - 1], CACHE_MARKER].concat().into();
        }
    }

    fn to_json(&self) -> Bytes {
        let role = match self.role {
            Role::User => "user",
            Role::Assistant => "assistant",
            Role::System => "system",
        };
        let content = self.runs.join(&b',');
        [format!(r#"{{"role":"{role}","content":["#).as_bytes(), &content, b"]}"].concat().into()
    }
}
