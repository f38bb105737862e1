//! The event bus: listeners in a fixed order, and the ways of calling them.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    rc::Rc,
    time::{Duration, Instant},
};

use super::{Callback, Effect, Kernel, Origin, Result, Scope, Value, bail, object};

const TRACE: &str = "bus/trace";

pub struct Listener {
    pub scope: Rc<Scope>,
    pub event: String,
    pub order: f64,
    pub timeout: Duration,
    /// Also hears the subagents of its scope's agent.
    pub inherited: bool,
    pub callback: Callback,
    pub removed: Cell<bool>,
}

impl Listener {
    fn hears(&self, agent: Option<&str>) -> bool {
        let descends =
            || self.scope.audience.as_ref().zip(agent).is_some_and(|(a, id)| a.is_ancestor_of(id));
        self.scope.serves(agent) || self.inherited && descends()
    }
}

#[derive(Default)]
pub struct Bus(RefCell<HashMap<String, Vec<Rc<Listener>>>>);

impl Bus {
    pub fn on(self: &Rc<Self>, listener: Rc<Listener>) -> Result<Effect> {
        let (bus, own) = (self.clone(), listener.clone());
        let effect =
            listener.scope.effect(format!("on:{}", listener.event), move || bus.remove(&own))?;
        let mut events = self.0.borrow_mut();
        let listeners = events.entry(listener.event.clone()).or_default();
        let before = |other: &Rc<Listener>| {
            (other.order, &other.scope.owner) <= (listener.order, &listener.scope.owner)
        };
        listeners.insert(listeners.partition_point(before), listener);
        Ok(effect)
    }

    fn remove(&self, listener: &Rc<Listener>) {
        listener.removed.set(true);
        let mut events = self.0.borrow_mut();
        let Some(listeners) = events.get_mut(&listener.event) else { return };
        listeners.retain(|other| !Rc::ptr_eq(other, listener));
        if listeners.is_empty() {
            events.remove(&listener.event);
        }
    }

    pub fn listeners(&self, event: &str, agent: Option<&str>) -> Vec<Rc<Listener>> {
        let events = self.0.borrow();
        events.get(event).into_iter().flatten().filter(|it| it.hears(agent)).cloned().collect()
    }
}

impl Kernel {
    /// Calls one listener, within its deadline.
    pub async fn call_listener(
        self: &Rc<Self>,
        listener: &Listener,
        payload: &Value,
    ) -> Result<Value> {
        if listener.removed.get() {
            return Ok(Value::Nil);
        }
        let started = Instant::now();
        let call = listener.callback.call(vec![payload.clone()]);
        let answer = self.clock.within(listener.timeout, call).await;
        if listener.event != TRACE {
            self.emit(TRACE, None, || {
                object! {
                    "event": listener.event.as_str(),
                    "plugin": &*listener.scope.owner,
                    "ms": started.elapsed().as_secs_f64() * 1000.0,
                    "answer": answer.as_ref().ok().and_then(|value| value.to_json().ok()),
                    "error": answer.as_ref().err().map(ToString::to_string),
                }
            });
        }
        answer
    }

    /// Calls one listener. Its failure is reported, and counts as no answer.
    pub async fn call_listener_or_report(
        self: &Rc<Self>,
        listener: &Listener,
        payload: &Value,
    ) -> Value {
        self.call_listener(listener, payload).await.unwrap_or_else(|error| {
            self.report(
                &listener.scope.owner,
                format_args!("its `{}` listener failed: {error}", listener.event),
            );
            Value::Nil
        })
    }

    /// Tells each listener in a task of its own. `payload` is made only if there is one.
    pub fn emit(
        self: &Rc<Self>,
        event: &str,
        agent: Option<&str>,
        payload: impl FnOnce() -> Value,
    ) {
        let listeners = self.bus.listeners(event, agent);
        if listeners.is_empty() {
            return;
        }
        let payload = payload();
        for listener in listeners {
            self.spawn_listener(listener, payload.clone());
        }
    }

    pub fn spawn_listener(self: &Rc<Self>, listener: Rc<Listener>, payload: Value) {
        let (kernel, scope) = (self.clone(), listener.scope.clone());
        // Keeping the chain bounds listeners that emit to one another for ever.
        let origin = Origin { phase: None, task_of: None, ..Origin::current() };
        let told = origin
            .run(async move { drop(kernel.call_listener_or_report(&listener, &payload).await) });
        // A plugin that is unloading, or swamped, misses the event.
        scope.spawn("", told).ok();
    }

    /// Tells each listener in turn, and waits.
    pub async fn awaited(self: &Rc<Self>, event: &str, agent: Option<&str>, payload: &Value) {
        for listener in self.bus.listeners(event, agent) {
            self.call_listener_or_report(&listener, payload).await;
        }
    }

    /// The first answer that is not nil, and whose it is.
    pub async fn serial(
        self: &Rc<Self>,
        event: &str,
        agent: Option<&str>,
        payload: &Value,
    ) -> Option<(Rc<str>, Value)> {
        for listener in self.bus.listeners(event, agent) {
            let answer = self.call_listener_or_report(&listener, payload).await;
            if !answer.is_nil() {
                return Some((listener.scope.owner.clone(), answer));
            }
        }
        None
    }

    /// The payload after each listener has changed it. Stops at the first listener that fails.
    pub async fn waterfall(
        self: &Rc<Self>,
        event: &str,
        agent: Option<&str>,
        mut payload: Value,
    ) -> Result<Value> {
        for listener in self.bus.listeners(event, agent) {
            let subject = || format!("the `{event}` listener of `{}`", listener.scope.owner);
            match self
                .call_listener(&listener, &payload)
                .await
                .map_err(|error| error.within(subject()))?
            {
                Value::Nil => {}
                changes @ Value::Object(_) => payload = payload.merged(&changes),
                other => bail!(
                    Invalid,
                    "{} returned {}; return nothing, or a table of the keys to change",
                    subject(),
                    other.type_name()
                ),
            }
        }
        Ok(payload)
    }
}
