//! Cutting, cleaning and comparing text that comes from outside.

use std::time::Duration;

use anstyle_parse::{Parser, Perform};
use encoding_rs::{DecoderResult, Encoding, UTF_8};
use similar::{DiffTag, TextDiff};

use super::{Result, bail};

/// After this, a diff settles for a longer answer.
const DIFF_TIMEOUT: Duration = Duration::from_millis(500);

/// At most `bytes` from the start, never cut inside a character.
pub fn head(text: &str, bytes: usize) -> &str {
    text.split_at(text.floor_char_boundary(bytes)).0
}

/// At most `bytes` from the end, never cut inside a character.
pub fn tail(text: &str, bytes: usize) -> &str {
    text.split_at(text.ceil_char_boundary(text.len().saturating_sub(bytes))).1
}

/// Like `tail`, but from the start of a line, unless that would lose more than half.
pub fn last_lines(text: &str, bytes: usize) -> &str {
    let tail = tail(text, bytes);
    match tail.split_once('\n') {
        Some((cut_line, rest)) if text.len() > bytes && cut_line.len() < rest.len() => rest,
        _ => tail,
    }
}

/// The start of `text`, with an ellipsis if there was more.
pub fn excerpt(text: &str, bytes: usize) -> String {
    let more = if text.len() > bytes { "…" } else { "" };
    format!("{}{more}", head(text, bytes))
}

/// Bytes as text: UTF-8, or UTF-16 if a BOM says so. The caller adds the file's name to the error.
pub fn decode(bytes: &[u8]) -> Result<String> {
    decode_part(bytes, true)
}

/// Unless `is_whole`, the bytes may end inside a character, which is left out.
pub fn decode_part(bytes: &[u8], is_whole: bool) -> Result<String> {
    let (encoding, bom_length) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let bytes = &bytes[bom_length..];
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
    let mut text = String::with_capacity(room.unwrap_or_default());
    let (result, _) = decoder.decode_to_string_without_replacement(bytes, &mut text, is_whole);
    if result != DecoderResult::InputEmpty {
        let line = text.matches('\n').count() + 1;
        let cause = match bom_length {
            0 => "it may be in an older encoding, such as Windows-1252 or Shift-JIS",
            _ => "its BOM says that it is",
        };
        bail!(Invalid, "line {line} is not {}; {cause}. Save it as UTF-8", encoding.name());
    }
    Ok(text)
}

pub fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// The form in which texts are compared: NFKC, in lower case.
pub fn fold(text: &str) -> String {
    use unicode_normalization::UnicodeNormalization;
    if text.is_ascii() {
        text.to_ascii_lowercase()
    } else {
        text.nfkc().collect::<String>().to_lowercase()
    }
}

pub fn nearest<S: AsRef<str>>(word: &str, names: impl IntoIterator<Item = S>) -> Option<S> {
    let word = head(word, 200).to_lowercase();
    let score = |name: &S| strsim::jaro_winkler(&word, &head(name.as_ref(), 200).to_lowercase());
    let scored = names.into_iter().map(|name| (score(&name), name));
    scored.filter(|(score, _)| *score > 0.75).max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}

/// The end of a message about an unknown name: the likeliest one, or else all of them.
pub fn suggest<S: AsRef<str>>(word: &str, names: impl IntoIterator<Item = S>) -> String {
    let names: Vec<S> = names.into_iter().collect();
    let names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
    match nearest(word, &names) {
        Some(name) => format!("; did you mean `{name}`?"),
        None if names.is_empty() => String::new(),
        None => format!("; the choices are {}", excerpt(&names.join(", "), 600)),
    }
}

/// Characters that reorder or hide what stands around them.
fn is_deceptive(character: char) -> bool {
    matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Removes terminal escapes and control characters, even where they are split between pieces.
#[derive(Default)]
pub struct Cleaner(Parser);

struct Printable(String);

impl Perform for Printable {
    fn print(&mut self, character: char) {
        if !character.is_control() && !is_deceptive(character) {
            self.0.push(character);
        }
    }

    fn execute(&mut self, byte: u8) {
        if matches!(byte, b'\n' | b'\t') {
            self.0.push(byte.into());
        }
    }
}

impl Cleaner {
    pub fn push(&mut self, piece: &str) -> String {
        let mut printable = Printable(String::with_capacity(piece.len()));
        for byte in piece.bytes() {
            // An escape that is never closed must not swallow the lines after it.
            if byte == b'\n' {
                self.0 = Parser::default();
            }
            self.0.advance(&mut printable, byte);
        }
        printable.0
    }
}

pub fn clean(text: &str) -> String {
    Cleaner::default().push(text)
}

/// Spells out control and invisible characters, for text that the user must see exactly.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let hidden = matches!(character, '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}');
        match character {
            '\n' | '\t' => shown.push(character),
            _ if character.is_control() || is_deceptive(character) || hidden => {
                shown.extend(character.escape_default());
            }
            _ => shown.push(character),
        }
    }
    shown
}

/// The hunks of a unified diff; empty if the texts are equal.
pub fn diff(old: &str, new: &str) -> String {
    TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(old, new).unified_diff().to_string()
}

/// A run of lines, and those that took their place. Either may be empty.
pub struct ChangedPassage {
    pub removed: String,
    pub added: String,
}

pub fn changed_passages(old: &str, new: &str) -> Vec<ChangedPassage> {
    let old: Vec<&str> = old.lines().collect();
    let new: Vec<&str> = new.lines().collect();
    let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_slices(&old, &new);
    let changes = diff.ops().iter().filter(|change| change.tag() != DiffTag::Equal);
    changes
        .map(|change| ChangedPassage {
            removed: old[change.old_range()].join("\n"),
            added: new[change.new_range()].join("\n"),
        })
        .collect()
}

pub fn sha256(data: &[u8]) -> String {
    use sha2::Digest;
    hex::encode(sha2::Sha256::digest(data))
}

/// "1 step", "2 steps".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// What follows the last white space, which is empty if the text ends with some.
pub fn last_word(text: &str) -> &str {
    text.rsplit(char::is_whitespace).next().unwrap_or_default()
}
