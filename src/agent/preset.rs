//! Modes as plugins define them, and filters on tools.

use std::rc::Rc;

use serde::{Deserialize, Deserializer, de::Error as _};

use crate::{
    files::Names,
    kernel::{Entry, Result, Scope, Task, Value, object},
    sandbox::PermissionMode,
};

#[derive(Clone)]
pub struct ToolFilter {
    allow: Option<Names>,
    deny: Names,
    /// `Mask` in the Lua API.
    mask: Value,
}

impl ToolFilter {
    pub(super) fn permits(&self, tool: &str) -> bool {
        self.allow.as_ref().is_none_or(|allow| allow.contains(tool)) && !self.deny.contains(tool)
    }

    fn read(value: &Value) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Lists {
            allow: Option<Vec<String>>,
            deny: Option<Vec<String>>,
        }
        // An empty table is an empty list, and so allows nothing.
        let lists = match value {
            Value::Object(fields) if !fields.is_empty() => value.decode()?,
            _ => Lists { allow: Some(value.decode()?), deny: None },
        };
        Ok(Self {
            mask: object! { "allow": Value::of(&lists.allow), "deny": Value::of(&lists.deny) },
            allow: lists.allow.map(|it| Names::new(&it)).transpose()?,
            deny: Names::new(&lists.deny.unwrap_or_default())?,
        })
    }
}

impl<'de> Deserialize<'de> for ToolFilter {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        Self::read(&Value::deserialize(source)?).map_err(|error| D::Error::custom(error.message))
    }
}

/// Takes the scope that lasts while the agent is in the mode, and the agent's handle.
pub type Enter = Box<dyn Fn(Rc<Scope>, Value) -> Task<Result<()>>>;

/// The definition of a mode.
pub struct Preset {
    pub description: String,
    pub tools: Option<ToolFilter>,
    pub permissions: Option<PermissionMode>,
    pub model: Option<String>,
    pub enter: Option<Enter>,
}

impl Preset {
    pub fn info(entry: &Entry<Self>) -> Value {
        object! {
            "name": entry.name.as_str(),
            "description": entry.description.as_str(),
            "plugin": &*entry.scope.owner,
            "permissions": Value::of(&entry.permissions),
            "model": entry.model.clone(),
            "tools": entry.tools.as_ref().map(|filter| filter.mask.clone()),
        }
    }
}
