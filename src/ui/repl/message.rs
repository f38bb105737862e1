//! What the rest of Wrench tells the task that owns the screen.

use std::rc::Rc;

use tokio::sync::oneshot;

use crate::{
    agent::{Agent, Answer, Approval, Event, Format, Sender, Span},
    app::App,
    kernel::{Level, Result},
};

pub enum Message {
    Begin { app: Rc<App>, agent: Rc<Agent>, prompt: Option<String>, done: oneshot::Sender<u8> },
    Event(Sender, Event),
    Notice(Level, String),
    Print(Vec<Span>, Format),
    Question(Question),
    Draft(String),
    Focus(Rc<str>),
    CommandEnded(Result<()>),
    Close(oneshot::Sender<()>),
}

pub enum Question {
    Approval(Approval, oneshot::Sender<Answer>),
    Free { text: String, choices: Vec<String>, reply: oneshot::Sender<Option<String>> },
    Secret { text: String, reply: oneshot::Sender<Option<String>> },
}

impl Question {
    /// Whoever asked has stopped waiting.
    pub fn is_void(&self) -> bool {
        match self {
            Self::Approval(_, reply) => reply.is_closed(),
            Self::Free { reply, .. } | Self::Secret { reply, .. } => reply.is_closed(),
        }
    }
}
