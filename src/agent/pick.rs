//! A list for the user to pick from, and how it is asked where there is no picker.

use serde::{Deserialize, Deserializer, de::Error as _};

use crate::kernel::{Callback, Value};

/// A plain question has no more choices than this. The others can still be typed.
const MAX_CHOICES: usize = 100;

#[derive(Clone)]
pub struct PickItem {
    pub label: String,
    pub detail: Option<String>,
    /// The table as the plugin gave it.
    pub source: Value,
}

impl<'de> Deserialize<'de> for PickItem {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let source = Value::deserialize(deserializer)?;
        let text = |key: &str| source.get(key).as_text().map(|it| it.into_owned());
        let Some(label) = text("label") else {
            return Err(D::Error::custom("an item is a table such as { label = \"main\" }"));
        };
        Ok(Self { label, detail: text("detail"), source })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pick {
    pub title: String,
    pub items: Vec<PickItem>,
    #[serde(default)]
    pub many: bool,
    /// The position to start at, from 1.
    pub selected: Option<usize>,
    /// With `many`, the positions that start out marked.
    #[serde(default)]
    pub marked: Vec<usize>,
    pub preview: Option<Callback>,
}

impl Pick {
    /// Counted from 0.
    pub fn marked_at_first(&self) -> Vec<usize> {
        let positions = self.marked.iter().filter_map(|position| position.checked_sub(1));
        positions.filter(|position| self.many && *position < self.items.len()).collect()
    }

    pub fn question(&self) -> String {
        match self.many {
            true => format!("{} (one or more, with commas between)", self.title),
            false => self.title.clone(),
        }
    }

    pub fn choices(&self) -> Vec<String> {
        self.items.iter().take(MAX_CHOICES).map(choice).collect()
    }

    /// The positions that an answer to `question` names. None if any part of it names nothing.
    pub fn positions(&self, answer: &str) -> Option<Vec<usize>> {
        match self.position(answer) {
            Some(position) => Some(vec![position]),
            None if self.many => answer.split(',').map(|part| self.position(part.trim())).collect(),
            None => None,
        }
    }

    fn position(&self, word: &str) -> Option<usize> {
        let named = self.items.iter().position(|it| it.label == word || choice(it) == word);
        let numbered = word.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
        named.or(numbered.filter(|position| *position < self.items.len()))
    }
}

fn choice(item: &PickItem) -> String {
    match &item.detail {
        Some(detail) => format!("{} ({detail})", item.label),
        None => item.label.clone(),
    }
}
