use bytes::Bytes;
use serde_json::json;

use super::conversation::{Conversation, Role};
use crate::{
    kernel::Json,
    model::{
        Request, amendment,
        body::{Body, run_of},
        call_tool, effort,
        encoder::{Encoder, Entry, ReplyContext, result_text},
        settings::{Protocol, Thinking},
    },
    session::{Amendment, Assistant, Image, Item, Message, ToolCall, ToolResult, ToolSchema},
};

/// The value of `anthropic-beta` that allows `tool_addition` with a definition.
pub const INLINE_TOOLS_BETA: &str = "inline-tools-2026-09-15";
/// For a model whose limit is unknown. It leaves room to think, and a server that refuses it names its own.
const DEFAULT_MAX_TOKENS: u64 = 32_000;
const MIN_BUDGET: u64 = 1024;

pub fn head(encoder: &Encoder<'_>) -> Json {
    let request = encoder.request;
    let output_limit = request.model.settings.output_limit.unwrap_or(DEFAULT_MAX_TOKENS);
    let max_tokens = request.max_tokens().unwrap_or_else(|| request.capped(output_limit));
    let mut head = json!({ "model": request.model.name, "stream": true, "max_tokens": max_tokens });
    if !request.preamble.prompt.trim().is_empty() {
        head["system"] = json!([{ "type": "text", "text": request.preamble.prompt }]);
        if marks_cache(request) {
            head["system"][0]["cache_control"] = json!({ "type": "ephemeral" });
        }
    }

    let has_levels = request.efforts().is_some_and(|levels| !levels.is_empty());
    // Newer models think unasked, and show none of it unless they are asked for a summary.
    let adaptive = json!({ "type": "adaptive", "display": "summarized" });
    let temperature = json!(request.parameters.temperature);
    match (request.model.settings.thinking, request.effort(Protocol::Messages)) {
        (Thinking::Budget, None | Some(effort::OFF)) => head["temperature"] = temperature,
        (Thinking::Budget, Some(level)) => head["thinking"] = budgeted_thinking(level, max_tokens),
        (_, None) if has_levels && temperature.is_null() => head["thinking"] = adaptive,
        (_, None) => head["temperature"] = temperature,
        (_, Some(effort::OFF)) => {
            head["thinking"] = json!(has_levels.then(|| json!({ "type": "disabled" })));
            head["temperature"] = temperature;
        }
        (_, Some(level)) => {
            head["thinking"] = adaptive;
            head["output_config"] = json!({ "effort": level });
        }
    }
    encoder.head(head)
}

fn marks_cache(request: &Request) -> bool {
    !request.has_shed_parameter("cache_control")
}

fn budgeted_thinking(level: &str, max_tokens: u64) -> Json {
    if max_tokens <= MIN_BUDGET {
        return Json::Null;
    }
    let wanted = match level {
        "minimal" | "low" => 2048,
        "medium" => 8192,
        _ => 24_576,
    };
    json!({ "type": "enabled", "budget_tokens": wanted.min(max_tokens / 4 * 3).max(MIN_BUDGET) })
}

pub fn body(encoder: &Encoder<'_>) -> Body {
    let mut conversation = Conversation::default();
    for entry in encoder.entries(|item, reply| blocks(encoder, item, reply)) {
        match entry {
            Entry::Message(Item { message: Message::Assistant(_), .. }, run) => {
                conversation.push(Role::Assistant, run);
            }
            Entry::Message(_, run) => conversation.push(Role::User, run),
            Entry::Amendment(amendment) if encoder.has_inline_tools() => {
                conversation.push(Role::System, run_of(inline_amendment(encoder, amendment)));
            }
            Entry::Amendment(amendment) => {
                conversation.push(Role::User, run_of(text_block(&amendment::describe(amendment))));
            }
        }
    }
    let messages = conversation.finish(marks_cache(encoder.request));
    Body::new(&head(encoder), &tools(encoder), "messages", messages)
}

fn definition(encoder: &Encoder<'_>, tool: &ToolSchema) -> Json {
    json!({ "name": tool.name, "description": tool.description, "input_schema": encoder.schema(tool) })
}

fn tools(encoder: &Encoder<'_>) -> Bytes {
    let listed = encoder.tools(|tool| definition(encoder, tool));
    if !encoder.has_inline_tools() {
        return listed;
    }
    // The server adds hidden text to the prefix once it sees a deferred tool or a change of tools. With one
    // deferred tool from the start, which is never loaded, the first change does not break the cache.
    let mut placeholder = definition(encoder, &call_tool::schema());
    placeholder["defer_loading"] = true.into();
    [&listed[..], b",", placeholder.to_string().as_bytes()].concat().into()
}

fn inline_amendment(encoder: &Encoder<'_>, amendment: &Amendment) -> Vec<Json> {
    let mut blocks = text_block(&amendment.text);
    for name in &amendment.removed {
        blocks.push(
            json!({ "type": "tool_removal", "tool": { "type": "tool_reference", "name": name } }),
        );
    }
    for tool in &amendment.added {
        let tool = json!({ "type": "tool_definition", "definition": definition(encoder, tool) });
        blocks.push(json!({ "type": "tool_addition", "tool": tool }));
    }
    blocks
}

/// None for blank text, which the server refuses.
fn text_block(text: &str) -> Vec<Json> {
    if text.trim().is_empty() { Vec::new() } else { vec![json!({ "type": "text", "text": text })] }
}

fn blocks(encoder: &Encoder<'_>, item: &Item, context: ReplyContext) -> Vec<Json> {
    let shape = |image: &Image| {
        let source =
            json!({ "type": "base64", "media_type": image.media_type, "data": image.data });
        json!({ "type": "image", "source": source })
    };
    let images = encoder.images(item, shape, |note| json!({ "type": "text", "text": note }));
    match &item.message {
        Message::User(user) => [text_block(&user.text), images].concat(),
        Message::Tool(result) => vec![tool_result(result, images, context)],
        Message::Assistant(reply) => assistant(encoder, reply, context),
    }
}

fn tool_result(result: &ToolResult, images: Vec<Json>, context: ReplyContext) -> Json {
    // A result that is marked as an error may hold only text, so one with images says it in words.
    let is_error = result.error && images.is_empty();
    let label = if result.error && !is_error { "The call failed: " } else { "" };
    let content = [text_block(&format!("{label}{}", result_text(result))), images].concat();
    json!({
        "type": "tool_result",
        "tool_use_id": context.call_id(&result.id),
        "content": content,
        "is_error": is_error,
    })
}

fn assistant(encoder: &Encoder<'_>, reply: &Assistant, context: ReplyContext) -> Vec<Json> {
    let tool_use = |call: &ToolCall| {
        let sent = encoder.call(call, context);
        let input: Json = serde_json::from_str(sent.arguments).unwrap_or_default();
        json!({ "type": "tool_use", "id": sent.id, "name": sent.name, "input": input })
    };
    // Thinking that nothing follows is refused.
    if reply.text.trim().is_empty() && reply.calls.is_empty() {
        return Vec::new();
    }
    let opaque = reply.opaque.as_ref().filter(|_| context.keeps_reasoning).unwrap_or(&Json::Null);
    let Some(layout) = opaque["layout"].as_array() else {
        // The first release kept only the thinking, under `blocks`.
        let thinking = opaque["blocks"].as_array().cloned().unwrap_or_default();
        return [thinking, text_block(&reply.text), reply.calls.iter().map(tool_use).collect()]
            .concat();
    };

    let mut calls = reply.calls.iter();
    let mut blocks = Vec::new();
    for block in layout {
        match block["type"].as_str() {
            Some("tool_use") => blocks.extend(calls.next().map(tool_use)),
            Some("text") => blocks.extend(text_block(block["text"].as_str().unwrap_or_default())),
            _ => blocks.push(block.clone()),
        }
    }
    blocks.extend(calls.map(tool_use));
    // A reply that was cut off can end in thinking too.
    while blocks.last().is_some_and(|block| block["type"] != "text" && block["type"] != "tool_use")
    {
        blocks.pop();
    }
    blocks
}
