//! `ctx.app`: the process, and a profile's own subcommands.

use std::rc::Rc;

use serde::Deserialize;

use super::{Ctx, Methods, Shared, methods};
use crate::{
    agent::Agent,
    kernel::{Callback, Effect, Result, Value, object},
    sandbox::Power,
};

pub const METHODS: Methods<Ctx> = methods!(now: subcommand, info, confined, exit);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Subcommand {
    name: String,
    description: String,
    run: Callback,
}

impl Shared {
    /// Returns the exit status.
    pub async fn run_subcommand(&self, agent: &Rc<Agent>, name: &str, words: Vec<String>) -> Result<u8> {
        let command = self.subcommands.find(name, None)?;
        let status = agent.origin().run(command.run.call(vec![Value::of(&words), agent.value()])).await?;
        Ok(status.decode::<Option<u8>>().map_err(|error| error.within("its exit status"))?.unwrap_or(0))
    }

    /// The profile's own subcommands, as lines of help.
    pub fn subcommand_help(&self) -> Vec<Vec<String>> {
        self.subcommands
            .list(None)
            .iter()
            .map(|it| vec![format!("  {}", it.name), it.description.clone()])
            .collect()
    }
}

fn subcommand(ctx: &Rc<Ctx>, (command,): (Subcommand,)) -> Result<Effect> {
    ctx.register(&ctx.shared.subcommands, &command.name.clone(), command)
}

fn info(ctx: &Rc<Ctx>, (): ()) -> Result<Value> {
    Ok(object! {
        "version": env!("CARGO_PKG_VERSION"),
        "profile": ctx.shared.profile.as_str(),
        "platform": std::env::consts::OS,
        "interactive": ctx.runtime().frontend.is_interactive(),
    })
}

fn confined(ctx: &Rc<Ctx>, (): ()) -> Result<bool> {
    Ok(ctx.sandbox().confinement().is_ok())
}

fn exit(ctx: &Rc<Ctx>, (status,): (Option<u8>,)) -> Result<()> {
    ctx.require(Power::Steer, "end Wrench")?;
    ctx.shared.exit.set(status.unwrap_or(0)).ok();
    Ok(())
}
