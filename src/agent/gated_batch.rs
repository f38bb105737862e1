//! Several calls by a plugin, which all pass the gate before any of them runs.

use std::rc::Rc;

use tokio_util::sync::CancellationToken;

use super::{
    Agent, Caller,
    admission::{Admitted, admit},
    gate::Decision,
    pipeline::{self, Begun},
};
use crate::{
    kernel::{Error, Json, Result, bail, detached, error},
    session::ToolResult,
};

const MAX_CALLS: usize = 1000;

pub struct BatchCall {
    pub name: String,
    pub args: Json,
}

/// A call that has passed the gate, and waits for its turn.
struct Waiting {
    begun: Begun,
    admitted: Admitted,
}

/// What becomes of the calls once all have passed the gate.
#[derive(Clone, Copy)]
pub enum AfterGate {
    Run,
    /// The caller does their work by other means.
    Skip,
}

/// Raises the first refusal. Otherwise the results end with the first failure, if there is one.
pub async fn call_batch(
    agent: &Rc<Agent>,
    caller: Caller,
    calls: Vec<BatchCall>,
    after_gate: AfterGate,
) -> Result<Vec<ToolResult>> {
    if calls.len() > MAX_CALLS {
        bail!(Limit, "a batch has at most {MAX_CALLS} calls; split the work");
    }
    let cancel = agent.inbox.cancellation();
    let _cancel_if_abandoned = cancel.clone().drop_guard();
    let lease = agent.inbox.begin_call();
    let agent = agent.clone();
    detached(async move {
        let _lease = lease;
        let mut waiting = Vec::new();
        for call in calls {
            match pass_gate(&agent, &caller, call, &cancel).await {
                Ok(call) => waiting.push(call),
                Err(error) => {
                    call_off(waiting, error!(Denied, "another call of its batch was refused"))
                        .await;
                    return Err(error);
                }
            }
        }
        match after_gate {
            AfterGate::Run => run_in_order(waiting, &cancel).await,
            AfterGate::Skip => skip(waiting).await,
        }
    })
    .await
}

async fn pass_gate(
    agent: &Rc<Agent>,
    caller: &Caller,
    call: BatchCall,
    cancel: &CancellationToken,
) -> Result<Waiting> {
    let call = pipeline::logged_call(agent, caller.clone(), &call.name, call.args)?;
    let mut begun = Begun::new(call);
    let admission = begun.origin.clone().run(admit(&begun.call, &mut begun.progress));
    if let Some(Ok(admitted)) = pipeline::unless_cancelled(cancel, admission).await {
        // The next call may wait for a swap of this very plugin, which a lease would hold up.
        return Ok(Waiting { begun, admitted: Admitted { _lease: None, ..admitted } });
    }
    let result = begun.end(None).await.conclude().await?;
    Err(result.cause.map_or_else(|| error!(Denied, "{}", result.text), |cause| *cause))
}

async fn run_in_order(calls: Vec<Waiting>, cancel: &CancellationToken) -> Result<Vec<ToolResult>> {
    let mut results = Vec::new();
    let mut calls = calls.into_iter();
    while let Some(Waiting { begun, admitted }) = calls.next() {
        let work = begun.origin.clone().run(run_if_unchanged(&begun, &admitted));
        let outcome = pipeline::unless_cancelled(cancel, work).await;
        let result = begun.end(outcome).await.conclude().await;
        if !result.as_ref().is_ok_and(|result| !result.error) {
            call_off(calls, error!(Failed, "an earlier call of its batch failed")).await;
            results.push(result?);
            break;
        }
        results.push(result?);
    }
    Ok(results)
}

async fn skip(calls: Vec<Waiting>) -> Result<Vec<ToolResult>> {
    let mut results = Vec::new();
    for Waiting { begun, .. } in calls {
        let result = ToolResult {
            id: begun.call.id.clone(),
            name: begun.call.name.clone(),
            text: "Allowed, and left to its caller.".to_owned(),
            ..ToolResult::default()
        };
        results.push(begun.end(Some(Ok(result))).await.conclude().await);
    }
    results.into_iter().collect()
}

async fn run_if_unchanged(begun: &Begun, admitted: &Admitted) -> Result<ToolResult> {
    let call = &begun.call;
    let owner = &admitted.tool.scope.owner;
    let _running = call.agent.runtime.kernel.hold_steady(|row| row.id == *owner).await;
    if !call.tool().is_some_and(|tool| Rc::ptr_eq(&tool, &admitted.tool)) {
        bail!(
            Gone,
            "`{}` was replaced after the gate, so it did not run; call it again",
            call.name
        );
    }
    pipeline::perform(call, admitted, &begun.progress.events).await
}

/// Guards have seen these calls, so the log and the listeners must hear that they never ran.
async fn call_off(calls: impl IntoIterator<Item = Waiting>, reason: Error) {
    for Waiting { mut begun, .. } in calls {
        let asked = begun.progress.decision.asked;
        begun.progress.decision = Decision { asked, ..Decision::refuse("host", reason.clone()) };
        // The caller gets the error that ended the batch, which says more than one from the log.
        let _ = begun.end(None).await.conclude().await;
    }
}
