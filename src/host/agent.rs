//! The agent handle, as one plugin may use it.

use std::rc::Rc;

use serde::{Deserialize, Deserializer, de::Error as _};

use super::{Ctx, Methods, methods};
use crate::{
    agent::{Agent, Approval, Authority, Call, Delivery, Input, Tool, message_value},
    kernel::{Json, Origin, Result, Value, bail, object},
    sandbox::{PermissionMode, Power},
    session::{Assistant, Image, Message, ToolCall, ToolResult, User},
};

const METHODS: Methods<AgentHandle> = methods!(
    now: send, cancel, set_model, set_effort, set_permissions, messages, usage, replace, rewind;
    later: wait, close, set_mode, preamble
);

struct AgentHandle {
    by: Rc<Ctx>,
    agent: Rc<Agent>,
}

impl AgentHandle {
    fn observed(&self) -> Result<&Rc<Agent>> {
        self.by.require(Power::Observe, "read an agent's history").map(|()| &self.agent)
    }

    fn steered(&self) -> Result<&Rc<Agent>> {
        self.by.require(Power::Steer, "steer an agent").map(|()| &self.agent)
    }

    /// Refuses to wait for the very turn that the running call is part of.
    fn require_outside(&self, action: &str) -> Result<()> {
        let inside = Call::current()
            .is_some_and(|call| call.agent.lineage().any(|it| it.id == self.agent.id));
        if inside && Origin::current().task_of.is_none() {
            bail!(Invalid, "a tool cannot {action} the agent that is calling it");
        }
        Ok(())
    }
}

/// An agent as an argument.
pub(super) struct AgentArgument(pub Rc<Agent>);

impl<'de> Deserialize<'de> for AgentArgument {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        Value::deserialize(source)?
            .as_handle()
            .map(Self)
            .ok_or_else(|| D::Error::custom("expected an agent, such as `call.agent`"))
    }
}

pub(super) fn keys() -> impl Iterator<Item = &'static str> {
    METHODS.names().chain([
        "id",
        "parent",
        "cwd",
        "mode",
        "permissions",
        "model",
        "effort",
        "busy",
        "ctx",
    ])
}

pub(super) fn field(viewer: &Rc<Ctx>, agent: Rc<Agent>, key: &str) -> Result<Option<Value>> {
    Ok(Some(match key {
        "id" => (*agent.id).into(),
        "parent" => agent.parent.as_ref().map(Agent::value).into(),
        "cwd" => viewer.sandbox().places.workspace.as_path().into(),
        "mode" => agent.mode().into(),
        "permissions" => Value::of(&agent.permissions()),
        "model" => agent.model().ok().into(),
        "effort" => agent.effort().into(),
        "busy" => agent.is_busy().into(),
        "ctx" => Ctx {
            scope: agent.shared_scope(&viewer.scope)?,
            agent: Some(agent),
            ..Ctx::clone(viewer)
        }
        .value(),
        _ => {
            return Ok(METHODS.bind(
                &Rc::new(AgentHandle { by: viewer.clone(), agent }),
                "agent",
                key,
                |it| it.by.is_usable(),
            ));
        }
    }))
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SendOptions {
    deliver: Delivery,
    images: Vec<Image>,
}

fn send(handle: &Rc<AgentHandle>, (text, options): (String, Option<SendOptions>)) -> Result<()> {
    let SendOptions { deliver, images } = options.unwrap_or_default();
    images.iter().try_for_each(Image::check)?;
    if text.trim().is_empty() {
        bail!(Invalid, "a message needs some text");
    }
    let message = User { text, images, source: Some(handle.by.scope.owner.to_string()), key: None };
    handle.steered()?.send(Input { message, delivery: deliver })
}

async fn wait(handle: Rc<AgentHandle>, (): ()) -> Result<Value> {
    handle.require_outside("wait for")?;
    Ok(Value::of(&handle.observed()?.wait().await))
}

fn cancel(handle: &Rc<AgentHandle>, (): ()) -> Result<()> {
    handle.steered().map(|agent| agent.cancel())
}

async fn close(handle: Rc<AgentHandle>, (): ()) -> Result<()> {
    handle.require_outside("close")?;
    handle.steered()?.close().await;
    Ok(())
}

async fn set_mode(handle: Rc<AgentHandle>, (name,): (Option<String>,)) -> Result<()> {
    let agent = handle.steered()?;
    if let Some(old) = agent.mode().filter(|old| {
        name.as_ref() != Some(old)
            && agent.mode_restricts()
            && !handle.by.rights().has(Power::Approve)
    }) {
        let approval = Approval {
            kind: "mode",
            title: format!("leave the mode `{old}`, and its limits"),
            detail: format!("next mode: {}", name.as_deref().unwrap_or("none")),
            subject: old,
            reason: None,
            plugin: handle.by.scope.owner.clone(),
            authority: Authority::TypedCallOrPrompt,
        };
        agent.runtime.approve(approval).await?;
    }
    agent.set_mode(name.as_deref()).await
}

fn set_model(handle: &Rc<AgentHandle>, (name,): (String,)) -> Result<()> {
    handle.steered()?.set_model(&name)
}

fn set_effort(handle: &Rc<AgentHandle>, (effort,): (Option<String>,)) -> Result<()> {
    handle.steered()?.set_effort(effort)
}

fn set_permissions(handle: &Rc<AgentHandle>, (mode,): (PermissionMode,)) -> Result<()> {
    if mode > handle.agent.granted() {
        handle.by.require(Power::Approve, "widen the permission mode")?;
    } else if !handle.by.rights().has(Power::Approve) {
        handle.steered()?;
    }
    handle.agent.set_permissions(mode);
    Ok(())
}

fn messages(handle: &Rc<AgentHandle>, (from,): (Option<i64>,)) -> Result<Value> {
    let items = &handle.observed()?.history.borrow().items;
    let skipped = match from.unwrap_or(1) {
        back @ ..0 => items.len().saturating_sub(back.unsigned_abs() as usize),
        position => (position as usize).saturating_sub(1),
    };
    Ok(items.iter().skip(skipped).map(|item| message_value(item.seq, &item.message)).collect())
}

pub fn usage_of(agent: &Agent) -> Value {
    let model = agent.model().and_then(|id| agent.runtime.model(&id, Some(&agent.id)));
    let window = model.map(|(_, model)| model.settings).unwrap_or_default().window();
    let history = agent.history.borrow();
    Value::of(&history.usage).merged(&object! {
        "requests": history.cache.requests(),
        "context": history.context(),
        "context_window": window,
        "cache_break": Value::of(&history.cache.last_break()),
    })
}

fn usage(handle: &Rc<AgentHandle>, (): ()) -> Result<Value> {
    handle.observed().map(|agent| usage_of(agent))
}

async fn preamble(handle: Rc<AgentHandle>, (): ()) -> Result<Value> {
    let agent = handle.observed()?;
    let sections = agent
        .sections()
        .await
        .into_iter()
        .map(|(name, text)| object! { "name": name, "text": text });
    Ok(object! {
        "sections": sections.collect::<Value>(),
        "tools": agent.offered().iter().map(|it| Tool::info(it)).collect::<Value>(),
    })
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    User,
    Assistant,
    Tool,
}

/// A message as a plugin writes it, or hands it back.
#[derive(Deserialize)]
pub(super) struct Written {
    role: Role,
    text: String,
    #[serde(default)]
    images: Vec<Image>,
    #[serde(default)]
    calls: Vec<WrittenCall>,
    source: Option<String>,
    key: Option<String>,
    id: Option<String>,
    name: Option<String>,
    #[serde(default)]
    error: bool,
    data: Option<Json>,
}

#[derive(Deserialize)]
struct WrittenCall {
    id: String,
    name: String,
    args: Json,
}

impl Written {
    pub fn message(self, plugin: &str) -> Result<Message> {
        let Self { role, text, images, calls, source, key, id, name, error, data } = self;
        images.iter().try_for_each(Image::check)?;
        let call = |it: WrittenCall| ToolCall {
            id: it.id,
            name: it.name,
            arguments: it.args.to_string(),
            ..ToolCall::default()
        };
        Ok(match role {
            Role::User => Message::User(User {
                text,
                images,
                source: source.or(Some(plugin.to_owned())),
                key,
            }),
            Role::Assistant => Message::Assistant(Assistant {
                text,
                calls: calls.into_iter().map(call).collect(),
                ..Assistant::default()
            }),
            Role::Tool => {
                let (id, name) = (id.unwrap_or_default(), name.unwrap_or_default());
                Message::Tool(ToolResult {
                    id,
                    name,
                    text,
                    error,
                    data,
                    images,
                    ..ToolResult::default()
                })
            }
        })
    }
}

fn replace(
    handle: &Rc<AgentHandle>,
    (from, to, written): (usize, usize, Vec<Written>),
) -> Result<()> {
    if from == 0 || to < from {
        bail!(Invalid, "positions count from 1, and `to` is not before `from`");
    }
    let messages =
        written.into_iter().map(|it| it.message(&handle.by.scope.owner)).collect::<Result<_>>()?;
    handle.steered()?.replace(from - 1..=to - 1, messages)
}

fn rewind(handle: &Rc<AgentHandle>, (seq,): (u64,)) -> Result<()> {
    handle.steered()?.rewind(seq)
}
