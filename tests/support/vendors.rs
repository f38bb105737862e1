//! Replies of the same meaning in each of the three protocols.

use super::{Model, Reply, Value, World, chat, events, json, made, signature, stream};

pub const PROTOCOLS: [&str; 3] = ["chat", "messages", "responses"];

#[derive(Clone)]
pub enum Block {
    Think(&'static str),
    Text(&'static str),
    Call(&'static str, Value),
}

/// A world whose model is `own/model`, with these `ModelSettings` as the inside of a TOML table.
pub fn world(model: &Model, protocol: &str, settings: &str) -> World {
    let world = World::new();
    world.config(&format!(
        "model = 'own/model'\n[[row]]\nid = 'providers'\n\
         config.own = {{ base_url = '{}', protocol = '{protocol}', settings = {{ {settings} }} }}",
        model.url
    ));
    world
}

/// The messages or input items of a request.
pub fn history(body: &Value) -> &Vec<Value> {
    body.get("messages").unwrap_or(&body["input"]).as_array().unwrap()
}

pub fn text(protocol: &'static str, text: &'static str) -> Reply {
    reply(protocol, vec![Block::Think("hm"), Block::Text(text)])
}

pub fn call(protocol: &'static str, name: &'static str, args: Value) -> Reply {
    reply(protocol, vec![Block::Think("hm"), Block::Call(name, args)])
}

pub fn reply(protocol: &'static str, blocks: Vec<Block>) -> Reply {
    made(move |body| encode(protocol, body, &blocks, false))
}

/// One that ends at the output limit.
pub fn cut_reply(protocol: &'static str, blocks: Vec<Block>) -> Reply {
    made(move |body| encode(protocol, body, &blocks, true))
}

fn encode(protocol: &str, body: &Value, blocks: &[Block], is_cut: bool) -> Reply {
    let position = history(body).len();
    let numbered = blocks
        .iter()
        .enumerate()
        .map(|(index, block)| (index, format!("{position}_{index}"), block));
    match protocol {
        "chat" => {
            let deltas: Vec<Value> =
                numbered.map(|(index, id, block)| chat_delta(index, &id, block)).collect();
            chat(&deltas, if is_cut { "length" } else { "stop" })
        }
        "messages" => {
            let prefix = signature(body, position);
            let mut all: Vec<Value> = numbered
                .map(|(index, id, block)| content_block(index, &id, block, &prefix))
                .collect();
            let reason = if is_cut { "max_tokens" } else { "end_turn" };
            all.push(json!({ "type": "message_delta", "delta": { "stop_reason": reason } }));
            stream(events(&all))
        }
        _ => {
            let mut all: Vec<Value> =
                numbered.map(|(_, id, block)| output_item(&id, block)).collect();
            let details = is_cut.then(|| json!({ "reason": "max_output_tokens" }));
            all.push(json!({ "type": "response.completed", "response": { "incomplete_details": details } }));
            stream(events(&all))
        }
    }
}

fn chat_delta(index: usize, id: &str, block: &Block) -> Value {
    match block {
        Block::Think(text) => json!({ "reasoning_content": text }),
        Block::Text(text) => json!({ "content": text }),
        Block::Call(name, args) => {
            let function = json!({ "name": name, "arguments": args.to_string() });
            json!({ "tool_calls": [{ "index": index, "id": format!("call_{id}"), "function": function }] })
        }
    }
}

fn content_block(index: usize, id: &str, block: &Block, prefix: &str) -> Value {
    let block = match block {
        Block::Think(text) => {
            json!({ "type": "thinking", "thinking": text, "signature": format!("{prefix}@{index}") })
        }
        Block::Text(text) => json!({ "type": "text", "text": text }),
        Block::Call(name, args) => {
            json!({ "type": "tool_use", "id": format!("toolu_{id}"), "name": name, "input": args })
        }
    };
    json!({ "type": "content_block_start", "index": index, "content_block": block })
}

fn output_item(id: &str, block: &Block) -> Value {
    let item = match block {
        Block::Think(text) => json!({
            "type": "reasoning",
            "id": format!("rs_{id}"),
            "summary": [{ "type": "summary_text", "text": text }],
            "encrypted_content": "sealed",
        }),
        Block::Text(text) => json!({
            "type": "message",
            "id": format!("msg_{id}"),
            "role": "assistant",
            "status": "completed",
            "phase": if text.starts_with("Done") { "commentary" } else { "final_answer" },
            "content": [{ "type": "output_text", "text": text, "annotations": [] }],
        }),
        Block::Call(name, args) => json!({
            "type": "function_call",
            "id": format!("fc_{id}"),
            "status": "completed",
            "call_id": format!("call_{id}"),
            "name": name,
            "arguments": args.to_string(),
        }),
    };
    json!({ "type": "response.output_item.done", "item": item })
}

pub fn png(width: u32, height: u32) -> Vec<u8> {
    let mut bytes = Vec::new();
    let picture = image::DynamicImage::new_luma8(width, height);
    picture.write_to(std::io::Cursor::new(&mut bytes), image::ImageFormat::Png).unwrap();
    bytes
}
