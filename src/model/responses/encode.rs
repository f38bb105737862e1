use serde_json::json;

use crate::{
    kernel::Json,
    model::{
        amendment,
        body::{Body, run_of},
        effort,
        encoder::{Encoder, Entry, ReplyContext, data_url, result_text},
        settings::Protocol,
    },
    session::{Amendment, Assistant, Image, Item, Message, ToolCall, ToolSchema},
};

/// Without it, a model may take the newest `additional_tools` for all that it has.
const MORE_TOOLS: &str = "The tools declared next are available now, besides those that you have.";

pub fn head(encoder: &Encoder<'_>) -> Json {
    let request = encoder.request;
    let prompt = &request.preamble.prompt;
    let mut head = json!({
        "model": request.model.name,
        "stream": true,
        "store": false,
        "prompt_cache_key": request.session,
        "max_output_tokens": request.max_tokens(),
        "temperature": request.parameters.temperature,
        "instructions": (!prompt.is_empty()).then_some(prompt),
    });
    let has_levels = request.efforts().is_some_and(|levels| !levels.is_empty());
    match request.effort(Protocol::Responses) {
        None if !has_levels => {}
        Some(effort::OFF) => head["reasoning"] = json!({ "effort": "none" }),
        level => {
            head["reasoning"] = match level {
                Some(level) => json!({ "effort": level, "summary": "auto" }),
                None => json!({ "summary": "auto" }),
            };
            head["include"] = json!(["reasoning.encrypted_content"]);
        }
    }
    encoder.head(head)
}

pub fn body(encoder: &Encoder<'_>) -> Body {
    let tools = encoder.tools(|tool| definition(encoder, tool));
    let entries = encoder.entries(|item, reply| items(encoder, item, reply));
    let input = entries.into_iter().map(|entry| match entry {
        Entry::Message(_, run) => run,
        Entry::Amendment(amendment) if encoder.has_inline_tools() => {
            run_of(inline_amendment(encoder, amendment))
        }
        Entry::Amendment(amendment) => run_of(vec![said("user", &amendment::describe(amendment))]),
    });
    Body::new(&head(encoder), &tools, "input", input.collect())
}

fn definition(encoder: &Encoder<'_>, tool: &ToolSchema) -> Json {
    json!({
        "type": "function",
        "name": tool.name,
        "description": tool.description,
        "parameters": encoder.schema(tool),
        "strict": false,
    })
}

/// `additional_tools` can neither remove a tool nor redefine one of the prefix, so those are put in words.
fn inline_amendment(encoder: &Encoder<'_>, amendment: &Amendment) -> Vec<Json> {
    let (listed, new): (Vec<_>, Vec<_>) =
        amendment.added.iter().partition(|tool| encoder.request.preamble.lists(&tool.name));
    let words = amendment::framed(&[
        amendment.text.clone(),
        amendment::removals(&amendment.removed),
        amendment::definitions("These definitions hold from now on", &listed),
        if new.is_empty() { String::new() } else { MORE_TOOLS.to_owned() },
    ]);
    let mut items = vec![said("developer", &words)];
    if !new.is_empty() {
        let tools: Vec<Json> = new.into_iter().map(|tool| definition(encoder, tool)).collect();
        items.push(json!({ "type": "additional_tools", "role": "developer", "tools": tools }));
    }
    items
}

fn text_part(text: &str) -> Json {
    json!({ "type": "input_text", "text": text })
}

fn said(role: &str, text: &str) -> Json {
    json!({ "type": "message", "role": role, "content": [text_part(text)] })
}

fn items(encoder: &Encoder<'_>, item: &Item, context: ReplyContext) -> Vec<Json> {
    let shape = |image: &Image| json!({ "type": "input_image", "image_url": data_url(image), "detail": "auto" });
    let content = |text: &str| {
        Json::from([vec![text_part(text)], encoder.images(item, shape, text_part)].concat())
    };
    match &item.message {
        Message::User(user) => {
            vec![json!({ "type": "message", "role": "user", "content": content(&user.text) })]
        }
        Message::Assistant(reply) => assistant(encoder, item, reply, context),
        Message::Tool(result) => {
            let text = result_text(result);
            let output = if result.images.is_empty() { text.into() } else { content(text) };
            let id = context.call_id(&result.id);
            vec![json!({ "type": "function_call_output", "call_id": id, "output": output })]
        }
    }
}

fn assistant(
    encoder: &Encoder<'_>,
    item: &Item,
    reply: &Assistant,
    context: ReplyContext,
) -> Vec<Json> {
    let own = reply.opaque.as_ref().filter(|_| !context.is_foreign).unwrap_or(&Json::Null);
    let layout = own["layout"].as_array().cloned().unwrap_or_else(|| usual_layout(reply, own));
    let is_reasoning = |item: &Json| item["type"] == "reasoning";
    let is_replayable =
        |item: &Json| context.keeps_reasoning && item["encrypted_content"].is_string();
    // The server refuses an item's id once it has lost the reasoning that came before it.
    let keeps_ids = context.keeps_reasoning
        && layout.iter().filter(|item| is_reasoning(item)).all(is_replayable);

    let mut calls = reply.calls.iter();
    let mut items = Vec::new();
    for (index, mut output) in layout.into_iter().enumerate() {
        if let Some(fields) =
            output.as_object_mut().filter(|fields| fields.get("type") != Some(&json!("reasoning")))
            && !keeps_ids
        {
            fields.shift_remove("id");
        }
        match output["type"].as_str() {
            Some("reasoning") if is_replayable(&output) => items.push(output),
            Some("message") => {
                items.push(message(output, format!("msg_{}_{}_{index}", item.seq, item.part)))
            }
            Some("function_call") => {
                items
                    .extend(calls.next().map(|call| function_call(encoder, output, call, context)));
            }
            _ => {}
        }
    }
    // Reasoning that nothing follows is refused too.
    while items.last().is_some_and(is_reasoning) {
        items.pop();
    }
    items
}

/// For a reply of another model, or of the first release, which kept only its reasoning `items` and a `phase`.
fn usual_layout(reply: &Assistant, opaque: &Json) -> Vec<Json> {
    let mut layout = opaque["items"].as_array().cloned().unwrap_or_default();
    if !reply.text.is_empty() {
        let mut message = json!({ "type": "message", "content": [{ "type": "output_text", "text": reply.text }] });
        if opaque["phase"].is_string() {
            message["phase"] = opaque["phase"].clone();
        }
        layout.push(message);
    }
    layout.extend(reply.calls.iter().map(|_| json!({ "type": "function_call" })));
    layout
}

/// Adds what an output message must have, where it is missing.
fn message(mut output: Json, spare_id: String) -> Json {
    for (key, default) in [("role", "assistant"), ("status", "completed"), ("id", &spare_id)] {
        if !output[key].is_string() {
            output[key] = default.into();
        }
    }
    for part in output["content"].as_array_mut().into_iter().flatten() {
        if part["type"] == "output_text" && !part["annotations"].is_array() {
            part["annotations"] = json!([]);
        }
    }
    output
}

fn function_call(
    encoder: &Encoder<'_>,
    mut output: Json,
    call: &ToolCall,
    context: ReplyContext,
) -> Json {
    let sent = encoder.call(call, context);
    output["call_id"] = sent.id.into();
    output["name"] = sent.name.into();
    output["arguments"] = sent.arguments.into();
    output
}
