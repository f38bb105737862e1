//! `ctx.agents`: modes, subagents and sessions.

use std::rc::Rc;

use serde::Deserialize;

use super::{Ctx, Methods, agent::usage_of, methods};
use crate::{
    agent::{Agent, Call, Input, Opening, Preset, Start, ToolFilter},
    kernel::{Callback, Effect, Origin, Result, Scope, Task, Value, bail, detached, error, object},
    sandbox::{PermissionMode, Power},
    session::{Choices, Record, User},
};

pub const METHODS: Methods<Ctx> = methods!(now: preset, presets, current, list; later: run, open);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PresetSpec {
    name: String,
    #[serde(default)]
    description: String,
    tools: Option<ToolFilter>,
    permissions: Option<PermissionMode>,
    model: Option<String>,
    apply: Option<Callback>,
    #[serde(default)]
    fallback: bool,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    prompt: Option<String>,
    preset: Option<String>,
    model: Option<String>,
    tools: Option<ToolFilter>,
    permissions: Option<PermissionMode>,
    max_steps: Option<u64>,
    resume: Option<String>,
}

impl Options {
    fn opening(self, start: Start) -> Opening {
        let choices = Choices { model: self.model, mode: self.preset, effort: None };
        let permissions = if Origin::current().read_only {
            Some(PermissionMode::ReadOnly)
        } else {
            self.permissions
        };
        Opening {
            start,
            choices,
            permissions,
            carried: None,
            mask: self.tools,
            max_steps: self.max_steps,
        }
    }
}

fn preset(ctx: &Rc<Ctx>, (spec,): (PresetSpec,)) -> Result<Effect> {
    ctx.require(Power::Steer, "add a mode")?;
    let own = ctx.clone();
    let enter = spec.apply.map(|apply| {
        Box::new(move |scope: Rc<Scope>, agent: Rc<Agent>| -> Task<Result<()>> {
            let (apply, ctx) =
                (apply.clone(), Ctx { scope, agent: Some(agent.clone()), ..Ctx::clone(&own) });
            Box::pin(async move { apply.call(vec![ctx.value(), agent.value()]).await.map(drop) })
        }) as Box<_>
    });
    let preset = Preset {
        description: spec.description,
        mask: spec.tools,
        permissions: spec.permissions,
        model: spec.model,
        enter,
    };
    ctx.register(ctx.priority(spec.fallback), &ctx.runtime().presets, &spec.name, preset)
}

fn presets(ctx: &Rc<Ctx>, (): ()) -> Result<Value> {
    Ok(ctx
        .runtime()
        .presets
        .list(ctx.agent_id().as_deref())
        .iter()
        .map(|it| Preset::info(it))
        .collect())
}

fn current(ctx: &Rc<Ctx>, (): ()) -> Result<Option<Value>> {
    Ok(ctx.acting_agent().map(|agent| agent.value()))
}

fn list(ctx: &Rc<Ctx>, (): ()) -> Result<Value> {
    ctx.require(Power::Observe, "list agents")?;
    Ok(ctx.runtime().agents().iter().map(Agent::value).collect())
}

async fn run(ctx: Rc<Ctx>, (mut options,): (Options,)) -> Result<Value> {
    ctx.require(Power::Steer, "start a subagent")?;
    Origin::current().require_free("start a subagent")?;
    let text =
        options.prompt.take().ok_or_else(|| error!(Invalid, "agents.run needs a `prompt`"))?;
    let parent = ctx.require_agent("start a subagent")?;
    // It ends with the call, the plugin or the parent, whichever goes first, or when the caller stops waiting.
    let scope = parent.scope_under(&ctx.scope)?;
    if let Some(of_call) = Call::current().and_then(|call| call.scope_under(&ctx.scope).ok()) {
        of_call.hold(&scope)?;
    }
    let (waiting, abandoned) = tokio::sync::oneshot::channel::<()>();
    let work = detached(async move {
        let outcome =
            subagent(&ctx, &scope, options.opening(Start::Under(parent)), text, abandoned).await;
        scope.dispose().await;
        outcome
    });
    let outcome = work.await;
    drop(waiting);
    outcome
}

async fn subagent(
    ctx: &Ctx,
    scope: &Rc<Scope>,
    opening: Opening,
    text: String,
    abandoned: impl Future,
) -> Result<Value> {
    let agent = ctx.runtime().open(opening).await?;
    let own = agent.clone();
    let ending = scope.slow_effect("subagent", async move {
        own.close().await;
        let spent = own.history.borrow().usage;
        own.parent.as_ref().map(|parent| parent.record(Record::Usage(spent)));
    });
    if let Err(error) = ending {
        agent.close().await;
        return Err(error);
    }
    agent.send(Input {
        message: User { text, source: Some(scope.owner.to_string()), ..User::default() },
        ..Input::default()
    })?;
    tokio::select! {
        outcome = agent.wait() => Ok(Value::of(&outcome).merged(&object! {
            "id": &*agent.id,
            "usage": usage_of(&agent),
        })),
        _ = abandoned => bail!(Cancelled, "nobody waits for the subagent any more"),
    }
}

async fn open(ctx: Rc<Ctx>, (options,): (Option<Options>,)) -> Result<Value> {
    ctx.require(Power::Steer, "open a session")?;
    if Call::current().is_some() {
        bail!(
            Denied,
            "a session of its own would be free of the calling agent's limits; use agents.run"
        );
    }
    let mut options = options.unwrap_or_default();
    let start = options.resume.take().map_or(Start::New, Start::Resume);
    let (runtime, mut opening) = (ctx.runtime().clone(), options.opening(start));
    // What the user chose in this shell carries over.
    let opener = ctx.acting_agent();
    opening.carried = opener.as_ref().map(|agent| agent.root().granted());
    if let (Start::New, None) = (&opening.start, &opening.choices.model) {
        opening.choices.model = opener.and_then(|agent| agent.choices().model);
    }
    Ok(detached(async move { runtime.open(opening).await }).await?.value())
}
