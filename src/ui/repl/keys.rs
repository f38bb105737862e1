//! Splits what the terminal sends into keys and pastes.

use crate::kernel::text::clean;

const PASTE_START: &str = "\x1b[200~";
const PASTE_END: &str = "\x1b[201~";

#[derive(PartialEq)]
pub enum Key {
    Text(String),
    Paste(String),
    Enter,
    /// Alt-Enter, or Shift-Enter where the terminal tells it apart.
    NewLine,
    Escape,
    /// With Ctrl, by its letter: `I` is Tab, and `?` is Backspace.
    Control(char),
    /// An escape sequence that only the line editor understands.
    Other(String),
}

impl Key {
    /// As the line editor should get it.
    pub fn bytes(&self) -> Vec<u8> {
        match self {
            Self::Text(text) | Self::Other(text) => text.clone(),
            Self::Paste(text) => format!("{PASTE_START}{text}{PASTE_END}"),
            Self::Enter => "\r".to_owned(),
            Self::NewLine => format!("{PASTE_START}\n{PASTE_END}"),
            Self::Escape => String::new(),
            Self::Control(letter) => char::from(*letter as u8 ^ 0x40).to_string(),
        }
        .into_bytes()
    }
}

/// Whether more must come before `burst` can be read.
pub fn is_partial(burst: &[u8]) -> bool {
    let last = |marker: &str| memchr::memmem::rfind(burst, marker.as_bytes());
    last(PASTE_START) > last(PASTE_END)
        || str::from_utf8(burst).is_err_and(|it| it.error_len().is_none())
}

fn paste(text: &str) -> Key {
    Key::Paste(clean(&text.replace("\r\n", "\n").replace('\r', "\n")))
}

/// `burst` is all that arrived without a pause. Nobody types past a line break that fast, so that is a paste.
pub fn parse(burst: &str) -> Vec<Key> {
    let is_key = |it: char| it.is_control() && !"\r\n\t".contains(it);
    if !burst.contains(is_key) && burst.trim_matches(['\r', '\n']).contains(['\r', '\n']) {
        return vec![paste(burst)];
    }
    let mut keys = Vec::new();
    let mut rest = burst;
    while !rest.is_empty() {
        let (key, after) = next(rest);
        keys.push(key);
        rest = after;
    }
    keys
}

fn next(input: &str) -> (Key, &str) {
    if let Some(pasted) = input.strip_prefix(PASTE_START) {
        let (text, rest) = pasted.split_once(PASTE_END).unwrap_or((pasted, ""));
        return (paste(text), rest);
    }
    let after = |starts: &[&str]| starts.iter().find_map(|start| input.strip_prefix(start));
    if let Some(rest) = after(&["\x1b\r", "\x1b\n", "\x1b[13;2u", "\x1b[27;2;13~"]) {
        return (Key::NewLine, rest);
    }
    if let Some(rest) = after(&["\r\n", "\r", "\n"]) {
        return (Key::Enter, rest);
    }
    let length = match input.as_bytes() {
        [0x1b] | [0x1b, 0x1b, ..] => return (Key::Escape, input.split_at(1).1),
        [0x1b, b'[', rest @ ..] => {
            rest.iter().position(|byte| *byte >= 0x40).map_or(input.len(), |end| end + 3)
        }
        [0x1b, b'O', ..] => 3,
        [0x1b, ..] => 2,
        [byte, ..] if byte.is_ascii_control() => {
            return (Key::Control(char::from(byte ^ 0x40)), input.split_at(1).1);
        }
        _ => {
            let (text, rest) =
                input.split_at(input.find(|it: char| it.is_ascii_control()).unwrap_or(input.len()));
            return (Key::Text(clean(text)), rest);
        }
    };
    let (sequence, rest) = input.split_at(input.ceil_char_boundary(length));
    (Key::Other(sequence.to_owned()), rest)
}
