//! The methods of `ctx.ui` that have to do with the keyboard and the editor.

use std::rc::Rc;

use serde::Deserialize;

use super::{Ctx, Many};
use crate::{
    agent::{Draft, Overlay, PickItem},
    app::{Action, Binding, Completer, Key, PluginKey},
    kernel::{Callback, Effect, Origin, Priority, Result, Value, bail},
    sandbox::Power,
};

const MAX_DRAFT: usize = 1 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct KeySpec {
    key: Key,
    name: Option<String>,
    #[serde(default)]
    description: String,
    run: Callback,
}

fn require_free(key: &Key) -> Result<()> {
    if key.name() == "ctrl+c" {
        bail!(Invalid, "ctrl+c always stops what is running; choose another key");
    }
    Ok(())
}

pub(super) fn key(ctx: &Rc<Ctx>, (spec,): (KeySpec,)) -> Result<Effect> {
    ctx.require(Power::Input, "take keys")?;
    require_free(&spec.key)?;
    let label = format!("key:{}", spec.key);
    let key = PluginKey {
        name: spec.name.unwrap_or_else(|| spec.key.to_string()),
        key: spec.key,
        description: spec.description,
        run: spec.run,
        plugin: ctx.scope.owner.clone(),
        is_fallback: ctx.priority(false) != Priority::Normal,
    };
    ctx.app.controls.keys.add(&ctx.scope, &label, Rc::new(key))
}

pub(super) fn bind(ctx: &Rc<Ctx>, (name, keys): (String, Vec<Key>)) -> Result<Effect> {
    ctx.require(Power::Input, "bind keys")?;
    keys.iter().try_for_each(require_free)?;
    if let Some(key) = keys.iter().find(|key| key.text().is_some() && Action::named(&name).is_ok())
    {
        bail!(Invalid, "`{key}` types a character, so it cannot be `{name}`; add ctrl+ or alt+");
    }
    let label = format!("bind:{name}");
    ctx.app.controls.bindings.add(&ctx.scope, &label, Rc::new(Binding { name, keys }))
}

pub(super) fn keys(ctx: &Rc<Ctx>, (): ()) -> Result<Value> {
    Ok(ctx.app.controls.keymap(ctx.agent_id().as_deref()).describe())
}

pub(super) fn complete(ctx: &Rc<Ctx>, (completer,): (Completer,)) -> Result<Effect> {
    ctx.require(Power::Input, "complete what is being typed")?;
    if completer.trigger.is_empty() || completer.trigger.contains(char::is_whitespace) {
        bail!(Invalid, "a trigger is what a word starts with, such as \"#\"");
    }
    if !matches!(completer.items, Value::Function(_)) {
        completer.items.decode::<Vec<PickItem>>().map_err(|error| error.within("items"))?;
    }
    let label = format!("complete:{}", completer.trigger);
    ctx.app.controls.completers.add(&ctx.scope, &label, Rc::new(completer))
}

pub(super) fn on_paste(ctx: &Rc<Ctx>, (handler,): (Callback,)) -> Result<Effect> {
    ctx.require(Power::Input, "see what is pasted")?;
    ctx.app.controls.paste_handlers.add(&ctx.scope, "paste", Rc::new(handler))
}

pub(super) fn draft(ctx: &Rc<Ctx>, (): ()) -> Result<Many> {
    ctx.require(Power::Input, "read what is being typed")?;
    let Some(screen) = ctx.runtime().frontend.screen() else { return Ok(Many(vec![Value::Nil])) };
    let Draft { text, cursor } = screen.draft();
    Ok(Many(vec![text.into(), cursor.into()]))
}

pub(super) fn set_draft(ctx: &Rc<Ctx>, (text, cursor): (String, Option<usize>)) -> Result<bool> {
    ctx.require(Power::Input, "change what is being typed")?;
    if text.len() > MAX_DRAFT {
        bail!(Limit, "a draft is at most {} MB", MAX_DRAFT >> 20);
    }
    let Some(screen) = ctx.runtime().frontend.screen() else { return Ok(false) };
    let cursor = cursor.unwrap_or(text.len());
    Ok(screen.set_draft(Draft { text, cursor }))
}

pub(super) fn act(ctx: &Rc<Ctx>, (action,): (String,)) -> Result<bool> {
    ctx.require(Power::Input, "change what is being typed")?;
    let Some(screen) = ctx.runtime().frontend.screen() else { return Ok(false) };
    screen.act(&action)?;
    Ok(true)
}

pub(super) async fn overlay(ctx: Rc<Ctx>, (overlay,): (Overlay,)) -> Result<Value> {
    ctx.require(Power::Input, "take keys")?;
    Origin::current().require_no_phase("open an overlay")?;
    let Some(screen) = ctx.runtime().frontend.screen() else { return Ok(Value::Nil) };
    let closed = screen.overlay(overlay, ctx.identity.budget.changes());
    Ok(ctx.until_unload(closed).await.unwrap_or_default())
}
