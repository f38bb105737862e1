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
    reasoning: Vec<Json>,
    phase: Option<String>,
    /// How much text and reasoning the finished items account for.
    settled: (usize, usize),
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
            "output_text.delta" | "refusal.delta" => draft.text(text(&event["delta"])),
            "reasoning_summary_text.delta" | "reasoning_text.delta" => draft.reasoning(text(&event["delta"])),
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

    fn finish(self, draft: &mut Draft<'_>) {
        let is_needed = !self.reasoning.is_empty() || self.phase.is_some();
        draft.reply.opaque = is_needed.then(|| json!({ "items": self.reasoning, "phase": self.phase }));
    }
}

impl Stream {
    /// The finished item is the truth, since its deltas may never have come.
    fn item(&mut self, item: &Json, draft: &mut Draft<'_>) -> Result<(), Failure> {
        match text(&item["type"]) {
            "message" => {
                let whole = joined(&item["content"]);
                if draft.reply.text.len() == self.settled.0 {
                    draft.text(&whole);
                } else if !whole.is_empty() {
                    draft.reply.text.replace_range(self.settled.0.., &whole);
                }
                self.settled.0 = draft.reply.text.len();
                self.phase = item["phase"].as_str().map(str::to_owned);
            }
            "reasoning" => {
                if draft.reply.reasoning.len() == self.settled.1 {
                    draft.reasoning(&joined(&item["summary"]));
                }
                self.settled.1 = draft.reply.reasoning.len();
                self.reasoning.extend((!text(&item["encrypted_content"]).is_empty()).then(|| item.clone()));
            }
            "function_call" => {
                let field = |name: &str| text(&item[name]).to_owned();
                draft.open_call(ToolCall {
                    id: strict_id(&field("call_id")),
                    name: field("name"),
                    arguments: field("arguments"),
                    extra: None,
                })?;
            }
            _ => {}
        }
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
