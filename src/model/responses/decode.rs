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
    /// The finished items, in order. A call's own fields are among the draft's calls.
    layout: Vec<Json>,
    /// Where the text of the message that is coming in starts, within the draft's.
    message_start: Option<usize>,
    /// Whether any of the reasoning item that is coming in has been streamed.
    has_streamed_reasoning: bool,
}

fn text(json: &Json) -> &str {
    json.as_str().unwrap_or_default()
}

fn joined(parts: &Json) -> String {
    parts
        .as_array()
        .into_iter()
        .flatten()
        .flat_map(|part| [text(&part["text"]), text(&part["refusal"])])
        .collect()
}

impl Decoder for Stream {
    fn event(&mut self, data: &str, draft: &mut Draft<'_>) -> Result<(), Failure> {
        if data.trim() == "[DONE]" {
            return Ok(());
        }
        let event: Json = serde_json::from_str(data).map_err(|cause| unreadable(data, &cause))?;
        let kind = text(&event["type"]);
        match kind.strip_prefix("response.").unwrap_or(kind) {
            "output_text.delta" | "refusal.delta" => self.stream_text(text(&event["delta"]), draft),
            "reasoning_summary_part.added" => draft.start_reasoning_paragraph(),
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                self.stream_reasoning(text(&event["delta"]), draft);
            }
            "output_item.done" => self.item(&event["item"], draft)?,
            "completed" | "incomplete" => {
                let response = &event["response"];
                match text(&response["incomplete_details"]["reason"]) {
                    "max_output_tokens" => draft.end("length", &[]),
                    reason => draft.end(reason, &[""]),
                }
                draft.reply.usage = usage(&response["usage"]);
                draft.closed = true;
            }
            "failed" | "error" => return Err(Failure::classify(None, data)),
            _ if !event["error"].is_null() => return Err(Failure::classify(None, data)),
            _ => {}
        }
        Ok(())
    }

    fn finish(mut self, draft: &mut Draft<'_>) {
        // A reply that is cut off may never finish its message.
        if let Some(rest) = self.message_start.and_then(|start| draft.reply.text.get(start..)) {
            self.layout.push(
                json!({ "type": "message", "content": [{ "type": "output_text", "text": rest }] }),
            );
        }
        if !self.layout.is_empty() {
            draft.reply.opaque = Some(json!({ "layout": self.layout }));
        }
    }
}

impl Stream {
    fn stream_text(&mut self, piece: &str, draft: &mut Draft<'_>) {
        if self.message_start.is_none() && !piece.is_empty() {
            draft.start_paragraph();
            self.message_start = Some(draft.reply.text.len());
        }
        draft.text(piece);
    }

    fn stream_reasoning(&mut self, piece: &str, draft: &mut Draft<'_>) {
        if !self.has_streamed_reasoning && !piece.is_empty() {
            draft.start_reasoning_paragraph();
            self.has_streamed_reasoning = true;
        }
        draft.reasoning(piece);
    }

    /// The finished item is the truth, since its deltas may never have come.
    fn item(&mut self, item: &Json, draft: &mut Draft<'_>) -> Result<(), Failure> {
        let mut kept = item.as_object().cloned().unwrap_or_default();
        kept.retain(|_, value| !value.is_null());
        match text(&item["type"]) {
            "message" => {
                let whole = joined(&item["content"]);
                match self.message_start {
                    None => self.stream_text(&whole, draft),
                    Some(start) if whole.is_empty() => {
                        let streamed = draft.reply.text.get(start..).unwrap_or_default();
                        kept.insert(
                            "content".into(),
                            json!([{ "type": "output_text", "text": streamed }]),
                        );
                    }
                    Some(start) => draft.reply.text.replace_range(start.., &whole),
                }
                if self.message_start.take().is_none() {
                    return Ok(());
                }
            }
            "reasoning" => {
                if !self.has_streamed_reasoning {
                    self.stream_reasoning(&joined(&item["summary"]), draft);
                }
                self.has_streamed_reasoning = false;
                kept.retain(|key, value| key != "encrypted_content" || value != "");
            }
            "function_call" => {
                let mut take =
                    |name: &str| text(&kept.shift_remove(name).unwrap_or_default()).to_owned();
                let id = strict_id(&take("call_id"));
                let call = ToolCall {
                    id,
                    name: take("name"),
                    arguments: take("arguments"),
                    ..ToolCall::default()
                };
                draft.open_call(call)?;
            }
            _ => return Ok(()),
        }
        self.layout.push(kept.into());
        Ok(())
    }
}

fn usage(counts: &Json) -> Usage {
    let count = |json: &Json| json.as_u64().unwrap_or(0);
    let details = &counts["input_tokens_details"];
    Usage {
        input: count(&counts["input_tokens"]),
        cached: count(&details["cached_tokens"]),
        cache_write: count(&details["cache_write_tokens"]),
        output: count(&counts["output_tokens"]),
        cost: None,
    }
}
