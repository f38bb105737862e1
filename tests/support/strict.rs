//! The rules by which real providers answer 400.

use super::{Request, Value};

type Verdict = Result<(), String>;

fn require(holds: bool, rule: &str) -> Verdict {
    holds.then_some(()).ok_or(rule.to_owned())
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn is_word(value: &Value, limit: usize) -> bool {
    value.as_str().is_some_and(|it| {
        (1..=limit).contains(&it.len())
            && it.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it))
    })
}

fn is_object_text(value: &Value) -> bool {
    value.as_str().and_then(|it| serde_json::from_str::<Value>(it).ok()).is_some_and(|it| it.is_object())
}

pub fn check(Request { head, body }: &Request) -> Verdict {
    for tool in list(&body["tools"]).iter().map(|tool| tool.get("function").unwrap_or(tool)) {
        let schema = tool.get("parameters").unwrap_or(&tool["input_schema"]);
        require(is_word(&tool["name"], 64), "invalid tool name")?;
        require(
            schema["type"] == "object"
                && schema["properties"].is_object()
                && !schema.to_string().contains("$ref"),
            "invalid schema",
        )?;
    }
    require(body["tools"] != Value::Array(Vec::new()), "tools must not be empty")?;
    match head.split(' ').nth(1).unwrap_or_default() {
        "/v1/chat/completions" => chat(body),
        "/v1/messages" => {
            require(head.contains("anthropic-version: "), "anthropic-version is required").and(messages(body))
        }
        "/v1/responses" => responses(body),
        _ => Ok(()),
    }
}

fn answer(open: &mut Vec<Value>, id: &Value) -> Verdict {
    open.iter()
        .position(|it| it == id)
        .map(|at| drop(open.remove(at)))
        .ok_or(format!("the result {id} answers no call"))
}

fn chat(body: &Value) -> Verdict {
    let mut open = Vec::new();
    for message in list(&body["messages"]) {
        if message["role"] == "tool" {
            require(message["content"].as_str().is_some_and(|it| !it.is_empty()), "a result must have text")?;
            answer(&mut open, &message["tool_call_id"])?;
            continue;
        }
        require(open.is_empty(), "a call has no result")?;
        require(
            message["role"] != "assistant" || message["content"].is_string(),
            "content must be a string",
        )?;
        for call in list(&message["tool_calls"]) {
            require(
                is_word(&call["id"], 40)
                    && !open.contains(&call["id"])
                    && is_word(&call["function"]["name"], 64),
                "invalid call",
            )?;
            require(is_object_text(&call["function"]["arguments"]), "arguments must be JSON")?;
            open.push(call["id"].clone());
        }
    }
    require(open.is_empty(), "a call has no result")
}

fn messages(body: &Value) -> Verdict {
    require(body["max_tokens"].is_u64(), "max_tokens is required")?;
    require(body.to_string().matches("cache_control").count() <= 4, "too many cache markers")?;
    let (mut open, mut used) = (Vec::new(), Vec::new());
    for (position, message) in list(&body["messages"]).iter().enumerate() {
        require(message["role"] == ["user", "assistant"][position % 2], "roles must alternate")?;
        require(!list(&message["content"]).is_empty(), "a message must have content")?;
        for block in list(&message["content"]) {
            match block["type"].as_str() {
                Some("tool_result") => answer(&mut open, &block["tool_use_id"])?,
                Some("tool_use") => {
                    require(
                        is_word(&block["id"], 64)
                            && !used.contains(&block["id"])
                            && block["input"].is_object(),
                        "invalid tool_use",
                    )?;
                    [&mut open, &mut used].into_iter().for_each(|ids| ids.push(block["id"].clone()));
                }
                Some("thinking") => require(
                    block["signature"] == signature(body, position),
                    "Invalid `signature` in `thinking` block",
                )?,
                Some("text") => require(
                    open.is_empty() && block["text"].as_str().is_some_and(|it| !it.trim().is_empty()),
                    "invalid text",
                )?,
                _ => {}
            }
        }
    }
    require(open.is_empty(), "a tool_use has no tool_result")
}

/// What a reply at that position is signed with: all that comes before it.
pub fn signature(body: &Value, position: usize) -> String {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    let prefix =
        serde_json::json!([body["system"], body["tools"], list(&body["messages"])[..position]]).to_string();
    BuildHasherDefault::<DefaultHasher>::new()
        .hash_one(prefix.replace(r#","cache_control":{"type":"ephemeral"}"#, ""))
        .to_string()
}

fn responses(body: &Value) -> Verdict {
    require(body["store"] == false, "store must be false")?;
    let (items, mut open) = (list(&body["input"]), Vec::new());
    for (position, item) in items.iter().enumerate() {
        match item["type"].as_str() {
            Some("function_call_output") => answer(&mut open, &item["call_id"])?,
            Some("function_call") => {
                require(
                    is_word(&item["call_id"], 64) && is_object_text(&item["arguments"]),
                    "invalid function_call",
                )?;
                open.push(item["call_id"].clone());
            }
            Some("reasoning") => {
                require(item["encrypted_content"].is_string(), "the item is not stored")?;
                require(
                    items.get(position + 1).is_some_and(|next| next["role"] != "user"),
                    "reasoning lacks its following item",
                )?;
            }
            _ => {}
        }
    }
    require(open.is_empty(), "a call has no output")
}
