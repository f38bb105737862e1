//! `ctx.on`, and the three ways of sending a plugin's own events.

use std::{cell::Cell, rc::Rc, time::Duration};

use serde::Deserialize;

use super::{Ctx, Methods, methods};
use crate::{
    kernel::{Callback, Effect, Listener, Result, Value, bail, object, text::suggest},
    sandbox::Power,
    script,
};

pub const METHODS: Methods<Ctx> = methods!(now: on, emit; later: serial, waterfall);

const HOST_EVENTS: [(&str, Option<Power>); 17] = [
    ("plugin/status", None),
    ("bus/trace", Some(Power::Observe)),
    ("session/event", Some(Power::Observe)),
    ("session/start", Some(Power::Observe)),
    ("session/end", Some(Power::Observe)),
    ("turn/start", Some(Power::Observe)),
    ("turn/end", Some(Power::Observe)),
    ("tools/result", Some(Power::Observe)),
    ("agent/input", Some(Power::Steer)),
    ("agent/pre-step", Some(Power::Steer)),
    ("agent/turn-stopping", Some(Power::Steer)),
    ("llm/request", Some(Power::Steer)),
    ("llm/error", Some(Power::Steer)),
    ("tools/post-execute", Some(Power::Steer)),
    ("tools/pre-execute", Some(Power::Guard)),
    ("approval/request", Some(Power::Approve)),
    ("approval/answer", Some(Power::Approve)),
];

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    order: Option<f64>,
    timeout: Option<u64>,
}

/// Names near the host's are reserved too, so that a slip is an error and not a listener that never runs.
fn is_reserved(event: &str) -> bool {
    let family = |name: &str| {
        name.split_once(['/', ':', '.']).map(|(family, _)| family.trim_end_matches('s').to_owned())
    };
    HOST_EVENTS.iter().any(|(known, _)| family(known) == family(event))
}

fn on(
    ctx: &Rc<Ctx>,
    (event, callback, options): (String, Callback, Option<Options>),
) -> Result<Effect> {
    match HOST_EVENTS.iter().find(|(known, _)| *known == event) {
        Some((_, Some(power))) => ctx.require(*power, &format!("listen to `{event}`"))?,
        None if is_reserved(&event) => {
            bail!(
                Invalid,
                "there is no event `{event}`{}",
                suggest(&event, HOST_EVENTS.map(|it| it.0))
            )
        }
        _ => {}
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
        inherited: event == "tools/pre-execute",
        event,
        order: order.unwrap_or(0.0),
        timeout: Duration::from_millis(timeout.unwrap_or(10_000)),
        callback: script::frozen(callback),
        removed: Cell::default(),
    });
    let kernel = &ctx.runtime().kernel;
    let effect = kernel.bus.on(listener.clone())?;
    if listener.event == "session/start" {
        for agent in ctx
            .runtime()
            .agents()
            .iter()
            .filter(|it| it.started.get() && ctx.scope.serves(Some(&it.id)))
        {
            agent.origin().enter(|| {
                kernel.spawn_listener(
                    listener.clone(),
                    object! { "agent": agent.value(), "resumed": agent.resumed },
                )
            });
        }
    }
    Ok(effect)
}

fn require_own(event: &str) -> Result<()> {
    if is_reserved(event) {
        bail!(Denied, "`{event}` is the host's to send; name your events \"plugin-name/event\"");
    }
    Ok(())
}

fn emit(ctx: &Rc<Ctx>, (event, payload): (String, Value)) -> Result<()> {
    require_own(&event)?;
    ctx.runtime().kernel.emit(&event, ctx.agent_id().as_deref(), || payload);
    Ok(())
}

async fn serial(ctx: Rc<Ctx>, (event, payload): (String, Value)) -> Result<Option<Value>> {
    require_own(&event)?;
    Ok(ctx
        .runtime()
        .kernel
        .serial(&event, ctx.agent_id().as_deref(), &payload)
        .await
        .map(|(_, answer)| answer))
}

async fn waterfall(
    ctx: Rc<Ctx>,
    (event, payload): (String, crate::kernel::Fields),
) -> Result<Value> {
    require_own(&event)?;
    ctx.runtime().kernel.waterfall(&event, ctx.agent_id().as_deref(), payload.into()).await
}
