//! The sections of an agent's system prompt.

use std::{rc::Rc, time::Duration};

use super::{Agent, Section};
use crate::kernel::{Result, Value, bail, within};

const SECTION_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_SECTION: usize = 1 << 20;

/// The sections that have something to say, in order, by name. One that fails is reported and left out.
pub async fn render_all(agent: &Rc<Agent>) -> Vec<(String, String)> {
    let mut sections = agent.runtime.sections.list(Some(&agent.id));
    sections.sort_by(|a, b| a.order.total_cmp(&b.order));
    let mut texts = Vec::new();
    for section in sections {
        let name = &section.name;
        match render(agent, &section).await {
            Ok(text) if text.is_empty() => {}
            Ok(text) => texts.push((name.clone(), text)),
            Err(error) => {
                let plugin = &section.scope.owner;
                agent.runtime.kernel.report(plugin, format_args!("section `{name}`: {error}"));
            }
        }
    }
    texts
}

async fn render(agent: &Rc<Agent>, section: &Section) -> Result<String> {
    let text = match &section.text {
        Value::Function(make) => within(SECTION_TIMEOUT, make.call(vec![agent.value()])).await?,
        text => text.clone(),
    };
    let text = text.decode::<Option<String>>()?.unwrap_or_default();
    if text.len() > MAX_SECTION {
        bail!(Limit, "a section is at most 1 MB");
    }
    Ok(agent.redact(text.trim().to_owned()))
}
