//! How the host's handles look from inside one plugin. Fields are made when they are first asked for.

use std::{
    any::Any,
    cell::{OnceCell, RefCell},
    rc::Rc,
};

use super::{
    Ctx, agent,
    ctx_fields::{self, Service},
    libraries,
    services::Provided,
    tools,
};
use crate::{
    agent::{Agent, Call},
    kernel::{Level, Result, Value, error, text},
    script::Host,
};

pub struct View {
    plugin: Rc<str>,
    /// Unset while the top level runs, which so has no rights.
    ctx: OnceCell<Rc<Ctx>>,
    /// What the top level printed, which is shown only if the plugin is then applied.
    early: RefCell<Vec<String>>,
    states: agent::States,
}

enum Handle {
    Ctx(Rc<Ctx>),
    Service(Rc<Service>),
    Provided(Rc<Provided>),
    Agent(Rc<Agent>),
    Call(Rc<Call>),
    Unknown,
}

impl Handle {
    fn of(handle: &Rc<dyn Any>) -> Self {
        (handle.clone().downcast().map(Self::Ctx))
            .or_else(|it| it.downcast().map(Self::Service))
            .or_else(|it| it.downcast().map(Self::Provided))
            .or_else(|it| it.downcast().map(Self::Agent))
            .or_else(|it| it.downcast().map(Self::Call))
            .unwrap_or(Self::Unknown)
    }
}

impl View {
    pub fn new(plugin: &Rc<str>) -> Rc<Self> {
        Rc::new(Self {
            plugin: plugin.clone(),
            ctx: OnceCell::new(),
            early: RefCell::default(),
            states: agent::States::default(),
        })
    }

    pub fn granted(ctx: Rc<Ctx>) -> Rc<dyn Host> {
        let view = Self::new(&ctx.scope.owner);
        view.grant(ctx);
        view
    }

    pub fn grant(&self, ctx: Rc<Ctx>) {
        for line in self.early.take() {
            ctx.notice(Level::Info, &line);
        }
        self.ctx.set(ctx).ok();
    }
}

impl Host for View {
    fn name(&self, handle: &Rc<dyn Any>) -> String {
        match Handle::of(handle) {
            Handle::Ctx(_) => "ctx".to_owned(),
            Handle::Service(service) => format!("ctx.{}", service.name),
            Handle::Provided(service) => format!("ctx.{}", service.name),
            Handle::Agent(_) => "agent".to_owned(),
            Handle::Call(_) => "call".to_owned(),
            Handle::Unknown => "handle".to_owned(),
        }
    }

    fn field(&self, handle: &Rc<dyn Any>, key: &str) -> Result<Value> {
        let viewer = || {
            self.ctx.get().ok_or_else(|| error!(Denied, "the top level of a plugin has no rights"))
        };
        let found = match Handle::of(handle) {
            Handle::Ctx(ctx) => return ctx_fields::field(&ctx, key),
            Handle::Service(it) => it.methods.bind(&it.ctx, &it.name, key, Ctx::is_usable),
            Handle::Provided(it) => it.methods.get(key).cloned(),
            Handle::Agent(it) => agent::field(viewer()?, &self.states, it, key)?,
            Handle::Call(it) => tools::call_field(viewer()?, it, key)?,
            Handle::Unknown => None,
        };
        found.ok_or_else(|| {
            error!(
                Invalid,
                "{} has no `{key}`{}",
                self.name(handle),
                text::suggest(key, self.keys(handle))
            )
        })
    }

    fn keys(&self, handle: &Rc<dyn Any>) -> Vec<String> {
        match Handle::of(handle) {
            Handle::Ctx(ctx) => ctx_fields::keys(&ctx),
            Handle::Service(service) => service.methods.names().map(str::to_owned).collect(),
            Handle::Provided(service) => service.methods.keys().cloned().collect(),
            Handle::Agent(_) => agent::keys().map(str::to_owned).collect(),
            Handle::Call(_) => tools::call_keys().map(str::to_owned).collect(),
            Handle::Unknown => Vec::new(),
        }
    }

    fn library(&self, name: &str) -> Result<Value> {
        libraries::open(name)
    }

    fn print(&self, line: &str) {
        let line = format!("[{}] {line}", self.plugin);
        match (self.ctx.get(), &mut *self.early.borrow_mut()) {
            (Some(ctx), _) => ctx.notice(Level::Info, &line),
            (None, early) if early.len() < 100 => early.push(text::excerpt(&line, 4096)),
            (None, _) => {}
        }
    }
}
