use bytes::Bytes;
use serde_json::json;

use crate::{
    kernel::Json,
    model::{
        amendment,
        body::{Body, run_of},
        effort,
        encoder::{Encoder, Entry, ReplyContext, data_url, result_text},
        settings::{Protocol, Thinking},
    },
    session::{Assistant, Image, Item, Message, Shed},
};

pub fn head(encoder: &Encoder<'_>) -> Json {
    let request = encoder.request;
    let settings = &request.model.settings;
    let limit_field = match request.has_shed(&Shed::MaxTokensField) {
        true => "max_completion_tokens",
        false => settings.max_tokens_field.as_deref().unwrap_or("max_tokens"),
    };
    let mut head = json!({
        "model": request.model.name,
        "stream": true,
        "stream_options": { "include_usage": true },
        "temperature": request.parameters.temperature,
        limit_field: request.max_tokens(),
    });
    if let Some(field) = &settings.session_field {
        head[field] = request.session.as_str().into();
    }
    match (settings.thinking, request.effort(Protocol::Chat)) {
        (_, None) => {}
        (Thinking::Deepseek, Some(effort::OFF)) => head["thinking"] = json!({ "type": "disabled" }),
        (Thinking::Deepseek, Some(level)) => {
            head["thinking"] = json!({ "type": "enabled" });
            head["reasoning_effort"] = level.into();
        }
        (Thinking::Template, Some(level)) => {
            head["chat_template_kwargs"] = json!({ "enable_thinking": level != effort::OFF });
        }
        (Thinking::Openrouter, Some(level)) => {
            head["reasoning"] = json!({ "effort": effort::openai_name(level) });
        }
        (_, Some(level)) => head["reasoning_effort"] = effort::openai_name(level).into(),
    }
    encoder.head(head)
}

pub fn body(encoder: &Encoder<'_>) -> Body {
    let tools = encoder.tools(|tool| {
        let parameters = encoder.schema(tool);
        json!({
            "type": "function",
            "function": { "name": tool.name, "description": tool.description, "parameters": parameters },
        })
    });
    let mut entries = encoder.entries(|item, reply| message(encoder, item, reply));
    join_messages(encoder, &mut entries);
    let mut messages = MessageList::new(encoder);
    for entry in entries {
        messages.push(entry);
    }
    Body::new(&head(encoder), &tools, "messages", messages.finish())
}

/// Makes one message of a user's and those that join it, since some chat templates refuse two in a row.
fn join_messages<'a>(encoder: &Encoder<'_>, entries: &mut Vec<Entry<'a>>) {
    let said = |entry: &Entry<'a>| match entry {
        Entry::Message(item @ Item { message: Message::User(user), .. }, _) => {
            Some((*item, user.join))
        }
        _ => None,
    };
    let mut start = 0;
    while let Some(entry) = entries.get(start) {
        if let Some((first, _)) = said(entry) {
            let joining =
                entries[start + 1..].iter().map_while(said).take_while(|(_, joins)| *joins);
            let items: Vec<&Item> =
                [first].into_iter().chain(joining.map(|(item, _)| item)).collect();
            if items.len() > 1 {
                entries.splice(
                    start..start + items.len(),
                    [Entry::Message(first, joined(encoder, &items))],
                );
            }
        }
        start += 1;
    }
}

fn joined(encoder: &Encoder<'_>, items: &[&Item]) -> Bytes {
    let texts: Vec<&str> = items.iter().map(|item| item.message.text()).collect();
    let images = items.iter().flat_map(|item| image_parts(encoder, item)).collect();
    run_of(vec![user(&texts.join("\n\n"), images)])
}

/// The messages of a request, with those that this protocol needs between them.
struct MessageList<'a> {
    encoder: &'a Encoder<'a>,
    runs: Vec<Bytes>,
    /// A tool message holds only text, so its images follow the last result of the step.
    results_with_images: Vec<&'a Item>,
    ends_with_result: bool,
}

impl<'a> MessageList<'a> {
    fn new(encoder: &'a Encoder<'a>) -> Self {
        let prompt = &encoder.request.preamble.prompt;
        let mut runs = Vec::new();
        if !prompt.is_empty() {
            runs.push(run_of(vec![json!({ "role": "system", "content": prompt })]));
        }
        Self { encoder, runs, results_with_images: Vec::new(), ends_with_result: false }
    }

    fn push(&mut self, entry: Entry<'a>) {
        match entry {
            Entry::Message(item @ Item { message: Message::Tool(result), .. }, run) => {
                if !result.images.is_empty() {
                    self.results_with_images.push(item);
                }
                self.ends_with_result = true;
                self.runs.push(run);
            }
            Entry::Message(Item { message: Message::Assistant(_), .. }, run) => {
                self.flush_images();
                self.ends_with_result &= run.is_empty();
                self.runs.push(run);
            }
            Entry::Message(_, run) => {
                self.flush_images();
                self.push_user(run);
            }
            Entry::Amendment(amendment) => {
                self.flush_images();
                self.push_user(run_of(vec![user(&amendment::describe(amendment), Vec::new())]));
            }
        }
    }

    fn push_user(&mut self, run: Bytes) {
        if self.ends_with_result && self.encoder.request.has_shed(&Shed::UserAfterTool) {
            self.runs.push(run_of(vec![
                json!({ "role": "assistant", "content": "I have the results." }),
            ]));
        }
        self.ends_with_result = false;
        self.runs.push(run);
    }

    fn flush_images(&mut self) {
        let results = std::mem::take(&mut self.results_with_images);
        if !results.is_empty() {
            let parts =
                results.into_iter().flat_map(|item| image_parts(self.encoder, item)).collect();
            self.push_user(run_of(vec![user("Images from the tool results above:", parts)]));
        }
    }

    fn finish(mut self) -> Vec<Bytes> {
        self.flush_images();
        self.runs
    }
}

fn text_part(text: &str) -> Json {
    json!({ "type": "text", "text": text })
}

fn image_parts(encoder: &Encoder<'_>, item: &Item) -> Vec<Json> {
    let shape =
        |image: &Image| json!({ "type": "image_url", "image_url": { "url": data_url(image) } });
    encoder.images(item, shape, text_part)
}

/// As plain text unless it holds a picture: servers that take no images often take no parts either.
fn user(text: &str, images: Vec<Json>) -> Json {
    let parts = [vec![text_part(text)], images].concat();
    match parts.iter().map(|part| part["text"].as_str()).collect::<Option<Vec<_>>>() {
        Some(texts) => json!({ "role": "user", "content": texts.join("\n") }),
        None => json!({ "role": "user", "content": parts }),
    }
}

fn message(encoder: &Encoder<'_>, item: &Item, context: ReplyContext) -> Vec<Json> {
    match &item.message {
        Message::User(said) => vec![user(&said.text, image_parts(encoder, item))],
        Message::Assistant(reply) => assistant(encoder, reply, context).into_iter().collect(),
        Message::Tool(result) => {
            let id = context.call_id(&result.id);
            vec![json!({ "role": "tool", "tool_call_id": id, "content": result_text(result) })]
        }
    }
}

/// None for a reply that holds nothing for this model, which servers refuse.
fn assistant(encoder: &Encoder<'_>, reply: &Assistant, context: ReplyContext) -> Option<Json> {
    let request = encoder.request;
    let settings = &request.model.settings;
    let mut wire = json!({ "role": "assistant", "content": reply.text });
    if request.has_shed(&Shed::EmptyReasoning) {
        wire["reasoning_content"] = " ".into();
    } else if settings.always_reasoning || context.has_reasoned {
        wire["reasoning_content"] = "".into();
    }
    let opaque = reply.opaque.as_ref().filter(|_| context.keeps_reasoning).unwrap_or(&Json::Null);
    if let Some(field) = opaque["field"].as_str() {
        wire[field] = reply.reasoning.as_str().into();
    }
    if let Some(details) = opaque.get("details") {
        wire["reasoning_details"] = details.clone();
    }
    for shed in &request.sheds {
        if let (Shed::MessageField { name }, Some(fields)) = (shed, wire.as_object_mut()) {
            fields.shift_remove(name);
        }
    }
    if reply.calls.is_empty() {
        let has_reasoning = opaque["field"].as_str().is_some_and(|field| wire.get(field).is_some());
        return (has_reasoning || !reply.text.is_empty()).then_some(wire);
    }

    let calls = reply.calls.iter().map(|call| {
        let sent = encoder.call(call, context);
        let function = json!({ "name": sent.name, "arguments": sent.arguments });
        let mut wire = json!({ "id": sent.id, "type": "function", "function": function });
        let extra =
            if context.keeps_reasoning { &call.extra } else { &settings.foreign_call_content };
        if let Some(extra) = extra {
            wire["extra_content"] = extra.clone();
        }
        wire
    });
    wire["tool_calls"] = calls.collect();
    Some(wire)
}
