//! The way of a tool call, whoever makes it: checks, the gate, the run, the result.

use std::{
    cell::RefCell,
    rc::Rc,
    time::{Duration, Instant},
};

use tokio_util::sync::CancellationToken;

use super::{Agent, Event, Tool, gate::Decision};
use crate::{
    kernel::{
        Entry, Error, Json, Origin, Result, Scope, Value, bail, detached, error, object, text,
    },
    session::{Image, Record, ToolResult},
};

const MAX_RESULT: usize = 1 << 20;
const MAX_DATA: usize = 4 << 20;

#[derive(Clone, PartialEq)]
pub enum Caller {
    Model,
    User,
    Plugin(Rc<str>),
}

impl Caller {
    fn name(&self) -> &str {
        match self {
            Self::Model => "model",
            Self::User => "user",
            Self::Plugin(id) => id,
        }
    }
}

pub struct Call {
    pub id: String,
    pub name: String,
    pub args: Value,
    pub agent: Rc<Agent>,
    pub images: RefCell<Vec<Image>>,
    caller: Caller,
    parent: Option<String>,
    /// Why it cannot run, if that is known from the start.
    flaw: Option<Error>,
    /// None once it has ended.
    scopes: RefCell<Option<Scopes>>,
}

/// Scopes, each with its child that ends with the call.
type Scopes = Vec<(Rc<Scope>, Rc<Scope>)>;

/// A call that has ended, but is not yet logged.
pub(super) struct Ended {
    call: Rc<Call>,
    payload: Value,
    decision: Decision,
    result: ToolResult,
    took: Duration,
}

impl Call {
    pub(super) fn new(
        agent: &Rc<Agent>,
        caller: Caller,
        (id, name): (&str, &str),
        args: Result<Json>,
    ) -> Rc<Self> {
        let flaw = args.as_ref().err().cloned();
        let mut args = args.unwrap_or_else(|_| serde_json::json!({}));
        let tool = agent.runtime.tools.get(name, Some(&agent.id));
        tool.iter().for_each(|tool| tool.schema.conform(&mut args, tool.keep_nulls));
        Rc::new(Self {
            id: id.to_owned(),
            name: name.to_owned(),
            args: Value::from_json(args, tool.is_some_and(|tool| tool.keep_nulls)),
            agent: agent.clone(),
            images: RefCell::default(),
            caller,
            parent: Self::current().map(|call| call.id.clone()),
            flaw,
            scopes: RefCell::new(Some(Vec::new())),
        })
    }

    pub fn current() -> Option<Rc<Self>> {
        Origin::current().call?.downcast().ok()
    }

    /// The child of `scope` that ends with this call.
    pub fn scope_under(&self, scope: &Rc<Scope>) -> Result<Rc<Scope>> {
        let mut scopes = self.scopes.borrow_mut();
        let Some(scopes) = scopes.as_mut() else {
            bail!(Gone, "the call to `{}` has ended", self.name)
        };
        if let Some((_, own)) = scopes.iter().find(|(outer, _)| Rc::ptr_eq(outer, scope)) {
            return Ok(own.clone());
        }
        let own = scope.child(None)?;
        scopes.push((scope.clone(), own.clone()));
        Ok(own)
    }

    pub fn progress(&self, text: String) {
        self.agent.show(Event::ToolProgress { id: self.id.clone(), text: self.agent.redact(text) });
    }

    pub(super) async fn may_overlap(&self) -> bool {
        let Some(tool) = self.agent.runtime.tools.get(&self.name, Some(&self.agent.id)) else {
            return false;
        };
        tool.parallel
            || self.agent.runtime.kernel.clock.within(QUICK, tool.is_read_only(&self.args)).await
                == Ok(true)
    }

    /// Runs in a task of its own, which ends soon after `cancel` fires, once all that it started has.
    pub(super) fn start(
        self: Rc<Self>,
        cancel: &CancellationToken,
    ) -> impl Future<Output = Ended> + use<> {
        let cancel = cancel.clone();
        detached(async move { self.execute(&cancel).await })
    }

    async fn execute(self: Rc<Self>, cancel: &CancellationToken) -> Ended {
        let (started, args) = (Instant::now(), self.args.to_json().unwrap_or_default());
        let (id, name, caller, parent) = (
            self.id.clone(),
            self.name.clone(),
            self.caller.name().to_owned(),
            self.parent.clone(),
        );
        self.agent.show(Event::ToolCall { id, name, args: args.clone(), caller, parent });
        let origin = Origin {
            agent: Some(self.agent.clone()),
            call: Some(self.clone()),
            task_of: None,
            ..Origin::current()
        };
        let mut payload = self.payload(None, false);
        let mut decision =
            Decision::refuse("user", error!(Cancelled, "the call was stopped before it ran"));
        let attempt = origin.run(self.attempt(&args, &mut payload, &mut decision));
        let outcome = tokio::select! {
            biased;
            () = cancel.cancelled() => None,
            outcome = attempt => Some(outcome),
        };
        for (_, scope) in self.scopes.take().into_iter().flatten().rev() {
            scope.dispose().await;
        }
        let mut result = match (&decision.refusal, outcome) {
            (Some(refusal), _) => ToolResult {
                denied_by: Some(refusal.by.to_string()),
                ..self.failure(&refusal.error)
            },
            (None, Some(Ok(result))) => result,
            (None, Some(Err(error))) => self.failure(&error),
            (None, None) => self
                .failure(&error!(Cancelled, "the call was stopped while it ran; outcome unknown")),
        };
        result.asked = decision.asked;
        if result.text.len() > MAX_RESULT {
            let more = result.text.len() - MAX_RESULT;
            result.text =
                format!("{}\n[{more} more bytes were cut]", text::head(&result.text, MAX_RESULT));
        }
        Ended { call: self, payload, decision, result, took: started.elapsed() }
    }

    fn failure(&self, error: &Error) -> ToolResult {
        ToolResult::failure(&self.id, &self.name, self.agent.redact(error.to_string()))
    }

    fn payload(&self, tool: Option<&Entry<Tool>>, read_only: bool) -> Value {
        let meta = tool.map_or(object! {}, |tool| tool.meta.clone());
        object! {
            "id": self.id.as_str(),
            "name": self.name.as_str(),
            "args": self.args.clone(),
            "tool": object! {
                "plugin": tool.map_or("", |tool| &*tool.scope.owner),
                "read_only": read_only,
                "meta": meta,
            },
            "caller": self.caller.name(),
            "parent": self.parent.clone(),
            "agent": self.agent.value(),
        }
    }

    async fn attempt(
        self: &Rc<Self>,
        args: &Json,
        payload: &mut Value,
        decision: &mut Decision,
    ) -> Result<ToolResult> {
        let runtime = &self.agent.runtime;
        self.agent.await_tools(Some(&self.name)).await;
        // A tool that cannot be found may belong to any row that is in the middle of a swap.
        let owner = runtime
            .tools
            .get(&self.name, Some(&self.agent.id))
            .map(|tool| tool.scope.owner.clone());
        let rows = runtime
            .kernel
            .steady(|row| row.required.get() || owner.as_ref().is_none_or(|id| *id == row.id))
            .await;
        let (tool, read_only) = self
            .check(args)
            .await
            .inspect_err(|error| *decision = Decision::refuse("host", error.clone()))?;
        let _running = runtime.kernel.row(&tool.scope.owner).map(|row| row.activity.calls.lease());
        *payload = self.payload(Some(&tool), read_only);
        *decision = self.decide(payload, &tool.scope.owner, rows).await;
        if let Some(refusal) = &decision.refusal {
            return Err(refusal.error.clone());
        }
        let origin = Origin::current();
        let origin = Origin { read_only: origin.read_only || read_only, ..origin };
        let run = runtime.stand_in.get().unwrap_or(&tool.run);
        let returned =
            origin.run(run.call_many(vec![self.args.clone(), Value::Handle(self.clone())])).await;
        let result = returned
            .and_then(|values| self.result_of(&values))
            .unwrap_or_else(|error| self.failure(&error));
        self.rewritten(payload, result)
            .await
            .map_err(|error| error!(Failed, "the tool ran, but its result is withheld: {error}"))
    }

    async fn check(&self, args: &Json) -> Result<(Rc<Entry<Tool>>, bool)> {
        let runtime = &self.agent.runtime;
        if let Some(flaw) = &self.flaw {
            return Err(flaw.clone());
        }
        let tool = runtime.tools.find(&self.name, Some(&self.agent.id))?;
        if !self.agent.permits(&self.name) {
            bail!(Denied, "`{}` is not among the tools of this agent or its mode", self.name);
        }
        tool.schema
            .check(args)
            .map_err(|error| error.within(format_args!("the arguments of `{}`", self.name)))?;
        let read_only = runtime.kernel.clock.within(QUICK, tool.is_read_only(&self.args)).await?;
        Ok((tool, read_only))
    }

    fn result_of(&self, values: &[Value]) -> Result<ToolResult> {
        let [text, data] = [0, 1].map(|at| values.get(at).unwrap_or(&Value::Nil));
        let error = data.get("error").is_true();
        let data = (!data.is_nil())
            .then(|| data.to_json())
            .transpose()
            .map_err(|error| error.within("the result's data"))?;
        if data.as_ref().is_some_and(|data| data.to_string().len() > MAX_DATA) {
            bail!(Limit, "a result's data is at most {} MB", MAX_DATA >> 20);
        }
        let text = match text.as_text() {
            Some(text) => text.into_owned(),
            None if text.is_nil() => String::new(),
            None => text.to_json().map_err(|error| error.within("the result"))?.to_string(),
        };
        let data =
            data.map(|data| match self.agent.runtime.sandbox.env.redact(&data.to_string()) {
                std::borrow::Cow::Owned(masked) => {
                    serde_json::from_str(&masked).unwrap_or_default()
                }
                std::borrow::Cow::Borrowed(_) => data,
            });
        let (id, name, images) = (self.id.clone(), self.name.clone(), self.images.take());
        Ok(ToolResult {
            id,
            name,
            text: self.agent.redact(text),
            error,
            data,
            images,
            ..ToolResult::default()
        })
    }

    async fn rewritten(&self, payload: &Value, result: ToolResult) -> Result<ToolResult> {
        const EVENT: &str = "tools/post-execute";
        let kernel = &self.agent.runtime.kernel;
        let _steady = kernel.steady(|row| row.required.get()).await;
        if kernel.bus.listeners(EVENT, Some(&self.agent.id)).is_empty() {
            return Ok(result);
        }
        let offered = payload.clone().merged(&result_value(&result));
        let payload = kernel.waterfall(EVENT, Some(&self.agent.id), offered.clone()).await?;
        if matches!((&offered, &payload), (Value::Object(a), Value::Object(b)) if Rc::ptr_eq(a, b))
        {
            return Ok(result);
        }
        let changed =
            self.result_of(&[payload.get("text").clone(), payload.get("data").clone()])?;
        Ok(ToolResult { error: payload.get("error").is_true(), images: result.images, ..changed })
    }
}

/// For deciding whether a call is read-only.
const QUICK: Duration = Duration::from_secs(10);

fn result_value(result: &ToolResult) -> Value {
    object! { "text": result.text.as_str(), "error": result.error, "data": result.data.clone() }
}

impl Ended {
    /// Logs the result, then tells the interface and the listeners.
    pub async fn conclude(self) -> Result<ToolResult> {
        const EVENT: &str = "tools/result";
        let Self { call, payload, decision, result, took } = self;
        let (agent, kernel) = (&call.agent, &call.agent.runtime.kernel);
        let kind = if call.caller == Caller::Model { Record::Result } else { Record::CallResult };
        let logged = agent.record(kind(result.clone()));
        agent.show(Event::ToolResult(result.clone()));
        let _steady = kernel.steady(|row| row.required.get()).await;
        if !kernel.bus.listeners(EVENT, Some(&agent.id)).is_empty() {
            let more = object! {
                "decision": decision.value(),
                "result": result_value(&result),
                "ms": took.as_secs_f64() * 1000.0,
            };
            agent.announce(EVENT, payload.merged(&more)).await;
        }
        if decision.refusal.is_some_and(|refusal| refusal.ends_turn) {
            agent.cancel();
        }
        logged.map(|_| result)
    }
}

impl Agent {
    /// A call by a person or a plugin. If the caller stops waiting, it is cancelled and logged as such.
    pub async fn call(
        self: &Rc<Self>,
        caller: Caller,
        name: &str,
        args: Json,
    ) -> Result<ToolResult> {
        let call =
            Call::new(self, caller, (&format!("call_{:016x}", fastrand::u64(..)), name), Ok(args));
        let (id, name, caller, parent) =
            (call.id.clone(), name.to_owned(), call.caller.name().to_owned(), call.parent.clone());
        self.record(Record::Call { id, name, args: call.args.to_json()?, caller, parent })?;
        let (cancel, lease) = (self.cancel.borrow().child_token(), self.calls.lease());
        let _abandon = cancel.clone().drop_guard();
        detached(async move {
            let result = call.execute(&cancel).await.conclude().await;
            drop(lease);
            result
        })
        .await
    }
}
