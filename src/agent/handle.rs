//! An agent: one session, made of its journal, its inbox and its access. Every interface and plugin
//! uses this one handle.

use std::{
    cell::RefCell,
    rc::{Rc, Weak},
    sync::Arc,
};

use super::{
    Event, Outcome, Runtime, Sender, Tool,
    access::{Access, Mode},
    events,
    inbox::{Inbox, Input},
    journal::Journal,
    own_command::OwnCommand,
};
use crate::{
    kernel::{
        Audience, Clock, Entry, Origin, Result, Scope, Value, Worker, bail, detached, object,
    },
    model::call_tool,
    sandbox::{PermissionMode, Sandbox},
    session::{History, Line, Log, Record},
};

/// What an agent is made from.
pub(super) struct Parts {
    pub id: Rc<str>,
    pub parent: Option<Rc<Agent>>,
    pub sandbox: Rc<Sandbox>,
    pub log: Option<Log>,
    pub history: History,
    pub resumed: bool,
    pub granted: PermissionMode,
    pub max_steps: Option<u64>,
}

pub struct Agent {
    pub id: Rc<str>,
    pub parent: Option<Rc<Agent>>,
    pub resumed: bool,
    pub runtime: Rc<Runtime>,
    /// The runtime's, unless it works in a folder of its own.
    pub sandbox: Rc<Sandbox>,
    /// Ends when the agent closes.
    pub scope: Rc<Scope>,
    pub journal: Journal,
    pub access: Rc<Access>,
    pub(super) inbox: Inbox,
    pub(super) max_steps: Option<u64>,
    pub(super) question_queue: Arc<tokio::sync::Mutex<()>>,
    pub own_command: OwnCommand,
    /// A subagent shares its session's.
    clock: Rc<Clock>,
    /// For a subagent, the chain of plugins that started it.
    started_by: Origin,
    plugin_scopes: RefCell<Vec<PluginScope>>,
}

/// The scope behind one plugin's `agent.ctx`.
struct PluginScope {
    outer: Rc<Scope>,
    own: Rc<Scope>,
}

impl Worker for Agent {
    fn clock(&self) -> &Rc<Clock> {
        &self.clock
    }
}

impl Agent {
    pub(super) fn new(runtime: &Rc<Runtime>, parts: Parts) -> Rc<Self> {
        let Parts { id, parent, sandbox, log, history, resumed, granted, max_steps } = parts;
        let mode = if history.choices.mode.is_some() { Mode::Missing } else { Mode::None };
        let started_by = if parent.is_some() { Origin::current() } else { Origin::host() };
        Rc::new_cyclic(|this: &Weak<Self>| {
            let this = this.clone();
            let on_line = move |line: &Line| {
                if let Some(agent) = this.upgrade() {
                    agent.emit_line(line);
                }
            };
            Self {
                scope: Scope::new(id.clone(), None),
                journal: Journal::new(id.clone(), sandbox.clone(), log, history, on_line),
                access: Access::new(parent.as_ref().map(|it| it.access.clone()), granted, mode),
                clock: parent.as_ref().map(|it| it.clock.clone()).unwrap_or_default(),
                started_by: started_by.only_chain(),
                id,
                parent,
                sandbox,
                resumed,
                max_steps,
                runtime: runtime.clone(),
                inbox: Inbox::default(),
                question_queue: Arc::default(),
                own_command: OwnCommand::default(),
                plugin_scopes: RefCell::default(),
            }
        })
    }

    /// The agent that the running code works for.
    pub fn current() -> Option<Rc<Self>> {
        Origin::current().agent()
    }

    pub fn current_id() -> Option<Rc<str>> {
        Self::current().map(|agent| agent.id.clone())
    }

    /// For work that starts afresh on this agent's behalf.
    pub fn origin(self: &Rc<Self>) -> Origin {
        self.started_by.clone().for_agent(self.clone())
    }

    pub fn value(self: &Rc<Self>) -> Value {
        Value::Handle(self.clone())
    }

    /// Itself, its parent, and so on.
    pub fn lineage(&self) -> impl Iterator<Item = &Agent> {
        std::iter::successors(Some(self), |agent| agent.parent.as_deref())
    }

    pub fn root(self: &Rc<Self>) -> Rc<Self> {
        self.parent.as_ref().map_or_else(|| self.clone(), Self::root)
    }

    /// A child of `scope` that ends with this agent, and whose registrations are for it alone.
    pub fn scope_under(&self, scope: &Rc<Scope>) -> Result<Rc<Scope>> {
        self.scope.require_open()?;
        let own = scope.child(Some(Audience { agent: self.id.clone(), subagents: false }))?;
        self.scope.hold(&own)?;
        Ok(own)
    }

    /// Like `scope_under`, but the same one each time.
    pub fn shared_scope(&self, outer: &Rc<Scope>) -> Result<Rc<Scope>> {
        let mut scopes = self.plugin_scopes.borrow_mut();
        scopes.retain(|it| it.outer.require_alive().is_ok());
        if let Some(known) = scopes.iter().find(|it| Rc::ptr_eq(&it.outer, outer)) {
            return Ok(known.own.clone());
        }
        let own = self.scope_under(outer)?;
        scopes.push(PluginScope { outer: outer.clone(), own: own.clone() });
        Ok(own)
    }

    pub fn redact(&self, mut text: String) -> String {
        self.runtime.sandbox.env.redact_in_place(&mut text);
        text
    }

    pub(super) fn show(&self, mut event: Event) {
        event.redact(&self.runtime.sandbox.env);
        let is_subagent = self.parent.is_some();
        let sender = Sender { id: self.id.clone(), is_subagent, is_busy: self.is_busy() };
        self.runtime.frontend.event(&sender, event);
    }

    /// Tells the listeners of an event about this agent, and waits for them.
    pub(super) async fn announce(self: &Rc<Self>, event: &str, payload: Value) {
        let origin = Origin::current().only_chain().for_agent(self.clone());
        let payload = payload.merged(&object! { "agent": self.value() });
        origin.run(self.runtime.kernel.bus.awaited(event, Some(&self.id), &payload)).await;
    }

    fn emit_line(self: &Rc<Self>, line: &Line) {
        let payload = || object! { "agent": self.value(), "record": Value::of(line) };
        let emit = || self.runtime.kernel.bus.emit(events::SESSION_EVENT, Some(&self.id), payload);
        Origin::current().for_agent(self.clone()).enter(emit);
    }

    pub fn mode(&self) -> Option<String> {
        self.journal.choices().mode.clone()
    }

    /// `provider/name`.
    pub fn model(&self) -> Result<String> {
        if let Some(chosen) = self.journal.choices().model.clone() {
            return Ok(chosen);
        }
        let models = &self.runtime.models;
        let inherited =
            self.parent.as_ref().map_or_else(|| models.default_model(), |it| it.model());
        match self.access.preset().and_then(|preset| preset.model.clone()) {
            Some(name) => models.qualify(&name, inherited.ok().as_deref(), Some(&self.id)),
            None => inherited,
        }
    }

    pub fn set_model(&self, name: &str) -> Result<()> {
        let models = &self.runtime.models;
        let id = models.qualify(name, self.model().ok().as_deref(), Some(&self.id))?;
        models.conceal_key(&id, Some(&self.id));
        self.journal.choose(|choices| choices.model = Some(id))
    }

    /// Fails, saying what to do, unless a request could be sent.
    pub fn require_model(&self) -> Result<()> {
        let id = self.model()?;
        self.runtime.models.conceal_key(&id, Some(&self.id));
        let (provider, _) = self.runtime.models.model(&id, Some(&self.id))?;
        self.runtime.gateway.route(&provider).map(drop)
    }

    pub fn effort(&self) -> Option<String> {
        self.lineage().find_map(|agent| agent.journal.choices().effort.clone())
    }

    pub fn set_effort(&self, effort: Option<String>) -> Result<()> {
        self.journal.choose(|choices| choices.effort = effort)
    }

    /// `Usage` in the Lua API.
    pub fn usage(&self) -> Value {
        let model = self.model().and_then(|id| self.runtime.models.model(&id, Some(&self.id)));
        let window = model.map(|(_, model)| model.settings).unwrap_or_default().window();
        let history = self.journal.history();
        Value::of(&history.usage).merged(&object! {
            "requests": history.cache.requests(),
            "context": history.context(),
            "context_window": window,
            "cache_break": Value::of(&history.cache.last_break()),
        })
    }

    /// The tools that it may call, by name.
    pub fn tools(&self) -> Vec<Rc<Entry<Tool>>> {
        let mut tools = self.runtime.tools.list(Some(&self.id));
        tools.retain(|tool| self.access.permits(&tool.name));
        tools
    }

    pub fn tool(&self, name: &str) -> Option<Rc<Entry<Tool>>> {
        self.runtime.tools.get(name, Some(&self.id)).filter(|_| self.access.permits(name))
    }

    /// The tools whose schemas the model gets, by name.
    pub fn offered_tools(&self) -> Vec<Rc<Entry<Tool>>> {
        let mut tools = self.tools();
        tools.retain(|tool| !tool.deferred || self.access.is_offered(&tool.name));
        tools
    }

    /// Whether a plugin has a tool named `call_tool`, to which Wrench's gives way.
    pub(super) fn has_own_call_tool(&self) -> bool {
        self.runtime.tools.get(call_tool::NAME, Some(&self.id)).is_some()
    }

    /// Waits until that tool is there or no longer expected; with no name, until none is expected.
    pub async fn await_tools(&self, name: Option<&str>) {
        let tools = &self.runtime.tools;
        let has_arrived = || name.is_some_and(|name| tools.get(name, Some(&self.id)).is_some());
        self.runtime.pending_tools.wait(&self.id, name, has_arrived).await;
    }

    pub fn is_busy(&self) -> bool {
        self.inbox.is_busy()
    }

    /// Waits until it is idle, and returns how its last turn ended; None if that was cancelled before it began.
    pub async fn wait(&self) -> Option<Outcome> {
        self.inbox.wait().await
    }

    /// Stops the turn and every running call. What the person typed meanwhile waits for the next turn.
    pub fn cancel(&self) {
        self.inbox.cancel();
    }

    /// How many of the person's messages it has yet to take.
    pub fn waiting_messages(&self) -> usize {
        self.inbox.count_typed()
    }

    /// Takes back the last of those.
    pub fn withdraw_message(&self) -> Option<Input> {
        self.inbox.take_last_typed()
    }

    pub fn rewind(&self, record: Record) -> Result<()> {
        if self.is_busy() {
            bail!(Conflict, "a session can be rewound only between turns");
        }
        self.journal.rewind(record)
    }

    /// Ends its turn, its subagents, and all that plugins made for it.
    pub async fn close(self: &Rc<Self>) {
        if self.inbox.is_closed() {
            return;
        }
        self.inbox.close();
        let agent = self.clone();
        detached(async move {
            agent.cancel();
            agent.inbox.drain().await;
            agent.announce(events::SESSION_END, object! {}).await;
            agent.release().await;
        })
        .await;
    }

    pub(super) async fn release(&self) {
        self.inbox.close();
        self.scope.dispose().await;
        self.journal.close();
        self.access.set_mode(if self.mode().is_some() { Mode::Missing } else { Mode::None });
        self.plugin_scopes.take();
        match &self.parent {
            // A subagent's history stays, for the plugin that ran it to read.
            Some(parent) if self.journal.next_seq() > 0 => {
                let spent = self.journal.history().usage;
                parent.journal.record(Record::Usage(spent)).ok();
            }
            Some(_) => {}
            // Each plugin that has seen the handle keeps it until its next collection, which may be far off.
            None => self.journal.forget_history(),
        }
    }
}
