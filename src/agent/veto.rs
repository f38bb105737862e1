//! The `session/before-*` events, by which a plugin may stop a compaction, a fork or a switch.

use std::rc::Rc;

use serde::Deserialize;

use super::{Agent, events};
use crate::kernel::{Bus, Result, Value, bail, object};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Veto {
    cancel: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CompactionAnswer {
    cancel: Option<String>,
    summary: Option<String>,
}

/// Fails with `cancelled:` if a plugin objects.
pub async fn before_fork(agent: &Rc<Agent>, seq: Option<u64>) -> Result<()> {
    let payload = object! { "agent": agent.value(), "seq": seq };
    let bus = &agent.runtime.kernel.bus;
    require_no_veto(bus, events::BEFORE_FORK, Some(agent), &payload, "the fork").await
}

/// Fails with `cancelled:` if a plugin objects.
pub async fn before_switch(from: Option<&Rc<Agent>>, to: &Rc<Agent>) -> Result<()> {
    let payload = object! { "agent": from.map(Agent::value), "to": to.value() };
    let bus = &to.runtime.kernel.bus;
    require_no_veto(bus, events::BEFORE_SWITCH, from, &payload, "the switch").await
}

/// The first answer that cancels or offers a summary, with the plugin that gave it; or nil.
pub async fn before_compact(agent: &Rc<Agent>, reason: &str) -> Value {
    let payload = object! { "agent": agent.value(), "reason": reason };
    let bus = &agent.runtime.kernel.bus;
    for listener in bus.listeners(events::BEFORE_COMPACT, Some(&agent.id)) {
        if let Some(CompactionAnswer { cancel, summary }) = bus.ask(&listener, &payload).await
            && (cancel.is_some() || summary.is_some())
        {
            let plugin = &*listener.scope.owner;
            return object! { "cancel": cancel, "summary": summary, "plugin": plugin };
        }
    }
    Value::Nil
}

async fn require_no_veto(
    bus: &Rc<Bus>,
    event: &str,
    agent: Option<&Rc<Agent>>,
    payload: &Value,
    action: &str,
) -> Result<()> {
    for listener in bus.listeners(event, agent.map(|agent| &*agent.id)) {
        if let Some(Veto { cancel: Some(why) }) = bus.ask(&listener, payload).await {
            bail!(Cancelled, "`{}` stopped {action}: {why}", listener.scope.owner);
        }
    }
    Ok(())
}
