//! A provider that a plugin plays, and messages as plugins see them.

use std::{cell::RefCell, rc::Rc};

use serde::Deserialize;

use crate::{
    kernel::{Callback, Json, Reply, Value, object},
    model::{Cause, Delta, Draft, Failure, Request, call_tool, describe_amendment},
    session::{Assistant, Message, ToolCall, Usage},
};

/// A message as plugins see it.
pub fn message_value(seq: u64, message: &Message) -> Value {
    let mut value = Value::of(message).merged(&object! { "seq": seq });
    if let Message::Assistant(reply) = message {
        let call = |it: &ToolCall| {
            object! {
                "id": it.id.as_str(),
                "name": it.name.as_str(),
                "args": it.args().map_or(object! {}, Value::from),
            }
        };
        value = object! {
            "role": "assistant",
            "seq": seq,
            "text": reply.text.as_str(),
            "reasoning": (!reply.reasoning.is_empty()).then_some(reply.reasoning.as_str()),
            "calls": (!reply.calls.is_empty()).then(|| reply.calls.iter().map(call).collect::<Value>()),
        };
    }
    value
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PluginReply {
    text: Option<String>,
    reasoning: String,
    calls: Vec<PluginCall>,
    usage: Usage,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PluginCall {
    id: Option<String>,
    name: String,
    args: Option<Json>,
}

/// History, with each amendment as a message of the user's.
fn messages_of(request: &Request) -> Value {
    let mut messages: Vec<Value> =
        request.history.iter().map(|item| message_value(item.seq, &item.message)).collect();
    for placed in request.preamble.amendments.iter().rev() {
        let told = object! { "role": "user", "text": describe_amendment(&placed.amendment), "source": "host" };
        messages.insert(placed.position.min(messages.len()), told);
    }
    messages.into_iter().collect()
}

pub(super) async fn complete(
    stream: &Callback,
    request: &Request,
    agent: Value,
    show: Rc<dyn Fn(Delta<'_>)>,
) -> Result<Assistant, Failure> {
    let streamed = Rc::new(RefCell::new(String::new()));
    let kept = Rc::downgrade(&streamed);
    let shown = show.clone();
    let emit = Callback::new(move |arguments: Vec<Value>| {
        if let (Some(piece), Some(kept)) =
            (arguments.first().and_then(Value::as_text), kept.upgrade())
        {
            *kept.borrow_mut() += &piece;
            shown(Delta::Text(&piece));
        }
        Reply::Now(Ok(Vec::new()))
    });
    let mut tools = request.preamble.tools.schemas.clone();
    if request.preamble.tools.extensible {
        tools.push(call_tool::schema());
    }
    let described = object! {
        "model": request.model.name.as_str(),
        "system": &*request.preamble.prompt,
        "messages": messages_of(request),
        "tools": Value::of(&tools),
        "agent": agent,
    };
    let reply = stream
        .call(vec![described, emit.into()])
        .await
        .and_then(|reply| reply.decode::<Option<PluginReply>>());
    let reply = reply.map_err(|error| match Failure::classify(None, &error.message).cause {
        Cause::Overflow => Failure::new(Cause::Overflow, error.to_string()),
        _ => Failure::new(Cause::Fatal, format!("the provider's plugin failed: {error}")),
    })?;
    let reply = reply.unwrap_or_default();
    let streamed = streamed.take();
    let mut draft = Draft::new(false, &*show);
    draft.reasoning(&reply.reasoning);
    match reply.text {
        Some(text) if streamed.is_empty() => draft.text(&text),
        text => draft.reply.text = text.unwrap_or(streamed),
    }
    let call = |it: PluginCall| ToolCall {
        id: it.id.unwrap_or_default(),
        name: it.name,
        arguments: it.args.map_or(String::new(), |args| args.to_string()),
        ..ToolCall::default()
    };
    draft.reply.calls = reply.calls.into_iter().map(call).collect();
    draft.reply.usage = reply.usage;
    draft.complete()
}
