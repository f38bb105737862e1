//! One step of a turn: a request, and the calls that its reply asks for.

use std::{cell::RefCell, pin::pin, rc::Rc};

use futures_util::{StreamExt, stream};
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::{Agent, Call, Caller, Event, Route, Tool};
use crate::{
    kernel::{Error, Kind, Level, Result, Value, error, object},
    model::{Cause, Delta, Protocol, Request},
    session::{Assistant, Parameters, Record, User},
};

const SIDE_BY_SIDE: usize = 8;
const MAX_RECOVERIES: u32 = 3;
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
        let payload = object! { "agent": self.value(), "step": step, "context": Value::from_iter([(); 0]) };
        for listener in kernel.bus.listeners("agent/pre-step", Some(&self.id)) {
            let plugin = &listener.scope.owner;
            let answer = kernel.consult(&listener, &payload).await.decode::<Option<PreStep>>();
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

    /// Gets and logs a reply. `streamed` holds its text so far, in case the turn is cancelled.
    pub(super) async fn request(
        self: &Rc<Self>,
        step: u64,
        streamed: &Rc<RefCell<String>>,
    ) -> Result<Assistant> {
        let mut attempt = 0;
        loop {
            let (route, request) = self.assemble().await?;
            self.show(Event::Step { step, model: request.model.id.clone() });
            let outcome = self.runtime.complete(&route, &request, self.streamer(streamed)).await;
            streamed.take();
            let failure = match outcome {
                Ok(reply) => return self.accept(reply),
                Err(failure) => failure,
            };
            attempt += 1;
            let message = self.mask(failure.message);
            let payload = object! {
                "agent": self.value(),
                "kind": if failure.cause == Cause::Signature { "fatal".into() } else { Value::of(&failure.cause) },
                "message": message.as_str(),
                "status": failure.status.map(u32::from),
                "attempt": attempt,
            };
            let recovered = match failure.cause {
                Cause::Signature if attempt == 1 => self.record(Record::DropReasoning).map(|_| true)?,
                _ if attempt > MAX_RECOVERIES => false,
                _ => self
                    .runtime
                    .kernel
                    .serial("llm/error", Some(&self.id), &payload)
                    .await
                    .is_some_and(|(_, it)| it.get("retry").is_true()),
            };
            if !recovered {
                return Err(Error::new(Kind::Raised, format!("{}: {message}", request.model.id)));
            }
            self.show(Event::Retry { attempt, delay: 0, error: message });
            self.pre_step(step).await?;
        }
    }

    fn accept(self: &Rc<Self>, reply: Assistant) -> Result<Assistant> {
        self.record(Record::Assistant(reply.clone()))?;
        self.show(Event::Message { text: self.mask(reply.text.clone()), usage: reply.usage });
        match reply.finish.as_deref() {
            None | Some("pause_turn") => {}
            Some("length") => {
                self.runtime.kernel.notify(Level::Warning, "the reply was cut at the output limit")
            }
            Some(other) => {
                self.runtime.kernel.notify(Level::Warning, format!("the reply ended with `{other}`"))
            }
        }
        Ok(reply)
    }

    fn streamer(self: &Rc<Self>, streamed: &Rc<RefCell<String>>) -> Rc<dyn Fn(Delta<'_>)> {
        let (agent, streamed) = (self.clone(), streamed.clone());
        Rc::new(move |delta| match delta {
            Delta::Text(piece) => {
                *streamed.borrow_mut() += piece;
                agent.show(Event::Text { delta: piece.to_owned() });
            }
            Delta::Reasoning(piece) => agent.show(Event::Reasoning { delta: piece.to_owned() }),
            Delta::Retry { failure, attempt, delay } => {
                streamed.take();
                agent.show(Event::Retry {
                    attempt,
                    delay: delay.as_millis() as u64,
                    error: agent.mask(failure.message.clone()),
                });
            }
        })
    }

    /// Builds the request, and logs whatever in it differs from the last one.
    async fn assemble(self: &Rc<Self>) -> Result<(Route, Request)> {
        let runtime = &self.runtime;
        let _steady = runtime.kernel.steady(|_| true).await;
        let system = self.sections().await.into_iter().map(|(_, text)| text).collect::<Vec<_>>().join("\n\n");
        let tools = self.offered();
        let parameters = self.parameters().await?;
        let (provider, model) = runtime.model(&parameters.model, Some(&self.id))?;
        let route = runtime.route(&provider)?;

        let changes = {
            let history = self.history.borrow();
            let is_logged = tools.len() == history.tools.schemas.len()
                && tools.iter().zip(&history.tools.schemas).all(|(tool, schema)| Tool::fits(tool, schema));
            [
                (history.prompt != system).then(|| Record::Prompt { text: system.clone() }),
                (!is_logged)
                    .then(|| Record::Tools { tools: tools.iter().map(|it| Tool::schema_of(it)).collect() }),
                (history.parameters != parameters).then(|| Record::Parameters(parameters.clone())),
            ]
        };
        changes.into_iter().flatten().try_for_each(|record| self.record(record).map(drop))?;
        self.close_open_calls()?;
        let binds_prefix =
            matches!(&route, Route::Server(endpoint) if endpoint.protocol == Protocol::Messages);
        if binds_prefix && self.history.borrow().stale_signatures {
            self.record(Record::DropReasoning)?;
        }
        let logged = self.history.borrow();
        let (history, tools, size) = (logged.items.clone(), logged.tools.clone(), logged.context());
        Ok((route, Request { model, parameters, session: self.id.to_string(), system, tools, history, size }))
    }

    async fn parameters(self: &Rc<Self>) -> Result<Parameters> {
        let (runtime, model) = (&self.runtime, self.model()?);
        let payload = object! { "agent": self.value(), "model": model.as_str(), "effort": self.effort() };
        let changed = runtime.kernel.waterfall("llm/request", Some(&self.id), payload.clone()).await;
        let fallback = |error: Error| {
            runtime.kernel.notify(Level::Error, format!("`llm/request` is ignored: {error}"));
            payload.decode()
        };
        let mut parameters: Parameters = changed.and_then(|changed| changed.decode()).or_else(fallback)?;
        if parameters.model != model {
            parameters.model = runtime.qualify(&parameters.model, Some(&model), Some(&self.id))?;
        }
        Ok(parameters)
    }

    /// Runs the calls in order, with neighbours that are safe to overlap side by side.
    pub(super) async fn run_calls(
        self: &Rc<Self>,
        reply: &Assistant,
        cancel: &CancellationToken,
    ) -> Result<()> {
        let is_cut =
            |position: usize| position + 1 == reply.calls.len() && reply.finish.as_deref() == Some("length");
        let calls = reply.calls.iter().enumerate().map(|(position, call)| {
            let unreadable = |cause| {
                error!(Invalid, "the arguments are not valid JSON ({cause}), so the call did not run")
            };
            let args = match is_cut(position) {
                true => Err(Error::new(Kind::Limit, CUT_CALL)),
                false => call.args().map_err(unreadable),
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
            let mut ended = pin!(stream::iter(batch).map(|call| call.start(cancel)).buffered(SIDE_BY_SIDE));
            while let Some(call) = ended.next().await {
                call.conclude().await.inspect_err(|_| cancel.cancel())?;
            }
        }
        Ok(())
    }
}
