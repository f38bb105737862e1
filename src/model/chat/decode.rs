use std::collections::HashMap;

use serde::Deserialize;
use serde_json::json;

use crate::{
    kernel::Json,
    model::{
        Draft, Failure,
        draft::{Decoder, unreadable},
    },
    session::{ToolCall, Usage},
};

#[derive(Deserialize)]
struct Chunk {
    choices: Option<Vec<Choice>>,
    usage: Option<Json>,
    error: Option<Json>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Option<Change>,
    finish_reason: Option<String>,
    usage: Option<Json>,
    error: Option<Json>,
}

#[derive(Deserialize)]
struct Change {
    content: Option<Content>,
    refusal: Option<String>,
    reasoning_content: Option<String>,
    reasoning: Option<String>,
    reasoning_details: Option<Vec<Json>>,
    tool_calls: Option<Vec<Json>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Content {
    Text(String),
    /// Mistral's reasoning models send parts of the types `thinking` and `text`.
    Parts(Vec<Json>),
}

#[derive(Default)]
pub struct Stream {
    /// The call that each of the server's indexes stands for now.
    positions: HashMap<u64, usize>,
    reasoning_field: Option<&'static str>,
    details: Vec<Json>,
}

impl Decoder for Stream {
    fn event(&mut self, data: &str, draft: &mut Draft<'_>) -> Result<(), Failure> {
        if data.trim() == "[DONE]" {
            draft.closed = true;
            return Ok(());
        }
        let chunk: Chunk =
            serde_json::from_str(data).map_err(|cause| match data.contains("\"error\"") {
                true => Failure::classify(None, data),
                false => unreadable(data, &cause),
            })?;
        let choice = chunk.choices.into_iter().flatten().next();
        if let Some(error) =
            chunk.error.as_ref().or(choice.as_ref().and_then(|it| it.error.as_ref()))
        {
            return Err(Failure::classify(None, &json!({ "error": error }).to_string()));
        }
        if let Some(counts) =
            chunk.usage.as_ref().or(choice.as_ref().and_then(|it| it.usage.as_ref()))
        {
            draft.reply.usage = usage(counts);
        }
        let Some(choice) = choice else { return Ok(()) };
        if let Some(change) = choice.delta {
            self.change(change, draft)?;
        }
        match choice.finish_reason.as_deref() {
            None | Some("") => {}
            Some(reason @ ("error" | "insufficient_system_resource")) => {
                return Err(Failure::transient(format!(
                    "the server ended the reply with `{reason}`"
                )));
            }
            Some(reason) => draft.end(reason, &["stop", "tool_calls", "function_call"]),
        }
        Ok(())
    }

    fn finish(self, draft: &mut Draft<'_>) {
        let details = (!self.details.is_empty()).then(|| ("details", Json::from(self.details)));
        let field = self.reasoning_field.map(|field| ("field", field.into()));
        draft.reply.opaque = (field.is_some() || details.is_some())
            .then(|| field.into_iter().chain(details).collect());
    }
}

impl Stream {
    fn change(&mut self, change: Change, draft: &mut Draft<'_>) -> Result<(), Failure> {
        let fields =
            [("reasoning_content", change.reasoning_content), ("reasoning", change.reasoning)];
        if let Some((field, Some(text))) =
            fields.iter().find(|(_, text)| text.as_ref().is_some_and(|it| !it.is_empty()))
        {
            self.reasoning_field.get_or_insert(field);
            draft.reasoning(text);
        }
        change.reasoning_details.into_iter().flatten().for_each(|detail| self.detail(detail));
        match &change.content {
            Some(Content::Text(text)) => draft.text(text),
            Some(Content::Parts(parts)) => parts.iter().for_each(|part| content_part(part, draft)),
            None => {}
        }
        draft.text(change.refusal.as_deref().unwrap_or_default());
        change.tool_calls.iter().flatten().try_for_each(|fragment| self.call(fragment, draft))
    }

    /// OpenRouter streams each block of reasoning in fragments, and wants it back whole.
    fn detail(&mut self, detail: Json) {
        let continues = |last: &&mut Json| {
            last["type"] == detail["type"]
                && last["index"] == detail["index"]
                && detail["type"] != "reasoning.encrypted"
        };
        let (Some(Json::Object(last)), Json::Object(fields)) =
            (self.details.last_mut().filter(continues), &detail)
        else {
            return self.details.push(detail);
        };
        for (key, value) in fields.iter().filter(|(_, value)| !value.is_null() && *value != "") {
            match (key.as_str(), last.get_mut(key), value) {
                ("text" | "summary", Some(Json::String(text)), Json::String(more)) => *text += more,
                _ => drop(last.insert(key.clone(), value.clone())),
            }
        }
    }

    fn call(&mut self, fragment: &Json, draft: &mut Draft<'_>) -> Result<(), Failure> {
        let word = |json: &Json| json.as_str().unwrap_or_default().to_owned();
        let id = word(&fragment["id"]);
        let index = fragment["index"].as_u64();
        let name = word(&fragment["function"]["name"]);
        let arguments = &fragment["function"]["arguments"];
        let calls = &draft.reply.calls;
        let current = match index {
            Some(index) => self.positions.get(&index).copied(),
            None => calls.len().checked_sub(1),
        };
        // With no ids to tell calls apart, a name and new arguments after complete ones are a new call.
        let restarts = |call: &ToolCall| {
            !name.is_empty()
                && (arguments.is_object() || word(arguments).starts_with('{'))
                && call.args().is_ok()
        };
        let continues = |at: &usize| {
            (id.is_empty() || calls[*at].id.is_empty() || calls[*at].id == id)
                && !restarts(&calls[*at])
        };
        let position = match current.filter(continues) {
            Some(position) => position,
            None => draft.open_call(ToolCall::default())?,
        };
        self.positions.extend(index.map(|index| (index, position)));
        let call = &mut draft.reply.calls[position];
        for (field, value) in [(&mut call.id, id), (&mut call.name, name)] {
            if field.is_empty() {
                *field = value;
            }
        }
        match arguments {
            Json::Null => {}
            Json::String(text) => call.arguments += text,
            whole => call.arguments = whole.to_string(),
        }
        if !fragment["extra_content"].is_null() {
            call.extra = Some(fragment["extra_content"].clone());
        }
        Ok(())
    }
}

fn content_part(part: &Json, draft: &mut Draft<'_>) {
    for thought in part["thinking"].as_array().into_iter().flatten() {
        draft.reasoning(thought["text"].as_str().unwrap_or_default());
    }
    draft.text(part["text"].as_str().unwrap_or_default());
}

fn usage(counts: &Json) -> Usage {
    let details = &counts["prompt_tokens_details"];
    Usage {
        input: counts["prompt_tokens"].as_u64().unwrap_or(0),
        cached: details["cached_tokens"]
            .as_u64()
            .or(counts["prompt_cache_hit_tokens"].as_u64())
            .unwrap_or(0),
        cache_write: details["cache_write_tokens"].as_u64().unwrap_or(0),
        output: counts["completion_tokens"].as_u64().unwrap_or(0),
        cost: counts["cost"].as_f64(),
    }
}
