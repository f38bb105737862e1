use serde_json::json;

use crate::{
    kernel::Json,
    model::{
        Request,
        request::{Body, Turn, data_url, result_text},
    },
    session::{Assistant, Image, Message},
};

pub fn body(request: &Request) -> Body {
    let tools = request.tools("responses", |tool, parameters| {
        json!({
            "type": "function",
            "name": tool.name,
            "description": tool.description,
            "parameters": parameters,
            "strict": false,
        })
    });
    let mut head = json!({
        "model": request.model.name,
        "stream": true,
        "store": false,
        "prompt_cache_key": request.session,
        "max_output_tokens": request.max_tokens(),
        "temperature": request.parameters.temperature,
        "instructions": (!request.system.is_empty()).then_some(&request.system),
    });
    match request.effort() {
        None => {}
        Some("off" | "none") => head["reasoning"] = json!({ "effort": "none" }),
        Some(effort) => {
            head["reasoning"] = json!({ "effort": effort, "summary": "auto" });
            head["include"] = json!(["reasoning.encrypted_content"]);
        }
    }
    request.body(
        head,
        &tools,
        "input",
        request.pieces("responses", |message, turn| items(request, message, turn)),
    )
}

fn items(request: &Request, message: &Message, turn: Turn) -> Vec<Json> {
    let words = |text: &str| json!({ "type": "input_text", "text": text });
    let image = |image: &Image| json!({ "type": "input_image", "image_url": data_url(image) });
    let content = |text: &str, images: &[Image]| {
        Json::from([vec![words(text)], request.images(images, image, words)].concat())
    };
    match message {
        Message::User(user) => {
            vec![json!({ "type": "message", "role": "user", "content": content(&user.text, &user.images) })]
        }
        Message::Assistant(reply) => assistant(reply, turn),
        Message::Tool(result) => {
            let output = if result.images.is_empty() {
                result_text(result).into()
            } else {
                content(result_text(result), &result.images)
            };
            vec![
                json!({ "type": "function_call_output", "call_id": turn.call_id(&result.id), "output": output }),
            ]
        }
    }
}

/// Item ids are left out: one that has lost its reasoning item is refused.
fn assistant(reply: &Assistant, turn: Turn) -> Vec<Json> {
    let opaque = reply.opaque.as_ref().filter(|_| !turn.foreign).unwrap_or(&Json::Null);
    let mut message = json!({
        "type": "message",
        "role": "assistant",
        "content": [{ "type": "output_text", "text": reply.text }],
    });
    if let Some(phase) = opaque["phase"].as_str() {
        message["phase"] = phase.into();
    }
    let calls = reply.calls.iter().map(|call| {
        json!({
            "type": "function_call",
            "call_id": turn.call_id(&call.id),
            "name": call.name,
            "arguments": call.wire_arguments(),
        })
    });
    let said: Vec<Json> = (!reply.text.is_empty()).then_some(message).into_iter().chain(calls).collect();
    // Reasoning that nothing follows is refused too.
    let reasoning = opaque["items"].as_array().filter(|_| !said.is_empty());
    [reasoning.cloned().unwrap_or_default(), said].concat()
}
