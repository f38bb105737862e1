//! `ctx.commands`: slash commands.

use std::{rc::Rc, time::Duration};

use serde::Deserialize;
use tokio::time::timeout;

use super::{Ctx, Methods, Shared, methods};
use crate::{
    agent::{Agent, Format, Span},
    kernel::{Callback, Effect, Entry, Priority, Result, Value, bail, object},
};

pub const METHODS: Methods<Ctx> = methods!(now: register, list);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Command {
    name: String,
    #[serde(default)]
    pub description: String,
    pub usage: Option<String>,
    #[serde(default)]
    fallback: bool,
    #[serde(default)]
    from_user: bool,
    history: Option<bool>,
    run: Callback,
    complete: Option<Callback>,
}

fn register(ctx: &Rc<Ctx>, (command,): (Command,)) -> Result<Effect> {
    if command.name.contains('/') {
        bail!(Invalid, "write a command's name without the slash");
    }
    let priority = match command.from_user {
        true => ctx.priority(command.fallback).max(Priority::Fallback),
        false => ctx.priority(command.fallback),
    };
    ctx.register(priority, &ctx.shared.commands, &command.name.clone(), command)
}

fn list(ctx: &Rc<Ctx>, (): ()) -> Result<Value> {
    Ok(ctx.shared.describe_commands(ctx.agent_id().as_deref()))
}

impl Shared {
    pub fn describe_commands(&self, agent: Option<&str>) -> Value {
        let describe = |it: &Rc<Entry<Command>>| {
            object! {
                "name": it.name.as_str(),
                "description": it.description.as_str(),
                "usage": it.usage.clone(),
                "plugin": &*it.scope.owner,
                "fallback": it.is_fallback().then_some(true),
            }
        };
        self.commands.list(agent).iter().map(describe).collect()
    }

    /// The words that may end a slash command, or its name while that is still being typed.
    pub async fn complete_line(&self, agent: &Rc<Agent>, typed: &str) -> Vec<String> {
        let mut words =
            match Self::parse_command(typed).filter(|_| typed.contains(char::is_whitespace)) {
                Some((name, rest)) => {
                    timeout(Duration::from_secs(2), self.suggestions(agent, name, rest))
                        .await
                        .unwrap_or_default()
                }
                None => self
                    .commands
                    .list(Some(&agent.id))
                    .iter()
                    .map(|it| format!("/{}", it.name))
                    .collect(),
            };
        let begun = typed.rsplit(char::is_whitespace).next().unwrap_or_default();
        words.retain(|word| word.starts_with(begun));
        words
    }

    /// A command's name and the rest of its line. A path such as `/etc/hosts` is not one.
    pub fn parse_command(line: &str) -> Option<(&str, &str)> {
        let line = line.trim_start().strip_prefix('/')?;
        let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        (!name.is_empty() && !name.contains('/')).then_some((name, rest.trim_start()))
    }

    /// Whether the line may be saved in the history of what was typed.
    pub fn is_for_history(&self, agent: &Agent, line: &str) -> bool {
        let command = Self::parse_command(line)
            .and_then(|(name, _)| self.commands.get(name, Some(&agent.id)));
        command.is_none_or(|command| command.history != Some(false))
    }

    /// A command that is unknown may be coming with the tools that are on their way.
    pub async fn await_command(&self, agent: &Agent, line: &str) {
        if Self::parse_command(line)
            .is_some_and(|(name, _)| self.commands.get(name, Some(&agent.id)).is_none())
        {
            self.runtime.refresh().await;
            agent.await_tools(None).await;
        }
    }

    pub async fn run_command(&self, agent: &Rc<Agent>, name: &str, text: &str) -> Result<()> {
        self.runtime.refresh().await;
        let command = self.commands.find(name, Some(&agent.id))?;
        let output = agent
            .origin()
            .run(command.run.call(vec![text.trim_end().into(), agent.value()]))
            .await?;
        let output = output
            .decode::<Option<String>>()
            .map_err(|error| error.within(format_args!("what /{name} returned")))?;
        if let Some(text) = output.filter(|text| !text.is_empty()) {
            let spans = vec![Span { text: agent.redact(text), style: None }];
            agent.origin().enter(|| self.runtime.frontend.print(spans, Format::Markdown));
        }
        Ok(())
    }

    async fn suggestions(&self, agent: &Rc<Agent>, name: &str, text: &str) -> Vec<String> {
        let Some(complete) =
            self.commands.get(name, Some(&agent.id)).and_then(|it| it.complete.clone())
        else {
            return Vec::new();
        };
        let words = agent.origin().run(complete.call(vec![text.into(), agent.value()])).await;
        words.and_then(|words| words.decode()).unwrap_or_default()
    }
}
