//! What the provider probably holds in its prompt cache, going by the log.

use serde::Serialize;

use super::Usage;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum BreakCause {
    Prompt,
    Tools,
    Model,
    Effort,
    /// Earlier messages were replaced, as in a compaction.
    History,
    Reasoning,
    Refusal,
    /// The request only grew, but the provider had let go of it.
    Expired,
}

#[derive(Clone, Copy, Serialize)]
pub struct CacheBreak {
    pub cause: BreakCause,
    /// The request that paid for it, counted from 1.
    pub request: u64,
}

#[derive(Default)]
pub struct CacheState {
    requests: u64,
    /// How many messages, from the start, are as the last request and its reply left them.
    intact: usize,
    /// In milliseconds since 1970.
    last_used: i64,
    last_usage: Usage,
    last_break: Option<CacheBreak>,
}

impl CacheState {
    pub fn requests(&self) -> u64 {
        self.requests
    }

    pub fn intact(&self) -> usize {
        self.intact
    }

    pub fn last_break(&self) -> Option<CacheBreak> {
        self.last_break
    }

    pub fn has_expired(&self, now: i64, ttl: u64) -> bool {
        now.abs_diff(self.last_used) >= ttl
    }

    /// Notes a reply, with which history has `messages` messages.
    pub fn answered(&mut self, time: i64, messages: usize, usage: Usage) {
        let was_cached = self.last_usage.cached.saturating_add(self.last_usage.cache_write);
        if usage.cached < was_cached / 2 {
            self.blame(BreakCause::Expired);
        }
        self.requests += 1;
        self.intact = messages;
        self.last_used = time;
        self.last_usage = usage;
    }

    /// Notes a change after the first `position` messages.
    pub fn changed_from(&mut self, position: usize, cause: BreakCause) {
        if position < self.intact {
            self.intact = position;
            self.blame(cause);
        }
    }

    /// Of several causes before one request, the first is kept: the others follow from it, or come free.
    pub fn blame(&mut self, cause: BreakCause) {
        let request = self.requests + 1;
        if self.requests > 0 && self.last_break.is_none_or(|last| last.request != request) {
            self.last_break = Some(CacheBreak { cause, request });
        }
    }
}
