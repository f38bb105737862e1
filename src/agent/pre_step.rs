//! `agent/pre-step`: before each request, plugins may add context or stop the turn.

use std::rc::Rc;

use serde::Deserialize;

use super::{Agent, events};
use crate::{
    kernel::{Result, Value, object},
    session::{Record, User},
};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PreStep {
    stop: Value,
    context: Vec<Context>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Context {
    text: String,
    key: Option<String>,
    #[serde(default)]
    join: bool,
}

/// Returns why the turn must stop, if a plugin says so.
pub(super) async fn pre_step(agent: &Rc<Agent>, step: u64) -> Result<Option<String>> {
    let bus = &agent.runtime.kernel.bus;
    let no_context = Value::Array(Rc::default());
    let payload = object! { "agent": agent.value(), "step": step, "context": no_context };
    for listener in bus.listeners(events::PRE_STEP, Some(&agent.id)) {
        let plugin = &listener.scope.owner;
        let Some(PreStep { stop, context }) = bus.ask(&listener, &payload).await else { continue };
        for Context { text, key, join } in context {
            let is_known = key.as_ref().is_some_and(|key| agent.journal.history().has_key(key));
            if !is_known && !text.trim().is_empty() {
                let source = Some(plugin.to_string());
                agent.journal.record(Record::User(User {
                    text,
                    key,
                    join,
                    source,
                    images: Vec::new(),
                }))?;
            }
        }
        if !matches!(stop, Value::Nil | Value::Bool(false)) {
            let reason = stop.as_text().unwrap_or("it gave no reason".into());
            return Ok(Some(format!("`{plugin}`: {reason}")));
        }
    }
    Ok(None)
}
