//! The clients of the SDK or the web page: notifications out, and questions that wait for an answer.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    rc::{Rc, Weak},
};

use serde::Serialize;
use serde_json::json;
use tokio::sync::{oneshot, watch};

use super::{live::Live, panels::PanelFeed, picker::Picker};
use crate::{
    agent::{
        Agent, Answer, Approval, Authority, Call, Event, Format, Frontend, Pick, Sender, Span,
    },
    kernel::{Json, Level, Result, Task, bail, error},
    present::{Painter, approval},
    ui::{jsonrpc, output::Tagged},
};

const MAX_EARLY: usize = 100;

/// Takes a notification and its number. Returns false once the client has gone.
type Deliver = Box<dyn Fn(u64, &str) -> bool>;

struct Client {
    deliver: Deliver,
    panels: Option<PanelFeed>,
}

enum Reply {
    Approval { remembers: bool, has_prefix: bool, answer: oneshot::Sender<Answer> },
    Question(oneshot::Sender<Option<String>>),
    Pick { picker: Rc<Picker>, answer: oneshot::Sender<Option<Vec<usize>>> },
}

struct Waiting {
    notification: String,
    reply: Reply,
}

pub struct Remote {
    this: Weak<Self>,
    clients: RefCell<BTreeMap<u64, Client>>,
    next_client: Cell<u64>,
    cursor: Cell<u64>,
    /// Whether anybody could answer. Until then, notices are kept for every client to come.
    is_open: Cell<bool>,
    early: RefCell<Vec<String>>,
    waiting: RefCell<BTreeMap<u64, Waiting>>,
    live: Live,
    /// Whether clients know `pick`. Otherwise a picker is put as a plain question.
    has_pickers: Cell<bool>,
    session_changes: watch::Sender<()>,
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

impl Remote {
    pub fn new() -> Rc<Self> {
        Rc::new_cyclic(|this| Self {
            this: this.clone(),
            clients: RefCell::default(),
            next_client: Cell::default(),
            cursor: Cell::default(),
            is_open: Cell::default(),
            early: RefCell::default(),
            waiting: RefCell::default(),
            live: Live::default(),
            has_pickers: Cell::default(),
            session_changes: watch::Sender::default(),
        })
    }

    /// Tells a new client what it has missed and still needs, and all that follows. Returns its number.
    pub fn join(&self, deliver: impl Fn(u64, &str) -> bool + 'static) -> u64 {
        let early = self.early.borrow();
        let waiting = self.waiting.borrow();
        for missed in early.iter().chain(waiting.values().map(|it| &it.notification)) {
            deliver(self.cursor.get(), missed);
        }
        let number = self.next_client.replace(self.next_client.get() + 1);
        let client = Client { deliver: Box::new(deliver), panels: None };
        self.clients.borrow_mut().insert(number, client);
        number
    }

    pub fn notify(&self, method: &str, params: &impl Serialize) {
        self.send(&jsonrpc::notification(method, params));
    }

    fn send(&self, notification: &str) {
        self.cursor.update(|cursor| cursor + 1);
        self.clients.borrow_mut().retain(|_, it| (it.deliver)(self.cursor.get(), notification));
    }

    pub fn notify_one(&self, client: u64, method: &str, params: &impl Serialize) {
        let notification = jsonrpc::notification(method, params);
        let cursor = self.cursor.get();
        let mut clients = self.clients.borrow_mut();
        clients.retain(|number, it| *number != client || (it.deliver)(cursor, &notification));
    }

    pub fn enable_pickers(&self) {
        self.has_pickers.set(true);
    }

    /// Keeps a client told of that session's panels, in place of any that it watched before.
    pub(super) fn watch_panels(&self, number: u64, painter: Painter, width: usize) -> Result<()> {
        let mut clients = self.clients.borrow_mut();
        let Some(client) = clients.get_mut(&number) else {
            bail!(Gone, "client {number} is not connected; use the number that `joined` gave");
        };
        if let Some(feed) = client.panels.as_ref().filter(|feed| feed.shows(&painter.agent)) {
            feed.resize(width);
            return Ok(());
        }
        let remote = self.this.clone();
        let send = move |panels: &Json| {
            if let Some(remote) = remote.upgrade() {
                remote.notify_one(number, "panels", panels);
            }
        };
        client.panels =
            Some(PanelFeed::start(painter, width, self.session_changes.subscribe(), send));
        Ok(())
    }

    /// Has panels drawn again, since a session may have changed.
    pub(super) fn note_change(&self) {
        self.session_changes.send_replace(());
    }

    /// From here on, questions are put to clients.
    pub(super) fn open(&self) {
        self.is_open.set(true);
    }

    /// The number of the last notification.
    pub(super) fn cursor(&self) -> u64 {
        self.cursor.get()
    }

    pub(super) fn live_events(&self, session: &str) -> Vec<Event> {
        self.live.of(session)
    }

    /// Takes a question off the list, if `fits` agrees that the answer suits it.
    fn settle(&self, id: u64, fits: impl Fn(&Reply) -> bool) -> Result<Reply> {
        let mut waiting = self.waiting.borrow_mut();
        if waiting.get(&id).is_some_and(|it| !fits(&it.reply)) {
            bail!(Invalid, "that is not one of the answers to {id}");
        }
        let question = waiting.remove(&id);
        Ok(question.ok_or_else(|| error!(Gone, "{id} no longer waits for an answer"))?.reply)
    }

    pub(super) fn answer_approval(&self, id: u64, given: Answer) -> Result<()> {
        let lasts = matches!(given, Answer::Session | Answer::Always);
        let is_for_prefix = matches!(given, Answer::PrefixForSession | Answer::PrefixAlways);
        let fits = |it: &Reply| match it {
            Reply::Approval { has_prefix, .. } if is_for_prefix => *has_prefix,
            Reply::Approval { remembers, .. } => *remembers || !lasts,
            _ => false,
        };
        if let Reply::Approval { answer, .. } = self.settle(id, fits)? {
            answer.send(given).ok();
        }
        Ok(())
    }

    pub(super) fn answer_question(&self, id: u64, text: Option<String>) -> Result<()> {
        if let Reply::Question(answer) = self.settle(id, |it| matches!(it, Reply::Question(_)))? {
            answer.send(text).ok();
        }
        Ok(())
    }

    pub(super) fn picker(&self, id: u64) -> Result<Rc<Picker>> {
        match self.waiting.borrow().get(&id).map(|it| &it.reply) {
            Some(Reply::Pick { picker, .. }) => Ok(picker.clone()),
            Some(_) => bail!(Invalid, "{id} is an approval or a question, and not a picker"),
            None => bail!(Gone, "{id} no longer waits for an answer"),
        }
    }

    pub(super) fn answer_pick(&self, id: u64, positions: Option<Vec<usize>>) -> Result<()> {
        let picker = self.picker(id)?;
        let positions = positions.map(|given| picker.accept(given)).transpose()?;
        if let Reply::Pick { answer, .. } = self.settle(id, |_| true)? {
            answer.send(positions).ok();
        }
        Ok(())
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
        let (sender, answer) = oneshot::channel();
        let id = self.cursor.get() + 1;
        params["id"] = id.into();
        params["session"] = json!(Agent::current_id());
        let notification = jsonrpc::notification(method, &params);
        self.send(&notification);
        self.waiting.borrow_mut().insert(id, Waiting { notification, reply: reply(sender) });
        let asked = Asked(self.this.clone(), id);
        Box::pin(async move {
            let _withdraw_on_drop = asked;
            answer.await.ok()
        })
    }
}

impl Frontend for Remote {
    fn event(&self, sender: &Sender, event: Event) {
        self.notify("event", &Tagged { event: &event, session: &sender.id });
        let is_piece = matches!(
            event,
            Event::Text { .. }
                | Event::Reasoning { .. }
                | Event::ToolProgress { .. }
                | Event::ToolOutput { .. }
        );
        if !is_piece {
            self.note_change();
        }
        if !sender.is_subagent {
            self.live.note(&sender.id, event);
        }
    }

    fn notice(&self, level: Level, text: &str) {
        let notice = jsonrpc::notification(
            "notice",
            &json!({ "session": Agent::current_id(), "level": level, "text": text }),
        );
        self.send(&notice);
        if !self.is_open.get() && self.early.borrow().len() < MAX_EARLY {
            self.early.borrow_mut().push(notice);
        }
    }

    fn print(&self, spans: Vec<Span>, format: Format) {
        let text = Span::plain(&spans);
        self.notify(
            "output",
            &json!({ "session": Agent::current_id(), "format": format, "text": text }),
        );
    }

    fn is_interactive(&self) -> bool {
        self.is_open.get()
    }

    fn approve(&self, request: Approval) -> Task<Answer> {
        let approval::Wording { title, reason, detail, .. } = approval::word(&request);
        let remembers = request.authority == Authority::Anyone;
        let params = json!({
            "call": Call::current().map(|call| call.id.clone()),
            "kind": request.kind,
            "title": title,
            "reason": reason,
            "detail": detail,
            "prefix": request.prefix,
            "answers": if remembers { &["once", "session", "always", "no"][..] } else { &["once", "no"] },
        });
        let has_prefix = request.prefix.is_some();
        let answer = self.put("approval", params, |answer| Reply::Approval {
            remembers,
            has_prefix,
            answer,
        });
        Box::pin(async { answer.await.unwrap_or(Answer::No(None)) })
    }

    fn ask(&self, text: String, choices: Vec<String>) -> Task<Option<String>> {
        let answer =
            self.put("question", json!({ "text": text, "choices": choices }), Reply::Question);
        Box::pin(async { answer.await.flatten() })
    }

    fn pick(&self, pick: Rc<Pick>) -> Option<Task<Option<Vec<usize>>>> {
        if !self.has_pickers() {
            return None;
        }
        let picker = Rc::new(Picker::new(pick));
        let answer = self.put("pick", picker.describe(), |answer| Reply::Pick { picker, answer });
        Some(Box::pin(async { answer.await.flatten() }))
    }

    fn has_pickers(&self) -> bool {
        self.has_pickers.get()
    }

    fn focus(&self, session: Rc<str>) {
        self.notify("focus", &json!({ "session": session, "from": Agent::current_id() }));
    }
}
