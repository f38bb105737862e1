//! Slash commands: finding, completing and running them.

use std::{rc::Rc, time::Duration};

use serde::Deserialize;
use tokio::time::timeout;

use crate::{
    agent::{Agent, Format, Span},
    kernel::{Callback, Entry, Registry, Result, Value, object, text::last_word},
};

const COMPLETION_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Command {
    pub name: String,
    #[serde(default)]
    pub description: String,
    pub usage: Option<String>,
    #[serde(default)]
    pub fallback: bool,
    #[serde(default)]
    pub from_user: bool,
    during_turn: Option<DuringTurn>,
    history: Option<bool>,
    run: Callback,
    complete: Option<Callback>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "true, or a list of first words")]
enum DuringTurn {
    Always(bool),
    WithFirstWord(Vec<String>),
}

/// A line that starts with a slash and a name. A path such as `/etc/hosts` is not one.
#[derive(Clone, Copy)]
pub struct CommandLine<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

impl<'a> CommandLine<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let line = line.trim_start().strip_prefix('/')?;
        let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        (!name.is_empty() && !name.contains('/')).then_some(Self { name, text: rest.trim_start() })
    }
}

pub struct Commands {
    pub registry: Rc<Registry<Command>>,
}

impl Commands {
    pub(super) fn new() -> Self {
        Self { registry: Registry::new("command") }
    }

    pub fn describe(&self, agent: Option<&str>) -> Value {
        let describe = |it: &Rc<Entry<Command>>| {
            object! {
                "name": it.name.as_str(),
                "description": it.description.as_str(),
                "usage": it.usage.clone(),
                "plugin": &*it.scope.owner,
                "fallback": it.is_fallback().then_some(true),
            }
        };
        self.registry.list(agent).iter().map(describe).collect()
    }

    fn get(&self, agent: &Agent, line: CommandLine<'_>) -> Option<Rc<Entry<Command>>> {
        self.registry.get(line.name, Some(&agent.id))
    }

    /// The line, if it names a command that the agent has.
    pub fn known<'a>(&self, agent: &Agent, line: &'a str) -> Option<CommandLine<'a>> {
        CommandLine::parse(line).filter(|line| self.get(agent, *line).is_some())
    }

    /// Whether the line may be saved in the history of what was typed.
    pub fn is_for_history(&self, agent: &Agent, line: &str) -> bool {
        let command = CommandLine::parse(line).and_then(|line| self.get(agent, line));
        command.is_none_or(|command| command.history != Some(false))
    }

    /// Whether it runs at once while the agent works.
    pub fn runs_during_turn(&self, agent: &Agent, line: CommandLine<'_>) -> bool {
        let first = line.text.split_whitespace().next().unwrap_or_default();
        self.get(agent, line).is_some_and(|command| match &command.during_turn {
            Some(DuringTurn::Always(always)) => *always,
            Some(DuringTurn::WithFirstWord(words)) => words.iter().any(|word| word == first),
            None => false,
        })
    }

    /// A command that is unknown may be coming with the tools that are on their way.
    pub async fn await_arrival(&self, agent: &Agent, line: &str) {
        if CommandLine::parse(line).is_some_and(|line| self.get(agent, line).is_none()) {
            agent.runtime.refresh().await;
            agent.await_tools(None).await;
        }
    }

    pub async fn run(
        &self,
        agent: &Rc<Agent>,
        CommandLine { name, text }: CommandLine<'_>,
    ) -> Result<()> {
        // A reload would wait for the calls of the running turn.
        if !(agent.is_busy() && self.runs_during_turn(agent, CommandLine { name, text })) {
            agent.runtime.refresh().await;
        }
        let command = self.registry.find(name, Some(&agent.id))?;
        let arguments = vec![text.trim_end().into(), agent.value()];
        let output = agent.origin().run(command.run.call(arguments)).await?;
        let output = output
            .decode::<Option<String>>()
            .map_err(|error| error.within(format_args!("what /{name} returned")))?;
        if let Some(text) = output.filter(|text| !text.is_empty()) {
            let spans = vec![Span { text: agent.redact(text), style: None }];
            agent.origin().enter(|| agent.runtime.frontend.print(spans, Format::Markdown));
        }
        Ok(())
    }

    /// The words that may end a slash command, or its name while that is still being typed.
    pub async fn complete(&self, agent: &Rc<Agent>, typed: &str) -> Vec<String> {
        let mut words = match CommandLine::parse(typed) {
            Some(line) if typed.contains(char::is_whitespace) => {
                self.suggestions(agent, line).await.unwrap_or_default()
            }
            _ => {
                let commands = self.registry.list(Some(&agent.id));
                commands.iter().map(|it| format!("/{}", it.name)).collect()
            }
        };
        let begun = last_word(typed);
        words.retain(|word| word.starts_with(begun));
        words
    }

    async fn suggestions(&self, agent: &Rc<Agent>, line: CommandLine<'_>) -> Option<Vec<String>> {
        let complete = self.get(agent, line)?.complete.clone()?;
        let words = agent.origin().run(complete.call(vec![line.text.into(), agent.value()]));
        timeout(COMPLETION_TIMEOUT, words).await.ok()?.ok()?.decode().ok()
    }
}
