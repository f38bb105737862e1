//! `ctx`: a plugin's rights and services, tied to the scope in which what it makes will live.

use std::{collections::BTreeMap, rc::Rc};

use super::{Claims, allowances::Allowances, listing_cache::ListingCache, names::is_host_service};
use crate::{
    agent::{Agent, Approval, Grant, Runtime, approver},
    app::App,
    kernel::{Effect, Level, Origin, Priority, Registry, Result, Scope, Value, bail, error, text},
    sandbox::{Actor, Power, Rights, Sandbox},
    script::{Budget, Host},
};

/// What is the same in every `ctx` of one plugin.
pub struct Identity {
    pub rights: Rc<Rights>,
    pub budget: Rc<Budget>,
    /// Its bundle says that its fallbacks give way even to other fallbacks.
    pub weak_fallbacks: bool,
    /// Its row says that all it registers gives way.
    pub fallback: bool,
    /// Set for a plugin that the agent attached.
    pub claims: Option<Rc<Claims>>,
    /// The only ones that its providers may have: those that the user wrote in its config.
    pub key_commands: Vec<String>,
    pub allowances: Allowances,
    pub listing: ListingCache,
    /// Makes the host for one more VM of the plugin's.
    pub new_host: fn(Rc<Ctx>) -> Rc<dyn Host>,
}

#[derive(Clone)]
pub struct Ctx {
    pub app: Rc<App>,
    pub identity: Rc<Identity>,
    pub scope: Rc<Scope>,
    /// Set on `agent.ctx`.
    pub(super) agent: Option<Rc<Agent>>,
    /// What was injected: another plugin's methods, or nil for a service of the host.
    pub(super) services: Rc<BTreeMap<String, Value>>,
}

impl Ctx {
    /// With these of the host's services, and no others yet.
    pub fn new<'a>(
        app: Rc<App>,
        identity: Rc<Identity>,
        scope: Rc<Scope>,
        inject: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let services = inject
            .into_iter()
            .filter(|name| is_host_service(name))
            .map(|name| (name.to_owned(), Value::Nil));
        Self { app, identity, scope, agent: None, services: Rc::new(services.collect()) }
    }

    pub(super) fn within(&self, scope: Rc<Scope>) -> Self {
        Self { scope, ..self.clone() }
    }

    pub fn value(self) -> Value {
        Value::Handle(Rc::new(self))
    }

    pub(super) fn runtime(&self) -> &Rc<Runtime> {
        &self.app.runtime
    }

    /// That of the agent that the running code works for.
    pub(super) fn sandbox(&self) -> Rc<Sandbox> {
        Agent::current().map_or_else(|| self.runtime().sandbox.clone(), |it| it.sandbox.clone())
    }

    pub(super) fn rights(&self) -> &Rights {
        &self.identity.rights
    }

    /// The plugin's rights, under the limits of whatever call is running.
    pub(super) fn actor(&self) -> Actor {
        self.actor_with(&self.identity.rights)
    }

    pub(super) fn actor_with(&self, rights: &Rc<Rights>) -> Actor {
        let runtime = self.runtime();
        let mode = Agent::current().map(|agent| agent.access.permissions());
        Actor {
            rights: self.sandbox().rights_here(rights),
            mode: mode.unwrap_or(runtime.default_permissions()),
            read_only: Origin::current().is_read_only() || runtime.stand_in().is_some(),
        }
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
        let mut roots = self.app.agents.list().into_iter().filter(|agent| agent.parent.is_none());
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
        priority: Priority,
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
        registry.add(&self.scope, name, priority, item)
    }

    /// The plugin's own words. A flood of them is dropped.
    pub(super) fn notice(&self, level: Level, line: &str) {
        if self.identity.allowances.notices.admits(1) {
            self.runtime().kernel.notify(level, text::excerpt(line, 16 << 10));
        }
    }

    pub(super) async fn approve(&self, approval: Approval) -> Result<Grant> {
        approver::approve(self.runtime(), approval).await
    }

    /// For a wait on the user, which a reload of the plugin would otherwise sit out. None if one begins.
    pub(super) async fn until_unload<T>(&self, wait: impl Future<Output = T>) -> Option<T> {
        let Some(row) = self.runtime().kernel.row(&self.scope.owner) else {
            return Some(wait.await);
        };
        tokio::select! {
            result = wait => Some(result),
            () = row.activity.draining.notified() => None,
        }
    }

    pub(super) fn is_usable(&self) -> Result<()> {
        self.scope.require_alive()
    }
}
