use bytes::Bytes;
use serde_json::json;

use crate::{
    kernel::Json,
    model::{
        Request,
        request::{Body, Turn, result_text, run_of},
        settings::Thinking,
    },
    session::{Image, Message},
};

const CACHE_MARKER: &[u8] = br#","cache_control":{"type":"ephemeral"}}"#;

pub fn body(request: &Request) -> Body {
    let max_tokens = request.max_tokens().unwrap_or(8192);
    let system =
        json!([{ "type": "text", "text": request.system, "cache_control": { "type": "ephemeral" } }]);
    let tools = request.tools(
        "messages",
        |tool, schema| json!({ "name": tool.name, "description": tool.description, "input_schema": schema }),
    );
    let mut head = json!({
        "model": request.model.name,
        "stream": true,
        "max_tokens": max_tokens,
        "system": (!request.system.trim().is_empty()).then_some(system),
    });
    match (request.model.settings.thinking, request.effort()) {
        (_, None | Some("off" | "none")) => head["temperature"] = json!(request.parameters.temperature),
        (Thinking::Budget, _) if max_tokens <= 1024 => {}
        (Thinking::Budget, Some(effort)) => {
            let wanted = match effort {
                "minimal" | "low" => 2048,
                "medium" => 8192,
                _ => 24_576,
            };
            head["thinking"] =
                json!({ "type": "enabled", "budget_tokens": wanted.min(max_tokens / 4 * 3).max(1024) });
        }
        (_, Some(effort)) => {
            head["thinking"] = json!({ "type": "adaptive" });
            head["output_config"] = json!({ "effort": effort });
        }
    }
    request.body(head, &tools, "messages", grouped(request))
}

/// Roles must alternate, starting with the user's, so neighbours share a message.
fn grouped(request: &Request) -> Vec<Bytes> {
    let pieces = request.pieces("messages", |message, turn| blocks(request, message, turn));
    let is_reply = request.history.iter().map(|item| matches!(item.message, Message::Assistant(_)));
    let mut pieces: Vec<(bool, Bytes)> =
        is_reply.zip(pieces).filter(|(_, piece)| !piece.is_empty()).collect();
    if pieces.first().is_none_or(|(is_reply, _)| *is_reply) {
        pieces.insert(0, (false, run_of(words("(The start of this conversation is missing.)"))));
    }
    if let Some((false, last)) = pieces.last_mut() {
        *last = [&last[..last.len() - 1], CACHE_MARKER].concat().into();
    }
    let message = |group: &[(bool, Bytes)]| {
        let role = if group[0].0 { "assistant" } else { "user" };
        let content = group.iter().map(|(_, piece)| &piece[..]).collect::<Vec<_>>().join(&b',');
        [format!(r#"{{"role":"{role}","content":["#).as_bytes(), &content, b"]}"].concat().into()
    };
    pieces.chunk_by(|a, b| a.0 == b.0).map(message).collect()
}

fn words(text: &str) -> Vec<Json> {
    if text.trim().is_empty() { Vec::new() } else { vec![json!({ "type": "text", "text": text })] }
}

fn blocks(request: &Request, message: &Message, turn: Turn) -> Vec<Json> {
    let image = |it: &Image| {
        json!({
            "type": "image",
            "source": { "type": "base64", "media_type": it.media_type, "data": it.data },
        })
    };
    let content = |text: &str, images: &[Image]| {
        [words(text), request.images(images, image, |note| words(note).remove(0))].concat()
    };
    match message {
        Message::User(user) => content(&user.text, &user.images),
        Message::Tool(result) => vec![json!({
            "type": "tool_result",
            "tool_use_id": turn.call_id(&result.id),
            "content": content(result_text(result), &result.images),
            "is_error": result.error,
        })],
        Message::Assistant(reply) => {
            let calls = reply.calls.iter().map(|call| {
                json!({
                    "type": "tool_use",
                    "id": turn.call_id(&call.id),
                    "name": call.name,
                    "input": call.args().unwrap_or(json!({})),
                })
            });
            let said: Vec<Json> = words(&reply.text).into_iter().chain(calls).collect();
            let thinking = reply
                .opaque
                .as_ref()
                .filter(|_| !turn.foreign && !said.is_empty())
                .and_then(|it| it["blocks"].as_array());
            [thinking.cloned().unwrap_or_default(), said].concat()
        }
    }
}
