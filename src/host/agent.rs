//! The agent handle, as one plugin may use it.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use serde::Deserialize;

use super::{Ctx, Methods, message::PluginMessage, methods};
use crate::{
    agent::{
        self, Agent, Approval, ApprovalKind, Authority, Call, Delivery, Input, Tool, modes, turn,
    },
    kernel::{Result, Value, bail, object},
    provider::message_value,
    sandbox::{PermissionMode, Power},
    script::LocalTable,
    session::Record,
    session::{Image, User},
};

const METHODS: Methods<AgentHandle> = methods!(
    now: send, cancel, set_model, set_effort, set_permissions, messages, usage, replace, rewind,
        unrewind;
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
        let is_inside = |call: Rc<Call>| call.agent.lineage().any(|it| it.id == self.agent.id);
        if Call::waiting().is_some_and(is_inside) {
            bail!(Invalid, "a tool cannot {action} the agent that is calling it");
        }
        Ok(())
    }
}

/// The tables behind `agent.state` in one VM, by the agent's id.
#[derive(Default)]
pub(super) struct States(Rc<RefCell<HashMap<Rc<str>, Rc<LocalTable>>>>);

impl States {
    fn of(&self, viewer: &Ctx, agent: &Agent) -> Value {
        if let Some(table) = self.0.borrow().get(&agent.id) {
            return Value::Handle(table.clone());
        }
        let tables = self.0.clone();
        let id = agent.id.clone();
        let forget = move || drop(tables.borrow_mut().remove(&id));
        let table = Rc::new(LocalTable::default());
        // For an agent that has closed, the table is not kept.
        if agent.shared_scope(&viewer.scope).and_then(|scope| scope.effect("", forget)).is_ok() {
            self.0.borrow_mut().insert(agent.id.clone(), table.clone());
        }
        Value::Handle(table)
    }
}

pub(super) fn keys() -> impl Iterator<Item = &'static str> {
    METHODS.names().chain([
        "id",
        "parent",
        "root",
        "cwd",
        "mode",
        "permissions",
        "granted",
        "model",
        "effort",
        "busy",
        "ctx",
        "state",
    ])
}

pub(super) fn field(
    viewer: &Rc<Ctx>,
    states: &States,
    agent: Rc<Agent>,
    key: &str,
) -> Result<Option<Value>> {
    Ok(Some(match key {
        "id" => (*agent.id).into(),
        "parent" => agent.parent.as_ref().map(Agent::value).into(),
        "root" => agent.root().value(),
        "state" => states.of(viewer, &agent),
        "cwd" => agent.sandbox.places.workspace.as_path().into(),
        "mode" => agent.mode().into(),
        "permissions" => Value::of(&agent.access.permissions()),
        "granted" => Value::of(&agent.access.granted()),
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
    let message =
        User { text, images, source: Some(handle.by.scope.owner.to_string()), ..User::default() };
    turn::send(handle.steered()?, Input { message, delivery: deliver, ..Input::default() })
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
            && agent.access.mode_restricts()
            && !handle.by.rights().has(Power::Approve)
    }) {
        let title = match &name {
            Some(new) => format!("switch from {old} mode to {new} mode"),
            None => format!("leave {old} mode"),
        };
        let approval = Approval {
            kind: ApprovalKind::Mode,
            title,
            detail: format!("The agent will no longer be limited to what {old} mode allows."),
            subject: old,
            reason: None,
            plugin: handle.by.scope.owner.clone(),
            authority: Authority::TypedCallOrPrompt,
            prefix: None,
        };
        handle.by.approve(approval).await?;
    }
    modes::set(agent, name.as_deref()).await
}

fn set_model(handle: &Rc<AgentHandle>, (name,): (String,)) -> Result<()> {
    handle.steered()?.set_model(&name)
}

fn set_effort(handle: &Rc<AgentHandle>, (effort,): (Option<String>,)) -> Result<()> {
    handle.steered()?.set_effort(effort)
}

fn set_permissions(handle: &Rc<AgentHandle>, (mode,): (PermissionMode,)) -> Result<()> {
    if mode > handle.agent.access.granted() {
        handle.by.require(Power::Approve, "widen the permission mode")?;
    } else if !handle.by.rights().has(Power::Approve) {
        handle.steered()?;
    }
    handle.agent.access.grant(mode);
    Ok(())
}

fn messages(handle: &Rc<AgentHandle>, (from,): (Option<i64>,)) -> Result<Value> {
    let items = &handle.observed()?.journal.history().items;
    let skipped = match from.unwrap_or(1) {
        back @ ..0 => items.len().saturating_sub(back.unsigned_abs() as usize),
        position => (position as usize).saturating_sub(1),
    };
    Ok(items.iter().skip(skipped).map(|item| message_value(item.seq, &item.message)).collect())
}

fn usage(handle: &Rc<AgentHandle>, (): ()) -> Result<Value> {
    handle.observed().map(|agent| agent.usage())
}

async fn preamble(handle: Rc<AgentHandle>, (): ()) -> Result<Value> {
    let agent = handle.observed()?;
    let sections = agent::sections::render_all(agent)
        .await
        .into_iter()
        .map(|(name, text)| object! { "name": name, "text": text });
    Ok(object! {
        "sections": sections.collect::<Value>(),
        "tools": agent.offered_tools().iter().map(|it| Tool::info(it)).collect::<Value>(),
    })
}

fn replace(
    handle: &Rc<AgentHandle>,
    (from, to, written): (usize, usize, Vec<PluginMessage>),
) -> Result<()> {
    if from == 0 || to < from {
        bail!(Invalid, "positions count from 1, and `to` is not before `from`");
    }
    let messages =
        written.into_iter().map(|it| it.message(&handle.by.scope.owner)).collect::<Result<_>>()?;
    handle.steered()?.journal.replace(from - 1..=to - 1, messages)
}

fn rewind(handle: &Rc<AgentHandle>, (seq,): (u64,)) -> Result<()> {
    handle.steered()?.rewind(Record::Rewind { to: seq })
}

fn unrewind(handle: &Rc<AgentHandle>, (seq,): (u64,)) -> Result<()> {
    handle.steered()?.rewind(Record::Unrewind { to: seq })
}
