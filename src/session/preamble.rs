//! The system prompt and the tools, as the model has been told them.
//!
//! A request starts with a prefix: a prompt and a list of tools. Changing it would make the provider
//! bill all of history again, so later changes are appended to history as amendments.

use std::{collections::BTreeMap, rc::Rc};

use serde::{Deserialize, Serialize};

use super::{Encoded, ToolSchema};
use crate::kernel::text;

/// Of a long passage that was removed, the model is shown only this many bytes from each end.
const QUOTED_END: usize = 200;

/// The tools of the prefix.
#[derive(Default)]
pub struct ToolList {
    pub schemas: Vec<ToolSchema>,
    /// The request may also list `call_tool`, or whatever else prepares the model for more tools.
    pub extensible: bool,
    pub encoded: Encoded,
}

/// A change of the prompt or the tools, told at the end of a request.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Amendment {
    /// The whole new prompt, if it has changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// What the model is told of that change.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// Tools that are new, or have a new definition.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub added: Vec<ToolSchema>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub removed: Vec<String>,
}

impl Amendment {
    /// A rough count, like `Message::tokens`.
    pub fn tokens(&self) -> u64 {
        let tools = serde_json::to_string(&self.added).unwrap_or_default();
        (self.text.len() + tools.len()) as u64 / 4
    }
}

#[derive(Clone)]
pub struct PlacedAmendment {
    /// How many messages of history come before it.
    pub position: usize,
    pub amendment: Rc<Amendment>,
}

#[derive(Clone, Default)]
pub struct Preamble {
    pub prompt: Rc<str>,
    pub tools: Rc<ToolList>,
    /// Oldest first.
    pub amendments: Vec<PlacedAmendment>,
}

impl Preamble {
    pub fn new(prompt: &str, schemas: Vec<ToolSchema>, extensible: bool) -> Self {
        let tools = ToolList { schemas, extensible, encoded: Encoded::default() };
        Self { prompt: prompt.into(), tools: Rc::new(tools), amendments: Vec::new() }
    }

    /// The prompt with all amendments.
    pub fn current_prompt(&self) -> &str {
        let latest =
            self.amendments.iter().rev().find_map(|placed| placed.amendment.prompt.as_deref());
        latest.unwrap_or(&self.prompt)
    }

    /// The tools with all amendments, by name.
    pub fn current_tools(&self) -> BTreeMap<&str, &ToolSchema> {
        let mut tools: BTreeMap<_, _> =
            self.tools.schemas.iter().map(|tool| (&*tool.name, tool)).collect();
        for PlacedAmendment { amendment, .. } in &self.amendments {
            for name in &amendment.removed {
                tools.remove(name.as_str());
            }
            tools.extend(amendment.added.iter().map(|tool| (&*tool.name, tool)));
        }
        tools
    }

    /// Whether a tool of that name is in the prefix, whatever became of it later.
    pub fn lists(&self, name: &str) -> bool {
        self.tools.schemas.iter().any(|tool| tool.name == name)
    }
}

/// The passages that left and entered the prompt, as the model is told them.
pub fn describe_prompt_change(old: &str, new: &str) -> String {
    let mut parts = vec!["Your system prompt has changed.".to_owned()];
    for change in text::changed_passages(old, new) {
        if !change.removed.trim().is_empty() {
            parts.push(format!(
                "<no-longer-holds>\n{}\n</no-longer-holds>",
                quote(change.removed.trim())
            ));
        }
        if !change.added.trim().is_empty() {
            parts.push(format!("<holds-now>\n{}\n</holds-now>", change.added.trim()));
        }
    }
    parts.join("\n")
}

fn quote(passage: &str) -> String {
    if passage.len() <= 3 * QUOTED_END {
        return passage.to_owned();
    }
    let start = text::head(passage, QUOTED_END);
    let end = text::tail(passage, QUOTED_END);
    format!("{start}\n[and all that follows, up to]\n{end}")
}
