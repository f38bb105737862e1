//! `ctx.plugins`: inspecting rows, and asking for changes to them.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::{Ctx, Methods, Plugin, SERVICES, Shared, methods};
use crate::{
    agent::Agent,
    kernel::{Fields, Origin, Result, Row, State, Task, Value, bail, error, object, text::suggest},
    sandbox::Power,
    script::shipped,
};

pub const METHODS: Methods<Ctx> = methods!(
    now: list, services, reference, attached;
    later: enable, disable, reload, attach, detach, keep
);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Attachment {
    pub name: String,
    pub source: String,
    pub test: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Switch {
    Enable,
    Disable,
    Reload,
}

/// What the host needs from whoever composes the rows.
pub trait Manager {
    /// The layer that a row came from, and the path of its plugin.
    fn provenance(&self, id: &str) -> Option<(String, String)>;
    fn switch(self: Rc<Self>, id: String, switch: Switch) -> Task<Result<()>>;
    fn attach(self: Rc<Self>, agent: Rc<Agent>, attachment: Attachment) -> Task<Result<()>>;
    fn detach(self: Rc<Self>, agent: Rc<Agent>, name: String) -> Task<Result<()>>;
    fn keep(
        self: Rc<Self>,
        agent: Rc<Agent>,
        name: String,
        in_project: bool,
    ) -> Task<Result<String>>;
    fn attached(&self, agent: &Agent) -> Vec<Attachment>;
}

/// `PluginInfo` in the Lua API.
pub fn info(shared: &Shared, row: &Row) -> Value {
    let (state, plugin) = (shared.runtime.kernel.state(row), row.program::<Plugin>());
    let (layer, path) =
        shared.manager().ok().and_then(|manager| manager.provenance(&row.id)).unwrap_or_default();
    let mask = |text: String| shared.runtime.sandbox.env.redact(&text).into_owned();
    object! {
        "id": &*row.id,
        "name": plugin.as_ref().and_then(|it| it.name.as_deref()).unwrap_or(&row.id),
        "description": plugin.as_ref().and_then(|it| it.description.clone()),
        "state": state.name(),
        "waiting": if let State::Pending(services) = &state { Value::of(services) } else { Value::Nil },
        "error": if let State::Failed(error) = &state { Some(mask(error.to_string())) } else { None },
        "reload_error": row.reload_error.borrow().as_ref().map(|error| mask(error.to_string())),
        "layer": layer,
        "path": path,
        "required": row.required.get(),
        "inject": plugin.iter().flat_map(|it| it.inject.clone()).collect::<Value>(),
        "permissions": plugin.as_ref().map_or(object! {}, |it| it.rights().declared.declared()),
        "effects": row.effects().into_iter().collect::<Value>(),
        "memory": row.activity.memory.get(),
        "cpu": row.activity.cpu.get().as_secs_f64() * 1000.0,
    }
}

fn list(ctx: &Rc<Ctx>, (): ()) -> Result<Value> {
    Ok(ctx.runtime().kernel.rows().iter().map(|row| info(&ctx.shared, row)).collect())
}

fn services(ctx: &Rc<Ctx>, (): ()) -> Result<Value> {
    let provided = ctx.runtime().kernel.services.list(ctx.agent_id().as_deref());
    let provided =
        provided.iter().map(|it| object! { "name": it.name.as_str(), "plugin": &*it.scope.owner });
    Ok(SERVICES.iter().map(|(name, _)| object! { "name": *name }).chain(provided).collect())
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

impl Shared {
    pub fn row_info(&self, id: &str) -> Result<Value> {
        let kernel = &self.runtime.kernel;
        let unknown = || {
            error!(
                NotFound,
                "there is no plugin `{id}`{}",
                suggest(id, kernel.rows().iter().map(|row| row.id.clone()))
            )
        };
        Ok(info(self, &*kernel.row(id).ok_or_else(unknown)?))
    }
}

impl Ctx {
    /// The manager, once it is sure that changing row `id` would not wait for the very call that asks.
    fn manager_for(&self, id: &str, power: Power) -> Result<Rc<dyn Manager>> {
        self.require(power, "change plugins")?;
        let origin = Origin::current();
        origin.require_free("change plugins")?;
        let is_waited_for =
            |it: &&Rc<str>| origin.task_of.as_ref() != Some(*it) && origin.chain.contains(it);
        if let Some(busy) = self.runtime().kernel.dependants(id).iter().find(is_waited_for) {
            bail!(Conflict, "that would unload `{busy}`, which is part of the running call");
        }
        self.shared.manager()
    }

    async fn switch(&self, id: String, switch: Switch) -> Result<Value> {
        self.shared.row_info(&id)?;
        self.manager_for(&id, Power::Approve)?.switch(id.clone(), switch).await?;
        self.shared.row_info(&id)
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
    ctx.shared.row_info(&name)
}

async fn detach(ctx: Rc<Ctx>, (name,): (String,)) -> Result<()> {
    ctx.manager_for(&name, Power::Steer)?.detach(ctx.session()?, name).await
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Place {
    Project,
    Home,
}

async fn keep(ctx: Rc<Ctx>, (name, place): (String, Place)) -> Result<String> {
    ctx.actor().require_change("save a plugin")?;
    ctx.manager_for(&name, Power::Steer)?.keep(ctx.session()?, name, place == Place::Project).await
}

fn attached(ctx: &Rc<Ctx>, (): ()) -> Result<Value> {
    ctx.require(Power::Steer, "read attached source")?;
    Ok(Value::of(&ctx.shared.manager()?.attached(&*ctx.session()?)))
}
