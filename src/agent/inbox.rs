//! The messages that wait for an agent, and whether it is at work on one.

use std::{cell::RefCell, collections::VecDeque, rc::Rc};

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use crate::{
    kernel::{Gauge, Lease, Result, bail},
    session::{Status, User},
};

const MAX_WAITING: usize = 1000;
const MAX_WAITING_BYTES: usize = 128 << 20;
const MAX_INPUT: usize = 16 << 20;

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Delivery {
    /// It gets a turn of its own.
    #[default]
    Queue,
    /// It joins the running turn at its next step, or starts one.
    Steer,
    /// It waits for the next step, and starts nothing.
    Context,
}

#[derive(Default)]
pub struct Input {
    pub message: User,
    pub delivery: Delivery,
    pub author: Author,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Author {
    /// A script, a client or a plugin may have written it.
    #[default]
    Unknown,
    /// A person typed it into Wrench's own interface, and no plugin changed the draft.
    Person,
}

impl Input {
    fn bytes(&self) -> usize {
        self.message.text.len() + self.message.images.iter().map(|it| it.data.len()).sum::<usize>()
    }

    pub fn typed(text: impl Into<String>, delivery: Delivery) -> Self {
        let message = User { text: text.into(), ..User::default() };
        Self { message, delivery, author: Author::Unknown }
    }

    pub fn by(self, author: Author) -> Self {
        Self { author, ..self }
    }
}

/// How a turn ended.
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

#[derive(Default)]
pub(super) struct Inbox {
    waiting: RefCell<VecDeque<Input>>,
    turns: Rc<Gauge>,
    /// Tool calls from outside a turn that have not yet been logged as ended.
    calls: Rc<Gauge>,
    cancel: RefCell<CancellationToken>,
    outcome: RefCell<Option<Outcome>>,
    closed: CancellationToken,
}

impl Inbox {
    pub fn push(&self, input: Input) -> Result<()> {
        let mut waiting = self.waiting.borrow_mut();
        if waiting.iter().chain([&input]).map(Input::bytes).sum::<usize>() > MAX_WAITING_BYTES {
            bail!(
                Limit,
                "at most {} MB of messages may wait for an agent",
                MAX_WAITING_BYTES >> 20
            );
        }
        if waiting.len() >= MAX_WAITING || input.message.text.len() > MAX_INPUT {
            let megabytes = MAX_INPUT >> 20;
            bail!(Limit, "at most {MAX_WAITING} messages of {megabytes} MB may wait for an agent");
        }
        waiting.push_back(input);
        Ok(())
    }

    /// The oldest message with a delivery that is `wanted`.
    pub fn take(&self, wanted: impl Fn(Delivery) -> bool) -> Option<Input> {
        let mut waiting = self.waiting.borrow_mut();
        let position = waiting.iter().position(|input| wanted(input.delivery))?;
        waiting.remove(position)
    }

    pub fn count_typed(&self) -> usize {
        self.waiting.borrow().iter().filter(|input| input.message.source.is_none()).count()
    }

    pub fn take_last_typed(&self) -> Option<Input> {
        let mut waiting = self.waiting.borrow_mut();
        let position = waiting.iter().rposition(|input| input.message.source.is_none())?;
        waiting.remove(position)
    }

    pub fn has_steering(&self) -> bool {
        self.waiting.borrow().iter().any(|input| input.delivery == Delivery::Steer)
    }

    pub fn is_busy(&self) -> bool {
        self.turns.count() > 0
    }

    /// The agent is busy until the lease is dropped.
    pub fn begin_turns(&self) -> Lease {
        self.outcome.take();
        self.turns.lease()
    }

    pub fn begin_call(&self) -> Lease {
        self.calls.lease()
    }

    pub fn set_outcome(&self, outcome: Outcome) {
        self.outcome.replace(Some(outcome));
    }

    pub async fn wait(&self) -> Option<Outcome> {
        self.turns.idle().await;
        self.outcome.borrow().clone()
    }

    /// Fires at the next `cancel`.
    pub fn cancellation(&self) -> CancellationToken {
        self.cancel.borrow().child_token()
    }

    pub fn cancel(&self) {
        let mut waiting = self.waiting.borrow_mut();
        waiting.retain(|input| input.delivery != Delivery::Queue);
        for input in waiting.iter_mut() {
            input.delivery = Delivery::Context;
        }
        self.cancel.take().cancel();
    }

    pub fn is_closed(&self) -> bool {
        self.closed.is_cancelled()
    }

    pub fn close(&self) {
        self.closed.cancel();
    }

    pub async fn closing(&self) {
        self.closed.cancelled().await;
    }

    pub async fn drain(&self) {
        self.turns.idle().await;
        self.calls.idle().await;
    }
}
