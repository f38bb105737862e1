//! `ctx.plugins`: inspecting rows, and asking for changes to them.

use std::rc::Rc;

use super::{Ctx, Methods, methods, names::SERVICE_NAMES};
use crate::{
    agent::Agent,
    app::{Attachment, KeepIn, Manager, Switch},
    kernel::{Fields, Origin, Result, Value, bail, object},
    sandbox::Power,
    script::shipped,
};

pub const METHODS: Methods<Ctx> = methods!(
    now: list, services, reference, attached, configs;
    later: enable, disable, reload, attach, detach, keep
);

fn list(ctx: &Rc<Ctx>, (): ()) -> Result<Value> {
    Ok(ctx.app.describe_rows())
}

/// Only the caller's own, since a config may hold a key.
fn configs(ctx: &Rc<Ctx>, (): ()) -> Result<Value> {
    Ok(Value::of(&ctx.app.provenance(&ctx.scope.owner).configs))
}

fn services(ctx: &Rc<Ctx>, (): ()) -> Result<Value> {
    let provided = ctx.runtime().kernel.services.list(ctx.agent_id().as_deref());
    let provided =
        provided.iter().map(|it| object! { "name": it.name.as_str(), "plugin": &*it.scope.owner });
    Ok(SERVICE_NAMES.iter().map(|name| object! { "name": *name }).chain(provided).collect())
}

fn reference(_: &Rc<Ctx>, (): ()) -> Result<Value> {
    let example = |path: String| {
        Some((
            path.strip_suffix(".luau")?.to_owned(),
            shipped::text(&format!("examples/{path}")).into(),
        ))
    };
    let examples: Fields = shipped::list("examples").into_iter().filter_map(example).collect();
    Ok(object! { "definitions": shipped::text("lua/wrench.d.luau"), "examples": examples })
}

impl Ctx {
    /// The manager, once it is sure that changing row `id` would not wait for the very call that asks.
    fn manager_for(&self, id: &str, power: Power) -> Result<Rc<dyn Manager>> {
        self.require(power, "change plugins")?;
        let origin = Origin::current();
        origin.require_no_phase("change plugins")?;
        let dependants = self.runtime().kernel.dependants(id);
        if let Some(busy) = dependants.iter().find(|row| origin.holds_up(row)) {
            bail!(Conflict, "that would unload `{busy}`, which is part of the running call");
        }
        self.app.manager()
    }

    async fn switch(&self, id: String, switch: Switch) -> Result<Value> {
        self.app.row_info(&id)?;
        self.manager_for(&id, Power::Approve)?.switch(id.clone(), switch).await?;
        self.app.row_info(&id)
    }

    fn session(&self) -> Result<Rc<Agent>> {
        Ok(self.require_agent("attach plugins")?.root())
    }
}

async fn enable(ctx: Rc<Ctx>, (id,): (String,)) -> Result<Value> {
    ctx.switch(id, Switch::Enable).await
}

async fn disable(ctx: Rc<Ctx>, (id,): (String,)) -> Result<Value> {
    ctx.switch(id, Switch::Disable).await
}

async fn reload(ctx: Rc<Ctx>, (id,): (String,)) -> Result<Value> {
    ctx.switch(id, Switch::Reload).await
}

async fn attach(ctx: Rc<Ctx>, (attachment,): (Attachment,)) -> Result<Value> {
    let name = attachment.name.clone();
    ctx.manager_for(&name, Power::Steer)?.attach(ctx.session()?, attachment).await?;
    ctx.app.row_info(&name)
}

async fn detach(ctx: Rc<Ctx>, (name,): (String,)) -> Result<()> {
    ctx.manager_for(&name, Power::Steer)?.detach(ctx.session()?, name).await
}

async fn keep(ctx: Rc<Ctx>, (name, place): (String, KeepIn)) -> Result<String> {
    ctx.actor().require_change("save a plugin")?;
    ctx.manager_for(&name, Power::Steer)?.keep(ctx.session()?, name, place).await
}

fn attached(ctx: &Rc<Ctx>, (): ()) -> Result<Value> {
    ctx.require(Power::Steer, "read attached source")?;
    Ok(Value::of(&ctx.app.manager()?.attached(&*ctx.session()?)))
}
