//! What the methods of the SDK work on.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::Remote;
use crate::{
    agent::{Agent, Opening},
    app::App,
    kernel::{Gauge, Result, error, text},
};

/// The parameters of a method that takes none.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Nothing {}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Session {
    pub session: String,
}

pub struct Api {
    pub remote: Rc<Remote>,
    pub app: Rc<App>,
    pub running: Rc<Gauge>,
    /// What the command line chose for every session.
    pub(super) defaults: Opening,
    /// Stops the slash commands of each session.
    commands: RefCell<HashMap<Rc<str>, CancellationToken>>,
}

impl Api {
    /// From here on, questions are put to clients.
    pub fn open(remote: Rc<Remote>, app: Rc<App>, defaults: Opening) -> Rc<Self> {
        remote.open();
        Rc::new(Self {
            remote,
            app,
            defaults,
            running: Rc::default(),
            commands: RefCell::default(),
        })
    }

    pub(super) fn agent(&self, session: &str) -> Result<Rc<Agent>> {
        self.app.agents.get(session).ok_or_else(|| {
            let session = text::excerpt(session, 100);
            error!(NotFound, "session `{session}` is not open; use session/resume")
        })
    }

    /// Fires at the next `stop` of that agent.
    pub(super) fn command_cancellation(&self, agent: &Agent) -> CancellationToken {
        self.commands.borrow_mut().entry(agent.id.clone()).or_default().clone()
    }

    /// Stops its turn and its slash commands.
    pub fn stop(&self, agent: &Agent) {
        if let Some(commands) = self.commands.borrow_mut().remove(&agent.id) {
            commands.cancel();
        }
        agent.cancel();
    }
}
