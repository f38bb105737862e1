use serde_json::json;

use crate::{
    kernel::Json,
    model::{
        Request,
        request::{Body, Turn, data_url, result_text, run_of},
        settings::Thinking,
    },
    session::{Assistant, Image, Message},
};

pub fn body(request: &Request) -> Body {
    let settings = &request.model.settings;
    let tools = request.tools("chat", |tool, parameters| {
        json!({
            "type": "function",
            "function": { "name": tool.name, "description": tool.description, "parameters": parameters },
        })
    });
    let mut head = json!({
        "model": request.model.name,
        "stream": true,
        "stream_options": { "include_usage": true },
        "temperature": request.parameters.temperature,
        settings.max_tokens_field.as_deref().unwrap_or("max_tokens"): request.max_tokens(),
    });
    match (settings.thinking, request.effort()) {
        (_, None) => {}
        (Thinking::Deepseek, Some("off" | "none")) => head["thinking"] = json!({ "type": "disabled" }),
        (Thinking::Deepseek, Some(effort)) => {
            head["thinking"] = json!({ "type": "enabled" });
            head["reasoning_effort"] = if effort == "medium" { "high" } else { effort }.into();
        }
        (Thinking::Template, Some(effort)) => {
            head["chat_template_kwargs"] = json!({ "enable_thinking": spelled(effort) != "none" })
        }
        (Thinking::Openrouter, Some(effort)) => head["reasoning"] = json!({ "effort": spelled(effort) }),
        (_, Some(effort)) => head["reasoning_effort"] = spelled(effort).into(),
    }

    let system = (!request.system.is_empty()).then(|| json!({ "role": "system", "content": request.system }));
    let mut pieces = vec![run_of(system.into_iter().collect())];
    // A tool message holds only text, so its images follow the last result of the step.
    let mut images = Vec::new();
    for (item, piece) in
        request.history.iter().zip(request.pieces("chat", |it, turn| message(request, it, turn)))
    {
        match &item.message {
            Message::Tool(result) => images.extend_from_slice(&result.images),
            _ => pieces.extend(shown(request, &mut images)),
        }
        pieces.push(piece);
    }
    pieces.extend(shown(request, &mut images));
    request.body(head, &tools, "messages", pieces)
}

fn spelled(effort: &str) -> &str {
    if effort == "off" { "none" } else { effort }
}

fn shown(request: &Request, images: &mut Vec<Image>) -> Option<bytes::Bytes> {
    let images = std::mem::take(images);
    (!images.is_empty()).then(|| run_of(vec![user(request, "Images from the tool results above:", &images)]))
}

fn user(request: &Request, text: &str, images: &[Image]) -> Json {
    if images.is_empty() {
        return json!({ "role": "user", "content": text });
    }
    let words = |text: &str| json!({ "type": "text", "text": text });
    let image = |image: &Image| json!({ "type": "image_url", "image_url": { "url": data_url(image) } });
    let content = [vec![words(text)], request.images(images, image, words)].concat();
    json!({ "role": "user", "content": content })
}

fn message(request: &Request, message: &Message, turn: Turn) -> Vec<Json> {
    vec![match message {
        Message::User(it) => user(request, &it.text, &it.images),
        Message::Assistant(reply) => assistant(request, reply, turn),
        Message::Tool(it) => {
            json!({ "role": "tool", "tool_call_id": turn.call_id(&it.id), "content": result_text(it) })
        }
    }]
}

fn assistant(request: &Request, reply: &Assistant, turn: Turn) -> Json {
    let settings = &request.model.settings;
    let mut wire = json!({ "role": "assistant", "content": reply.text });
    if settings.always_reasoning || turn.reasons {
        wire["reasoning_content"] = "".into();
    }
    if let Some(opaque) = reply.opaque.as_ref().filter(|_| !turn.foreign) {
        if let Some(field) = opaque["field"].as_str() {
            wire[field] = reply.reasoning.as_str().into();
        }
        if let Some(details) = opaque.get("details") {
            wire["reasoning_details"] = details.clone();
        }
    }
    let calls = reply.calls.iter().map(|call| {
        let function = json!({ "name": call.name, "arguments": call.wire_arguments() });
        let mut wire = json!({ "id": turn.call_id(&call.id), "type": "function", "function": function });
        if let Some(extra) = if turn.foreign { &settings.foreign_call_content } else { &call.extra } {
            wire["extra_content"] = extra.clone();
        }
        wire
    });
    if !reply.calls.is_empty() {
        wire["tool_calls"] = calls.collect();
    }
    wire
}
