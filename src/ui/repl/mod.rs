//! The REPL. Finished output is printed once; only a few live lines below it are ever redrawn.

mod editor;
mod keys;
mod message;
mod palette;
mod screen;
mod shell;
mod terminal;
mod transcript;

use std::rc::Rc;

use tokio::sync::{mpsc, oneshot};

use crate::{
    agent::{Agent, Answer, Approval, Event, Format, Frontend, Sender, Span},
    app::App,
    kernel::{Level, Result, Task, error},
    sandbox::Places,
};
use message::{Message, Question};
use shell::Shell;
use terminal::Terminal;

pub struct Repl {
    messages: mpsc::UnboundedSender<Message>,
}

impl Repl {
    /// Takes over the terminal. Questions can be asked from here on, as about trust while plugins load.
    pub fn open(places: &Places) -> Result<Rc<Self>> {
        let (messages, inbox) = mpsc::unbounded_channel();
        let shell =
            Terminal::open().and_then(|terminal| Shell::new(terminal, places, messages.clone()));
        let shell = shell.map_err(|cause| {
            error!(Failed, "cannot use this terminal ({cause}); try TERM=dumb, or -p")
        })?;
        tokio::task::spawn_local(shell.run(inbox));
        Ok(Rc::new(Self { messages }))
    }

    /// Returns the exit status, once the user leaves.
    pub async fn run(&self, app: &Rc<App>, agent: Rc<Agent>, prompt: Option<String>) -> u8 {
        let (done, status) = oneshot::channel();
        self.send(Message::Begin { app: app.clone(), agent, prompt, done });
        status.await.unwrap_or(1)
    }

    /// Shows what is left to show, and gives the terminal back.
    pub async fn close(&self) {
        let (closed, is_closed) = oneshot::channel();
        self.send(Message::Close(closed));
        is_closed.await.ok();
    }

    fn send(&self, message: Message) {
        self.messages.send(message).ok();
    }
}

impl Frontend for Repl {
    fn event(&self, sender: &Sender, event: Event) {
        if !sender.is_subagent {
            self.send(Message::Event(sender.clone(), event));
        }
    }

    fn notice(&self, level: Level, text: &str) {
        self.send(Message::Notice(level, text.to_owned()));
    }

    fn print(&self, text: Vec<Span>, format: Format) {
        self.send(Message::Print(text, format));
    }

    fn is_interactive(&self) -> bool {
        true
    }

    fn waits_for_tools(&self) -> bool {
        false
    }

    fn approve(&self, approval: Approval) -> Task<Answer> {
        let (reply, answer) = oneshot::channel();
        self.send(Message::Question(Question::Approval(approval, reply)));
        Box::pin(async { answer.await.unwrap_or(Answer::No(None)) })
    }

    fn ask(&self, text: String, choices: Vec<String>) -> Task<Option<String>> {
        let (reply, answer) = oneshot::channel();
        self.send(Message::Question(Question::Free { text, choices, reply }));
        Box::pin(async { answer.await.ok().flatten() })
    }

    fn is_terminal(&self) -> bool {
        true
    }

    fn ask_secret(&self, text: String) -> Option<Task<Result<Option<String>>>> {
        let (reply, answer) = oneshot::channel();
        self.send(Message::Question(Question::Secret { text, reply }));
        Some(Box::pin(async { Ok(answer.await.ok().flatten()) }))
    }

    fn set_draft(&self, mut text: String) -> bool {
        // The editor draws its text as it is, so the terminal would obey these.
        text.retain(|it| !it.is_control() || matches!(it, '\n' | '\t'));
        self.send(Message::Draft(text));
        true
    }

    fn focus(&self, session: Rc<str>) {
        self.send(Message::Focus(session));
    }
}
