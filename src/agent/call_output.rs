//! What a running call has printed: cleaned, with keys masked, and its end kept in case it is cancelled.

use std::time::{Duration, Instant};

use crate::{
    kernel::text::{self, Cleaner},
    sandbox::Environment,
};

const KEPT_BYTES: usize = 16_000;
const MAX_PIECE_BYTES: usize = 256 << 10;
const MAX_SHOWN_PER_SECOND: usize = 1 << 20;
const GAP: &str = "\n[some output is not shown]\n";

#[derive(Default)]
pub(super) struct CallOutput {
    cleaner: Cleaner,
    /// The end of the last piece, if the next could make a key of it.
    withheld: String,
    kept: String,
    is_cut: bool,
    second_started: Option<Instant>,
    bytes_this_second: usize,
}

impl CallOutput {
    /// Returns what may be shown now.
    pub fn push(&mut self, piece: &str, env: &Environment) -> String {
        let mut text = std::mem::take(&mut self.withheld);
        if piece.len() > MAX_PIECE_BYTES {
            // Masked before it is cut, since half a key would not be found.
            let masked = env.redact(&format!("{text}{piece}")).into_owned();
            text = GAP.to_owned() + &self.cleaner.push(text::tail(&masked, MAX_PIECE_BYTES));
        } else {
            text += &self.cleaner.push(piece);
        }
        env.redact_in_place(&mut text);
        self.withheld = text.split_off(text.len() - env.unfinished_key_length(&text));
        self.keep(&text);
        self.throttle(text)
    }

    /// Returns the last of what may be shown.
    pub fn flush(&mut self) -> String {
        let text = std::mem::take(&mut self.withheld);
        self.keep(&text);
        text
    }

    /// For the result of a call that was cancelled. None if it printed nothing.
    pub fn summary(&self) -> Option<String> {
        let tail = text::last_lines(&self.kept, KEPT_BYTES);
        let is_cut = self.is_cut || tail.len() < self.kept.len();
        let heading = if is_cut { "The end of its output so far:" } else { "Its output so far:" };
        (!tail.trim().is_empty()).then(|| format!("{heading}\n{}", tail.trim_end()))
    }

    fn keep(&mut self, text: &str) {
        self.kept += text;
        if self.kept.len() > 2 * KEPT_BYTES {
            self.kept = text::last_lines(&self.kept, KEPT_BYTES).to_owned();
            self.is_cut = true;
        }
    }

    /// Interfaces queue what they are sent, so a flood stops here.
    fn throttle(&mut self, text: String) -> String {
        if self.second_started.is_none_or(|it| it.elapsed() > Duration::from_secs(1)) {
            self.second_started = Some(Instant::now());
            self.bytes_this_second = 0;
        }
        if self.bytes_this_second > MAX_SHOWN_PER_SECOND {
            return String::new();
        }
        self.bytes_this_second += text.len();
        if self.bytes_this_second > MAX_SHOWN_PER_SECOND { text + GAP } else { text }
    }
}
