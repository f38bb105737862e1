//! The subcommands that a profile's plugins add to `wrench`.

use std::rc::Rc;

use serde::Deserialize;

use crate::{
    agent::{Agent, Format, Span},
    kernel::{Callback, Registry, Result, Value},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Subcommand {
    pub name: String,
    pub description: String,
    usage: Option<String>,
    #[serde(default)]
    pub fallback: bool,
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

pub struct Subcommands {
    pub registry: Rc<Registry<Subcommand>>,
}

impl Subcommands {
    pub(super) fn new() -> Self {
        Self { registry: Registry::new("subcommand") }
    }

    /// Whether the words name a subcommand and fit its grammar. If not, they are a prompt.
    pub async fn accept(&self, words: &[String]) -> Result<bool> {
        let Some((name, rest)) = words.split_first() else { return Ok(false) };
        let Some(command) = self.registry.get(name, None) else { return Ok(false) };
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
    pub async fn run(&self, agent: &Rc<Agent>, name: &str, words: Vec<String>) -> Result<u8> {
        let command = self.registry.find(name, None)?;
        if let Some(text) = command.help(&words) {
            agent.origin().enter(|| {
                agent.runtime.frontend.print(vec![Span { text, style: None }], Format::Text)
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
    pub fn help(&self) -> Vec<Vec<String>> {
        self.registry
            .list(None)
            .iter()
            .map(|it| vec![format!("  {}", it.name), it.description.clone()])
            .collect()
    }
}
