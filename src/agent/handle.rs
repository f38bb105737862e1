//! An agent: one session, from opening to closing. Every interface and plugin uses this one handle.

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
    rc::Rc,
};

use tokio_util::sync::CancellationToken;

use super::{Event, Input, Outcome, Runtime, ToolFilter, mode::Entered};
use crate::{
    files::Names,
    kernel::{
        Audience, EffectList, Gauge, Level, Origin, Result, Scope, Value, bail, detached, object,
    },
    sandbox::PermissionMode,
    session::{Choices, History, Log},
};

const MAX_DEPTH: usize = 3;
const MAX_SUBAGENTS: usize = 16;
const MAX_AGENTS: usize = 1000;

#[derive(Clone, Default)]
pub enum Start {
    #[default]
    New,
    Resume(String),
    Under(Rc<Agent>),
    /// For a single call or command, with no log.
    Unlogged,
}

#[derive(Clone, Default)]
pub struct Opening {
    pub start: Start,
    pub choices: Choices,
    /// Only narrows.
    pub permissions: Option<PermissionMode>,
    /// What the user granted in the session that opens this one, in place of the configured mode.
    pub carried: Option<PermissionMode>,
    pub mask: Option<ToolFilter>,
    pub max_steps: Option<u64>,
}

pub struct Agent {
    pub id: Rc<str>,
    pub parent: Option<Rc<Agent>>,
    pub runtime: Rc<Runtime>,
    pub scope: Rc<Scope>,
    pub resumed: bool,
    /// `session/start` has fired.
    pub started: Cell<bool>,
    pub history: RefCell<History>,
    pub tool_filters: EffectList<ToolFilter>,
    /// Deferred tools that are shown to the model.
    pub offers: EffectList<Names>,
    /// The scopes behind each plugin's `agent.ctx`, with the scopes they were made from.
    scopes: RefCell<Vec<(Rc<Scope>, Rc<Scope>)>>,
    pub(super) log: RefCell<Option<Log>>,
    pub(super) choices: RefCell<Choices>,
    pub(super) granted: Cell<PermissionMode>,
    pub(super) entered: RefCell<Option<Entered>>,
    pub(super) max_steps: Option<u64>,
    pub(super) inbox: RefCell<VecDeque<Input>>,
    pub(super) working: Rc<Gauge>,
    /// Tool calls that have not yet been logged as ended.
    pub(super) calls: Rc<Gauge>,
    pub(super) cancel: RefCell<CancellationToken>,
    pub(super) outcome: RefCell<Option<Outcome>>,
    pub(super) closed: Cell<bool>,
    /// One question at a time, for a session and its subagents.
    pub(super) asking: tokio::sync::Mutex<()>,
    /// The chain of plugins that started it, if it is a subagent.
    chain: Vec<Rc<str>>,
}

impl Runtime {
    pub async fn open(self: &Rc<Self>, opening: Opening) -> Result<Rc<Agent>> {
        if let Start::Resume(id) = &opening.start
            && let Some(agent) = self.opened(id)
        {
            return Ok(agent);
        }
        let agent = self.load(&opening)?;
        self.agents.borrow_mut().insert(agent.id.clone(), agent.clone());
        if let Err(error) = agent.prepare(opening).await {
            agent.release().await;
            return Err(error);
        }
        agent.show(Event::Session { resumed: agent.resumed });
        agent.started.set(true);
        agent.announce("session/start", object! { "resumed": agent.resumed }).await;
        Ok(agent)
    }

    fn load(self: &Rc<Self>, opening: &Opening) -> Result<Rc<Agent>> {
        if self.agents.borrow().len() >= MAX_AGENTS {
            bail!(Limit, "{MAX_AGENTS} sessions are open; close some first");
        }
        let new = |id: String| (Some(Log::new(self.catalog.path(&id))), id, History::default());
        let (log, id, history) = match &opening.start {
            Start::New => new(self.catalog.new_id()),
            Start::Under(parent) => new(parent.subagent_id()?),
            Start::Unlogged => (None, self.catalog.new_id(), History::default()),
            Start::Resume(id) => {
                let id = self.catalog.find(id)?;
                let (log, contents) = Log::open(self.catalog.path(&id))?;
                if contents.damaged > 0 {
                    let text = format!(
                        "{} damaged lines of {} were passed over",
                        contents.damaged,
                        log.path().display()
                    );
                    self.kernel.notify(Level::Warning, text);
                }
                (Some(log), id, History::fold(contents.lines))
            }
        };
        let parent =
            if let Start::Under(parent) = &opening.start { Some(parent.clone()) } else { None };
        let usual = opening.carried.unwrap_or(self.options.borrow().permissions);
        let inherited = parent.as_ref().map_or(usual, |_| PermissionMode::Full);
        Ok(Rc::new(Agent {
            scope: Scope::new(id.as_str().into(), None),
            id: id.into(),
            runtime: self.clone(),
            resumed: matches!(opening.start, Start::Resume(_)),
            chain: parent.as_ref().map_or(Vec::new(), |_| Origin::current().chain),
            parent,
            choices: RefCell::new(history.choices.clone()),
            history: RefCell::new(history),
            log: RefCell::new(log),
            granted: Cell::new(opening.permissions.map_or(inherited, |asked| asked.min(inherited))),
            max_steps: opening.max_steps,
            tool_filters: EffectList::default(),
            offers: EffectList::default(),
            scopes: RefCell::default(),
            entered: RefCell::default(),
            inbox: RefCell::default(),
            working: Rc::default(),
            calls: Rc::default(),
            cancel: RefCell::default(),
            outcome: RefCell::default(),
            closed: Cell::default(),
            asking: Default::default(),
            started: Cell::default(),
        }))
    }
}

impl Agent {
    /// The agent that the running code works for.
    pub fn current() -> Option<Rc<Self>> {
        Origin::current().agent?.downcast().ok()
    }

    pub fn origin(self: &Rc<Self>) -> Origin {
        Origin { agent: Some(self.clone()), chain: self.chain.clone(), ..Origin::default() }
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
    pub fn shared_scope(&self, scope: &Rc<Scope>) -> Result<Rc<Scope>> {
        let mut scopes = self.scopes.borrow_mut();
        scopes.retain(|(outer, _)| outer.require_alive().is_ok());
        if let Some((_, own)) = scopes.iter().find(|(outer, _)| Rc::ptr_eq(outer, scope)) {
            return Ok(own.clone());
        }
        let own = self.scope_under(scope)?;
        scopes.push((scope.clone(), own.clone()));
        Ok(own)
    }

    pub(super) fn show(self: &Rc<Self>, event: Event) {
        self.runtime.frontend.event(self, event);
    }

    /// Tells the listeners of an awaited event about this agent.
    pub(super) async fn announce(self: &Rc<Self>, event: &str, payload: Value) {
        let origin = Origin { chain: Origin::current().chain, ..self.origin() };
        let payload = payload.merged(&object! { "agent": self.value() });
        origin.run(self.runtime.kernel.awaited(event, Some(&self.id), &payload)).await;
    }

    fn subagent_id(self: &Rc<Self>) -> Result<String> {
        let (runtime, root) = (&self.runtime, self.root());
        let agents = runtime.agents();
        if self.lineage().count() > MAX_DEPTH {
            bail!(Limit, "subagents go at most {MAX_DEPTH} deep; do this part yourself");
        }
        if agents.iter().filter(|it| it.root().id == root.id).count() > MAX_SUBAGENTS {
            bail!(
                Limit,
                "a session has at most {MAX_SUBAGENTS} subagents at once; wait for some to finish"
            );
        }
        Ok(format!("{}.{:06x}", self.id, fastrand::u32(..1 << 24)))
    }

    async fn prepare(self: &Rc<Self>, Opening { choices, mask, .. }: Opening) -> Result<()> {
        self.close_open_calls()?;
        if let Some(mask) = mask {
            self.tool_filters.add(&self.scope, "", Rc::new(mask))?;
        }
        match choices.mode {
            Some(mode) => self.set_mode(Some(&mode)).await?,
            None => self.restore_mode().await,
        }
        match choices.model {
            Some(model) => self.set_model(&model)?,
            None => self.restore_model(),
        }
        self.conceal_key();
        choices.effort.map_or(Ok(()), |effort| self.set_effort(Some(effort)))
    }

    /// Ends its turn, its subagents, and all that plugins made for it.
    pub async fn close(self: &Rc<Self>) {
        let agent = self.clone();
        if !self.closed.replace(true) {
            detached(async move {
                agent.cancel();
                agent.working.idle().await;
                agent.calls.idle().await;
                agent.announce("session/end", object! {}).await;
                agent.release().await;
            })
            .await;
        }
    }

    async fn release(&self) {
        self.closed.set(true);
        self.scope.dispose().await;
        self.log.take();
        // Each plugin that has seen the handle keeps it until its next collection, which may be far off.
        // A subagent's history stays, for the plugin that ran it to read.
        if self.parent.is_none() {
            self.history.borrow_mut().forget();
        }
        self.entered.take();
        self.scopes.take();
        self.runtime.agents.borrow_mut().remove(&self.id);
    }
}
