//! The second half of a step: runs the calls that a reply asks for.

use std::{pin::pin, rc::Rc};

use futures_util::{StreamExt, stream};
use tokio_util::sync::CancellationToken;

use super::{Agent, Call, Caller, pipeline};
use crate::{
    kernel::{Json, Result, bail, detached, error},
    model::call_tool,
    session::{Assistant, ToolCall},
};

const MAX_SIDE_BY_SIDE: usize = 8;

/// Runs the calls in order, with neighbours that are safe to overlap side by side.
pub(super) async fn run(
    agent: &Rc<Agent>,
    reply: &Assistant,
    cancel: &CancellationToken,
) -> Result<()> {
    let was_cut = reply.finish.as_deref() == Some("length");
    let calls = reply.calls.iter().enumerate().map(|(position, call)| {
        let is_cut = was_cut && position + 1 == reply.calls.len();
        Call::new(agent, Caller::Model, &call.id, &call.name, arguments(agent, call, is_cut))
    });
    let mut calls = calls.peekable();
    while let Some(first) = calls.next() {
        let mut batch = vec![first];
        if calls.peek().is_some() && may_overlap(&batch[0]).await {
            while let Some(next) = calls.peek().cloned()
                && may_overlap(&next).await
            {
                batch.extend(calls.next());
            }
        }
        // Each has a task of its own, so that a cancelled one still ends all that it started.
        let start = |call| detached(pipeline::execute(call, cancel.clone()));
        let mut ended = pin!(stream::iter(batch).map(start).buffered(MAX_SIDE_BY_SIDE));
        while let Some(call) = ended.next().await {
            call.conclude().await.inspect_err(|_| cancel.cancel())?;
        }
    }
    Ok(())
}

fn arguments(agent: &Agent, call: &ToolCall, is_cut: bool) -> Result<Json> {
    if is_cut {
        bail!(
            Limit,
            "the reply was cut at the output limit inside this call, so it did not run; send less at once"
        );
    }
    if call.name == call_tool::NAME && !agent.has_own_call_tool() {
        bail!(Invalid, "{}", call_tool::USAGE);
    }
    call.args().map_err(|cause| {
        error!(Invalid, "the arguments are not valid JSON ({cause}), so the call did not run")
    })
}

async fn may_overlap(call: &Call) -> bool {
    let Some(tool) = call.tool() else { return false };
    tool.parallel || tool.is_read_only(&call.args).await == Ok(true)
}
