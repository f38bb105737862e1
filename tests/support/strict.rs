//! The rules by which real providers answer 400.

use base64::{Engine, prelude::BASE64_STANDARD};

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
    value
        .as_str()
        .and_then(|it| serde_json::from_str::<Value>(it).ok())
        .is_some_and(|it| it.is_object())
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
    images(body)?;
    match head.split(' ').nth(1).unwrap_or_default() {
        "/v1/chat/completions" => chat(body),
        "/v1/messages" => {
            require(head.contains("anthropic-version: "), "anthropic-version is required")
                .and(messages(head, body))
        }
        "/v1/responses" => responses(body),
        _ => Ok(()),
    }
}

/// Every image, wherever it stands, has to be what it says, and at most 8,000 pixels a side.
fn images(value: &Value) -> Verdict {
    let inline = value.as_str().and_then(|url| url.strip_prefix("data:")?.split_once(";base64,"));
    if let Some((media_type, data)) =
        inline.or(value["media_type"].as_str().zip(value["data"].as_str()))
    {
        let bytes = BASE64_STANDARD.decode(data).unwrap_or_default();
        let reader =
            image::ImageReader::new(std::io::Cursor::new(bytes)).with_guessed_format().unwrap();
        require(
            reader.format().is_none_or(|it| it.to_mime_type() == media_type),
            "wrong image media_type",
        )?;
        require(data.len() <= 5 << 20, "image exceeds 5 MB maximum")?;
        let (width, height) = reader.into_dimensions().unwrap_or_default();
        require(
            width.max(height) <= 8000,
            "image dimensions exceed max allowed size: 8000 pixels",
        )?;
    }
    list(value)
        .iter()
        .chain(value.as_object().into_iter().flat_map(|it| it.values()))
        .try_for_each(images)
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
            require(
                message["content"].as_str().is_some_and(|it| !it.is_empty()),
                "a result must have text",
            )?;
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

fn messages(head: &str, body: &Value) -> Verdict {
    require(body["max_tokens"].is_u64(), "max_tokens is required")?;
    require(body.to_string().matches("cache_control").count() <= 4, "too many cache markers")?;
    let effort = body["output_config"]["effort"].as_str().unwrap_or("high");
    require(["low", "medium", "high", "xhigh", "max"].contains(&effort), "no such effort")?;
    require(
        body["thinking"]["type"] != "adaptive" || body["temperature"].is_null(),
        "temperature with thinking",
    )?;
    let all = list(&body["messages"]);
    let mut roles = ["user", "assistant"].into_iter().cycle();
    let (mut open, mut used) = (Vec::new(), Vec::new());
    for (position, message) in all.iter().enumerate() {
        require(!list(&message["content"]).is_empty(), "a message must have content")?;
        if message["role"] == "system" {
            require(head.contains("inline-tools-2026-09-15"), "Unexpected role `system`")?;
            let is_before_reply =
                all.get(position + 1).is_none_or(|next| next["role"] == "assistant");
            require(
                open.is_empty() && is_before_reply,
                "a message with this role is out of place",
            )?;
            continue;
        }
        require(message["role"] == roles.next().unwrap(), "roles must alternate")?;
        for (index, block) in list(&message["content"]).iter().enumerate() {
            match block["type"].as_str() {
                Some("tool_result") => {
                    let is_text = list(&block["content"]).iter().all(|part| part["type"] == "text");
                    require(
                        is_text || block["is_error"] != true,
                        "content must be text if is_error is true",
                    )?;
                    answer(&mut open, &block["tool_use_id"])?;
                }
                Some("tool_use") => {
                    require(
                        is_word(&block["id"], 64)
                            && !used.contains(&block["id"])
                            && block["input"].is_object(),
                        "invalid tool_use",
                    )?;
                    [&mut open, &mut used]
                        .into_iter()
                        .for_each(|ids| ids.push(block["id"].clone()));
                }
                // A signature may end in `@` and the place of its block, which is otherwise the first.
                Some("thinking") => {
                    let given = block["signature"].as_str().unwrap_or_default();
                    let (prefix, place) = given.split_once('@').unwrap_or((given, "0"));
                    require(place == index.to_string(), "`thinking` blocks cannot be modified")?;
                    require(
                        prefix == signature(body, position),
                        "Invalid `signature` in `thinking` block",
                    )?;
                }
                Some("text") => require(
                    (open.is_empty() || message["role"] == "assistant")
                        && block["text"].as_str().is_some_and(|it| !it.trim().is_empty()),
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
        serde_json::json!([body["system"], body["tools"], list(&body["messages"])[..position]])
            .to_string();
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
            Some("additional_tools") => {
                require(item["role"] == "developer", "only a developer adds tools")?
            }
            Some("message") if item["role"] == "assistant" => {
                require(
                    item["status"].is_string() && item["id"].is_string(),
                    "an output message is incomplete",
                )?;
            }
            Some("function_call") => {
                let mut step = items[..position]
                    .iter()
                    .rev()
                    .take_while(|it| it["type"] != "function_call_output");
                require(
                    item["id"].is_null() || step.any(|it| it["type"] == "reasoning"),
                    "Item of type 'function_call' was provided without its required 'reasoning' item",
                )?;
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
