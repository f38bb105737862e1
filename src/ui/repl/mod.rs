//! The REPL. Finished output is printed once; only a few live lines below it are ever redrawn.

mod cards;
mod editor;
#[cfg(test)]
mod fuzz;
mod highlight;
mod keys;
mod markdown;
mod screen;
mod shell;
mod style;
mod terminal;
mod transcript;

use std::rc::Rc;

use tokio::sync::{mpsc, oneshot};

use crate::{
    agent::{Agent, Answer, Approval, Event, Format, Frontend, Span},
    host::Shared,
    kernel::{Level, Result, Task, error},
    sandbox::Places,
};
pub use cards::main_argument;
use shell::Shell;
use terminal::Terminal;

/// What the rest of Wrench tells the task that owns the screen.
enum Message {
    Begin {
        shared: Rc<Shared>,
        agent: Rc<Agent>,
        prompt: Option<String>,
        done: oneshot::Sender<u8>,
    },
    Event(Rc<Agent>, Event),
    Notice(Level, String),
    Print(Vec<Span>, Format),
    Question(Question),
    Focus(Rc<Agent>),
    CommandEnded(Result<()>),
    Close(oneshot::Sender<()>),
}

enum Question {
    Approval(Approval, oneshot::Sender<Answer>),
    Free { text: String, choices: Vec<String>, reply: oneshot::Sender<Option<String>> },
    Secret { text: String, reply: oneshot::Sender<Option<String>> },
}

/// As plain text, for other interfaces.
pub async fn status_line(shared: &Rc<Shared>, agent: &Rc<Agent>) -> String {
    let spans = cards::Painter::new(shared.clone(), agent.clone()).status().await;
    Span::plain(&spans).trim().to_owned()
}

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
    pub async fn run(&self, shared: &Rc<Shared>, agent: Rc<Agent>, prompt: Option<String>) -> u8 {
        let (done, status) = oneshot::channel();
        self.send(Message::Begin { shared: shared.clone(), agent, prompt, done });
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
    fn event(&self, agent: &Rc<Agent>, event: Event) {
        if agent.parent.is_none() {
            self.send(Message::Event(agent.clone(), event));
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

    fn focus(&self, agent: Rc<Agent>) {
        self.send(Message::Focus(agent));
    }
}
