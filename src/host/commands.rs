//! `ctx.commands`: slash commands.

use std::rc::Rc;

use super::{Ctx, Methods, methods};
use crate::{
    app::Command,
    kernel::{Effect, Priority, Result, Value, bail},
    sandbox::Power,
};

pub const METHODS: Methods<Ctx> = methods!(now: register, list; later: complete);

fn register(ctx: &Rc<Ctx>, (command,): (Command,)) -> Result<Effect> {
    if command.name.contains('/') {
        bail!(Invalid, "write a command's name without the slash");
    }
    let priority = match command.from_user {
        true => ctx.priority(command.fallback).max(Priority::Fallback),
        false => ctx.priority(command.fallback),
    };
    ctx.register(priority, &ctx.app.commands.registry, &command.name.clone(), command)
}

fn list(ctx: &Rc<Ctx>, (): ()) -> Result<Value> {
    Ok(ctx.app.commands.describe(ctx.agent_id().as_deref()))
}

async fn complete(ctx: Rc<Ctx>, (line,): (String,)) -> Result<Value> {
    ctx.require(Power::Input, "complete other plugins' commands")?;
    let agent = ctx.require_agent("complete a command")?;
    Ok(Value::of(&ctx.app.commands.complete(&agent, &line).await))
}
