//! Tools that are on their way, and waiting for them.

use std::{rc::Rc, time::Duration};

use tokio::time::{Instant, timeout_at};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{
    files::Names,
    kernel::{Effect, EffectList, Result, Scope},
};

const ARRIVAL_TIMEOUT: Duration = Duration::from_secs(60);

struct Expectation {
    /// None for any.
    names: Option<Names>,
    over: DropGuard,
}

impl Expectation {
    fn covers(&self, tool: Option<&str>) -> bool {
        self.names.as_ref().zip(tool).is_none_or(|(names, tool)| names.contains(tool))
    }
}

#[derive(Default)]
pub struct PendingTools(EffectList<Expectation>);

impl PendingTools {
    pub fn expect(&self, scope: &Rc<Scope>, names: Option<Names>) -> Result<Effect> {
        let over = CancellationToken::new().drop_guard();
        self.0.add(scope, "expectation", Rc::new(Expectation { names, over }))
    }

    /// Waits until `tool` (with None, any tool) is no longer expected for `agent`, or has arrived.
    pub(super) async fn wait(
        &self,
        agent: &str,
        tool: Option<&str>,
        has_arrived: impl Fn() -> bool,
    ) {
        let deadline = Instant::now() + ARRIVAL_TIMEOUT;
        while !has_arrived() {
            let Some(over) = self.next_end(agent, tool) else { return };
            if timeout_at(deadline, over.cancelled()).await.is_err() {
                return;
            }
        }
    }

    fn next_end(&self, agent: &str, tool: Option<&str>) -> Option<CancellationToken> {
        let expected = self.0.items_for(Some(agent));
        Some(expected.iter().find(|it| it.covers(tool))?.over.token().clone())
    }
}
