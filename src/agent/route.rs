//! Gets a reply from a provider: from its server, or from the plugin that plays one.

use std::{cell::RefCell, rc::Rc};

use serde::Deserialize;

use super::{Agent, Provider, Runtime};
use crate::{
    kernel::{Callback, Json, Reply, Result, Value, bail, error, object},
    model::{
        Cause, Completion, Delta, Draft, Endpoint, Failure, Request, call_tool, describe_amendment,
    },
    sandbox::is_key,
    session::{Assistant, Message, ToolCall, Usage},
};

pub enum Route {
    Server(Box<Endpoint>),
    Plugin(Callback),
}

impl Provider {
    /// Fails if it lacks a setting, such as the address of a cloud's region.
    pub(super) fn require_setup(&self) -> Result<()> {
        match &self.spec.needs {
            Some(needs) => bail!(Invalid, "provider `{}` needs {needs}", self.spec.name),
            None => Ok(()),
        }
    }
}

impl Runtime {
    pub fn route(&self, provider: &Provider) -> Result<Route> {
        provider.require_setup()?;
        let spec = &provider.spec;
        let Some(base_url) = provider.url.clone() else {
            let stream = spec.stream.clone();
            return stream
                .map(Route::Plugin)
                .ok_or_else(|| error!(Invalid, "the provider has no `stream`"));
        };
        let mut endpoint = self.endpoint(provider, base_url)?;
        if let (Some(variable), None) = (&spec.key_env, &provider.key_command) {
            endpoint.key = self.sandbox.env.key(variable)?;
            match &endpoint.key {
                None if !spec.key_optional => bail!(
                    Invalid,
                    "provider `{0}` needs a key; set {variable}, or run `wrench login {0}` in a terminal",
                    spec.name
                ),
                Some(key) if !is_key(key) => {
                    bail!(Invalid, "{variable} holds characters that no key has; paste it again")
                }
                _ => {}
            }
        }
        Ok(Route::Server(Box::new(endpoint)))
    }

    /// The provider's server, with no key yet.
    pub(super) fn endpoint(&self, provider: &Provider, base_url: url::Url) -> Result<Endpoint> {
        if self.sandbox.jail.is_some() {
            bail!(Denied, "a test of attached source has no network");
        }
        Ok(Endpoint {
            protocol: provider.spec.protocol,
            base_url,
            key: None,
            key_env: provider.spec.key_env.clone(),
            key_command: provider.key_command.clone(),
            headers: provider.spec.headers.clone(),
        })
    }

    /// Gets one reply, with its usage estimated and priced where the provider gave neither.
    pub async fn complete(
        &self,
        route: &Route,
        request: &Request,
        show: Rc<dyn Fn(Delta<'_>)>,
    ) -> Result<Completion, Failure> {
        let mut completion = match route {
            Route::Server(endpoint) => {
                let send = async |endpoint: &Endpoint| {
                    self.client.complete(endpoint, request, &*show).await
                };
                self.with_key(endpoint, send).await?
            }
            Route::Plugin(stream) => {
                Completion { reply: from_plugin(stream, request, show).await?, refused: Vec::new() }
            }
        };
        let reply = &mut completion.reply;
        reply.model.clone_from(&request.model.id);
        if reply.usage.input == 0 && reply.usage.output == 0 {
            reply.usage = Usage {
                input: request.size,
                output: Message::Assistant(reply.clone()).tokens(),
                ..reply.usage
            };
        }
        reply.usage.cost =
            reply.usage.cost.or(request.model.settings.price.map(|price| price.of(&reply.usage)));
        Ok(completion)
    }
}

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

async fn from_plugin(
    stream: &Callback,
    request: &Request,
    show: Rc<dyn Fn(Delta<'_>)>,
) -> Result<Assistant, Failure> {
    let streamed = Rc::new(RefCell::new(String::new()));
    let (kept, shown) = (Rc::downgrade(&streamed), show.clone());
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
        "agent": Agent::current().map(|agent| agent.value()),
    };
    let reply = stream
        .call(vec![described, emit.into()])
        .await
        .and_then(|reply| reply.decode::<Option<PluginReply>>());
    let reply = reply.map_err(|error| match Failure::classify(None, &error.message).cause {
        Cause::Overflow => Failure::new(Cause::Overflow, error.to_string()),
        _ => Failure::new(Cause::Fatal, format!("the provider's plugin failed: {error}")),
    })?;
    let (reply, streamed) = (reply.unwrap_or_default(), streamed.take());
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
