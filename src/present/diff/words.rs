//! Finds the words that differ between removed lines and the added ones that took their place.

use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};
use unicode_segmentation::UnicodeSegmentation;

/// How many added lines are tried as the new form of a removed one.
const MAX_CANDIDATES: usize = 6;
const MAX_LINE_BYTES: usize = 2000;
/// For a whole diff. Comparing two lines costs the product of their numbers of words.
const MAX_COST: usize = 20_000_000;

/// The bytes of a line that changed, in order.
pub type Changes = Vec<Range<usize>>;

#[derive(Default)]
pub struct WordDiffer {
    cost: usize,
}

impl WordDiffer {
    /// The changes of each removed line, followed by those of each added line.
    pub fn compare(&mut self, removed: &[&str], added: &[&str]) -> Vec<Changes> {
        let mut changes = vec![Changes::new(); removed.len() + added.len()];
        let mut first_unpaired = 0;
        for (old_index, old) in removed.iter().enumerate() {
            let candidates = added.iter().enumerate().skip(first_unpaired).take(MAX_CANDIDATES);
            for (new_index, new) in candidates {
                if let Some([in_old, in_new]) = self.compare_lines(old, new) {
                    changes[old_index] = in_old;
                    changes[removed.len() + new_index] = in_new;
                    first_unpaired = new_index + 1;
                    break;
                }
            }
        }
        changes
    }

    /// None if the lines have so little in common that marks would only be noise.
    fn compare_lines(&mut self, old: &str, new: &str) -> Option<[Changes; 2]> {
        if self.cost > MAX_COST || old.len().max(new.len()) > MAX_LINE_BYTES {
            return None;
        }
        let old_words = words(old);
        let new_words = words(new);
        self.cost += old_words.len() * new_words.len() + old.len() + new.len();
        let mut in_old = Changes::new();
        let mut in_new = Changes::new();
        let mut shared_bytes = 0;
        for step in capture_diff_slices(Algorithm::Myers, &old_words, &new_words) {
            if step.tag() == DiffTag::Equal {
                let shared = old_words[step.old_range()].iter();
                shared_bytes += shared.map(|word| word.trim().len()).sum::<usize>();
            } else {
                mark(&mut in_old, old, byte_range(&old_words, step.old_range()));
                mark(&mut in_new, new, byte_range(&new_words, step.new_range()));
            }
        }
        let all_bytes: usize = old_words.iter().chain(&new_words).map(|it| it.trim().len()).sum();
        let is_similar = shared_bytes * 5 >= all_bytes;
        is_similar.then_some([in_old, in_new])
    }
}

/// Runs of letters and digits, runs of spaces, and each other character by itself.
fn words(line: &str) -> Vec<&str> {
    let is_word = |it: &str| it.starts_with(|first: char| first.is_alphanumeric() || first == '_');
    let is_space = |it: &str| it.starts_with(char::is_whitespace);
    let graphemes: Vec<&str> = line.graphemes(true).collect();
    let runs = graphemes.chunk_by(|a, b| is_word(a) && is_word(b) || is_space(a) && is_space(b));
    let mut words = Vec::new();
    let mut rest = line;
    for run in runs {
        let (word, after) = rest.split_at(byte_length(run));
        words.push(word);
        rest = after;
    }
    words
}

fn byte_length(words: &[&str]) -> usize {
    words.iter().map(|word| word.len()).sum()
}

fn byte_range(words: &[&str], range: Range<usize>) -> Range<usize> {
    if range.is_empty() {
        return 0..0;
    }
    byte_length(&words[..range.start])..byte_length(&words[..range.end])
}

/// Changes with only spaces between them read better as one.
fn mark(changes: &mut Changes, line: &str, range: Range<usize>) {
    if range.is_empty() {
        return;
    }
    let is_blank = |gap: Range<usize>| line.get(gap).is_some_and(|it| it.trim().is_empty());
    match changes.last_mut().filter(|last| is_blank(last.end..range.start)) {
        Some(last) => last.end = range.end,
        None => changes.push(range),
    }
}
