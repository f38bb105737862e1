//! Long pastes, which stand in the draft as chips until it is sent.

use std::ops::Range;

use crate::kernel::text::counted;

const MAX_PLAIN_LINES: usize = 8;
const MAX_PLAIN_BYTES: usize = 1000;

struct Paste {
    chip: String,
    text: String,
}

/// They are kept after a message is sent, since undo or history may bring its chips back.
#[derive(Default)]
pub struct Pastes(Vec<Paste>);

impl Pastes {
    /// What to put in the draft for that text.
    pub fn fold(&mut self, text: &str) -> String {
        let lines = text.lines().count();
        if lines <= MAX_PLAIN_LINES && text.len() <= MAX_PLAIN_BYTES {
            return text.to_owned();
        }
        let size = match lines {
            1 => counted(text.chars().count() as u64, "character"),
            _ => counted(lines as u64, "line"),
        };
        let chip = format!("[paste #{}: {size}]", self.0.len() + 1);
        self.0.push(Paste { chip: chip.clone(), text: text.to_owned() });
        chip
    }

    pub fn unfold(&self, draft: &str) -> String {
        let mut whole = String::new();
        let mut done = 0;
        for (place, paste) in self.find(draft) {
            whole += draft.get(done..place.start).unwrap_or_default();
            whole += &paste.text;
            done = place.end;
        }
        whole + draft.get(done..).unwrap_or_default()
    }

    /// Where the chips are, from left to right.
    pub fn chips(&self, draft: &str) -> Vec<Range<usize>> {
        self.find(draft).into_iter().map(|(place, _)| place).collect()
    }

    fn find(&self, draft: &str) -> Vec<(Range<usize>, &Paste)> {
        let mut found = Vec::new();
        for paste in &self.0 {
            let places = draft.match_indices(&paste.chip);
            found.extend(places.map(|(start, chip)| (start..start + chip.len(), paste)));
        }
        found.sort_by_key(|(place, _)| place.start);
        found
    }
}
