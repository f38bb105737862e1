//! `ctx.agents`: modes, subagents and sessions.

use std::rc::Rc;

use serde::Deserialize;

use super::{Ctx, Methods, methods};
use crate::{
    agent::{Agent, Call, Enter, Input, Opening, Preset, Start, ToolFilter, turn},
    kernel::{Callback, Effect, Origin, Result, Scope, Value, bail, detached, object},
    sandbox::{PermissionMode, Power},
    session::{Choices, User},
};

pub const METHODS: Methods<Ctx> =
    methods!(now: preset, presets, current, list; later: run, start, open);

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
    cwd: Option<String>,
    resume: Option<String>,
}

impl Options {
    fn opening(self, start: Start) -> Opening {
        let choices = Choices { model: self.model, mode: self.preset, effort: None };
        let permissions = if Origin::current().is_read_only() {
            Some(PermissionMode::ReadOnly)
        } else {
            self.permissions
        };
        Opening {
            start,
            choices,
            permissions,
            carried: None,
            tools: self.tools,
            max_steps: self.max_steps,
            cwd: self.cwd,
        }
    }
}

fn preset(ctx: &Rc<Ctx>, (spec,): (PresetSpec,)) -> Result<Effect> {
    ctx.require(Power::Steer, "add a mode")?;
    let enter = spec.apply.map(|apply| entering(ctx.clone(), apply));
    let preset = Preset {
        description: spec.description,
        tools: spec.tools,
        permissions: spec.permissions,
        model: spec.model,
        enter,
    };
    ctx.register(ctx.priority(spec.fallback), &ctx.runtime().presets, &spec.name, preset)
}

fn entering(ctx: Rc<Ctx>, apply: Callback) -> Enter {
    Box::new(move |scope, agent| {
        let apply = apply.clone();
        let ctx = Ctx { scope, agent: agent.as_handle(), ..Ctx::clone(&ctx) };
        Box::pin(async move { apply.call(vec![ctx.value(), agent]).await.map(drop) })
    })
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
    Ok(ctx.app.agents.list().iter().map(Agent::value).collect())
}

async fn run(ctx: Rc<Ctx>, (options,): (Options,)) -> Result<Value> {
    let parent = parent_for_subagent(&ctx)?;
    if options.prompt.is_none() {
        bail!(Invalid, "agents.run needs a `prompt`");
    }
    // It ends with the call, the plugin or the parent, whichever goes first, or when the caller stops waiting.
    let scope = parent.scope_under(&ctx.scope)?;
    let _end_if_abandoned = scope.dispose_on_drop();
    if let Some(of_call) = Call::waiting_scope(&ctx.scope) {
        of_call.hold(&scope)?;
    }
    let agent = detached(open_subagent(ctx, scope.clone(), parent, options)).await?;
    let outcome = Value::of(&agent.wait().await);
    let outcome = outcome.merged(&object! { "id": &*agent.id, "usage": agent.usage() });
    scope.dispose().await;
    Ok(outcome)
}

async fn start(ctx: Rc<Ctx>, (options,): (Option<Options>,)) -> Result<Value> {
    let parent = parent_for_subagent(&ctx)?;
    let scope = parent.scope_under(&ctx.scope)?;
    let end_if_abandoned = scope.dispose_on_drop();
    let agent = detached(open_subagent(ctx, scope, parent, options.unwrap_or_default())).await?;
    end_if_abandoned.disarm();
    Ok(agent.value())
}

fn parent_for_subagent(ctx: &Ctx) -> Result<Rc<Agent>> {
    ctx.require(Power::Steer, "start a subagent")?;
    Origin::current().require_no_phase("start a subagent")?;
    ctx.require_agent("start a subagent")
}

/// The subagent and `scope` end together.
async fn open_subagent(
    ctx: Rc<Ctx>,
    scope: Rc<Scope>,
    parent: Rc<Agent>,
    mut options: Options,
) -> Result<Rc<Agent>> {
    let prompt = options.prompt.take();
    let agent = ctx.app.agents.open(options.opening(Start::Under(parent))).await?;
    let own = agent.clone();
    if let Err(error) = scope.slow_effect("subagent", async move { own.close().await }) {
        agent.close().await;
        return Err(error);
    }
    let end_of_scope = scope.dispose_on_drop();
    agent.scope.effect("", move || drop(end_of_scope))?;
    if let Some(text) = prompt {
        let message = User { text, source: Some(scope.owner.to_string()), ..User::default() };
        turn::send(&agent, Input { message, ..Input::default() })?;
    }
    Ok(agent)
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
    if options.cwd.is_some() {
        bail!(Invalid, "`cwd` is for subagents; use agents.run or agents.start");
    }
    let start = options.resume.take().map_or(Start::New, Start::Resume);
    let mut opening = options.opening(start);
    // What the user chose in this shell carries over.
    let opener = ctx.acting_agent();
    opening.carried = opener.as_ref().map(|agent| agent.root().access.granted());
    if let (Start::New, None) = (&opening.start, &opening.choices.model) {
        opening.choices.model = opener.and_then(|agent| agent.journal.choices().model.clone());
    }
    Ok(detached(async move { ctx.app.agents.open(opening).await }).await?.value())
}
