//! `ctx.tools`, and the `call` that a tool's `run` gets.

use std::rc::Rc;

use serde::Deserialize;

use super::{Ctx, Many, Methods, methods};
use crate::{
    agent::{
        AfterGate, Agent, BatchCall, Call, Caller, Tool, ToolFilter, ToolSpec, call_batch,
        call_tool,
    },
    files::Names,
    kernel::{Effect, Fields, Origin, Result, Value, error, object, text},
    sandbox::Power,
    session::{Image, ToolResult},
};

pub const METHODS: Methods<Ctx> =
    methods!(now: register, list, has, restrict, offer, expect; later: call, r#try, batch, check);
const CALL: Methods<Call> = methods!(now: progress, output, add_image);

fn register(ctx: &Rc<Ctx>, (spec,): (ToolSpec,)) -> Result<Effect> {
    let name = spec.name.clone();
    let priority = ctx.priority(spec.fallback);
    let checked = |tool: Tool| tool.schema.compile().map(drop).map(|()| tool);
    let tool = Tool::new(spec)
        .and_then(checked)
        .map_err(|error| error.within(format_args!("tool `{}`", text::excerpt(&name, 80))))?;
    ctx.register(priority, &ctx.runtime().tools, &name, tool)
}

/// Whose tools are asked about.
fn viewer(ctx: &Ctx) -> Option<Rc<Agent>> {
    ctx.agent.clone().or_else(Agent::current)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Listing {
    parameters: Option<bool>,
}

fn list(ctx: &Rc<Ctx>, (options,): (Option<Listing>,)) -> Result<Value> {
    let is_brief = options.is_some_and(|it| it.parameters == Some(false));
    let describe = if is_brief { Tool::summary } else { Tool::info };
    let tools = viewer(ctx).map_or_else(|| ctx.runtime().tools.list(None), |agent| agent.tools());
    Ok(tools.iter().map(|tool| describe(tool)).collect())
}

fn has(ctx: &Rc<Ctx>, (name,): (String,)) -> Result<bool> {
    Ok(viewer(ctx)
        .map_or_else(|| ctx.runtime().tools.get(&name, None), |agent| agent.tool(&name))
        .is_some())
}

fn own_agent<'a>(ctx: &'a Ctx, method: &str) -> Result<&'a Rc<Agent>> {
    ctx.require(Power::Steer, "change an agent's tools")?;
    ctx.agent.as_ref().ok_or_else(|| {
        error!(Invalid, "that is for one agent; write:  agent.ctx.tools.{method}(...)")
    })
}

fn restrict(ctx: &Rc<Ctx>, (filter,): (ToolFilter,)) -> Result<Effect> {
    own_agent(ctx, "restrict")?.access.restrict(&ctx.scope, filter)
}

fn offer(ctx: &Rc<Ctx>, (names,): (Vec<String>,)) -> Result<Effect> {
    own_agent(ctx, "offer")?.access.offer(&ctx.scope, Names::new(&names)?)
}

fn expect(ctx: &Rc<Ctx>, (names,): (Vec<String>,)) -> Result<Effect> {
    ctx.runtime().pending_tools.expect(&ctx.scope, Some(Names::new(&names)?))
}

async fn call(ctx: Rc<Ctx>, (name, args): (String, Option<Fields>)) -> Result<Many> {
    let result = attempt(&ctx, &name, args).await?.succeeded()?;
    Ok(Many(vec![result.text.into(), result.data.into()]))
}

async fn r#try(ctx: Rc<Ctx>, (name, args): (String, Option<Fields>)) -> Result<Value> {
    let result = attempt(&ctx, &name, args).await.unwrap_or_else(|error| ToolResult {
        denied_by: Some("host".to_owned()),
        ..ToolResult::failure("", &name, error)
    });
    Ok(outcome(result))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BatchItem {
    name: String,
    args: Option<Fields>,
}

async fn batch(ctx: Rc<Ctx>, (items,): (Vec<BatchItem>,)) -> Result<Value> {
    let results = gate_all(&ctx, items, AfterGate::Run).await?;
    Ok(results.into_iter().map(outcome).collect())
}

async fn check(ctx: Rc<Ctx>, (items,): (Vec<BatchItem>,)) -> Result<()> {
    gate_all(&ctx, items, AfterGate::Skip).await.map(drop)
}

async fn gate_all(
    ctx: &Ctx,
    items: Vec<BatchItem>,
    after_gate: AfterGate,
) -> Result<Vec<ToolResult>> {
    Origin::current().require_no_phase("call a tool")?;
    let mut calls = Vec::new();
    for BatchItem { name, args } in items {
        ctx.rights().require_tool(&name)?;
        calls.push(BatchCall { name, args: Value::from(args.unwrap_or_default()).to_json()? });
    }
    let agent = ctx.require_agent("call a tool")?;
    call_batch(&agent, Caller::Plugin(ctx.scope.owner.clone()), calls, after_gate).await
}

/// `ToolOutcome` in the Lua API.
fn outcome(result: ToolResult) -> Value {
    object! {
        "text": result.text,
        "data": result.data,
        "error": result.error,
        "denied_by": result.denied_by,
    }
}

async fn attempt(ctx: &Ctx, name: &str, args: Option<Fields>) -> Result<ToolResult> {
    Origin::current().require_no_phase("call a tool")?;
    ctx.rights().require_tool(name)?;
    let args = Value::from(args.unwrap_or_default()).to_json()?;
    let agent = ctx.require_agent("call a tool")?;
    call_tool(&agent, Caller::Plugin(ctx.scope.owner.clone()), name, args).await
}

pub(super) fn call_keys() -> impl Iterator<Item = &'static str> {
    CALL.names().chain(["id", "name", "agent", "ctx", "typed", "caller"])
}

pub(super) fn call_field(viewer: &Ctx, call: Rc<Call>, key: &str) -> Result<Option<Value>> {
    Ok(match key {
        "id" => Some(call.id.as_str().into()),
        "name" => Some(call.name.as_str().into()),
        "agent" => Some(call.agent.value()),
        "caller" => Some(call.caller.name().into()),
        "typed" => Some(call.agent.own_command.line().into()),
        "ctx" => Some(viewer.within(call.scope_under(&viewer.scope)?).value()),
        _ => CALL.bind(&call, "call", key, |_| Ok(())),
    })
}

fn progress(call: &Rc<Call>, (line,): (String,)) -> Result<()> {
    call.progress(text::excerpt(&line, 500));
    Ok(())
}

fn output(call: &Rc<Call>, (text,): (String,)) -> Result<()> {
    call.output(&text);
    Ok(())
}

fn add_image(call: &Rc<Call>, (image,): (Image,)) -> Result<()> {
    call.add_image(image)
}
