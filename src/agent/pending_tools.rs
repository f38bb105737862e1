//! Tools that are on their way, and waiting for them.

use std::{rc::Rc, time::Duration};

use tokio_util::sync::{CancellationToken, DropGuard};

use super::{Agent, Runtime};
use crate::{
    files::Names,
    kernel::{Effect, Result, Scope},
};

const PATIENCE: Duration = Duration::from_secs(60);

pub(super) struct Expected {
    /// None for any.
    names: Option<Names>,
    scope: Rc<Scope>,
    over: DropGuard,
}

impl Runtime {
    pub fn expect(&self, scope: &Rc<Scope>, names: Option<Names>) -> Result<Effect> {
        let expected =
            Expected { names, scope: scope.clone(), over: CancellationToken::new().drop_guard() };
        self.expected.add(scope, "expectation", Rc::new(expected))
    }
}

impl Agent {
    /// Waits until that tool is there or no longer expected; with no name, until none is expected.
    pub async fn await_tools(&self, name: Option<&str>) {
        let runtime = &self.runtime;
        let concerns = |it: &&Rc<Expected>| {
            it.scope.serves(Some(&self.id))
                && it.names.as_ref().zip(name).is_none_or(|(names, name)| names.contains(name))
        };
        let next = || {
            let is_missing =
                name.is_none_or(|name| runtime.tools.get(name, Some(&self.id)).is_none());
            Some(
                is_missing
                    .then(|| runtime.expected.items())?
                    .iter()
                    .find(concerns)?
                    .over
                    .token()
                    .clone(),
            )
        };
        let deadline = tokio::time::Instant::now() + PATIENCE;
        while let Some(over) = next()
            && tokio::time::timeout_at(deadline, over.cancelled()).await.is_ok()
        {}
    }
}
