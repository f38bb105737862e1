//! What plugins add to the look of the interfaces. What is made through `agent.ctx` is one session's.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, de::Error as _};
use tokio::sync::watch;

use crate::{
    agent::Span,
    kernel::{Callback, EffectList, Value},
};

#[derive(Default)]
pub struct Look {
    pub themes: EffectList<Theme>,
    pub status: EffectList<Drawn<StatusPart>>,
    pub panels: EffectList<Drawn<PanelSpec>>,
    pub cards: EffectList<CardRenderer>,
}

/// Something that a plugin draws.
pub struct Drawn<T> {
    pub spec: T,
    /// Fires when the plugin has run, and so may draw it differently.
    pub changes: watch::Receiver<()>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PanelPlace {
    #[default]
    Above,
    Below,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PanelSpec {
    pub name: String,
    #[serde(default)]
    pub place: PanelPlace,
    #[serde(default)]
    pub order: f64,
    pub draw: Callback,
}

pub struct CardRenderer {
    /// A tool's name, or `*`.
    pub tool: String,
    pub draw: Callback,
    /// It draws only what the others leave.
    pub is_fallback: bool,
}

#[derive(Clone, Default)]
pub struct Styled(pub Vec<Span>);

impl<'de> Deserialize<'de> for Styled {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(source)?;
        match value.as_text() {
            Some(text) => Ok(Self(vec![Span { text: text.into_owned(), style: None }])),
            None => value.decode().map(Self).map_err(|error| {
                D::Error::custom(format!("not a string or spans: {}", error.message))
            }),
        }
    }
}

/// A list of `Styled` lines, or just one.
#[derive(Default)]
pub struct StyledLines(pub Vec<Styled>);

impl<'de> Deserialize<'de> for StyledLines {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(source)?;
        let is_span = |item: &Value| !item.get("text").is_nil();
        let lines = match &value {
            Value::Array(items) if items.iter().all(is_span) && !items.is_empty() => {
                value.decode().map(|line| vec![line])
            }
            Value::Text(_) => value.decode().map(|line| vec![line]),
            _ => value.decode(),
        };
        lines.map(Self).map_err(|error| D::Error::custom(error.message))
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Theme {
    pub styles: BTreeMap<String, String>,
    pub prompt: Option<Styled>,
    pub spinner: Option<Vec<String>>,
    pub bullet: Option<String>,
    pub working: Option<String>,
    pub thinking: Option<String>,
    pub web: Variables,
}

/// CSS variables, by their names without the dashes.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Variables {
    pub light: BTreeMap<String, String>,
    pub dark: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PageSpec {
    pub name: String,
    pub title: String,
    pub render: Callback,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StatusPart {
    pub name: String,
    #[serde(default)]
    pub order: f64,
    pub text: Callback,
}
