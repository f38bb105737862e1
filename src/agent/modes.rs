//! Entering and leaving modes.

use std::rc::Rc;

use super::{Agent, Preset, access::Mode};
use crate::kernel::{Entry, Level, Result};

pub async fn set(agent: &Rc<Agent>, name: Option<&str>) -> Result<()> {
    let preset = name.map(|name| agent.runtime.presets.find(name, Some(&agent.id))).transpose()?;
    let sets_model = preset.as_ref().is_some_and(|preset| preset.model.is_some());
    enter(agent, preset).await?;
    agent.journal.choose(|choices| {
        choices.mode = name.map(str::to_owned);
        if sets_model {
            choices.model = None;
        }
    })
}

/// The old mode's limits hold until the new one's do, and for good if that one fails.
async fn enter(agent: &Rc<Agent>, preset: Option<Rc<Entry<Preset>>>) -> Result<()> {
    if let Mode::Entered { scope, .. } = agent.access.mode() {
        scope.dispose().await;
    }
    let Some(preset) = preset else {
        agent.access.set_mode(Mode::None);
        return Ok(());
    };
    let scope = agent.scope_under(&preset.scope)?;
    if let Some(enter) = &preset.enter
        && let Err(error) = agent.origin().run(enter(scope.clone(), agent.value())).await
    {
        scope.dispose().await;
        return Err(error.within(format_args!("mode `{}`", preset.name)));
    }
    agent.access.set_mode(Mode::Entered { preset, scope });
    Ok(())
}

/// Enters the chosen mode again if its plugin was reloaded, or has only now appeared.
pub(super) async fn follow(agent: &Rc<Agent>) -> Result<()> {
    if let Mode::Entered { scope, .. } = agent.access.mode()
        && scope.require_open().is_ok()
    {
        return Ok(());
    }
    match agent.mode().and_then(|name| agent.runtime.presets.get(&name, Some(&agent.id))) {
        Some(latest) => enter(agent, Some(latest)).await,
        None => Ok(()),
    }
}

/// Enters the mode that a resumed session was in, or says why it cannot.
pub(super) async fn restore(agent: &Rc<Agent>) {
    let failure = match follow(agent).await {
        Ok(()) => "it is not mounted".to_owned(),
        Err(error) => error.to_string(),
    };
    if let (Some(name), Mode::Missing) = (agent.mode(), agent.access.mode()) {
        let text = format!(
            "this session is in mode `{name}`, but {failure}; it is read-only until you pick a mode"
        );
        agent.runtime.kernel.notify(Level::Warning, text);
    }
}
