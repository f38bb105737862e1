//! On whose behalf the current code runs. It follows a call through services, handles and tasks.
//!
//! Each way of passing work on has a method here, which says what the new work inherits.

use std::{any::Any, rc::Rc};

use super::{Clock, Result, bail};

const MAX_CHAIN: usize = 48;

/// Moments at which waiting for a tool or for the lifecycle queue would be waiting for oneself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Apply,
    Undo,
    Guard,
}

/// An agent, as far as the kernel needs to know one.
pub trait Worker: Any {
    fn clock(&self) -> &Rc<Clock>;
}

#[derive(Clone, Default)]
pub struct Origin {
    /// The plugins that the call has passed through, outermost first.
    chain: Vec<Rc<str>>,
    agent: Option<Rc<dyn Worker>>,
    /// The tool call that this work stems from, even if it has since returned.
    call: Option<Rc<dyn Any>>,
    /// That call does not wait for this work.
    is_background: bool,
    read_only: bool,
    phase: Option<Phase>,
    /// The plugin whose background task this is. An unload does not wait for those.
    task_of: Option<Rc<str>>,
    /// The clock of the deadlines that were set outside any session.
    own_clock: Option<Rc<Clock>>,
}

tokio::task_local! {
    static ORIGIN: Origin;
}

impl Origin {
    pub fn current() -> Self {
        ORIGIN.try_with(Clone::clone).unwrap_or_default()
    }

    /// Wrench's own work, which inherits nothing.
    pub fn host() -> Self {
        Self::default()
    }

    pub fn during(phase: Phase) -> Self {
        Self { phase: Some(phase), ..Self::default() }
    }

    /// Keeps the chain, which bounds plugins that call each other by way of agents, and the clock of
    /// whoever may be waiting.
    pub fn only_chain(self) -> Self {
        Self { chain: self.chain, own_clock: self.own_clock, ..Self::default() }
    }

    pub fn for_agent(self, agent: Rc<dyn Worker>) -> Self {
        Self { agent: Some(agent), ..self }
    }

    pub fn in_call(self, call: Rc<dyn Any>) -> Self {
        Self { call: Some(call), is_background: false, task_of: None, ..self }
    }

    /// For a function of a plugin that is being entered.
    pub fn through(mut self, plugin: &Rc<str>) -> Result<Self> {
        if self.chain.len() >= MAX_CHAIN {
            bail!(Limit, "calls between plugins are nested {MAX_CHAIN} deep; look for a loop");
        }
        self.chain.push(plugin.clone());
        self.task_of.take_if(|owner| owner != plugin);
        Ok(self)
    }

    /// For a function that is called later, under the limits of the code that registered it.
    pub fn deferred(self) -> Self {
        Self { chain: Vec::new(), phase: None, is_background: true, own_clock: None, ..self }
    }

    pub fn in_task_of(self, plugin: &Rc<str>) -> Self {
        Self { task_of: Some(plugin.clone()), ..self.deferred() }
    }

    /// For work that goes on if its call is cancelled or its plugin reloads.
    pub fn shielded(self, plugin: &Rc<str>) -> Self {
        Self { task_of: Some(plugin.clone()), is_background: true, ..self }
    }

    /// For a listener that nobody waits for. The chain stays, to bound listeners that emit to one another.
    pub fn in_listener(self) -> Self {
        Self { chain: self.chain.clone(), task_of: None, ..self.deferred() }
    }

    pub fn in_undo(self) -> Self {
        Self { phase: Some(Phase::Undo), task_of: None, ..self.deferred() }
    }

    /// For a listener that a tool call waits for. It has its own rights, however limited the call is.
    pub fn in_guard(self) -> Self {
        Self { phase: Some(Phase::Guard), read_only: false, ..self }
    }

    /// For a function that only answers a question of the host's: it may not change, call or ask anything.
    pub fn in_query(self) -> Self {
        self.in_guard().read_only()
    }

    pub fn read_only(self) -> Self {
        Self { read_only: true, ..self }
    }

    pub fn run<F: Future>(self, work: F) -> impl Future<Output = F::Output> + use<F> {
        ORIGIN.scope(self, work)
    }

    pub fn enter<T>(self, work: impl FnOnce() -> T) -> T {
        ORIGIN.sync_scope(self, work)
    }

    pub fn agent<T: Worker>(self) -> Option<Rc<T>> {
        (self.agent? as Rc<dyn Any>).downcast().ok()
    }

    pub fn call<T: 'static>(self) -> Option<Rc<T>> {
        self.call?.downcast().ok()
    }

    pub fn is_background(&self) -> bool {
        self.is_background
    }

    pub fn is_read_only(&self) -> bool {
        self.read_only
    }

    pub fn is_query(&self) -> bool {
        self.read_only && self.phase == Some(Phase::Guard)
    }

    pub fn phase(&self) -> Option<Phase> {
        self.phase
    }

    pub fn is_task(&self) -> bool {
        self.task_of.is_some()
    }

    pub fn passed_through(&self, plugin: &Rc<str>) -> bool {
        self.chain.contains(plugin)
    }

    /// Whether an unload of that plugin would wait for the running code.
    pub fn holds_up(&self, plugin: &Rc<str>) -> bool {
        self.passed_through(plugin) && self.task_of.as_ref() != Some(plugin)
    }

    /// Refuses `action` in an `apply`, an undo or a guard.
    pub fn require_no_phase(&self, action: &str) -> Result<()> {
        let moment = match self.phase {
            None => return Ok(()),
            Some(Phase::Apply) => "`apply`",
            Some(Phase::Undo) => "an undo",
            Some(Phase::Guard) => "a guard",
        };
        bail!(Invalid, "cannot {action} from {moment}; do it in a tool, a command or ctx.spawn")
    }

    /// The clock for a new deadline: the session's, or else one for this work alone.
    pub(super) fn clock(&mut self) -> Rc<Clock> {
        match &self.agent {
            Some(agent) => agent.clock().clone(),
            None => self.own_clock.get_or_insert_default().clone(),
        }
    }

    pub(super) fn clocks(&self) -> impl Iterator<Item = &Rc<Clock>> {
        self.agent.iter().map(|agent| agent.clock()).chain(&self.own_clock)
    }
}
