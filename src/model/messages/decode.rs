use std::collections::HashMap;

use serde_json::json;

use crate::{
    kernel::Json,
    model::{
        Draft, Failure,
        draft::{Decoder, strict_id, unreadable},
    },
    session::{ToolCall, Usage},
};

enum Block {
    /// As it is sent back.
    Thinking(Json),
    Text(String),
    Call {
        /// Among the draft's calls.
        position: usize,
        /// From servers that send it whole, and no fragments.
        input: Json,
    },
}

#[derive(Default)]
pub struct Stream {
    /// In the order in which they were opened.
    blocks: Vec<Block>,
    /// The block that each of the server's indexes stands for now.
    positions: HashMap<u64, usize>,
    counts: serde_json::Map<String, Json>,
}

fn text(json: &Json) -> &str {
    json.as_str().unwrap_or_default()
}

impl Decoder for Stream {
    fn event(&mut self, data: &str, draft: &mut Draft<'_>) -> Result<(), Failure> {
        let event: Json = serde_json::from_str(data).map_err(|cause| unreadable(data, &cause))?;
        let index = event["index"].as_u64().unwrap_or(0);
        let counts = event["usage"].as_object().or(event["message"]["usage"].as_object());
        self.counts.extend(
            counts
                .into_iter()
                .flatten()
                .filter(|(_, it)| !it.is_null())
                .map(|(k, v)| (k.clone(), v.clone())),
        );
        match text(&event["type"]) {
            "content_block_start" => self.open(index, &event["content_block"], draft)?,
            "content_block_delta" => self.extend(index, &event["delta"], draft),
            "message_delta" => match text(&event["delta"]["stop_reason"]) {
                "" => {}
                "max_tokens" | "model_context_window_exceeded" => draft.end("length", &[]),
                reason => draft.end(reason, &["end_turn", "tool_use", "stop_sequence"]),
            },
            "message_stop" => draft.closed = true,
            _ if event["type"] == "error" || !event["error"].is_null() => {
                return Err(Failure::classify(None, data));
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(self, draft: &mut Draft<'_>) {
        let mut layout = Vec::new();
        for block in self.blocks {
            match block {
                Block::Thinking(block) if is_sealed(&block) => layout.push(block),
                Block::Thinking(_) => {}
                Block::Text(text) if text.trim().is_empty() => {}
                Block::Text(text) => layout.push(json!({ "type": "text", "text": text })),
                Block::Call { position, input } => {
                    let call = &mut draft.reply.calls[position];
                    if call.arguments.is_empty()
                        && input.as_object().is_some_and(|it| !it.is_empty())
                    {
                        call.arguments = input.to_string();
                    }
                    layout.push(json!({ "type": "tool_use" }));
                }
            }
        }
        // Text and then calls is the order that a reply without a layout is sent back in.
        let is_usual = |(index, block): (usize, &Json)| {
            block["type"] == "tool_use" || index == 0 && block["type"] == "text"
        };
        if !layout.iter().enumerate().all(is_usual) {
            draft.reply.opaque = Some(json!({ "layout": layout }));
        }
        let count = |name: &str| self.counts.get(name).and_then(Json::as_u64).unwrap_or(0);
        let cached = count("cache_read_input_tokens");
        let cache_write = count("cache_creation_input_tokens");
        let input = count("input_tokens").saturating_add(cached).saturating_add(cache_write);
        draft.reply.usage =
            Usage { input, cached, cache_write, output: count("output_tokens"), cost: None };
    }
}

fn is_sealed(thinking: &Json) -> bool {
    !text(&thinking["signature"]).is_empty() || !text(&thinking["data"]).is_empty()
}

impl Stream {
    fn open(&mut self, index: u64, block: &Json, draft: &mut Draft<'_>) -> Result<(), Failure> {
        match text(&block["type"]) {
            "text" => {
                self.add(index, Block::Text(String::new()));
                self.extend(index, block, draft);
            }
            "thinking" | "redacted_thinking" => {
                draft.start_reasoning_paragraph();
                draft.reasoning(text(&block["thinking"]));
                self.add(index, Block::Thinking(block.clone()));
            }
            "tool_use" => {
                let id = strict_id(text(&block["id"]));
                let call =
                    ToolCall { id, name: text(&block["name"]).into(), ..ToolCall::default() };
                self.add(
                    index,
                    Block::Call { position: draft.open_call(call)?, input: block["input"].clone() },
                );
            }
            _ => drop(self.positions.remove(&index)),
        }
        Ok(())
    }

    fn add(&mut self, index: u64, block: Block) {
        self.positions.insert(index, self.blocks.len());
        self.blocks.push(block);
    }

    fn extend(&mut self, index: u64, delta: &Json, draft: &mut Draft<'_>) {
        let piece = text(&delta["text"]);
        let is_text = |position: &usize| matches!(self.blocks[*position], Block::Text(_));
        // Some servers send text without opening a block for it.
        if !piece.is_empty() && !self.positions.get(&index).is_some_and(is_text) {
            self.add(index, Block::Text(String::new()));
        }
        draft.reasoning(text(&delta["thinking"]));
        match self.positions.get(&index).map(|position| &mut self.blocks[*position]) {
            Some(Block::Text(so_far)) => {
                if so_far.is_empty() && !piece.is_empty() {
                    draft.start_paragraph();
                }
                *so_far += piece;
                draft.text(piece);
            }
            Some(Block::Call { position, .. }) => {
                draft.reply.calls[*position].arguments += text(&delta["partial_json"]);
            }
            Some(Block::Thinking(block)) => {
                for key in
                    ["thinking", "signature"].into_iter().filter(|key| delta[key].is_string())
                {
                    match &mut block[key] {
                        Json::String(so_far) => *so_far += text(&delta[key]),
                        absent => *absent = delta[key].clone(),
                    }
                }
            }
            None => {}
        }
    }
}
