//! The first half of a step: builds a request, gets its reply, and recovers from a refusal.
//!
//! Recovery has three stages. The client leaves out what a refusal names. Listeners of `llm/error` may
//! change something, as compaction does. Last, a refusal that names nothing is tried once with less history.

use std::{cell::RefCell, rc::Rc};

use super::{
    Agent, Event, events,
    pre_step::pre_step,
    prefix::{WantedPreamble, is_rewrite_cheap},
    sections,
};
use crate::{
    kernel::{Error, Kind, Level, Result, object},
    model::{Cause, Completion, Delta, Failure, Refused, Request, call_tool},
    provider::Route,
    session::{Assistant, Item, Message, Parameters, Record},
};

const MAX_RECOVERIES: u32 = 3;

pub(super) enum StepReply {
    Reply(Box<Assistant>),
    /// A plugin has stopped the turn, for this reason.
    Stopped(String),
}

struct Prepared {
    route: Route,
    request: Request,
    wanted: WantedPreamble,
}

pub(super) struct Requester<'a> {
    pub agent: &'a Rc<Agent>,
    /// The text of the reply so far, in case the turn is cancelled.
    pub streamed: &'a Rc<RefCell<String>>,
}

impl Requester<'_> {
    /// Gets and logs a reply.
    pub(super) async fn request(&self, step: u64) -> Result<StepReply> {
        let mut attempt = 0;
        loop {
            if let Some(reason) = pre_step(self.agent, step).await? {
                return Ok(StepReply::Stopped(reason));
            }
            let prepared = self.prepare_request().await?;
            let model = &prepared.request.model.id;
            self.agent.show(Event::Step { step, model: model.clone() });
            let failure = match self.send_request(&prepared.route, &prepared.request).await {
                Ok(completion) => return self.accept(model, completion),
                Err(failure) => failure,
            };
            attempt += 1;
            let message = self.agent.redact(failure.message.clone());
            if attempt <= MAX_RECOVERIES && self.listeners_recover(&failure, attempt).await {
                self.agent.show(Event::Retry { attempt, delay: 0, error: message });
                continue;
            }
            if let Some(completion) = self.try_with_less_history(&prepared, &failure).await? {
                return self.accept(model, completion);
            }
            if !matches!(failure.cause, Cause::Transient | Cause::Fatal) {
                self.agent.journal.record(Record::Refusal)?;
            }
            return Err(Error::new(Kind::Raised, format!("{model}: {message}")));
        }
    }

    async fn send_request(&self, route: &Route, request: &Request) -> Result<Completion, Failure> {
        let outcome = self
            .agent
            .runtime
            .gateway
            .complete(route, request, self.agent.value(), self.streamer())
            .await;
        self.streamed.take();
        outcome
    }

    async fn listeners_recover(&self, failure: &Failure, attempt: u32) -> bool {
        let payload = object! {
            "agent": self.agent.value(),
            "kind": failure.cause.kind(),
            "message": self.agent.redact(failure.message.clone()),
            "status": failure.status.map(u32::from),
            "attempt": attempt,
        };
        let answer = self
            .agent
            .runtime
            .kernel
            .bus
            .serial(events::LLM_ERROR, Some(&self.agent.id), &payload)
            .await;
        answer.is_some_and(|answer| answer.value.get("retry").is_true())
    }

    /// History changes only if the shorter request succeeds.
    async fn try_with_less_history(
        &self,
        prepared: &Prepared,
        failure: &Failure,
    ) -> Result<Option<Completion>> {
        // A refusal by policy is first taken as one of the newest message. If the next turn gets it too,
        // the cause lies in history.
        let has_stuck = failure.cause == Cause::Policy && self.agent.journal.history().is_stuck;
        if failure.cause != Cause::Refused && !failure.is_guess && !has_stuck {
            return Ok(None);
        }
        let Some(messages) = self.agent.journal.history().cut() else { return Ok(None) };
        let last = self.agent.journal.history().items.len() - 1;
        let replacement = self.agent.journal.history().replacement(0..=last, messages.clone())?;
        let seq = self.agent.journal.next_seq();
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
        let Ok(completion) = self.send_request(&prepared.route, &request).await else {
            return Ok(None);
        };

        self.agent.journal.record(replacement)?;
        let records = prepared.wanted.rewrite(&self.agent.journal.history().preamble);
        self.record_all(records)?;
        let notice = format!(
            "{}: the request was refused, and went through with less history, so the model no longer sees the \
             rest. The session's log has all of it ({})",
            request.model.id, failure.message
        );
        self.agent.runtime.kernel.notify(Level::Warning, self.agent.redact(notice));
        Ok(Some(completion))
    }

    /// Logs what a model's server refused, so that it is not sent again, and tells the user.
    fn record_refusals(&self, model: &str, refusals: Vec<Refused>) -> Result<()> {
        for Refused { shed, error } in refusals {
            let notice = format!("{model} refused {shed} ({error})");
            self.agent.journal.record(Record::Shed {
                model: model.to_owned(),
                what: shed,
                error,
            })?;
            self.agent.runtime.kernel.notify(Level::Warning, self.agent.redact(notice));
        }
        Ok(())
    }

    fn record_all(&self, records: Vec<Record>) -> Result<()> {
        for record in records {
            self.agent.journal.record(record)?;
        }
        Ok(())
    }

    fn accept(
        &self,
        model: &str,
        Completion { mut reply, refused }: Completion,
    ) -> Result<StepReply> {
        self.record_refusals(model, refused)?;
        if !self.agent.has_own_call_tool() {
            reply.calls.iter_mut().for_each(call_tool::unwrap);
        }
        self.agent.journal.record(Record::Assistant(reply.clone()))?;
        self.agent.show(Event::Message {
            text: self.agent.redact(reply.text.clone()),
            usage: reply.usage,
        });
        let kernel = &self.agent.runtime.kernel;
        match reply.finish.as_deref() {
            None => {}
            Some(_) if reply.is_paused() => {}
            Some("length") => {
                kernel.notify(Level::Warning, "the reply was cut at the output limit")
            }
            Some(other) => kernel.notify(Level::Warning, format!("the reply ended with `{other}`")),
        }
        Ok(StepReply::Reply(Box::new(reply)))
    }

    fn streamer(&self) -> Rc<dyn Fn(Delta<'_>)> {
        let agent = self.agent.clone();
        let streamed = self.streamed.clone();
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
    async fn prepare_request(&self) -> Result<Prepared> {
        let runtime = &self.agent.runtime;
        let _steady = runtime.kernel.hold_steady(|_| true).await;
        let sections: Vec<String> =
            sections::render_all(self.agent).await.into_iter().map(|(_, text)| text).collect();
        let tools = self.agent.offered_tools();
        let parameters = self.parameters().await?;
        let (provider, model) = runtime.models.model(&parameters.model, Some(&self.agent.id))?;
        let route = runtime.gateway.route(&provider)?;

        // A plugin that plays a provider is taken to have no cache, unless it says so.
        let cache_ttl = model.settings.cache_ttl.or(matches!(route, Route::Plugin(_)).then_some(0));
        let extensible = cache_ttl != Some(0)
            && !tools.is_empty()
            && self.agent.access.permits(call_tool::NAME)
            && !self.agent.has_own_call_tool();
        let wanted = WantedPreamble { prompt: sections.join("\n\n"), tools, extensible };

        if self.agent.journal.history().parameters != parameters {
            self.agent.journal.record(Record::Parameters(parameters.clone()))?;
        }
        self.agent.journal.close_open_calls()?;
        self.drop_stale_signatures(&route)?;
        let is_cheap = is_rewrite_cheap(&self.agent.journal.history(), cache_ttl);
        let records = wanted.records(&self.agent.journal.history().preamble, is_cheap);
        self.record_all(records)?;
        self.drop_stale_signatures(&route)?;

        let history = self.agent.journal.history();
        let request = Request {
            sheds: history.sheds(&model.id),
            model,
            parameters,
            session: self.agent.id.to_string(),
            preamble: history.preamble.clone(),
            history: history.items.clone(),
            size: history.context(),
        };
        Ok(Prepared { route, request, wanted })
    }

    fn drop_stale_signatures(&self, route: &Route) -> Result<()> {
        if route.signs_prefix() && self.agent.journal.history().stale_signatures {
            self.agent.journal.record(Record::DropReasoning)?;
        }
        Ok(())
    }

    async fn parameters(&self) -> Result<Parameters> {
        let runtime = &self.agent.runtime;
        let model = self.agent.model()?;
        let payload = object! { "agent": self.agent.value(), "model": model.as_str(), "effort": self.agent.effort() };
        let changed = runtime
            .kernel
            .bus
            .waterfall(events::LLM_REQUEST, Some(&self.agent.id), payload.clone())
            .await;
        let fallback = |error: Error| {
            runtime.kernel.notify(Level::Error, format!("`llm/request` is ignored: {error}"));
            payload.decode()
        };
        let mut parameters: Parameters =
            changed.and_then(|changed| changed.decode()).or_else(fallback)?;
        if parameters.model != model {
            parameters.model =
                runtime.models.qualify(&parameters.model, Some(&model), Some(&self.agent.id))?;
        }
        Ok(parameters)
    }
}
