//! `ctx.app`: the process, and a profile's own subcommands.

use std::rc::Rc;

use super::{Ctx, Methods, methods, names::API_LEVEL};
use crate::{
    app::Subcommand,
    kernel::{Effect, Result, Value, object, text},
    sandbox::Power,
};

pub const METHODS: Methods<Ctx> = methods!(now: subcommand, info, confined, warn, exit);

const MAX_WARNING: usize = 1000;

fn subcommand(ctx: &Rc<Ctx>, (command,): (Subcommand,)) -> Result<Effect> {
    ctx.register(
        ctx.priority(command.fallback),
        &ctx.app.subcommands.registry,
        &command.name.clone(),
        command,
    )
}

fn info(ctx: &Rc<Ctx>, (): ()) -> Result<Value> {
    Ok(object! {
        "version": env!("CARGO_PKG_VERSION"),
        "api": API_LEVEL,
        "pid": std::process::id(),
        "profile": ctx.app.profile.as_str(),
        "test": ctx.app.is_test,
        "platform": std::env::consts::OS,
        "interactive": ctx.runtime().frontend.is_interactive(),
        "terminal": ctx.runtime().frontend.is_terminal(),
        "pickers": ctx.runtime().frontend.has_pickers(),
    })
}

fn confined(ctx: &Rc<Ctx>, (): ()) -> Result<bool> {
    Ok(ctx.sandbox().confinement().is_ok())
}

fn warn(ctx: &Rc<Ctx>, (warning,): (String,)) -> Result<()> {
    let warning = text::clean(&ctx.sandbox().env.redact(&warning));
    ctx.app.warn(&ctx.scope, text::excerpt(&warning, MAX_WARNING))
}

fn exit(ctx: &Rc<Ctx>, (status,): (Option<u8>,)) -> Result<()> {
    ctx.require(Power::Steer, "end Wrench")?;
    ctx.app.exit.set(status.unwrap_or(0)).ok();
    Ok(())
}
