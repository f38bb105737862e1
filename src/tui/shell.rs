//! The state that the screen's tasks share.

use std::{
    cell::{Cell, RefCell},
    os::fd::OwnedFd,
    rc::Rc,
};

use tokio::{
    sync::{Notify, SetOnce, mpsc, oneshot, watch},
    task::AbortHandle,
};
use tokio_util::sync::CancellationToken;

use super::{
    activity::Activity,
    device::{Device, Frame},
    editor::Editor,
    history::History,
    menu::Menu,
    modal::Modals,
    outbox::Outbox,
    panels::{Panels, Surface},
    question::{OpenQuestion, Question, Response},
    transcript::Transcript,
};
use crate::{
    agent::{Agent, Event, Format, Sender, Span},
    app::Keymap,
    kernel::{Error, Gauge, Kind, Lease, Level, Value},
    present::Painter,
};

/// What is to be shown, in its turn.
pub enum Message {
    Begin(Rc<Painter>),
    Focus(Rc<str>),
    Event(Sender, Event),
    Subagent { id: Rc<str>, parent: Rc<str>, call: String },
    Echo(String),
    Notice(Level, String),
    Print(Vec<Span>, Format),
    Clear,
    Question(Question, oneshot::Sender<Response>),
    HandOver { pty: OwnedFd, ended: CancellationToken, shown: oneshot::Sender<Vec<u8>> },
}

pub struct Shell {
    pub device: Rc<dyn Device>,
    pub editor: RefCell<Editor>,
    /// The last key changed the draft.
    pub is_typing: Cell<bool>,
    /// How many keys have been taken up so far.
    pub presses: Cell<u64>,
    pub history: RefCell<History>,
    pub menu: Menu,
    pub modals: Modals,
    pub question: RefCell<Option<OpenQuestion>>,
    pub outbox: RefCell<Outbox>,
    pub transcript: RefCell<Transcript>,
    pub activity: RefCell<Activity>,
    pub panels: RefCell<Panels>,
    /// Slash commands that are running, and what Ctrl+C ends them by.
    pub commands: Rc<Gauge>,
    pub stoppable: RefCell<Vec<AbortHandle>>,
    /// Plugins' handlers of keys that are running.
    pub handlers: Rc<Gauge>,
    /// Messages that have not been shown yet.
    pub backlog: Rc<Gauge>,
    /// While it has a lease, another program has the terminal.
    pub away: Rc<Gauge>,
    /// Asks for a frame.
    pub stale: Rc<Notify>,
    pub draft_changes: watch::Sender<()>,
    /// The exit status, once the user leaves.
    pub left: SetOnce<u8>,
    session_changes: watch::Sender<()>,
    painter: RefCell<Option<Rc<Painter>>>,
    messages: mpsc::UnboundedSender<(Message, Lease)>,
}

impl Shell {
    pub fn new(
        device: Rc<dyn Device>,
        history: History,
        messages: mpsc::UnboundedSender<(Message, Lease)>,
    ) -> Self {
        let stale = Rc::new(Notify::new());
        Self {
            device,
            editor: RefCell::default(),
            presses: Cell::default(),
            is_typing: Cell::default(),
            history: RefCell::new(history),
            menu: Menu::default(),
            modals: Modals::new(stale.clone()),
            question: RefCell::default(),
            outbox: RefCell::default(),
            transcript: RefCell::default(),
            activity: RefCell::default(),
            panels: RefCell::default(),
            commands: Rc::default(),
            stoppable: RefCell::default(),
            handlers: Rc::default(),
            backlog: Rc::default(),
            away: Rc::default(),
            stale,
            draft_changes: watch::Sender::default(),
            left: SetOnce::new(),
            session_changes: watch::Sender::default(),
            painter: RefCell::default(),
            messages,
        }
    }

    /// None until there is a session.
    pub fn painter(&self) -> Option<Rc<Painter>> {
        self.painter.borrow().clone()
    }

    pub fn agent(&self) -> Option<Rc<Agent>> {
        self.painter().map(|painter| painter.agent.clone())
    }

    /// Returns the one before.
    pub fn set_painter(&self, painter: Option<Rc<Painter>>) -> Option<Rc<Painter>> {
        if let Some(agent) = self.agent() {
            self.echo_delivered();
            self.outbox.borrow_mut().queue_steering(&agent);
        }
        self.modals.open().iter().for_each(|modal| modal.close(Value::Nil));
        self.panels.take();
        self.menu.close();
        self.painter.replace(painter)
    }

    pub fn surface(&self) -> Option<Surface> {
        Some(Surface {
            painter: self.painter()?,
            device: self.device.clone(),
            stale: self.stale.clone(),
            session_changes: self.session_changes.subscribe(),
            draft_changes: self.draft_changes.subscribe(),
        })
    }

    pub fn keymap(&self) -> Keymap {
        let of = |painter: Rc<Painter>| painter.app.controls.keymap(Some(&painter.agent.id));
        self.painter().map(of).unwrap_or_default()
    }

    pub fn is_in_turn(&self) -> bool {
        self.agent().is_some_and(|agent| agent.is_busy())
    }

    /// Whether a message or a command could start now.
    pub fn is_free(&self) -> bool {
        self.painter().is_some() && !self.is_in_turn() && self.commands.count() == 0
    }

    pub fn is_asking(&self) -> bool {
        self.question.borrow().as_ref().is_some_and(|question| !question.is_answered())
    }

    /// Whether the editor is in sight, and not under a picker or an overlay.
    pub fn shows_editor(&self) -> bool {
        self.modals.top().is_none_or(|modal| !modal.covers_editor())
    }

    pub fn show(&self, message: Message) {
        self.echo_delivered();
        self.messages.send((message, self.backlog.lease())).ok();
    }

    /// A message that steers joins the transcript where it joins the turn.
    pub fn echo_delivered(&self) {
        let Some(agent) = self.agent() else { return };
        let delivered = self.outbox.borrow_mut().delivered(&agent);
        for typed in delivered {
            self.messages.send((Message::Echo(typed.shown), self.backlog.lease())).ok();
        }
    }

    pub fn notice(&self, level: Level, text: impl Into<String>) {
        self.show(Message::Notice(level, text.into()));
    }

    /// Tells of a plugin's failure, unless that is only because it was unloaded.
    pub fn report(&self, what: &str, error: &Error) {
        if let Some(agent) = self.agent().filter(|_| error.kind != Kind::Gone) {
            self.notice(Level::Error, agent.redact(format!("{what} failed: {error}")));
        }
    }

    /// Has the panels and the status line drawn again.
    pub fn note_change(&self) {
        self.session_changes.send_replace(());
        self.stale.notify_one();
    }

    /// Takes the live rows off the screen. None is drawn until the lease is dropped.
    pub fn step_aside(&self) -> Lease {
        let finished = self.transcript.borrow_mut().take_finished();
        self.device.draw(Frame { finished, ..Frame::default() });
        self.away.lease()
    }

    /// Stops whatever is running or being asked. False if nothing is.
    pub fn interrupt(&self) -> bool {
        let was_asking = self.question.take().is_some();
        let mut stoppable = self.stoppable.take();
        stoppable.retain(|task| !task.is_finished());
        stoppable.iter().for_each(AbortHandle::abort);
        let is_in_turn = self.is_in_turn();
        if !stoppable.is_empty() && !is_in_turn {
            self.notice(Level::Warning, "interrupted");
        }
        let has_stopped = was_asking || is_in_turn || !stoppable.is_empty();
        if let Some(agent) = self.agent().filter(|_| has_stopped) {
            self.echo_delivered();
            self.outbox.borrow_mut().hold(&agent);
            agent.cancel();
        }
        has_stopped
    }
}
