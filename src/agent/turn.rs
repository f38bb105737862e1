//! The loop: from an input, through as many steps as it takes, to an outcome.

use std::{cell::RefCell, rc::Rc};

use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::{
    Agent, Author, Delivery, Event, Input, Outcome, events, modes,
    request::{Requester, StepReply},
    tool_batch,
};
use crate::{
    kernel::{Answered, Level, Result, Value, bail, object, text::counted},
    session::{Assistant, Image, Record, Status, User},
};

/// How often in one turn plugins may refuse to let it stop.
const MAX_CONTINUATIONS: usize = 200;

/// Does not wait. An idle agent starts to work, unless the input is only context.
pub fn send(agent: &Rc<Agent>, input: Input) -> Result<()> {
    if agent.inbox.is_closed() {
        bail!(Gone, "session {} is closed", agent.id);
    }
    let wakes = input.delivery != Delivery::Context && !agent.is_busy();
    agent.inbox.push(input)?;
    if wakes {
        let lease = agent.inbox.begin_turns();
        let agent = agent.clone();
        tokio::task::spawn_local(agent.origin().run(async move {
            let _lease = lease;
            while let Some(input) = agent.inbox.take(|delivery| delivery != Delivery::Context) {
                Turn::new(&agent).run(input).await;
            }
        }));
    }
    Ok(())
}

#[derive(Deserialize)]
struct Rewritten {
    text: String,
    images: Vec<Image>,
    #[serde(default)]
    handled: bool,
}

enum Beginning {
    Logged,
    /// A plugin has dealt with the input, so there is nothing for the model to do.
    Handled,
}

enum End {
    Done,
    Stopped(String),
    Cancelled,
}

struct Turn {
    agent: Rc<Agent>,
    cancel: CancellationToken,
    /// The text of the reply that is coming in.
    streamed: Rc<RefCell<String>>,
    answer: String,
}

impl Turn {
    fn new(agent: &Rc<Agent>) -> Self {
        Self {
            agent: agent.clone(),
            cancel: agent.inbox.cancellation(),
            streamed: Rc::default(),
            answer: String::new(),
        }
    }

    async fn run(mut self, input: Input) {
        let outcome = match self.cancel.run_until_cancelled(self.begin(input)).await {
            Some(Ok(Beginning::Logged)) => {
                let end = self.steps().await;
                self.finish(self.outcome(end)).await
            }
            Some(Ok(Beginning::Handled)) => self.outcome(Ok(End::Done)),
            Some(Err(error)) => self.outcome(Err(error)),
            None => self.outcome(Ok(End::Cancelled)),
        };
        self.agent.inbox.set_outcome(outcome.clone());
        self.agent.show(Event::TurnEnd(outcome));
    }

    fn outcome(&self, end: Result<End>) -> Outcome {
        let (status, error) = match end {
            Ok(End::Done) => (Status::Done, None),
            Ok(End::Cancelled) => (Status::Cancelled, None),
            Ok(End::Stopped(why)) => (Status::Stopped, Some(why)),
            Err(error) => (Status::Failed, Some(error.to_string())),
        };
        let error = error.map(|error| self.agent.redact(error));
        Outcome { status, text: self.agent.redact(self.answer.clone()), error }
    }

    async fn begin(&self, input: Input) -> Result<Beginning> {
        let agent = &self.agent;
        self.catch_up().await?;
        let Some(message) = self.rewrite(input).await else {
            return Ok(Beginning::Handled);
        };
        agent.require_model()?;
        while let Some(earlier) = agent.inbox.take(|delivery| delivery == Delivery::Context) {
            self.join(earlier.message)?;
        }
        let text = agent.redact(message.text.clone());
        let payload = object! { "text": text.as_str(), "seq": agent.journal.next_seq() };
        agent.announce(events::TURN_START, payload).await;
        let source = message.source.clone();
        agent.journal.record(Record::User(message))?;
        agent.show(Event::TurnStart { text, source });
        Ok(Beginning::Logged)
    }

    /// Takes in saved plugins, tools that are on their way, and a reloaded mode.
    async fn catch_up(&self) -> Result<()> {
        let agent = &self.agent;
        // A subagent may be running inside a tool call, which a reload would be waiting for.
        if agent.parent.is_none() {
            agent.runtime.refresh().await;
        }
        if agent.runtime.frontend.waits_for_tools() {
            agent.await_tools(None).await;
        }
        modes::follow(agent).await
    }

    /// The input as plugins rewrite it; None if one has dealt with it.
    async fn rewrite(&self, Input { message, author, .. }: Input) -> Option<User> {
        let own_command = &self.agent.own_command;
        let _offered = (author == Author::Person).then(|| own_command.offer(&message.text));
        let kernel = &self.agent.runtime.kernel;
        let payload = object! {
            "agent": self.agent.value(),
            "text": message.text.as_str(),
            "images": Value::of(&message.images),
            "source": message.source.clone(),
        };
        let rewritten = kernel.bus.waterfall(events::INPUT, Some(&self.agent.id), payload).await;
        match rewritten.and_then(|payload| payload.decode()) {
            Ok(Rewritten { handled: true, .. }) => None,
            Ok(Rewritten { text, images, .. }) => Some(User { text, images, ..message }),
            Err(error) => {
                kernel.notify(Level::Error, format!("the input is sent as it was: {error}"));
                Some(message)
            }
        }
    }

    /// Adds a message to the running turn.
    fn join(&self, message: User) -> Result<()> {
        let typed = message.source.is_none().then(|| self.agent.redact(message.text.clone()));
        self.agent.journal.record(Record::User(message))?;
        if let Some(text) = typed {
            self.agent.show(Event::Input { text });
        }
        Ok(())
    }

    async fn steps(&mut self) -> Result<End> {
        let cancel = self.cancel.clone();
        let mut continuations = 0;
        for step in 1.. {
            if self.agent.max_steps.is_some_and(|limit| step > limit) {
                let limit = counted(step - 1, "step");
                return Ok(End::Stopped(format!("it reached the limit of {limit}")));
            }
            let reply = match cancel.run_until_cancelled(self.reply(step)).await.transpose()? {
                None => break,
                Some(StepReply::Stopped(why)) => return Ok(End::Stopped(why)),
                Some(StepReply::Reply(reply)) => reply,
            };
            self.answer.clone_from(&reply.text);
            tool_batch::run(&self.agent, &reply, &cancel).await?;
            if !reply.calls.is_empty() || self.agent.inbox.has_steering() {
                continue;
            }
            continuations += 1;
            if continuations > MAX_CONTINUATIONS {
                return Ok(End::Stopped(format!("it was kept going {MAX_CONTINUATIONS} times")));
            }
            match cancel.run_until_cancelled(self.goes_on(&reply)).await.transpose()? {
                Some(true) => {}
                Some(false) => return Ok(End::Done),
                None => break,
            }
        }
        Ok(End::Cancelled)
    }

    async fn reply(&self, step: u64) -> Result<StepReply> {
        if step > 1 {
            self.catch_up().await?;
        }
        while let Some(input) = self.agent.inbox.take(|delivery| delivery != Delivery::Queue) {
            let message = match input.delivery {
                Delivery::Steer => self.rewrite(input).await,
                _ => Some(input.message),
            };
            if let Some(message) = message {
                self.join(message)?;
            }
        }
        Requester { agent: &self.agent, streamed: &self.streamed }.request(step).await
    }

    /// Whether the turn goes on after a reply that calls no tool.
    async fn goes_on(&self, reply: &Assistant) -> Result<bool> {
        if reply.is_paused() {
            return Ok(true);
        }
        let agent = &self.agent;
        let kernel = &agent.runtime.kernel;
        let payload = object! { "agent": agent.value(), "text": reply.text.as_str() };
        let answer = kernel.bus.serial(events::TURN_STOPPING, Some(&agent.id), &payload).await;
        let Some(Answered { plugin, value }) = answer else { return Ok(false) };
        let Some(text) = value.as_text() else {
            kernel.report(
                &plugin,
                "a listener of `agent/turn-stopping` returns a string, or nothing",
            );
            return Ok(false);
        };
        let source = Some(plugin.to_string());
        let message = User { text: text.into_owned(), source, ..User::default() };
        agent.journal.record(Record::User(message))?;
        Ok(true)
    }

    /// Logs the end and tells the listeners. A turn whose end cannot be logged has failed.
    async fn finish(&self, mut outcome: Outcome) -> Outcome {
        if let Err(error) = self.log_end(&outcome)
            && outcome.error.is_none()
        {
            outcome.status = Status::Failed;
            outcome.error = Some(error.to_string());
        }
        self.sync_log(&outcome).await;
        self.agent.announce(events::TURN_END, object! { "outcome": Value::of(&outcome) }).await;
        outcome
    }

    /// A cancelled turn starts the sync, but does not wait for a slow disk.
    async fn sync_log(&self, outcome: &Outcome) {
        let cancel = self.agent.inbox.cancellation();
        if outcome.status == Status::Cancelled {
            cancel.cancel();
        }
        let synced = tokio::select! {
            biased;
            synced = self.agent.journal.sync() => synced,
            () = cancel.cancelled() => Ok(()),
        };
        if let Err(error) = synced {
            self.agent.runtime.kernel.notify(Level::Warning, error.plain());
        }
    }

    fn log_end(&self, outcome: &Outcome) -> Result<()> {
        let journal = &self.agent.journal;
        journal.close_open_calls()?;
        let text = self.streamed.take();
        if !text.trim().is_empty() {
            let model = journal.history().parameters.model.clone();
            let finish = Some("cancelled".into());
            let reply = Assistant { text, model, finish, ..Assistant::default() };
            journal.record(Record::Assistant(reply))?;
        }
        journal.record(Record::TurnEnd { status: outcome.status, error: outcome.error.clone() })?;
        Ok(())
    }
}
