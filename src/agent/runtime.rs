//! What all agents of one process share.

use std::{
    cell::{OnceCell, RefCell},
    collections::BTreeMap,
    rc::Rc,
};

use tokio::sync::Mutex;

use super::{
    Agent, Frontend, ModelCatalogue, Preset, Provider, Section, Tool, pending_tools::Expected,
};
use crate::{
    kernel::{Callback, EffectList, Kernel, Origin, Registry, Value},
    model::Client,
    sandbox::{Actor, PermissionMode, Rights, Sandbox},
    session::Catalog,
};

#[derive(Clone, Default)]
pub struct Options {
    pub permissions: PermissionMode,
    /// The configuration's model, which the environment and the session override.
    pub model: Option<String>,
    pub yes: bool,
    /// The person typed the very call that is being made, so `yes` is a human answer.
    pub typed: bool,
}

pub struct Runtime {
    pub kernel: Rc<Kernel>,
    pub sandbox: Rc<Sandbox>,
    pub frontend: Rc<dyn Frontend>,
    pub options: RefCell<Options>,
    pub catalog: Catalog,
    pub client: Client,
    pub tools: Rc<Registry<Tool>>,
    pub sections: Rc<Registry<Section>>,
    pub providers: Rc<Registry<Provider>>,
    pub model_catalogue: ModelCatalogue,
    /// What plugins have found out about models, by `provider/name`.
    pub model_descriptions: Rc<Registry<Value>>,
    pub presets: Rc<Registry<Preset>>,
    /// Each catches up with saved files, so that a step need not wait for the watcher.
    pub refreshers: EffectList<Callback>,
    /// Set for a rehearsal: it runs in place of every tool, and no plugin may change anything.
    pub stand_in: OnceCell<Callback>,
    pub(super) agents: RefCell<BTreeMap<Rc<str>, Rc<Agent>>>,
    pub(super) expected: EffectList<Expected>,
    /// For questions that concern no session: one at a time.
    pub(super) asking: Mutex<()>,
}

impl Runtime {
    pub fn new(
        kernel: Rc<Kernel>,
        sandbox: Sandbox,
        frontend: Rc<dyn Frontend>,
        options: Options,
    ) -> Rc<Self> {
        Rc::new(Self {
            catalog: Catalog::new(&sandbox.places),
            model_catalogue: ModelCatalogue::new(kernel.clone(), &sandbox.places.wrench_home),
            kernel,
            sandbox: Rc::new(sandbox),
            frontend,
            options: RefCell::new(options),
            client: Client::default(),
            tools: Registry::new("tool"),
            sections: Registry::new("section"),
            providers: Registry::new("provider"),
            model_descriptions: Registry::new("model"),
            presets: Registry::new("preset"),
            refreshers: EffectList::default(),
            stand_in: OnceCell::new(),
            agents: RefCell::default(),
            expected: EffectList::default(),
            asking: Mutex::default(),
        })
    }

    pub fn agents(&self) -> Vec<Rc<Agent>> {
        self.agents.borrow().values().cloned().collect()
    }

    /// The open session of that id, or of an unambiguous start or end of it.
    pub fn opened(&self, id: &str) -> Option<Rc<Agent>> {
        let agents = self.agents.borrow();
        agents.get(id).or_else(|| agents.get(self.catalog.find(id).ok()?.as_str())).cloned()
    }

    pub async fn refresh(&self) {
        for refresher in self.refreshers.items() {
            refresher.call(Vec::new()).await.ok();
        }
    }

    /// A plugin's rights, under the limits of whatever call is running.
    pub fn actor(&self, rights: &Rc<Rights>) -> Actor {
        let mode = Agent::current()
            .map_or_else(|| self.options.borrow().permissions, |agent| agent.permissions());
        Actor {
            rights: rights.clone(),
            mode,
            read_only: Origin::current().read_only || self.stand_in.get().is_some(),
        }
    }
}
