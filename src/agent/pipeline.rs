//! The way of a tool call, whoever makes it: the checks, the gate, `tools/before-run`, the tool's `run`,
//! `tools/post-execute`, the log, and `tools/result`.

use std::{
    rc::Rc,
    time::{Duration, Instant},
};

use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{
    Agent, Call, Caller, Event, Tool, events,
    gate::{self, Decision},
};
use crate::{
    kernel::{Entry, Error, Json, Origin, Result, Row, Value, bail, detached, error, object, text},
    session::{Image, Record, ToolResult},
};

const MAX_RESULT: usize = 1 << 20;
const MAX_DATA: usize = 4 << 20;
/// How long a cancelled call waits for the listeners of `tools/post-execute`.
const CANCELLED_REVIEW_TIMEOUT: Duration = Duration::from_secs(2);

/// A call by a person or a plugin. If the caller stops waiting, it is cancelled and logged as such.
pub async fn call_tool(
    agent: &Rc<Agent>,
    caller: Caller,
    name: &str,
    args: Json,
) -> Result<ToolResult> {
    let id = format!("call_{:016x}", fastrand::u64(..));
    let call = Call::new(agent, caller, &id, name, Ok(args));
    agent.journal.record(Record::Call {
        id,
        name: name.to_owned(),
        args: call.args.to_json()?,
        caller: call.caller.name().to_owned(),
        parent: call.parent.clone(),
    })?;
    let cancel = agent.inbox.cancellation();
    let _cancel_if_abandoned = cancel.clone().drop_guard();
    let lease = agent.inbox.begin_call();
    detached(async move {
        let _lease = lease;
        execute(call, cancel).await.conclude().await
    })
    .await
}

/// A call that has passed the host's own checks.
struct Checked {
    tool: Rc<Entry<Tool>>,
    read_only: bool,
}

/// How far a call has come. It outlasts the work, which a cancellation drops at any point.
struct Progress {
    payload: Value,
    decision: Decision,
}

/// A call that has ended, but is not yet logged.
pub(super) struct Ended {
    call: Rc<Call>,
    progress: Progress,
    result: ToolResult,
    took: Duration,
}

/// Ends soon after `cancel` fires, once all that the call started has.
pub(super) async fn execute(call: Rc<Call>, cancel: CancellationToken) -> Ended {
    let started = Instant::now();
    let args = call.args.to_json().unwrap_or_default();
    call.agent.show(Event::ToolCall {
        id: call.id.clone(),
        name: call.name.clone(),
        args: args.clone(),
        caller: call.caller.name().to_owned(),
        parent: call.parent.clone(),
    });
    let mut progress = Progress {
        payload: payload(&call, None),
        decision: Decision::refuse("user", error!(Cancelled, "the call was stopped before it ran")),
    };
    let origin = Origin::current().for_agent(call.agent.clone()).in_call(call.clone());
    let outcome = tokio::select! {
        biased;
        () = cancel.cancelled() => None,
        outcome = origin.clone().run(attempt(&call, &args, &mut progress)) => Some(outcome),
    };
    call.end_scopes().await;
    let output = call.end_output();
    let outcome = match outcome {
        Some(outcome) => outcome,
        None => origin.run(cancelled(&call, &progress.payload, output)).await,
    };

    let mut result = match &progress.decision.refusal {
        Some(refusal) => {
            ToolResult { denied_by: Some(refusal.by.to_string()), ..failure(&call, &refusal.error) }
        }
        None => outcome.unwrap_or_else(|error| failure(&call, &error)),
    };
    result.asked = progress.decision.asked;
    if result.text.len() > MAX_RESULT {
        let more = result.text.len() - MAX_RESULT;
        let kept = text::head(&result.text, MAX_RESULT);
        result.text = format!("{kept}\n[{more} more bytes were cut]");
    }
    Ended { call, progress, result, took: started.elapsed() }
}

/// Listeners may keep things from the model, so the output is added only if they have seen it.
async fn cancelled(call: &Call, payload: &Value, output: Option<String>) -> Result<ToolResult> {
    let stopped = error!(Cancelled, "the call was stopped while it ran; outcome unknown");
    let Some(output) = output else { return Err(stopped) };
    let result = failure(call, &error!(Cancelled, "{}\n{output}", stopped.message));
    match timeout(CANCELLED_REVIEW_TIMEOUT, post_execute(call, payload, result)).await {
        Ok(Ok(result)) => Ok(ToolResult { error: true, ..result }),
        _ => Err(stopped),
    }
}

async fn attempt(call: &Rc<Call>, args: &Json, progress: &mut Progress) -> Result<ToolResult> {
    let agent = &call.agent;
    let kernel = &agent.runtime.kernel;
    agent.await_tools(Some(&call.name)).await;
    // A tool that cannot be found may belong to any row that is in the middle of a swap.
    let owner = call.tool().map(|tool| tool.scope.owner.clone());
    let may_own = |id: &Rc<str>| owner.as_ref().is_none_or(|owner| owner == id);
    // Any such row may also be a listener of `tools/before-run`. Only a call that no plugin is waiting for
    // can afford to wait for them all.
    let is_outermost = call.caller == Caller::Model && agent.parent.is_none();
    let matters =
        |row: &Row| row.required.get() || may_own(&row.id) || is_outermost && row.swapping.get();
    let rows = kernel.hold_steady(matters).await;

    let checked = match check(call, args).await {
        Ok(checked) => checked,
        Err(error) => {
            progress.decision = Decision::refuse("host", error.clone());
            return Err(error);
        }
    };
    let plugin = &checked.tool.scope.owner;
    let _running = kernel.row(plugin).map(|row| row.activity.calls.lease());
    progress.payload = payload(call, Some(&checked));
    progress.decision = gate::decide(call, &progress.payload, plugin, rows).await;
    if let Some(refusal) = &progress.decision.refusal {
        return Err(refusal.error.clone());
    }

    let listeners = kernel.bus.awaited(events::BEFORE_RUN, Some(&agent.id), &progress.payload);
    Origin::current().in_guard().run(listeners).await;
    let result = run(call, &checked).await.unwrap_or_else(|error| failure(call, &error));
    post_execute(call, &progress.payload, result)
        .await
        .map_err(|error| error!(Failed, "the tool ran, but its result is withheld: {error}"))
}

async fn check(call: &Call, args: &Json) -> Result<Checked> {
    if let Some(flaw) = &call.flaw {
        return Err(flaw.clone());
    }
    let name = &call.name;
    let tool = call.agent.runtime.tools.find(name, Some(&call.agent.id))?;
    if !call.agent.access.permits(name) {
        bail!(Denied, "`{name}` is not among the tools of this agent or its mode");
    }
    tool.schema.check(args).map_err(|it| it.within(format_args!("the arguments of `{name}`")))?;
    let read_only = tool.is_read_only(&call.args).await?;
    let touches = tool.touches(&call.args).await?;
    call.touches.replace(Value::of(&touches));
    Ok(Checked { tool, read_only })
}

async fn run(call: &Rc<Call>, checked: &Checked) -> Result<ToolResult> {
    let origin = if checked.read_only { Origin::current().read_only() } else { Origin::current() };
    let function = call.agent.runtime.stand_in().unwrap_or(&checked.tool.run);
    let arguments = vec![call.args.clone(), Value::Handle(call.clone())];
    let mut returned = origin.run(function.call_many(arguments)).await?.into_iter();
    let text = returned.next().unwrap_or_default();
    let data = returned.next().unwrap_or_default();
    let result = result_of(call, &text, &data)?;
    if call.caller != Caller::Model {
        return Ok(ToolResult { images: call.take_images(), ..result });
    }
    Ok(ToolResult { images: Image::fit_all(call.take_images()).await?, ..result })
}

async fn post_execute(call: &Call, payload: &Value, result: ToolResult) -> Result<ToolResult> {
    let kernel = &call.agent.runtime.kernel;
    let agent = Some(&*call.agent.id);
    let _steady = kernel.hold_steady(|row| row.required.get()).await;
    if kernel.bus.listeners(events::POST_EXECUTE, agent).is_empty() {
        return Ok(result);
    }
    let offered = payload.clone().merged(&result_value(&result));
    let changed = kernel.bus.waterfall(events::POST_EXECUTE, agent, offered.clone()).await?;
    if matches!((&offered, &changed), (Value::Object(a), Value::Object(b)) if Rc::ptr_eq(a, b)) {
        return Ok(result);
    }
    let rewritten = result_of(call, changed.get("text"), changed.get("data"))?;
    // An error that a listener has only added to keeps its kind.
    let cause =
        result.cause.zip(rewritten.text.strip_prefix(&result.text)).map(|(mut cause, added)| {
            cause.message += added;
            cause
        });
    Ok(ToolResult {
        error: changed.get("error").is_true(),
        cause,
        images: result.images,
        ..rewritten
    })
}

/// `ToolEvent` in the Lua API.
fn payload(call: &Call, checked: Option<&Checked>) -> Value {
    let tool = match checked {
        Some(Checked { tool, read_only }) => object! {
            "plugin": &*tool.scope.owner,
            "read_only": *read_only,
            "meta": tool.meta.clone(),
            "touches": call.touches.borrow().clone(),
        },
        None => object! { "plugin": "", "read_only": false, "meta": object! {} },
    };
    object! {
        "id": call.id.as_str(),
        "name": call.name.as_str(),
        "args": call.args.clone(),
        "tool": tool,
        "caller": call.caller.name(),
        "parent": call.parent.clone(),
        "agent": call.agent.value(),
    }
}

fn failure(call: &Call, error: &Error) -> ToolResult {
    let error = Error { message: call.agent.redact(error.message.clone()), ..error.clone() };
    let result = ToolResult::failure(&call.id, &call.name, &error);
    ToolResult { cause: Some(Box::new(error)), ..result }
}

fn result_of(call: &Call, text: &Value, data: &Value) -> Result<ToolResult> {
    let error = data.get("error").is_true();
    let mut data = data.to_json().map_err(|error| error.within("the result's data"))?;
    if data.to_string().len() > MAX_DATA {
        bail!(Limit, "a result's data is at most {} MB", MAX_DATA >> 20);
    }
    call.agent.runtime.sandbox.env.redact_json(&mut data);
    let text = match text.as_text() {
        Some(text) => text.into_owned(),
        None if text.is_nil() => String::new(),
        None => text.to_json().map_err(|error| error.within("the result"))?.to_string(),
    };
    Ok(ToolResult {
        id: call.id.clone(),
        name: call.name.clone(),
        text: call.agent.redact(text),
        error,
        data: Some(data).filter(|data| !data.is_null()),
        ..ToolResult::default()
    })
}

fn result_value(result: &ToolResult) -> Value {
    object! { "text": result.text.as_str(), "error": result.error, "data": result.data.clone() }
}

impl Ended {
    /// Logs the result, then tells the interface and the listeners.
    pub async fn conclude(self) -> Result<ToolResult> {
        let Self { call, progress: Progress { payload, decision }, result, took } = self;
        let agent = &call.agent;
        let kernel = &agent.runtime.kernel;
        let record = if call.caller == Caller::Model { Record::Result } else { Record::CallResult };
        let logged = agent.journal.record(record(ToolResult { cause: None, ..result.clone() }));
        agent.show(Event::ToolResult(result.clone()));
        // A subagent may be closing because its plugin is, in the very swap that this would wait for.
        let _steady = tokio::select! {
            biased;
            rows = kernel.hold_steady(|row| row.required.get()) => rows,
            () = agent.inbox.closing(), if agent.parent.is_some() => Vec::new(),
        };
        if !kernel.bus.listeners(events::TOOL_RESULT, Some(&agent.id)).is_empty() {
            let more = object! {
                "decision": decision.value(),
                "result": result_value(&result),
                "ms": took.as_secs_f64() * 1000.0,
            };
            agent.announce(events::TOOL_RESULT, payload.merged(&more)).await;
        }
        if decision.refusal.is_some_and(|refusal| refusal.ends_turn) {
            agent.cancel();
        }
        logged.map(|_| result)
    }
}
