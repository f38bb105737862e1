//! The loop: from an input, through as many steps as it takes, to an outcome.

use std::{cell::RefCell, rc::Rc};

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::{Agent, Event, request::StepReply};
use crate::{
    kernel::{Level, Result, Value, bail, object, text::counted},
    session::{Assistant, Image, Record, Status, User},
};

const MAX_WAITING: usize = 1000;
const MAX_INPUT: usize = 16 << 20;
/// How often in one turn plugins may refuse to let it stop.
const MAX_CONTINUATIONS: usize = 200;

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Delivery {
    #[default]
    Queue,
    Steer,
    Context,
}

#[derive(Default)]
pub struct Input {
    pub message: User,
    pub delivery: Delivery,
}

impl Input {
    pub fn typed(text: impl Into<String>, delivery: Delivery) -> Self {
        Self { message: User { text: text.into(), ..User::default() }, delivery }
    }
}

#[derive(Clone, Serialize)]
pub struct Outcome {
    pub status: Status,
    /// The model's last words.
    pub text: String,
    pub error: Option<String>,
}

impl Outcome {
    pub fn cancelled() -> Self {
        Self { status: Status::Cancelled, text: String::new(), error: None }
    }
}

#[derive(Deserialize)]
struct Rewritten {
    text: String,
    images: Vec<Image>,
    #[serde(default)]
    handled: bool,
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

impl Agent {
    pub fn is_busy(&self) -> bool {
        self.working.count() > 0
    }

    pub fn send(self: &Rc<Self>, input: Input) -> Result<()> {
        if self.closed.get() {
            bail!(Gone, "session {} is closed", self.id);
        }
        if self.inbox.borrow().len() >= MAX_WAITING || input.message.text.len() > MAX_INPUT {
            bail!(
                Limit,
                "at most {MAX_WAITING} messages of {} MB may wait for an agent",
                MAX_INPUT >> 20
            );
        }
        let wakes = input.delivery != Delivery::Context && !self.is_busy();
        self.inbox.borrow_mut().push_back(input);
        if wakes {
            self.outcome.take();
            let (agent, lease) = (self.clone(), self.working.lease());
            tokio::task::spawn_local(self.origin().run(async move {
                while let Some(input) = agent.take(|delivery| delivery != Delivery::Context) {
                    Turn::run(&agent, input).await;
                }
                drop(lease);
            }));
        }
        Ok(())
    }

    /// Waits until it is idle, and returns how its last turn ended; None if that was cancelled before it began.
    pub async fn wait(&self) -> Option<Outcome> {
        self.working.idle().await;
        self.outcome.borrow().clone()
    }

    /// Stops the turn and every running call. What the person typed meanwhile waits for the next turn.
    pub fn cancel(&self) {
        let mut inbox = self.inbox.borrow_mut();
        inbox.retain(|input| input.delivery != Delivery::Queue);
        inbox.iter_mut().for_each(|input| input.delivery = Delivery::Context);
        self.cancel.take().cancel();
    }

    fn take(&self, wanted: impl Fn(Delivery) -> bool) -> Option<Input> {
        let mut inbox = self.inbox.borrow_mut();
        let position = inbox.iter().position(|input| wanted(input.delivery))?;
        inbox.remove(position)
    }

    fn join(self: &Rc<Self>, message: User) -> Result<()> {
        let typed = message.source.is_none().then(|| self.redact(message.text.clone()));
        self.record(Record::User(message))?;
        typed.into_iter().for_each(|text| self.show(Event::Input { text }));
        Ok(())
    }

    /// The input as plugins rewrite it; None if one has dealt with it.
    async fn rewrite(self: &Rc<Self>, message: User) -> Option<User> {
        let kernel = &self.runtime.kernel;
        let payload = object! {
            "agent": self.value(),
            "text": message.text.as_str(),
            "images": Value::of(&message.images),
            "source": message.source.clone(),
        };
        match kernel
            .waterfall("agent/input", Some(&self.id), payload)
            .await
            .and_then(|payload| payload.decode())
        {
            Ok(Rewritten { text, images, handled }) => {
                (!handled).then_some(User { text, images, ..message })
            }
            Err(error) => {
                kernel.notify(Level::Error, format!("the input is sent as it was: {error}"));
                Some(message)
            }
        }
    }
}

impl Turn {
    async fn run(agent: &Rc<Agent>, input: Input) {
        let cancel = agent.cancel.borrow().child_token();
        let mut turn =
            Self { agent: agent.clone(), cancel, streamed: Rc::default(), answer: String::new() };
        let begun = turn.cancel.run_until_cancelled(turn.begin(input)).await;
        let is_logged = matches!(begun, Some(Ok(true)));
        let end = match begun {
            Some(Ok(true)) => turn.steps().await,
            Some(Ok(false)) => Ok(End::Done),
            Some(Err(error)) => Err(error),
            None => Ok(End::Cancelled),
        };
        let (status, error) = match end {
            Ok(End::Done) => (Status::Done, None),
            Ok(End::Cancelled) => (Status::Cancelled, None),
            Ok(End::Stopped(why)) => (Status::Stopped, Some(why)),
            Err(error) => (Status::Failed, Some(agent.redact(error.to_string()))),
        };
        let mut outcome =
            Outcome { status, text: agent.redact(std::mem::take(&mut turn.answer)), error };
        if is_logged {
            if let (Err(error), None) = (turn.log_end(&outcome), &outcome.error) {
                outcome =
                    Outcome { status: Status::Failed, error: Some(error.to_string()), ..outcome };
            }
            agent.announce("turn/end", object! { "outcome": Value::of(&outcome) }).await;
        }
        agent.outcome.replace(Some(outcome.clone()));
        agent.show(Event::TurnEnd(outcome));
    }

    /// Logs the input. Returns false if there is nothing for the model to do.
    async fn begin(&self, input: Input) -> Result<bool> {
        let agent = &self.agent;
        self.catch_up().await?;
        let Some(message) = agent.rewrite(input.message).await else { return Ok(false) };
        agent.require_model()?;
        while let Some(earlier) = agent.take(|delivery| delivery == Delivery::Context) {
            agent.join(earlier.message)?;
        }
        let text = agent.redact(message.text.clone());
        agent
            .announce("turn/start", object! { "text": text.as_str(), "seq": agent.next_seq() })
            .await;
        let source = message.source.clone();
        agent.record(Record::User(message))?;
        agent.show(Event::TurnStart { text, source });
        Ok(true)
    }

    async fn catch_up(&self) -> Result<()> {
        // A subagent runs inside a tool call, which a reload would be waiting for.
        if self.agent.parent.is_none() {
            self.agent.runtime.refresh().await;
        }
        if self.agent.runtime.frontend.waits_for_tools() {
            self.agent.await_tools(None).await;
        }
        self.agent.follow_mode().await
    }

    async fn steps(&mut self) -> Result<End> {
        let (agent, cancel) = (self.agent.clone(), self.cancel.clone());
        let mut continuations = 0;
        for step in 1.. {
            if agent.max_steps.is_some_and(|limit| step > limit) {
                return Ok(End::Stopped(format!(
                    "it reached the limit of {}",
                    counted(step - 1, "step")
                )));
            }
            let reply = match cancel.run_until_cancelled(self.reply(step)).await.transpose()? {
                None => break,
                Some(StepReply::Stopped(why)) => return Ok(End::Stopped(why)),
                Some(StepReply::Reply(reply)) => reply,
            };
            self.answer.clone_from(&reply.text);
            agent.run_calls(&reply, &cancel).await?;
            let is_steered =
                agent.inbox.borrow().iter().any(|input| input.delivery == Delivery::Steer);
            if !reply.calls.is_empty() || is_steered {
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
        let agent = &self.agent;
        if step > 1 {
            self.catch_up().await?;
        }
        while let Some(Input { message, delivery }) =
            agent.take(|delivery| delivery != Delivery::Queue)
        {
            let message = if delivery == Delivery::Steer {
                agent.rewrite(message).await
            } else {
                Some(message)
            };
            message.map(|message| agent.join(message)).transpose()?;
        }
        agent.request(step, &self.streamed).await
    }

    async fn goes_on(&self, reply: &Assistant) -> Result<bool> {
        let (agent, kernel) = (&self.agent, &self.agent.runtime.kernel);
        if reply.finish.as_deref() == Some("pause_turn") {
            return Ok(true);
        }
        let payload = object! { "agent": agent.value(), "text": reply.text.as_str() };
        let Some((plugin, answer)) =
            kernel.serial("agent/turn-stopping", Some(&agent.id), &payload).await
        else {
            return Ok(false);
        };
        let Some(text) = answer.as_text() else {
            kernel.report(
                &plugin,
                "a listener of `agent/turn-stopping` returns a string, or nothing",
            );
            return Ok(false);
        };
        agent.record(Record::User(User {
            text: text.into_owned(),
            source: Some(plugin.to_string()),
            ..User::default()
        }))?;
        Ok(true)
    }

    fn log_end(&self, outcome: &Outcome) -> Result<()> {
        let (agent, text) = (&self.agent, self.streamed.take());
        agent.close_open_calls()?;
        if !text.trim().is_empty() {
            let model = agent.history.borrow().parameters.model.clone();
            agent.record(Record::Assistant(Assistant {
                text,
                model,
                finish: Some("cancelled".into()),
                ..Assistant::default()
            }))?;
        }
        agent
            .record(Record::TurnEnd { status: outcome.status, error: outcome.error.clone() })
            .map(drop)
    }
}
