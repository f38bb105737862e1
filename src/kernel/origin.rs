//! On whose behalf the current code runs. It follows a call through services, handles and tasks.

use std::{any::Any, rc::Rc};

use super::{Result, bail};

const MAX_CHAIN: usize = 48;

/// Moments at which waiting for a tool or for the lifecycle queue would be waiting for oneself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Apply,
    Undo,
    Guard,
}

#[derive(Clone, Default)]
pub struct Origin {
    /// The plugins that the call has passed through, outermost first.
    pub chain: Vec<Rc<str>>,
    pub agent: Option<Rc<dyn Any>>,
    pub call: Option<Rc<dyn Any>>,
    pub read_only: bool,
    pub phase: Option<Phase>,
    /// The plugin whose background task this is. An unload does not wait for those.
    pub task_of: Option<Rc<str>>,
}

tokio::task_local! {
    static ORIGIN: Origin;
}

impl Origin {
    pub fn current() -> Self {
        ORIGIN.try_with(Clone::clone).unwrap_or_default()
    }

    pub fn during(phase: Phase) -> Self {
        Self { phase: Some(phase), ..Self::default() }
    }

    pub fn run<F: Future>(self, work: F) -> impl Future<Output = F::Output> + use<F> {
        ORIGIN.scope(self, work)
    }

    pub fn enter<T>(self, work: impl FnOnce() -> T) -> T {
        ORIGIN.sync_scope(self, work)
    }

    pub fn through(mut self, plugin: &Rc<str>) -> Result<Self> {
        if self.chain.len() >= MAX_CHAIN {
            bail!(Limit, "calls between plugins are nested {MAX_CHAIN} deep; look for a loop");
        }
        self.chain.push(plugin.clone());
        Ok(self)
    }

    /// Refuses `action` in an `apply`, an undo or a guard.
    pub fn require_free(&self, action: &str) -> Result<()> {
        let moment = match self.phase {
            None => return Ok(()),
            Some(Phase::Apply) => "`apply`",
            Some(Phase::Undo) => "an undo",
            Some(Phase::Guard) => "a guard",
        };
        bail!(Invalid, "cannot {action} from {moment}; do it in a tool, a command or ctx.spawn")
    }
}
