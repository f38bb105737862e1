//! What a request holds before history: the system prompt and the tools on offer.

use std::{rc::Rc, time::Duration};

use super::{Agent, Tool};
use crate::kernel::{Entry, Result, Value, bail};

const PATIENCE: Duration = Duration::from_secs(10);
const MAX_SECTION: usize = 1 << 20;

pub struct Section {
    pub order: f64,
    /// Text, or a function of the agent.
    pub text: Value,
}

impl Agent {
    /// The sections that have something to say, in order, by name. One that fails is reported and left out.
    pub async fn sections(self: &Rc<Self>) -> Vec<(String, String)> {
        let mut sections = self.runtime.sections.list(Some(&self.id));
        sections.sort_by(|a, b| a.order.total_cmp(&b.order));
        let mut texts = Vec::new();
        for section in sections {
            match self.render(&section).await {
                Ok(text) if text.is_empty() => {}
                Ok(text) => texts.push((section.name.clone(), text)),
                Err(error) => self.runtime.kernel.report(
                    &section.scope.owner,
                    format_args!("section `{}`: {error}", section.name),
                ),
            }
        }
        texts
    }

    async fn render(self: &Rc<Self>, section: &Section) -> Result<String> {
        let text = match &section.text {
            Value::Function(make) => {
                self.runtime.kernel.clock.within(PATIENCE, make.call(vec![self.value()])).await?
            }
            text => text.clone(),
        };
        let text = text.decode::<Option<String>>()?.unwrap_or_default();
        if text.len() > MAX_SECTION {
            bail!(Limit, "a section is at most 1 MB");
        }
        Ok(self.redact(text.trim().to_owned()))
    }

    /// The tools that it may call, by name.
    pub fn tools(&self) -> Vec<Rc<Entry<Tool>>> {
        let mut tools = self.runtime.tools.list(Some(&self.id));
        tools.retain(|tool| self.permits(&tool.name));
        tools
    }

    pub fn tool(&self, name: &str) -> Option<Rc<Entry<Tool>>> {
        self.runtime.tools.get(name, Some(&self.id)).filter(|_| self.permits(name))
    }

    /// The tools whose schemas the model gets, by name.
    pub fn offered(&self) -> Vec<Rc<Entry<Tool>>> {
        let offers = self.offers.items();
        let mut tools = self.tools();
        tools.retain(|tool| !tool.deferred || offers.iter().any(|it| it.contains(&tool.name)));
        tools
    }
}
