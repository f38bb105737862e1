//! The first half of a step: builds a request, gets its reply, and recovers from a refusal.
//!
//! Recovery has three stages. The client leaves out what a refusal names. Listeners of `llm/error` may
//! change something, as compaction does. Last, a refusal that names nothing is tried once with less history.

use std::{cell::RefCell, rc::Rc};

use super::{
    Agent, Event, Route,
    prefix::{WantedPreamble, is_rewrite_cheap},
};
use crate::{
    kernel::{Error, Kind, Level, Result, object},
    model::{Cause, Completion, Delta, Failure, Protocol, Refused, Request, call_tool},
    session::{Assistant, Item, Message, Parameters, Record},
};

const MAX_RECOVERIES: u32 = 3;

pub(super) enum StepReply {
    Reply(Assistant),
    /// A plugin has stopped the turn, for this reason.
    Stopped(String),
}

struct Prepared {
    route: Route,
    request: Request,
    wanted: WantedPreamble,
}

impl Agent {
    /// Gets and logs a reply. `streamed` holds its text so far, in case the turn is cancelled.
    pub(super) async fn request(
        self: &Rc<Self>,
        step: u64,
        streamed: &Rc<RefCell<String>>,
    ) -> Result<StepReply> {
        let mut attempt = 0;
        loop {
            if let Some(reason) = self.pre_step(step).await? {
                return Ok(StepReply::Stopped(reason));
            }
            let prepared = self.prepare_request().await?;
            let model = &prepared.request.model.id;
            self.show(Event::Step { step, model: model.clone() });
            let failure =
                match self.send_request(&prepared.route, &prepared.request, streamed).await {
                    Ok(completion) => return self.accept(model, completion).map(StepReply::Reply),
                    Err(failure) => failure,
                };
            attempt += 1;
            let message = self.redact(failure.message.clone());
            if attempt <= MAX_RECOVERIES && self.listeners_recover(&failure, attempt).await {
                self.show(Event::Retry { attempt, delay: 0, error: message });
                continue;
            }
            if let Some(completion) =
                self.try_with_less_history(&prepared, &failure, streamed).await?
            {
                return self.accept(model, completion).map(StepReply::Reply);
            }
            if !matches!(failure.cause, Cause::Transient | Cause::Fatal) {
                self.record(Record::Refusal)?;
            }
            return Err(Error::new(Kind::Raised, format!("{model}: {message}")));
        }
    }

    async fn send_request(
        self: &Rc<Self>,
        route: &Route,
        request: &Request,
        streamed: &Rc<RefCell<String>>,
    ) -> Result<Completion, Failure> {
        let outcome = self.runtime.complete(route, request, self.streamer(streamed)).await;
        streamed.take();
        outcome
    }

    async fn listeners_recover(self: &Rc<Self>, failure: &Failure, attempt: u32) -> bool {
        let payload = object! {
            "agent": self.value(),
            "kind": failure.cause.kind(),
            "message": self.redact(failure.message.clone()),
            "status": failure.status.map(u32::from),
            "attempt": attempt,
        };
        let answer = self.runtime.kernel.serial("llm/error", Some(&self.id), &payload).await;
        answer.is_some_and(|(_, answer)| answer.get("retry").is_true())
    }

    /// History changes only if the shorter request succeeds.
    async fn try_with_less_history(
        self: &Rc<Self>,
        prepared: &Prepared,
        failure: &Failure,
        streamed: &Rc<RefCell<String>>,
    ) -> Result<Option<Completion>> {
        // A refusal by policy is first taken as one of the newest message. If the next turn gets it too,
        // the cause lies in history.
        let has_stuck = failure.cause == Cause::Policy && self.history.borrow().is_stuck;
        if failure.cause != Cause::Refused && !failure.is_guess && !has_stuck {
            return Ok(None);
        }
        let Some(messages) = self.history.borrow().cut() else { return Ok(None) };
        let last = self.history.borrow().items.len() - 1;
        let replacement = self.history.borrow().replacement(0..=last, messages.clone())?;
        let seq = self.next_seq();
        let before: u64 = prepared.request.history.iter().map(|item| item.message.tokens()).sum();
        let after: u64 = messages.iter().map(Message::tokens).sum();
        let history =
            messages.into_iter().enumerate().map(|(part, message)| Item::new(seq, part, message));
        let request = Request {
            preamble: prepared.wanted.to_prefix(),
            history: history.collect(),
            size: prepared.request.size.saturating_sub(before.saturating_sub(after)),
            ..prepared.request.clone()
        };
        let Ok(completion) = self.send_request(&prepared.route, &request, streamed).await else {
            return Ok(None);
        };

        self.record(replacement)?;
        let records = prepared.wanted.rewrite(&self.history.borrow().preamble);
        self.record_all(records)?;
        let notice = format!(
            "{}: the request was refused, and went through with less history, so the model no longer sees the \
             rest. The session's log has all of it ({})",
            request.model.id, failure.message
        );
        self.runtime.kernel.notify(Level::Warning, self.redact(notice));
        Ok(Some(completion))
    }

    /// Logs what a model's server refused, so that it is not sent again, and tells the user.
    fn record_refusals(self: &Rc<Self>, model: &str, refusals: Vec<Refused>) -> Result<()> {
        for Refused { shed, error } in refusals {
            let notice = format!("{model} refused {shed} ({error})");
            self.record(Record::Shed { model: model.to_owned(), what: shed, error })?;
            self.runtime.kernel.notify(Level::Warning, self.redact(notice));
        }
        Ok(())
    }

    fn record_all(self: &Rc<Self>, records: Vec<Record>) -> Result<()> {
        for record in records {
            self.record(record)?;
        }
        Ok(())
    }

    fn accept(
        self: &Rc<Self>,
        model: &str,
        Completion { mut reply, refused }: Completion,
    ) -> Result<Assistant> {
        self.record_refusals(model, refused)?;
        if !self.has_own_call_tool() {
            reply.calls.iter_mut().for_each(call_tool::unwrap);
        }
        self.record(Record::Assistant(reply.clone()))?;
        self.show(Event::Message { text: self.redact(reply.text.clone()), usage: reply.usage });
        let kernel = &self.runtime.kernel;
        match reply.finish.as_deref() {
            None | Some("pause_turn") => {}
            Some("length") => {
                kernel.notify(Level::Warning, "the reply was cut at the output limit")
            }
            Some(other) => kernel.notify(Level::Warning, format!("the reply ended with `{other}`")),
        }
        Ok(reply)
    }

    /// Whether a plugin has a tool of that name, to which Wrench's gives way.
    pub(super) fn has_own_call_tool(&self) -> bool {
        self.runtime.tools.get(call_tool::NAME, Some(&self.id)).is_some()
    }

    fn streamer(self: &Rc<Self>, streamed: &Rc<RefCell<String>>) -> Rc<dyn Fn(Delta<'_>)> {
        let agent = self.clone();
        let streamed = streamed.clone();
        Rc::new(move |delta| match delta {
            Delta::Text(piece) => {
                *streamed.borrow_mut() += piece;
                agent.show(Event::Text { delta: piece.to_owned() });
            }
            Delta::Reasoning(piece) => agent.show(Event::Reasoning { delta: piece.to_owned() }),
            Delta::Retry { failure, attempt, delay } => {
                streamed.take();
                let error = agent.redact(failure.message.clone());
                agent.show(Event::Retry { attempt, delay: delay.as_millis() as u64, error });
            }
        })
    }

    /// Builds the request, and logs whatever in it differs from the last one.
    async fn prepare_request(self: &Rc<Self>) -> Result<Prepared> {
        let runtime = &self.runtime;
        let _steady = runtime.kernel.steady(|_| true).await;
        let sections: Vec<String> =
            self.sections().await.into_iter().map(|(_, text)| text).collect();
        let tools = self.offered();
        let parameters = self.parameters().await?;
        let (provider, model) = runtime.model(&parameters.model, Some(&self.id))?;
        let route = runtime.route(&provider)?;

        // A plugin that plays a provider is taken to have no cache, unless it says so.
        let cache_ttl = model.settings.cache_ttl.or(matches!(route, Route::Plugin(_)).then_some(0));
        let extensible = cache_ttl != Some(0)
            && !tools.is_empty()
            && self.permits(call_tool::NAME)
            && !self.has_own_call_tool();
        let wanted = WantedPreamble { prompt: sections.join("\n\n"), tools, extensible };

        if self.history.borrow().parameters != parameters {
            self.record(Record::Parameters(parameters.clone()))?;
        }
        self.close_open_calls()?;
        self.drop_stale_signatures(&route)?;
        let is_cheap = is_rewrite_cheap(&self.history.borrow(), cache_ttl);
        let records = wanted.records(&self.history.borrow().preamble, is_cheap);
        self.record_all(records)?;
        self.drop_stale_signatures(&route)?;

        let history = self.history.borrow();
        let request = Request {
            sheds: history.sheds(&model.id),
            model,
            parameters,
            session: self.id.to_string(),
            preamble: history.preamble.clone(),
            history: history.items.clone(),
            size: history.context(),
        };
        Ok(Prepared { route, request, wanted })
    }

    /// Anthropic signs thinking together with all that came before it.
    fn drop_stale_signatures(self: &Rc<Self>, route: &Route) -> Result<()> {
        let signs_prefix =
            matches!(route, Route::Server(endpoint) if endpoint.protocol == Protocol::Messages);
        if signs_prefix && self.history.borrow().stale_signatures {
            self.record(Record::DropReasoning)?;
        }
        Ok(())
    }

    async fn parameters(self: &Rc<Self>) -> Result<Parameters> {
        let runtime = &self.runtime;
        let model = self.model()?;
        let payload =
            object! { "agent": self.value(), "model": model.as_str(), "effort": self.effort() };
        let changed =
            runtime.kernel.waterfall("llm/request", Some(&self.id), payload.clone()).await;
        let fallback = |error: Error| {
            runtime.kernel.notify(Level::Error, format!("`llm/request` is ignored: {error}"));
            payload.decode()
        };
        let mut parameters: Parameters =
            changed.and_then(|changed| changed.decode()).or_else(fallback)?;
        if parameters.model != model {
            parameters.model = runtime.qualify(&parameters.model, Some(&model), Some(&self.id))?;
        }
        Ok(parameters)
    }
}
