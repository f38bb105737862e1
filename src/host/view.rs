//! How the host's handles look from inside one plugin. Fields are made when they are first asked for.

use std::{
    any::Any,
    cell::{OnceCell, RefCell},
    rc::Rc,
};

use super::{Ctx, Shared, agent, ctx::Service, libraries, services::Provided, tools};
use crate::{
    agent::{Agent, Call},
    kernel::{Level, Result, Value, error, text::suggest},
    script::Host,
};

pub struct View {
    shared: Rc<Shared>,
    plugin: Rc<str>,
    /// Unset while the top level runs, which so has no rights.
    ctx: OnceCell<Rc<Ctx>>,
    /// What the top level printed, which is shown only if the plugin is then applied.
    early: RefCell<Vec<String>>,
}

enum Known {
    Ctx(Rc<Ctx>),
    Service(Rc<Service>),
    Provided(Rc<Provided>),
    Agent(Rc<Agent>),
    Call(Rc<Call>),
    Nothing,
}

impl Known {
    fn of(handle: &Rc<dyn Any>) -> Self {
        (handle.clone().downcast().map(Self::Ctx))
            .or_else(|it| it.downcast().map(Self::Service))
            .or_else(|it| it.downcast().map(Self::Provided))
            .or_else(|it| it.downcast().map(Self::Agent))
            .or_else(|it| it.downcast().map(Self::Call))
            .unwrap_or(Self::Nothing)
    }
}

impl View {
    pub fn new(shared: &Rc<Shared>, plugin: &Rc<str>) -> Rc<Self> {
        Rc::new(Self {
            shared: shared.clone(),
            plugin: plugin.clone(),
            ctx: OnceCell::new(),
            early: RefCell::default(),
        })
    }

    pub fn grant(&self, ctx: Rc<Ctx>) {
        self.ctx.set(ctx).ok();
        self.early.take().iter().for_each(|line| self.shared.notice(Level::Info, line));
    }
}

impl Host for View {
    fn name(&self, handle: &Rc<dyn Any>) -> String {
        match Known::of(handle) {
            Known::Ctx(_) => "ctx".to_owned(),
            Known::Service(service) => format!("ctx.{}", service.name),
            Known::Provided(service) => format!("ctx.{}", service.name),
            Known::Agent(_) => "agent".to_owned(),
            Known::Call(_) => "call".to_owned(),
            Known::Nothing => "handle".to_owned(),
        }
    }

    fn field(&self, handle: &Rc<dyn Any>, key: &str) -> Result<Value> {
        let viewer = || {
            self.ctx.get().ok_or_else(|| error!(Denied, "the top level of a plugin has no rights"))
        };
        let found = match Known::of(handle) {
            Known::Ctx(ctx) => return ctx.field(key),
            Known::Service(it) => it.methods.bind(&it.ctx, it.name, key, Ctx::is_usable),
            Known::Provided(it) => it.methods.get(key).cloned(),
            Known::Agent(it) => agent::field(viewer()?, it, key)?,
            Known::Call(it) => tools::call_field(viewer()?, it, key)?,
            Known::Nothing => None,
        };
        found.ok_or_else(|| {
            error!(
                Invalid,
                "{} has no `{key}`{}",
                self.name(handle),
                suggest(key, self.keys(handle))
            )
        })
    }

    fn keys(&self, handle: &Rc<dyn Any>) -> Vec<String> {
        match Known::of(handle) {
            Known::Ctx(ctx) => ctx.keys(),
            Known::Service(service) => service.methods.names().map(str::to_owned).collect(),
            Known::Provided(service) => service.methods.keys().cloned().collect(),
            Known::Agent(_) => agent::keys().map(str::to_owned).collect(),
            Known::Call(_) => tools::call_keys().map(str::to_owned).collect(),
            Known::Nothing => Vec::new(),
        }
    }

    fn library(&self, name: &str) -> Result<Value> {
        libraries::open(name)
    }

    fn print(&self, line: &str) {
        let line = format!("[{}] {line}", self.plugin);
        match (self.ctx.get(), &mut *self.early.borrow_mut()) {
            (Some(_), _) => self.shared.notice(Level::Info, &line),
            (None, early) if early.len() < 100 => {
                early.push(crate::kernel::text::excerpt(&line, 4096))
            }
            (None, _) => {}
        }
    }
}
