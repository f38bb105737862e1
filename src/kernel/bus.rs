//! The event bus: listeners in a fixed order, and the ways of calling them.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    fmt::Display,
    rc::Rc,
    time::{Duration, Instant},
};

use serde::de::DeserializeOwned;

use super::{Callback, Effect, Origin, Result, Scope, Value, bail, object, within};

/// Sent after each listener of any other event.
pub const TRACE: &str = "bus/trace";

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

/// The first answer to an event.
pub struct Answered {
    pub plugin: Rc<str>,
    pub value: Value,
}

/// Takes a plugin's id, and a fault of its listener that no caller will hear of.
type Reporter = Box<dyn Fn(&str, &dyn Display)>;

pub struct Bus {
    events: RefCell<HashMap<String, Vec<Rc<Listener>>>>,
    report: Reporter,
}

impl Bus {
    pub(super) fn new(report: impl Fn(&str, &dyn Display) + 'static) -> Rc<Self> {
        Rc::new(Self { events: RefCell::default(), report: Box::new(report) })
    }

    pub fn on(self: &Rc<Self>, listener: Rc<Listener>) -> Result<Effect> {
        let bus = self.clone();
        let own = listener.clone();
        let effect =
            listener.scope.effect(format!("on:{}", listener.event), move || bus.remove(&own))?;
        let mut events = self.events.borrow_mut();
        let listeners = events.entry(listener.event.clone()).or_default();
        let before = |other: &Rc<Listener>| {
            (other.order, &other.scope.owner) <= (listener.order, &listener.scope.owner)
        };
        listeners.insert(listeners.partition_point(before), listener);
        Ok(effect)
    }

    fn remove(&self, listener: &Rc<Listener>) {
        listener.removed.set(true);
        let mut events = self.events.borrow_mut();
        let Some(listeners) = events.get_mut(&listener.event) else { return };
        listeners.retain(|other| !Rc::ptr_eq(other, listener));
        if listeners.is_empty() {
            events.remove(&listener.event);
        }
    }

    pub fn listeners(&self, event: &str, agent: Option<&str>) -> Vec<Rc<Listener>> {
        let events = self.events.borrow();
        events.get(event).into_iter().flatten().filter(|it| it.hears(agent)).cloned().collect()
    }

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
        let answer = within(listener.timeout, call).await;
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
    async fn call_listener_or_report(
        self: &Rc<Self>,
        listener: &Listener,
        payload: &Value,
    ) -> Value {
        self.call_listener(listener, payload).await.unwrap_or_else(|error| {
            (self.report)(
                &listener.scope.owner,
                &format_args!("its `{}` listener failed: {error}", listener.event),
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
        let listeners = self.listeners(event, agent);
        if listeners.is_empty() {
            return;
        }
        let payload = payload();
        for listener in listeners {
            self.spawn_listener(listener, payload.clone());
        }
    }

    pub fn spawn_listener(self: &Rc<Self>, listener: Rc<Listener>, payload: Value) {
        let bus = self.clone();
        let scope = listener.scope.clone();
        let call = Origin::current().in_listener().run(async move {
            bus.call_listener_or_report(&listener, &payload).await;
        });
        // A plugin that is unloading, or swamped, misses the event.
        scope.spawn("", call).ok();
    }

    /// Calls one listener. A failure, or an answer of the wrong shape, is reported and counts as none.
    pub async fn ask<T: DeserializeOwned>(
        self: &Rc<Self>,
        listener: &Listener,
        payload: &Value,
    ) -> Option<T> {
        let answer = self.call_listener_or_report(listener, payload).await;
        answer.decode().unwrap_or_else(|error| {
            let event = &listener.event;
            (self.report)(&listener.scope.owner, &format_args!("its answer to `{event}`: {error}"));
            None
        })
    }

    /// Tells each listener in turn, and waits.
    pub async fn awaited(self: &Rc<Self>, event: &str, agent: Option<&str>, payload: &Value) {
        for listener in self.listeners(event, agent) {
            self.call_listener_or_report(&listener, payload).await;
        }
    }

    /// The first answer that is not nil.
    pub async fn serial(
        self: &Rc<Self>,
        event: &str,
        agent: Option<&str>,
        payload: &Value,
    ) -> Option<Answered> {
        for listener in self.listeners(event, agent) {
            let answer = self.call_listener_or_report(&listener, payload).await;
            if !answer.is_nil() {
                return Some(Answered { plugin: listener.scope.owner.clone(), value: answer });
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
        for listener in self.listeners(event, agent) {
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
