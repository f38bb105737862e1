//! How an amendment is put into words, where the protocol has no form for it.

use serde_json::json;

use super::call_tool;
use crate::session::{Amendment, ToolSchema};

/// The whole amendment, for a model that gets no tools in mid-conversation.
pub fn describe(amendment: &Amendment) -> String {
    let added: Vec<&ToolSchema> = amendment.added.iter().collect();
    let how = format!("Call them through {} if your list lacks them", call_tool::NAME);
    framed(&[amendment.text.clone(), removals(&amendment.removed), definitions(&how, &added)])
}

pub(super) fn definitions(how: &str, tools: &[&ToolSchema]) -> String {
    if tools.is_empty() {
        return String::new();
    }
    let lines: Vec<String> = tools.iter().map(|tool| json!(tool).to_string()).collect();
    format!("These tools are new or redefined. {how}:\n{}", lines.join("\n"))
}

pub(super) fn removals(names: &[String]) -> String {
    if names.is_empty() {
        return String::new();
    }
    format!("These tools are gone; do not call them: {}.", names.join(", "))
}

/// The parts that say something, marked as Wrench's words and not the user's.
pub(super) fn framed(parts: &[String]) -> String {
    let said: Vec<&str> =
        parts.iter().map(String::as_str).filter(|part| !part.is_empty()).collect();
    format!("<system-update>\n{}\n</system-update>", said.join("\n"))
}
