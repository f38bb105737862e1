//! The way of a tool call, whoever makes it: the checks, the gate, `tools/before-run`, the tool's `run`,
//! `tools/post-execute`, the log, and `tools/result`.

use std::{
    rc::Rc,
    time::{Duration, Instant},
};

use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{
    Agent, Call, Caller, Event,
    admission::{Admitted, Progress, admit},
    events,
};
use crate::{
    kernel::{Error, Json, Origin, Result, Value, bail, detached, error, object, text},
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
    let call = logged_call(agent, caller, name, args)?;
    let cancel = agent.inbox.cancellation();
    let _cancel_if_abandoned = cancel.clone().drop_guard();
    let lease = agent.inbox.begin_call();
    detached(async move {
        let _lease = lease;
        execute(call, cancel).await.conclude().await
    })
    .await
}

pub(super) fn logged_call(
    agent: &Rc<Agent>,
    caller: Caller,
    name: &str,
    args: Json,
) -> Result<Rc<Call>> {
    let id = format!("call_{:016x}", fastrand::u64(..));
    let call = Call::new(agent, caller, &id, name, Ok(args));
    agent.journal.record(Record::Call {
        id,
        name: name.to_owned(),
        args: call.args.to_json()?,
        caller: call.caller.name().to_owned(),
        parent: call.parent.clone(),
    })?;
    Ok(call)
}

/// A call that the interface has been told of.
pub(super) struct Begun {
    pub call: Rc<Call>,
    pub progress: Progress,
    pub origin: Origin,
    started: Instant,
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
    let mut begun = Begun::new(call);
    let work = begun.origin.clone().run(async {
        let admitted = admit(&begun.call, &mut begun.progress).await?;
        perform(&begun.call, &admitted, &begun.progress.events).await
    });
    let outcome = unless_cancelled(&cancel, work).await;
    begun.end(outcome).await
}

pub(super) async fn unless_cancelled<F: Future>(
    cancel: &CancellationToken,
    work: F,
) -> Option<F::Output> {
    tokio::select! {
        biased;
        () = cancel.cancelled() => None,
        output = work => Some(output),
    }
}

impl Begun {
    pub fn new(call: Rc<Call>) -> Self {
        let started = Instant::now();
        call.agent.show(Event::ToolCall {
            id: call.id.clone(),
            name: call.name.clone(),
            args: call.args.to_json().unwrap_or_default(),
            caller: call.caller.name().to_owned(),
            parent: call.parent.clone(),
        });
        let origin = Origin::current().for_agent(call.agent.clone()).in_call(call.clone());
        Self { progress: Progress::new(&call), call, origin, started }
    }

    /// With no `outcome`, the call was refused or cancelled.
    pub async fn end(self, outcome: Option<Result<ToolResult>>) -> Ended {
        let Self { call, progress, origin, started } = self;
        call.end_scopes().await;
        let output = call.end_output();
        let outcome = match outcome {
            Some(outcome) => outcome,
            None => origin.run(cancelled(&call, &progress.events, output)).await,
        };

        let mut result = match &progress.decision.refusal {
            Some(refusal) => ToolResult {
                denied_by: Some(refusal.by.to_string()),
                ..failure(&call, &refusal.error)
            },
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
}

/// Listeners may keep things from the model, so the output is added only if they have seen it.
async fn cancelled(call: &Call, parts: &[Value], output: Option<String>) -> Result<ToolResult> {
    let stopped = error!(Cancelled, "the call was stopped while it ran; outcome unknown");
    let Some(output) = output else { return Err(stopped) };
    let result = failure(call, &error!(Cancelled, "{}\n{output}", stopped.message));
    match timeout(CANCELLED_REVIEW_TIMEOUT, review(call, parts, result)).await {
        Ok(Ok(result)) => Ok(ToolResult { error: true, ..result }),
        _ => Err(stopped),
    }
}

/// All that follows the gate. `parts` are the call's events.
pub(super) async fn perform(
    call: &Rc<Call>,
    admitted: &Admitted,
    parts: &[Value],
) -> Result<ToolResult> {
    let agent = &call.agent;
    for part in parts {
        let listeners = agent.runtime.kernel.bus.awaited(events::BEFORE_RUN, Some(&agent.id), part);
        Origin::current().in_guard().run(listeners).await;
    }
    let mut result = run(call, admitted).await.unwrap_or_else(|error| failure(call, &error));
    if let Some(note) = admitted.checked.note.clone().filter(|_| !result.error) {
        result.text = format!("{}\n{}", result.text, agent.redact(note));
    }
    review(call, parts, result)
        .await
        .map_err(|error| error!(Failed, "the tool ran, but its result is withheld: {error}"))
}

async fn run(call: &Rc<Call>, Admitted { tool, checked, .. }: &Admitted) -> Result<ToolResult> {
    let origin = if checked.read_only { Origin::current().read_only() } else { Origin::current() };
    let function = call.agent.runtime.stand_in().unwrap_or(&tool.run);
    let arguments = vec![checked.args.clone(), Value::Handle(call.clone())];
    let mut returned = origin.run(function.call_many(arguments)).await?.into_iter();
    let text = returned.next().unwrap_or_default();
    let data = returned.next().unwrap_or_default();
    let result = result_of(call, &text, &data)?;
    if call.caller != Caller::Model {
        return Ok(ToolResult { images: call.take_images(), ..result });
    }
    Ok(ToolResult { images: Image::fit_all(call.take_images()).await?, ..result })
}

/// The one result passes the listeners once for each part. What they add for several is kept once.
async fn review(call: &Call, parts: &[Value], mut result: ToolResult) -> Result<ToolResult> {
    let [first, others @ ..] = parts else { return Ok(result) };
    result = post_execute(call, first, result).await?;
    for part in others {
        let before = result.text.clone();
        result = post_execute(call, part, result).await?;
        let is_repeated = |(ahead, behind)| before.starts_with(ahead) && before.ends_with(behind);
        if result.text.split_once(&before).is_some_and(is_repeated) {
            result.text = before;
        }
    }
    Ok(result)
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

/// A result as plugins get it.
pub fn result_value(result: &ToolResult) -> Value {
    object! { "text": result.text.as_str(), "error": result.error, "data": result.data.clone() }
}

impl Ended {
    /// Logs the result, then tells the interface and the listeners.
    pub async fn conclude(self) -> Result<ToolResult> {
        let Self { call, progress: Progress { events: parts, decision }, result, took } = self;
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
            for part in parts {
                agent.announce(events::TOOL_RESULT, part.merged(&more)).await;
            }
        }
        if decision.refusal.is_some_and(|refusal| refusal.ends_turn) {
            agent.cancel();
        }
        logged.map(|_| result)
    }
}
