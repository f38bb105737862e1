//! `ctx.app`: the process, and a profile's own subcommands.

use std::rc::Rc;

use serde::Deserialize;

use super::{Ctx, Methods, Shared, methods};
use crate::{
    agent::{Agent, Format, Span},
    kernel::{Callback, Effect, Result, Value, object},
    sandbox::Power,
};

pub const METHODS: Methods<Ctx> = methods!(now: subcommand, info, confined, exit);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Subcommand {
    name: String,
    pub description: String,
    usage: Option<String>,
    #[serde(default)]
    fallback: bool,
    accepts: Option<Callback>,
    run: Callback,
}

impl Subcommand {
    /// The answer to `--help`, unless the subcommand gives its own.
    fn help(&self, words: &[String]) -> Option<String> {
        let usage = self
            .usage
            .as_ref()
            .filter(|_| matches!(words, [flag] if flag == "--help" || flag == "-h"))?;
        Some(format!("{}\n\nUsage: wrench {} {usage}", self.description, self.name))
    }
}

impl Shared {
    /// Whether the words name a subcommand and fit its grammar. If not, they are a prompt.
    pub async fn is_subcommand(&self, words: &[String]) -> Result<bool> {
        let Some((name, rest)) = words.split_first() else { return Ok(false) };
        let Some(command) = self.subcommands.get(name, None) else { return Ok(false) };
        let Some(accepts) = command.accepts.as_ref().filter(|_| command.help(rest).is_none())
        else {
            return Ok(true);
        };
        let answer =
            accepts.call(vec![Value::of(&rest)]).await.and_then(|it| it.decode::<Option<bool>>());
        Ok(answer
            .map_err(|error| error.within(format_args!("`accepts` of subcommand `{name}`")))?
            == Some(true))
    }

    /// Returns the exit status.
    pub async fn run_subcommand(
        &self,
        agent: &Rc<Agent>,
        name: &str,
        words: Vec<String>,
    ) -> Result<u8> {
        let command = self.subcommands.find(name, None)?;
        if let Some(text) = command.help(&words) {
            agent.origin().enter(|| {
                self.runtime.frontend.print(vec![Span { text, style: None }], Format::Text)
            });
            return Ok(0);
        }
        let status =
            agent.origin().run(command.run.call(vec![Value::of(&words), agent.value()])).await?;
        Ok(status
            .decode::<Option<u8>>()
            .map_err(|error| error.within("its exit status"))?
            .unwrap_or(0))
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
    ctx.register(
        ctx.priority(command.fallback),
        &ctx.shared.subcommands,
        &command.name.clone(),
        command,
    )
}

fn info(ctx: &Rc<Ctx>, (): ()) -> Result<Value> {
    Ok(object! {
        "version": env!("CARGO_PKG_VERSION"),
        "profile": ctx.shared.profile.as_str(),
        "platform": std::env::consts::OS,
        "interactive": ctx.runtime().frontend.is_interactive(),
        "terminal": ctx.runtime().frontend.is_terminal(),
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
