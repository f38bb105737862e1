//! A session as a Markdown document.

use std::fmt::Write;

use super::{Line, Message, in_effect};
use crate::kernel::text::clean;

/// Longer than any run of backticks inside, so that the text cannot close it.
pub fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

/// Empty if there was none.
fn quoted_reasoning(reasoning: &str) -> String {
    if reasoning.trim().is_empty() {
        return String::new();
    }
    let lines = ["*Reasoning*", ""].into_iter().chain(reasoning.trim().lines());
    lines.map(|line| format!("> {line}").trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

pub fn markdown(id: &str, lines: Vec<Line>) -> String {
    let mut page = format!("# Session {id}\n");
    for message in in_effect(lines).into_iter().filter_map(|line| line.record.into_message()) {
        let parts = match message {
            Message::User(user) => match user.source {
                None => vec![format!("## User\n\n{}", user.text.trim())],
                Some(plugin) => {
                    vec![format!("From the plugin `{plugin}`:\n\n{}", fenced("", &user.text))]
                }
            },
            Message::Assistant(reply) => {
                let reasoning = quoted_reasoning(&reply.reasoning);
                let words = [reasoning.as_str(), reply.text.trim()].join("\n\n");
                let said =
                    (!words.trim().is_empty()).then(|| format!("## Assistant\n\n{}", words.trim()));
                let calls = reply.calls.iter().map(|call| {
                    format!("Call `{}`:\n\n{}", call.name, fenced("json", &call.arguments))
                });
                said.into_iter().chain(calls).collect()
            }
            Message::Tool(result) => {
                vec![format!(
                    "{} of `{}`:\n\n{}",
                    if result.error { "Error" } else { "Result" },
                    result.name,
                    fenced("", &result.text)
                )]
            }
        };
        parts.iter().for_each(|part| write!(page, "\n{part}\n").unwrap_or_default());
    }
    clean(&page)
}
