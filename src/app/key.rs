//! A key, by its one name: `a`, `A`, `ctrl+t`, `shift+tab`, `f5`.

use std::fmt;

use serde::{Deserialize, Deserializer, de::Error as _};

use crate::kernel::{Result, bail};

const NAMES: [&str; 15] = [
    "enter",
    "escape",
    "tab",
    "space",
    "backspace",
    "delete",
    "insert",
    "up",
    "down",
    "left",
    "right",
    "home",
    "end",
    "pageup",
    "pagedown",
];

#[derive(Clone, Copy, Default)]
pub struct Modifiers {
    pub ctrl: bool,
    pub alt: bool,
    pub shift: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Key(String);

impl Key {
    /// `base` is one character, or a name such as `enter`.
    pub fn new(base: &str, modifiers: Modifiers) -> Self {
        let Modifiers { ctrl, alt, mut shift } = modifiers;
        let mut base = if base == " " { "space".to_owned() } else { base.to_owned() };
        if base.chars().count() == 1 && !ctrl {
            // Shift is a part of the character.
            base = if shift && base.is_ascii() { base.to_uppercase() } else { base };
            shift = false;
        } else {
            base = base.to_lowercase();
        }
        let held = [(ctrl, "ctrl+"), (alt, "alt+"), (shift, "shift+")];
        let prefix: String = held.iter().filter(|(is_held, _)| *is_held).map(|it| it.1).collect();
        Self(prefix + &base)
    }

    pub fn parse(text: &str) -> Result<Self> {
        let mut modifiers = Modifiers::default();
        let mut base = text;
        while let Some((modifier, rest)) = base.split_once('+').filter(|it| !it.1.is_empty()) {
            match modifier.to_lowercase().as_str() {
                "ctrl" | "control" => modifiers.ctrl = true,
                "alt" | "meta" | "option" => modifiers.alt = true,
                "shift" => modifiers.shift = true,
                _ => bail!(Invalid, "{text:?} is not a key; the modifiers are ctrl, alt and shift"),
            }
            base = rest;
        }
        let lower = base.to_lowercase();
        let base = match lower.as_str() {
            "esc" => "escape",
            "return" => "enter",
            _ => base,
        };
        let number = lower.strip_prefix('f').and_then(|digits| digits.parse::<u8>().ok());
        let is_named = NAMES.iter().any(|name| name.eq_ignore_ascii_case(base));
        let is_character = base.chars().count() == 1 && !base.contains(char::is_control);
        if !is_named && !is_character && !matches!(number, Some(1..=24)) {
            let names = NAMES.join(", ");
            bail!(
                Invalid,
                "{text:?} is not a key; write a character, f1 to f24, or one of {names}"
            );
        }
        Ok(Self::new(base, modifiers))
    }

    pub fn name(&self) -> &str {
        &self.0
    }

    /// What it types, if anything.
    pub fn text(&self) -> Option<&str> {
        match self.name() {
            "space" => Some(" "),
            name if name.chars().count() == 1 => Some(name),
            _ => None,
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        Self::parse(&String::deserialize(source)?).map_err(|error| D::Error::custom(error.message))
    }
}
