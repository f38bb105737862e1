//! The interface that the SDK and the web page share: notifications out, and questions that wait for an answer.

mod live;
mod methods;
mod plugins;
mod sessions;

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    rc::{Rc, Weak},
};

use live::Live;
pub use methods::Api;
use serde::Serialize;
use serde_json::json;
use tokio::sync::oneshot;

use super::{approval, jsonrpc, output::Tagged};
use crate::{
    agent::{Agent, Answer, Approval, Authority, Call, Event, Format, Frontend, Span},
    kernel::{Json, Level, Task},
};

const MAX_EARLY: usize = 100;

/// Takes a notification and its number. Returns false once the client has gone.
type Client = Box<dyn Fn(u64, &str) -> bool>;

enum Reply {
    Approval { remembers: bool, answer: oneshot::Sender<Answer> },
    Question(oneshot::Sender<Option<String>>),
}

struct Waiting {
    notification: String,
    reply: Reply,
}

pub struct Remote {
    this: Weak<Self>,
    clients: RefCell<Vec<Client>>,
    /// The number of the last notification.
    cursor: Cell<u64>,
    /// Whether anybody could answer. Until then, notices are kept for every client to come.
    is_open: Cell<bool>,
    early: RefCell<Vec<String>>,
    waiting: RefCell<BTreeMap<u64, Waiting>>,
    live: Live,
}

/// Withdraws a question when its asker stops waiting, for whatever reason.
struct Asked(Weak<Remote>, u64);

impl Drop for Asked {
    fn drop(&mut self) {
        if let Some(remote) = self.0.upgrade() {
            remote.waiting.borrow_mut().remove(&self.1);
            remote.notify("settled", &json!({ "id": self.1 }));
        }
    }
}

fn session() -> Option<Rc<str>> {
    Agent::current().map(|agent| agent.id.clone())
}

impl Remote {
    pub fn new() -> Rc<Self> {
        Rc::new_cyclic(|this| Self {
            this: this.clone(),
            clients: RefCell::default(),
            cursor: Cell::default(),
            is_open: Cell::default(),
            early: RefCell::default(),
            waiting: RefCell::default(),
            live: Live::default(),
        })
    }

    /// Tells a new client what it has missed and still needs, and all that follows.
    pub fn join(&self, client: impl Fn(u64, &str) -> bool + 'static) {
        let (early, waiting) = (self.early.borrow(), self.waiting.borrow());
        for missed in early.iter().chain(waiting.values().map(|it| &it.notification)) {
            client(self.cursor.get(), missed);
        }
        self.clients.borrow_mut().push(Box::new(client));
    }

    pub fn notify(&self, method: &str, params: &impl Serialize) {
        self.send(&jsonrpc::notification(method, params));
    }

    fn send(&self, notification: &str) {
        self.cursor.update(|cursor| cursor + 1);
        self.clients.borrow_mut().retain(|client| client(self.cursor.get(), notification));
    }

    pub fn is_asking(&self) -> bool {
        !self.waiting.borrow().is_empty()
    }

    /// Says no to all that waits.
    pub fn refuse(&self) {
        self.waiting.take();
    }

    /// Says no to all that waits, and to all that would.
    pub fn close(&self) {
        self.is_open.set(false);
        self.refuse();
    }

    fn put<T: 'static>(
        &self,
        method: &str,
        mut params: Json,
        reply: impl FnOnce(oneshot::Sender<T>) -> Reply,
    ) -> Task<Option<T>> {
        if !self.is_open.get() {
            return Box::pin(async { None });
        }
        let ((sender, answer), id) = (oneshot::channel(), self.cursor.get() + 1);
        (params["id"], params["session"]) = (id.into(), json!(session()));
        let notification = jsonrpc::notification(method, &params);
        self.send(&notification);
        self.waiting.borrow_mut().insert(id, Waiting { notification, reply: reply(sender) });
        let asked = Asked(self.this.clone(), id);
        Box::pin(async move { (answer.await.ok(), asked).0 })
    }
}

impl Frontend for Remote {
    fn event(&self, agent: &Rc<Agent>, event: Event) {
        self.send(
            &agent.redact(jsonrpc::notification(
                "event",
                &Tagged { event: &event, session: &agent.id },
            )),
        );
        if agent.parent.is_none() {
            self.live.note(&agent.id, event);
        }
    }

    fn notice(&self, level: Level, text: &str) {
        let notice = jsonrpc::notification(
            "notice",
            &json!({ "session": session(), "level": level, "text": text }),
        );
        self.send(&notice);
        if !self.is_open.get() && self.early.borrow().len() < MAX_EARLY {
            self.early.borrow_mut().push(notice);
        }
    }

    fn print(&self, spans: Vec<Span>, format: Format) {
        let text = Span::plain(&spans);
        self.notify("output", &json!({ "session": session(), "format": format, "text": text }));
    }

    fn is_interactive(&self) -> bool {
        self.is_open.get()
    }

    fn approve(&self, request: Approval) -> Task<Answer> {
        let (approval::Wording { title, reason, detail, .. }, remembers) =
            (approval::word(&request), request.authority == Authority::Anyone);
        let params = json!({
            "call": Call::current().map(|call| call.id.clone()),
            "kind": request.kind,
            "title": title,
            "reason": reason,
            "detail": detail,
            "answers": if remembers { &["once", "session", "always", "no"][..] } else { &["once", "no"] },
        });
        let answer = self.put("approval", params, |answer| Reply::Approval { remembers, answer });
        Box::pin(async { answer.await.unwrap_or(Answer::No(None)) })
    }

    fn ask(&self, text: String, choices: Vec<String>) -> Task<Option<String>> {
        let answer =
            self.put("question", json!({ "text": text, "choices": choices }), Reply::Question);
        Box::pin(async { answer.await.flatten() })
    }

    fn focus(&self, agent: Rc<Agent>) {
        self.notify("focus", &json!({ "session": agent.id, "from": session() }));
    }
}
