//! `ctx`: a plugin's rights and services, tied to the scope in which what it makes will live.

use std::{collections::BTreeMap, rc::Rc};

use super::{
    Claims, Methods, Shared, agents, app, commands, env, events, exec, fs, http, index, llm, mcp,
    plugins, prompt, services, session, store, tasks, tools, ui,
};
use crate::{
    agent::{Agent, Runtime},
    kernel::{
        Effect, Priority, Registry, Result, Scope, Value, bail, error, object, text::suggest,
    },
    sandbox::{Actor, Power, Rights, Sandbox},
    script::Limits,
};

pub static SERVICES: [(&str, Methods<Ctx>); 16] = [
    ("agents", agents::METHODS),
    ("app", app::METHODS),
    ("commands", commands::METHODS),
    ("env", env::METHODS),
    ("exec", exec::METHODS),
    ("fs", fs::METHODS),
    ("http", http::METHODS),
    ("index", index::METHODS),
    ("llm", llm::METHODS),
    ("mcp", mcp::METHODS),
    ("plugins", plugins::METHODS),
    ("prompt", prompt::METHODS),
    ("session", session::METHODS),
    ("store", store::METHODS),
    ("tools", tools::METHODS),
    ("ui", ui::METHODS),
];

static OWN: [Methods<Ctx>; 3] = [events::METHODS, services::METHODS, tasks::METHODS];

pub(super) fn is_host_service(name: &str) -> bool {
    SERVICES.iter().any(|(known, _)| *known == name)
}

pub(super) fn own_keys() -> impl Iterator<Item = &'static str> {
    OWN.iter().flat_map(Methods::names).chain(["id", "paths"])
}

/// What is the same in every `ctx` of one plugin.
pub struct Identity {
    pub rights: Rc<Rights>,
    pub limits: Limits,
    /// Its bundle says that its fallbacks give way even to other fallbacks.
    pub weak_fallbacks: bool,
    /// Its row says that all it registers gives way.
    pub fallback: bool,
    /// Set for a plugin that the agent attached.
    pub claims: Option<Rc<Claims>>,
    /// The only ones that its providers may have: those that the user wrote in its config.
    pub key_commands: Vec<String>,
}

#[derive(Clone)]
pub struct Ctx {
    pub shared: Rc<Shared>,
    pub identity: Rc<Identity>,
    pub scope: Rc<Scope>,
    /// Set on `agent.ctx`.
    pub(super) agent: Option<Rc<Agent>>,
    /// What was injected: another plugin's methods, or nil for a service of the host.
    pub(super) services: Rc<BTreeMap<String, Value>>,
}

/// `ctx.fs` and its like.
pub(super) struct Service {
    pub ctx: Rc<Ctx>,
    pub name: &'static str,
    pub methods: &'static Methods<Ctx>,
}

impl Ctx {
    /// With these of the host's services, and no others yet.
    pub fn new<'a>(
        shared: Rc<Shared>,
        identity: Rc<Identity>,
        scope: Rc<Scope>,
        inject: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let services = inject
            .into_iter()
            .filter(|name| is_host_service(name))
            .map(|name| (name.to_owned(), Value::Nil));
        Self { shared, identity, scope, agent: None, services: Rc::new(services.collect()) }
    }

    pub(super) fn within(&self, scope: Rc<Scope>) -> Self {
        Self { scope, ..self.clone() }
    }

    pub fn value(self) -> Value {
        Value::Handle(Rc::new(self))
    }

    pub(super) fn runtime(&self) -> &Rc<Runtime> {
        &self.shared.runtime
    }

    pub(super) fn sandbox(&self) -> &Rc<Sandbox> {
        &self.shared.runtime.sandbox
    }

    pub(super) fn rights(&self) -> &Rights {
        &self.identity.rights
    }

    pub(super) fn actor(&self) -> Actor {
        self.runtime().actor(&self.identity.rights)
    }

    pub(super) fn require(&self, power: Power, action: &str) -> Result<()> {
        self.rights().require(power, action)
    }

    /// The agent that the running code works for, or else the one that this `ctx` belongs to.
    pub(super) fn acting_agent(&self) -> Option<Rc<Agent>> {
        Agent::current().or_else(|| self.agent.clone())
    }

    pub(super) fn agent_id(&self) -> Option<Rc<str>> {
        self.acting_agent().map(|agent| agent.id.clone())
    }

    /// Like `acting_agent`, but a timer or watcher may also mean the only session that there is.
    pub(super) fn require_agent(&self, action: &str) -> Result<Rc<Agent>> {
        let mut roots = self.runtime().agents().into_iter().filter(|agent| agent.parent.is_none());
        let only = roots.next().filter(|_| roots.next().is_none());
        self.acting_agent().or(only).ok_or_else(|| {
            error!(Invalid, "there is no agent to {action} for; do it through `agent.ctx`")
        })
    }

    /// The standing of what this plugin registers, given whether it says `fallback = true`.
    pub(super) fn priority(&self, fallback: bool) -> Priority {
        match (fallback || self.identity.fallback, self.identity.weak_fallbacks) {
            (false, _) => Priority::Normal,
            (true, false) => Priority::Fallback,
            (true, true) => Priority::Stock,
        }
    }

    pub(super) fn register<T: 'static>(
        &self,
        usual: Priority,
        registry: &Rc<Registry<T>>,
        name: &str,
        item: T,
    ) -> Result<Effect> {
        if name.is_empty()
            || name.len() > 100
            || name.contains(|it: char| it.is_whitespace() || it.is_control())
        {
            bail!(Invalid, "the name of a {} is one word of at most 100 bytes", registry.noun());
        }
        if self.rights().covers(registry.noun(), name) {
            return registry.add(&self.scope, name, Priority::Override, item);
        }
        if let Some(claims) = &self.identity.claims {
            claims.check(registry, name, &self.scope.owner)?;
        }
        registry.add(&self.scope, name, usual, item)
    }

    /// How many of the whole plugin's effects have that label.
    pub(super) fn effects_labelled(&self, label: &str) -> usize {
        let row = self.runtime().kernel.row(&self.scope.owner);
        row.map_or(0, |row| row.effects().iter().filter(|it| *it == label).count())
    }

    pub(super) fn is_usable(&self) -> Result<()> {
        self.scope.require_alive()
    }

    pub(super) fn keys(&self) -> Vec<String> {
        own_keys().map(str::to_owned).chain(self.services.keys().cloned()).collect()
    }

    pub(super) fn field(self: &Rc<Self>, key: &str) -> Result<Value> {
        let host = SERVICES.iter().find(|(name, _)| *name == key);
        match (key, self.services.get(key), host) {
            ("id", ..) => return Ok((*self.scope.owner).into()),
            ("paths", ..) => {
                return Ok(Value::of(&self.sandbox().places)
                    .merged(&object! { "data": &*self.rights().data }));
            }
            (_, Some(_), Some((name, methods))) => {
                return Ok(Value::Handle(Rc::new(Service { ctx: self.clone(), name, methods })));
            }
            (_, Some(provided), None) => return Ok(provided.clone()),
            _ => {}
        }
        if let Some(method) =
            OWN.iter().find_map(|methods| methods.bind(self, "ctx", key, Self::is_usable))
        {
            return Ok(method);
        }
        if host.is_some()
            || self.runtime().kernel.services.get(key, self.agent_id().as_deref()).is_some()
        {
            let names: Vec<String> = self
                .services
                .keys()
                .map(String::as_str)
                .chain([key])
                .map(|name| format!("{name:?}"))
                .collect();
            bail!(
                Invalid,
                "the service `{key}` was not injected\n  write in the plugin:  inject = {{ {} }}",
                names.join(", ")
            );
        }
        let known =
            self.keys().into_iter().chain(SERVICES.iter().map(|(name, _)| (*name).to_owned()));
        bail!(
            Invalid,
            "ctx has no `{key}`{}",
            suggest(key, known.collect::<std::collections::BTreeSet<_>>())
        )
    }
}
