//! `ctx.on`, and the three ways of sending a plugin's own events.

use std::{cell::Cell, rc::Rc, time::Duration};

use serde::Deserialize;

use super::{
    Ctx, Methods,
    event_names::{self, EventName},
    methods,
};
use crate::{
    agent::events,
    kernel::{Callback, Effect, Fields, Listener, Result, Value, bail, object},
    script,
};

pub const METHODS: Methods<Ctx> = methods!(now: on, emit; later: serial, waterfall);

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    order: Option<f64>,
    timeout: Option<u64>,
}

fn on(
    ctx: &Rc<Ctx>,
    (event, callback, options): (String, Callback, Option<Options>),
) -> Result<Effect> {
    match event_names::classify(&event)? {
        EventName::Host(Some(power)) => ctx.require(power, &format!("listen to `{event}`"))?,
        EventName::Misspelt(warning) => ctx.app.warn(&ctx.scope, warning)?,
        EventName::Host(None) | EventName::Plugin => {}
    }
    let Options { order, timeout } = options.unwrap_or_default();
    if event.len() > 200
        || timeout.is_some_and(|ms| !(1..=600_000).contains(&ms))
        || order.is_some_and(f64::is_nan)
    {
        bail!(
            Invalid,
            "an event's name is at most 200 bytes, its `timeout` 1 to 600000, and its `order` a number"
        );
    }
    let listener = Rc::new(Listener {
        scope: ctx.scope.clone(),
        inherited: event == events::PRE_EXECUTE,
        event,
        order: order.unwrap_or(0.0),
        timeout: Duration::from_millis(timeout.unwrap_or(10_000)),
        callback: script::frozen(callback),
        removed: Cell::default(),
    });
    let effect = ctx.runtime().kernel.bus.on(listener.clone())?;
    if listener.event == events::SESSION_START {
        announce_open_sessions(ctx, &listener);
    }
    Ok(effect)
}

fn announce_open_sessions(ctx: &Ctx, listener: &Rc<Listener>) {
    let bus = &ctx.runtime().kernel.bus;
    for agent in ctx.app.agents.list() {
        if ctx.app.agents.has_started(&agent) && ctx.scope.serves(Some(&agent.id)) {
            let payload = object! { "agent": agent.value(), "resumed": agent.resumed };
            agent.origin().enter(|| bus.spawn_listener(listener.clone(), payload));
        }
    }
}

fn require_own(event: &str) -> Result<()> {
    if event_names::is_reserved(event) {
        bail!(Denied, "`{event}` is the host's to send; name your events \"plugin-name/event\"");
    }
    Ok(())
}

fn emit(ctx: &Rc<Ctx>, (event, payload): (String, Value)) -> Result<()> {
    require_own(&event)?;
    ctx.runtime().kernel.bus.emit(&event, ctx.agent_id().as_deref(), || payload);
    Ok(())
}

async fn serial(ctx: Rc<Ctx>, (event, payload): (String, Value)) -> Result<Option<Value>> {
    require_own(&event)?;
    Ok(ctx
        .runtime()
        .kernel
        .bus
        .serial(&event, ctx.agent_id().as_deref(), &payload)
        .await
        .map(|answer| answer.value))
}

async fn waterfall(ctx: Rc<Ctx>, (event, payload): (String, Fields)) -> Result<Value> {
    require_own(&event)?;
    ctx.runtime().kernel.bus.waterfall(&event, ctx.agent_id().as_deref(), payload.into()).await
}
