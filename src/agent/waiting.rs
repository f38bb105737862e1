//! Tells plugins that the user is waited for, and when that is over, however it ends.

use std::rc::Rc;

use super::{Agent, Call, Runtime, events};
use crate::kernel::object;

struct Waiting(Rc<Agent>);

impl Waiting {
    fn tell(&self, kind: Option<&str>) {
        let agent = &self.0;
        let tool = kind.and(Call::waiting()).map(|call| call.name.clone());
        let payload = || object! { "agent": agent.value(), "kind": kind, "tool": tool };
        let emit = || agent.runtime.kernel.bus.emit(events::WAITING, Some(&agent.id), payload);
        agent.origin().enter(emit);
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        self.tell(None);
    }
}

pub(super) async fn announced<T>(
    runtime: &Runtime,
    kind: &str,
    question: impl Future<Output = T>,
) -> T {
    let agent = Agent::current().filter(|_| runtime.frontend.is_interactive());
    let waiting = agent.map(|agent| Waiting(agent.root()));
    if let Some(waiting) = &waiting {
        waiting.tell(Some(kind));
    }
    question.await
}
