//! Where the cursor can be in a text: between the characters that the eye sees, and never in a chip.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

pub struct Stops<'a> {
    text: &'a str,
    /// In order, from 0 to the text's length.
    offsets: Vec<usize>,
}

impl<'a> Stops<'a> {
    pub fn new(text: &'a str, chips: &[Range<usize>]) -> Self {
        let starts = text.grapheme_indices(true).map(|(offset, _)| offset);
        let is_in_chip =
            |offset: &usize| chips.iter().any(|it| it.start < *offset && *offset < it.end);
        let offsets = starts.filter(|offset| !is_in_chip(offset)).chain([text.len()]).collect();
        Self { text, offsets }
    }

    /// The stop at that offset, or else the one after it.
    pub fn snap(&self, offset: usize) -> usize {
        offset.checked_sub(1).map_or(0, |before| self.right(before))
    }

    pub fn left(&self, offset: usize) -> usize {
        let before = self.offsets.partition_point(|stop| *stop < offset);
        self.offsets[before.saturating_sub(1)]
    }

    pub fn right(&self, offset: usize) -> usize {
        let up_to = self.offsets.partition_point(|stop| *stop <= offset);
        self.offsets.get(up_to).copied().unwrap_or(self.text.len())
    }

    pub fn word_left(&self, offset: usize) -> usize {
        self.back_over(self.back_over(offset, |it| !is_word(it)), is_word)
    }

    pub fn word_right(&self, offset: usize) -> usize {
        self.on_over(self.on_over(offset, |it| !is_word(it)), is_word)
    }

    pub fn space_left(&self, offset: usize) -> usize {
        self.back_over(self.back_over(offset, is_space), |it| !is_space(it))
    }

    pub fn line_start(&self, offset: usize) -> usize {
        self.back_over(offset, |it| it != "\n")
    }

    pub fn line_end(&self, offset: usize) -> usize {
        self.on_over(offset, |it| it != "\n")
    }

    pub fn between(&self, start: usize, end: usize) -> &'a str {
        self.text.get(start..end).unwrap_or_default()
    }

    fn back_over(&self, mut offset: usize, fits: impl Fn(&str) -> bool) -> usize {
        while offset > 0 && fits(self.between(self.left(offset), offset)) {
            offset = self.left(offset);
        }
        offset
    }

    fn on_over(&self, mut offset: usize, fits: impl Fn(&str) -> bool) -> usize {
        while offset < self.text.len() && fits(self.between(offset, self.right(offset))) {
            offset = self.right(offset);
        }
        offset
    }
}

fn is_word(character: &str) -> bool {
    character.contains(char::is_alphanumeric)
}

fn is_space(character: &str) -> bool {
    character.trim().is_empty()
}
