//! The agents that are open, and the opening of another.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use super::{Agent, Event, Runtime, ToolFilter, events, handle::Parts, modes};
use crate::{
    kernel::{Level, Result, bail, object},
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
    pub tools: Option<ToolFilter>,
    pub max_steps: Option<u64>,
    /// A folder of the parent's workspace, to be this agent's.
    pub cwd: Option<String>,
}

#[derive(Default)]
struct Table {
    agents: BTreeMap<Rc<str>, Rc<Agent>>,
    /// Those for which `session/start` has fired.
    started: BTreeSet<Rc<str>>,
}

pub struct Agents {
    runtime: Rc<Runtime>,
    table: Rc<RefCell<Table>>,
}

impl Agents {
    pub fn new(runtime: Rc<Runtime>) -> Self {
        Self { runtime, table: Rc::default() }
    }

    pub fn list(&self) -> Vec<Rc<Agent>> {
        self.table.borrow().agents.values().cloned().collect()
    }

    pub fn has_started(&self, agent: &Agent) -> bool {
        self.table.borrow().started.contains(&agent.id)
    }

    /// The open session of that id, or of an unambiguous start or end of it.
    pub fn get(&self, id: &str) -> Option<Rc<Agent>> {
        let agents = &self.table.borrow().agents;
        agents.get(id).or_else(|| agents.get(self.runtime.catalog.find(id).ok()?.as_str())).cloned()
    }

    pub async fn open(&self, opening: Opening) -> Result<Rc<Agent>> {
        if let Start::Resume(id) = &opening.start
            && let Some(agent) = self.get(id)
        {
            return Ok(agent);
        }
        let agent = Agent::new(&self.runtime, self.parts(&opening)?);
        self.insert(&agent)?;
        if let Err(error) = configure(&agent, opening).await {
            agent.release().await;
            return Err(error);
        }
        agent.show(Event::Session { resumed: agent.resumed });
        self.table.borrow_mut().started.insert(agent.id.clone());
        agent.announce(events::SESSION_START, object! { "resumed": agent.resumed }).await;
        Ok(agent)
    }

    fn insert(&self, agent: &Rc<Agent>) -> Result<()> {
        let table = self.table.clone();
        let id = agent.id.clone();
        // The first effect is undone last, so the agent is listed while the others are.
        agent.scope.effect("", move || {
            let mut table = table.borrow_mut();
            table.agents.remove(&id);
            table.started.remove(&id);
        })?;
        self.table.borrow_mut().agents.insert(agent.id.clone(), agent.clone());
        Ok(())
    }

    fn parts(&self, opening: &Opening) -> Result<Parts> {
        if self.table.borrow().agents.len() >= MAX_AGENTS {
            bail!(Limit, "{MAX_AGENTS} sessions are open; close some first");
        }
        let catalog = &self.runtime.catalog;
        let id = match &opening.start {
            Start::New | Start::Unlogged => catalog.new_id(),
            Start::Under(parent) => self.subagent_id(parent)?,
            Start::Resume(id) => catalog.find(id)?,
        };
        let (log, history) = match &opening.start {
            Start::Unlogged => (None, History::default()),
            Start::Resume(_) => self.read_log(&id)?,
            _ => (Some(Log::new(catalog.path(&id))), History::default()),
        };
        let (parent, inherited) = match &opening.start {
            Start::Under(parent) => (Some(parent.clone()), PermissionMode::Full),
            _ => (None, opening.carried.unwrap_or(self.runtime.default_permissions())),
        };
        let outer = parent.as_ref().map_or(&self.runtime.sandbox, |it| &it.sandbox);
        let sandbox = match &opening.cwd {
            Some(folder) => outer.narrowed(folder)?,
            None => outer.clone(),
        };
        Ok(Parts {
            id: id.into(),
            parent,
            sandbox,
            log,
            history,
            resumed: matches!(opening.start, Start::Resume(_)),
            granted: opening.permissions.map_or(inherited, |asked| asked.min(inherited)),
            max_steps: opening.max_steps,
        })
    }

    fn read_log(&self, id: &str) -> Result<(Option<Log>, History)> {
        let (log, contents) = Log::open(self.runtime.catalog.path(id))?;
        if contents.damaged > 0 {
            let path = log.path().display();
            let text = format!("{} damaged lines of {path} were passed over", contents.damaged);
            self.runtime.kernel.notify(Level::Warning, text);
        }
        Ok((Some(log), History::fold(contents.lines)))
    }

    fn subagent_id(&self, parent: &Rc<Agent>) -> Result<String> {
        if parent.lineage().count() > MAX_DEPTH {
            bail!(Limit, "subagents go at most {MAX_DEPTH} deep; do this part yourself");
        }
        let root = parent.root();
        if self.list().iter().filter(|it| it.root().id == root.id).count() > MAX_SUBAGENTS {
            bail!(
                Limit,
                "a session has at most {MAX_SUBAGENTS} subagents at once; wait for some to finish"
            );
        }
        Ok(format!("{}.{:06x}", parent.id, fastrand::u32(..1 << 24)))
    }
}

async fn configure(agent: &Rc<Agent>, Opening { choices, tools, .. }: Opening) -> Result<()> {
    agent.journal.close_open_calls()?;
    if let Some(filter) = tools {
        agent.access.restrict(&agent.scope, filter)?;
    }
    match choices.mode {
        Some(mode) => modes::set(agent, Some(&mode)).await?,
        None => modes::restore(agent).await,
    }
    match choices.model {
        Some(model) => agent.set_model(&model)?,
        None => restore_model(agent),
    }
    if let Ok(model) = agent.model() {
        agent.runtime.models.conceal_key(&model, Some(&agent.id));
    }
    if choices.effort.is_some() {
        agent.set_effort(choices.effort)?;
    }
    Ok(())
}

/// A resumed session whose provider is gone goes on with the usual model.
fn restore_model(agent: &Agent) {
    let Some(id) = agent.journal.choices().model.clone() else { return };
    if agent.runtime.models.model(&id, Some(&agent.id)).is_err() {
        agent.journal.forget_model();
        let text = format!("this session's model, {id}, is not set up; the usual one is used");
        agent.runtime.kernel.notify(Level::Warning, text);
    }
}
