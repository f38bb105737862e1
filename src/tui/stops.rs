//! Where the cursor can go in one step.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use crate::agent::Draft;

/// Offsets in the text. A chip counts as one character.
pub struct Stops {
    pub left: usize,
    pub right: usize,
    pub word_left: usize,
    pub word_right: usize,
    pub space_left: usize,
    pub line_start: usize,
    pub line_end: usize,
}

impl Stops {
    pub fn around(Draft { text, cursor }: &Draft, chips: &[Range<usize>]) -> Self {
        let (before, after) = text.split_at(*cursor);
        let chip_at = |offset: usize| chips.iter().find(|it| it.start < offset && offset < it.end);
        let back = |rest: &str| chip_at(rest.len()).map_or(rest.len(), |chip| chip.start);
        let on = |bytes: usize| chip_at(cursor + bytes).map_or(cursor + bytes, |chip| chip.end);
        let mut letters = before.graphemes(true);
        letters.next_back();
        let last_word = before.unicode_word_indices().next_back().map_or(0, |(start, _)| start);
        let next_word = after.unicode_word_indices().next();
        Self {
            left: back(letters.as_str()),
            right: on(after.graphemes(true).next().map_or(0, str::len)),
            word_left: back(before.split_at(last_word).0),
            word_right: on(next_word.map_or(after.len(), |(start, word)| start + word.len())),
            space_left: back(before.trim_end().trim_end_matches(|it: char| !it.is_whitespace())),
            line_start: before.rfind('\n').map_or(0, |at| at + 1),
            line_end: cursor + after.find('\n').unwrap_or(after.len()),
        }
    }
}
