//! One step of a turn, around its request: the context before it, and the calls that its reply asks for.

use std::{pin::pin, rc::Rc};

use futures_util::{StreamExt, stream};
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::{Agent, Call, Caller};
use crate::{
    kernel::{Error, Kind, Result, Value, error, object},
    model::call_tool,
    session::{Assistant, Record, User},
};

const SIDE_BY_SIDE: usize = 8;
const CUT_CALL: &str =
    "the reply was cut at the output limit inside this call, so it did not run; send less at once";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PreStep {
    stop: Value,
    context: Vec<Context>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Context {
    text: String,
    key: Option<String>,
}

impl Agent {
    /// Lets plugins add context. Returns why the turn must stop, if one says so.
    pub(super) async fn pre_step(self: &Rc<Self>, step: u64) -> Result<Option<String>> {
        let kernel = &self.runtime.kernel;
        let payload =
            object! { "agent": self.value(), "step": step, "context": Value::from_iter([(); 0]) };
        for listener in kernel.bus.listeners("agent/pre-step", Some(&self.id)) {
            let plugin = &listener.scope.owner;
            let answer = kernel
                .call_listener_or_report(&listener, &payload)
                .await
                .decode::<Option<PreStep>>();
            let answer = answer.inspect_err(|error| {
                kernel.report(plugin, format_args!("its answer to `agent/pre-step`: {error}"))
            });
            let PreStep { stop, context } = answer.ok().flatten().unwrap_or_default();
            for Context { text, key } in context {
                if !key.as_ref().is_some_and(|key| self.history.borrow().has_key(key))
                    && !text.trim().is_empty()
                {
                    self.record(Record::User(User {
                        text,
                        key,
                        source: Some(plugin.to_string()),
                        images: Vec::new(),
                    }))?;
                }
            }
            if !matches!(stop, Value::Nil | Value::Bool(false)) {
                return Ok(Some(format!(
                    "`{plugin}`: {}",
                    stop.as_text().unwrap_or("it gave no reason".into())
                )));
            }
        }
        Ok(None)
    }

    /// Runs the calls in order, with neighbours that are safe to overlap side by side.
    pub(super) async fn run_calls(
        self: &Rc<Self>,
        reply: &Assistant,
        cancel: &CancellationToken,
    ) -> Result<()> {
        let is_cut = |position: usize| {
            position + 1 == reply.calls.len() && reply.finish.as_deref() == Some("length")
        };
        let calls = reply.calls.iter().enumerate().map(|(position, call)| {
            let unreadable = |cause| {
                error!(
                    Invalid,
                    "the arguments are not valid JSON ({cause}), so the call did not run"
                )
            };
            let args = if is_cut(position) {
                Err(Error::new(Kind::Limit, CUT_CALL))
            } else if call.name == call_tool::NAME && !self.has_own_call_tool() {
                Err(Error::new(Kind::Invalid, call_tool::USAGE))
            } else {
                call.args().map_err(unreadable)
            };
            Call::new(self, Caller::Model, (&call.id, &call.name), args)
        });
        let mut calls = calls.peekable();
        while let Some(first) = calls.next() {
            let mut batch = vec![first];
            if calls.peek().is_some() && batch[0].may_overlap().await {
                while let Some(next) = calls.peek().cloned()
                    && next.may_overlap().await
                {
                    batch.extend(calls.next());
                }
            }
            let mut ended =
                pin!(stream::iter(batch).map(|call| call.start(cancel)).buffered(SIDE_BY_SIDE));
            while let Some(call) = ended.next().await {
                call.conclude().await.inspect_err(|_| cancel.cancel())?;
            }
        }
        Ok(())
    }
}
