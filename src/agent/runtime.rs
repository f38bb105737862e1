//! What all agents of one workspace share.

use std::{
    cell::{Cell, OnceCell},
    rc::Rc,
    sync::Arc,
};

use tokio::sync::Mutex;

use super::{Frontend, Preset, Tool, pending_tools::PendingTools};
use crate::{
    kernel::{Callback, EffectList, Kernel, Registry, Value},
    net::Bridge,
    provider::{Gateway, Models},
    sandbox::{PermissionMode, Sandbox},
    session::Catalog,
};

/// What the command line agreed to in advance.
#[derive(Clone, Copy, Default)]
pub struct Consent {
    pub yes: bool,
    /// The person typed the very call that is being made, so `yes` is a human answer.
    pub typed: bool,
}

/// A part of the system prompt.
pub struct Section {
    pub order: f64,
    /// Text, or a function of the agent.
    pub text: Value,
}

pub struct Runtime {
    pub kernel: Rc<Kernel>,
    pub sandbox: Rc<Sandbox>,
    pub bridge: Rc<Bridge>,
    pub frontend: Rc<dyn Frontend>,
    pub catalog: Catalog,
    pub models: Models,
    pub gateway: Gateway,
    pub tools: Rc<Registry<Tool>>,
    pub pending_tools: PendingTools,
    pub sections: Rc<Registry<Section>>,
    pub presets: Rc<Registry<Preset>>,
    /// Each catches up with saved files, so that a step need not wait for the watcher.
    pub refreshers: EffectList<Callback>,
    pub(super) consent: Consent,
    /// For questions that concern no session.
    pub(super) question_queue: Arc<Mutex<()>>,
    default_permissions: Cell<PermissionMode>,
    stand_in: OnceCell<Callback>,
}

impl Runtime {
    pub fn new(
        kernel: Rc<Kernel>,
        sandbox: Sandbox,
        frontend: Rc<dyn Frontend>,
        consent: Consent,
    ) -> Rc<Self> {
        let sandbox = Rc::new(sandbox);
        Rc::new(Self {
            catalog: Catalog::new(&sandbox.places),
            models: Models::new(&kernel, &sandbox),
            gateway: Gateway::new(&sandbox),
            kernel,
            sandbox,
            bridge: Rc::default(),
            frontend,
            tools: Registry::new("tool"),
            pending_tools: PendingTools::default(),
            sections: Registry::new("section"),
            presets: Registry::new("preset"),
            refreshers: EffectList::default(),
            consent,
            question_queue: Arc::default(),
            default_permissions: Cell::default(),
            stand_in: OnceCell::new(),
        })
    }

    /// The permission mode of new sessions, and of code that works for none.
    pub fn default_permissions(&self) -> PermissionMode {
        self.default_permissions.get()
    }

    pub fn set_default_permissions(&self, mode: PermissionMode) {
        self.default_permissions.set(mode);
    }

    /// From now on `stand_in` runs in place of every tool, and no plugin may change anything.
    pub fn replace_all_tools(&self, stand_in: Callback) {
        self.stand_in.set(stand_in).ok();
    }

    pub fn stand_in(&self) -> Option<&Callback> {
        self.stand_in.get()
    }

    pub async fn refresh(&self) {
        for refresher in self.refreshers.items() {
            refresher.call(Vec::new()).await.ok();
        }
    }
}
