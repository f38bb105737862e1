use std::collections::BTreeMap;

use serde_json::json;

use crate::{
    kernel::Json,
    model::{
        Draft, Failure,
        draft::{Decoder, strict_id, unreadable},
    },
    session::{ToolCall, Usage},
};

#[derive(Default)]
pub struct Stream {
    /// By the server's index: thinking blocks, and the places of calls in the draft.
    thinking: BTreeMap<u64, Json>,
    calls: BTreeMap<u64, (usize, Json)>,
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
            counts.into_iter().flatten().filter(|(_, it)| !it.is_null()).map(|(k, v)| (k.clone(), v.clone())),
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
        for (position, input) in self.calls.into_values() {
            let call = &mut draft.reply.calls[position];
            if call.arguments.is_empty() && input.as_object().is_some_and(|it| !it.is_empty()) {
                call.arguments = input.to_string();
            }
        }
        let is_sealed =
            |block: &Json| !text(&block["signature"]).is_empty() || !text(&block["data"]).is_empty();
        let blocks: Vec<Json> = self.thinking.into_values().filter(is_sealed).collect();
        draft.reply.opaque = (!blocks.is_empty()).then(|| json!({ "blocks": blocks }));
        let count = |name: &str| self.counts.get(name).and_then(Json::as_u64).unwrap_or(0);
        let (cached, cache_write) = (count("cache_read_input_tokens"), count("cache_creation_input_tokens"));
        let input = count("input_tokens").saturating_add(cached).saturating_add(cache_write);
        draft.reply.usage = Usage { input, cached, cache_write, output: count("output_tokens"), cost: None };
    }
}

impl Stream {
    fn open(&mut self, index: u64, block: &Json, draft: &mut Draft<'_>) -> Result<(), Failure> {
        match text(&block["type"]) {
            "text" => draft.text(text(&block["text"])),
            "thinking" | "redacted_thinking" => {
                draft.reasoning(text(&block["thinking"]));
                self.thinking.insert(index, block.clone());
            }
            "tool_use" => {
                let call = ToolCall {
                    id: strict_id(text(&block["id"])),
                    name: text(&block["name"]).into(),
                    ..ToolCall::default()
                };
                self.calls.insert(index, (draft.open_call(call)?, block["input"].clone()));
            }
            _ => {}
        }
        Ok(())
    }

    fn extend(&mut self, index: u64, delta: &Json, draft: &mut Draft<'_>) {
        draft.text(text(&delta["text"]));
        draft.reasoning(text(&delta["thinking"]));
        if let Some((position, _)) = self.calls.get(&index) {
            draft.reply.calls[*position].arguments += text(&delta["partial_json"]);
        }
        let Some(block) = self.thinking.get_mut(&index) else { return };
        for key in ["thinking", "signature"].into_iter().filter(|key| delta[key].is_string()) {
            match &mut block[key] {
                Json::String(so_far) => *so_far += text(&delta[key]),
                absent => *absent = delta[key].clone(),
            }
        }
    }
}
