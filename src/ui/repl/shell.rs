//! The task that owns the screen and the keys, and decides who gets them.

use std::{collections::VecDeque, io, rc::Rc, time::Duration};

use tokio::{
    signal::unix::{Signal, SignalKind, signal},
    sync::{mpsc, oneshot},
    task::{AbortHandle, spawn_local},
    time::{Instant, sleep_until, timeout},
};
use unicode_segmentation::UnicodeSegmentation;

use super::{
    editor::{Draft, Editor, Reply, Request, STEP_ASIDE},
    keys::Key,
    message::{Message, Question},
    palette::Palette,
    screen::columns,
    terminal::{self, Terminal},
    transcript::Transcript,
};
use crate::{
    agent::{Answer, Author, Delivery, Event, Input, turn},
    app::CommandLine,
    kernel::{Level, detached, text},
    present::{
        Painter, approval,
        line::{self, Line, span},
    },
    sandbox::Places,
};

const FRAME: Duration = Duration::from_millis(16);
const TICK: Duration = Duration::from_millis(80);
const MAX_BULLETS: usize = 40;

pub struct Shell {
    terminal: Terminal,
    editor: Editor,
    transcript: Transcript,
    own: mpsc::UnboundedSender<Message>,
    interrupts: Signal,
    /// Set from when there is a session until the user leaves.
    session: Option<(Rc<Painter>, oneshot::Sender<u8>)>,
    is_editing: bool,
    /// What has been typed and not sent, whether in the editor or during a turn.
    draft: Draft,
    /// Unknown from when a plugin changes the draft until all that was typed is sent.
    draft_author: Author,
    /// The prompt from the command line, which a script may have written.
    first: Option<String>,
    queued: VecDeque<String>,
    unsaved: Vec<String>,
    /// What is being asked, and the answer so far. Keys typed before it was shown are not part of that.
    question: Option<(Question, String)>,
    command: Option<AbortHandle>,
}

impl Shell {
    pub fn new(
        terminal: Terminal,
        places: &Places,
        own: mpsc::UnboundedSender<Message>,
    ) -> io::Result<Self> {
        Ok(Self {
            interrupts: signal(SignalKind::interrupt())?,
            editor: Editor::start(places),
            terminal,
            own,
            transcript: Transcript::default(),
            session: None,
            is_editing: false,
            draft: Draft::default(),
            draft_author: Author::Person,
            first: None,
            queued: VecDeque::new(),
            unsaved: Vec::new(),
            question: None,
            command: None,
        })
    }

    pub async fn run(mut self, mut inbox: mpsc::UnboundedReceiver<Message>) {
        let mut drawn = Instant::now();
        let mut is_stale = false;
        let mut has_keys = true;
        loop {
            self.question.take_if(|(question, _)| question.is_void());
            if self.is_idle() && !self.is_editing && inbox.is_empty() {
                self.prompt().await;
                continue;
            }
            let agent = self.painter().map(|it| it.agent.clone()).filter(|it| it.is_busy());
            let is_asking = self.question.is_some();
            tokio::select! {
                biased;
                key = self.terminal.keys.recv(), if has_keys => match key {
                    Some(key) => self.key(key).await,
                    None => {
                        has_keys = false;
                        self.leave(0);
                    }
                },
                Some(reply) = self.editor.replies.recv() => self.edited(reply).await,
                _ = self.interrupts.recv(), if !self.is_editing => self.interrupt(),
                () = sleep_until(drawn + if is_stale { FRAME } else { TICK }), if !self.is_editing => {
                    self.draw();
                    (drawn, is_stale) = (Instant::now(), false);
                    continue;
                }
                // Nothing is printed under a question, where it could pass for a part of it.
                Some(message) = inbox.recv(), if !is_asking => match message {
                    Message::Close(closed) => return self.close(closed).await,
                    message => self.receive(message).await,
                },
                _ = async { agent.as_ref()?.wait().await }, if agent.is_some() => {}
            }
            is_stale = true;
        }
    }

    fn painter(&self) -> Option<Rc<Painter>> {
        self.session.as_ref().map(|(painter, _)| painter.clone())
    }

    fn is_idle(&self) -> bool {
        self.question.is_none()
            && self.command.is_none()
            && self.painter().is_some_and(|it| !it.agent.is_busy())
    }

    fn leave(&mut self, status: u8) {
        self.question = None;
        if let Some((_, done)) = self.session.take() {
            done.send(status).ok();
        }
    }

    async fn close(mut self, closed: oneshot::Sender<()>) {
        self.step_aside().await;
        self.transcript.screen.draw(&[]);
        drop(self);
        closed.send(()).ok();
    }

    fn draw(&mut self) {
        let typed = |lead: Line, text: &str| {
            let line = [
                lead,
                vec![span(text::tail(text, 2000).replace('\n', "↵").replace('\t', " "), "")],
            ]
            .concat();
            let rows = line::wrap(&line, columns(), &[]);
            rows[rows.len().saturating_sub(4)..].to_vec()
        };
        let rows = match (&self.question, &self.session) {
            (Some((Question::Secret { .. }, answer)), _) => typed(
                vec![span("key › ", "bold")],
                &"•".repeat(answer.chars().take(MAX_BULLETS).count()),
            ),
            (Some((_, answer)), _) => typed(vec![span("answer › ", "bold")], answer),
            (None, None) => Vec::new(),
            (None, Some(_)) => {
                let queued =
                    self.queued.iter().map(|line| vec![span(format!("queued: {line}"), "muted")]);
                let hint = (!self.draft.0.is_empty()).then(|| {
                    vec![span("Enter steers this turn · Tab queues it for after", "muted")]
                });
                let waiting: Vec<Line> = queued.chain(hint).collect();
                [
                    self.transcript.live(),
                    waiting,
                    typed(self.transcript.screen.palette.prompt(), &self.draft.0),
                ]
                .concat()
            }
        };
        self.transcript.screen.draw(&rows);
    }

    /// Goes on to the next queued line, or hands over to the line editor.
    async fn prompt(&mut self) {
        let Some(painter) = self.painter() else { return };
        self.transcript.rest();
        if let Some(line) = self.first.take() {
            self.transcript.echo(&line);
            return self.submit(&line, Author::Unknown);
        }
        if let Some(line) = self.queued.pop_front() {
            self.transcript.echo(&line);
            return self.submit_draft(&line);
        }
        self.transcript.status = painter.status().await;
        let screen = &mut self.transcript.screen;
        screen.palette = Palette::of(&painter.app.look.themes.items_for(Some(&painter.agent.id)));
        screen.space();
        screen.draw(&[]);
        let prompt = screen.palette.paint(&screen.palette.prompt());
        let status = screen.palette.paint(&line::clip(&self.transcript.status, columns()));
        let request = Request {
            prompt,
            status,
            draft: std::mem::take(&mut self.draft),
            history: std::mem::take(&mut self.unsaved),
        };
        self.is_editing = true;
        if self.editor.requests.send(request).is_err() {
            self.is_editing = false;
            self.leave(1);
        }
    }

    /// Takes the screen back from the line editor, keeping what was typed.
    async fn step_aside(&mut self) {
        for _ in 0..10 {
            if !self.is_editing {
                return;
            }
            self.terminal.forward(STEP_ASIDE.to_vec());
            self.await_editor(Duration::from_millis(500)).await;
        }
    }

    async fn await_editor(&mut self, time_limit: Duration) {
        if let Ok(Some(reply)) = timeout(time_limit, self.editor.replies.recv()).await {
            self.edited(reply).await;
        }
    }

    async fn edited(&mut self, reply: Reply) {
        self.is_editing = matches!(reply, Reply::Complete(..));
        match reply {
            Reply::Complete(typed, answer) => drop(answer.send(self.complete(&typed).await)),
            Reply::Aside(draft) => {
                self.draft = draft;
                terminal::write("\x1b[A\r\x1b[J");
            }
            Reply::Line(line) => {
                self.transcript.screen.moved_on();
                self.submit_draft(&line);
            }
            Reply::Interrupted => {
                terminal::write("\r\x1b[J");
                self.transcript.notice(Level::Info, "Ctrl-D or /quit leaves");
            }
            Reply::Ended => {
                terminal::write("\r\x1b[J");
                self.leave(0);
            }
        }
    }

    async fn complete(&self, typed: &str) -> Vec<String> {
        let Some(painter) = self.painter() else { return Vec::new() };
        painter.app.commands.complete(&painter.agent, typed).await
    }

    fn submit_draft(&mut self, line: &str) {
        self.submit(line, self.draft_author);
        if self.queued.is_empty() && self.draft == Draft::default() {
            self.draft_author = Author::Person;
        }
    }

    fn submit(&mut self, line: &str, author: Author) {
        let Some(painter) = self.painter().filter(|_| !line.trim().is_empty()) else { return };
        if painter.app.commands.is_for_history(&painter.agent, line) {
            self.unsaved.push(painter.agent.redact(line.to_owned()));
        }
        if CommandLine::parse(line).is_none() {
            if let Err(error) =
                turn::send(&painter.agent, Input::typed(line.trim(), Delivery::Steer).by(author))
            {
                self.transcript.notice(Level::Error, &error.to_string());
            }
            return;
        }
        let own = self.own.clone();
        let line = line.to_owned();
        let command = async move {
            let outcome =
                painter.app.commands.run(&painter.agent, CommandLine::parse(&line)?).await;
            own.send(Message::CommandEnded(outcome)).ok()
        };
        self.command = Some(spawn_local(command).abort_handle());
    }

    async fn receive(&mut self, message: Message) {
        let is_quiet = match &message {
            Message::Event(_, Event::TurnEnd(_) | Event::Text { .. } | Event::TurnStart { .. }) => {
                false
            }
            Message::Event(..) => !self.painter().is_some_and(|it| it.agent.is_busy()),
            _ => false,
        };
        if !is_quiet {
            self.step_aside().await;
        }
        match message {
            Message::Begin { app, agent, prompt, done } => {
                let painter = Rc::new(Painter::new(app, agent));
                self.greet(&painter);
                self.session = Some((painter, done));
                self.first = prompt;
            }
            Message::Event(sender, event) => {
                if let Some(painter) = self.painter().filter(|it| it.agent.id == sender.id) {
                    self.transcript.event(&painter, event).await;
                }
            }
            Message::Notice(level, text) => self.transcript.notice(level, &text),
            Message::Print(spans, format) => self.transcript.print(&spans, format),
            Message::Question(question) => {
                self.transcript.question(&question);
                self.question = Some((question, String::new()));
            }
            Message::Draft(text) => {
                self.draft = (text, String::new());
                self.draft_author = Author::Unknown;
            }
            Message::Focus(session) => self.focus(&session),
            Message::CommandEnded(outcome) => {
                self.command = None;
                let masked =
                    |text: String| self.painter().map_or(text.clone(), |it| it.agent.redact(text));
                outcome
                    .map_err(|error| masked(error.to_string()))
                    .unwrap_or_else(|text| self.transcript.notice(Level::Error, &text));
            }
            Message::Close(_) => {}
        }
    }

    fn greet(&mut self, painter: &Painter) {
        let place = painter.app.runtime.sandbox.places.workspace.display();
        self.transcript.screen.palette =
            Palette::of(&painter.app.look.themes.items_for(Some(&painter.agent.id)));
        let banner = [
            span("wrench", "accent bold"),
            span(format!(" {} in {place} · /help", env!("CARGO_PKG_VERSION")), "muted"),
        ];
        self.transcript.screen.say(&[], &banner);
        painter
            .agent
            .require_model()
            .unwrap_or_else(|error| self.transcript.notice(Level::Warning, &error.message));
        if painter.agent.resumed {
            self.transcript.recap(painter);
        }
    }

    fn focus(&mut self, session: &str) {
        let Some((painter, _)) = &mut self.session else { return };
        let Some(agent) = painter.app.agents.get(session).filter(|it| it.id != painter.agent.id)
        else {
            return;
        };
        let old = std::mem::replace(painter, Rc::new(Painter::new(painter.app.clone(), agent)));
        if painter.agent.resumed {
            self.transcript.recap(painter);
        }
        drop(detached(async move { old.agent.close().await }));
    }

    fn interrupt(&mut self) {
        self.question = None;
        if self.command.take().inspect(AbortHandle::abort).is_some() {
            self.transcript.notice(Level::Warning, "interrupted");
        }
        if let Some(painter) = self.painter() {
            painter.agent.cancel();
        }
        self.draft.0 = self
            .queued
            .drain(..)
            .chain([std::mem::take(&mut self.draft.0)])
            .collect::<Vec<_>>()
            .join("\n")
            .trim_end()
            .to_owned();
    }

    async fn key(&mut self, key: Key) {
        match key {
            Key::Control('Z') => {
                self.step_aside().await;
                self.transcript.screen.draw(&[]);
                self.terminal.suspend();
            }
            Key::Control('G') if self.is_editing => {
                self.step_aside().await;
                match self.terminal.edit(&format!("{}{}", self.draft.0, self.draft.1)).await {
                    Ok(text) => {
                        self.draft = (
                            text::clean(text::without_bom(&text)).trim_end().to_owned(),
                            String::new(),
                        )
                    }
                    Err(cause) => {
                        self.transcript.notice(Level::Error, &format!("the editor failed: {cause}"))
                    }
                }
            }
            Key::Control('^') => {}
            key if self.is_editing => {
                self.terminal.forward(key.bytes());
                // What is typed after a key that may end the line is not the editor's to swallow.
                if matches!(key, Key::Enter | Key::Control('C' | 'D')) {
                    self.await_editor(Duration::from_millis(100)).await;
                }
            }
            Key::Control('C') | Key::Escape => self.interrupt(),
            Key::Enter if self.question.is_some() => self.answer(),
            Key::Enter | Key::Control('I') if self.question.is_none() => {
                self.send_ahead(key == Key::Enter)
            }
            key => {
                edit(self.question.as_mut().map_or(&mut self.draft.0, |(_, answer)| answer), key)
            }
        }
    }

    /// Sends a line that was typed while the agent works.
    fn send_ahead(&mut self, steers: bool) {
        let (before, after) = std::mem::take(&mut self.draft);
        let line = before + &after;
        let is_working = self.painter().is_some_and(|it| it.agent.is_busy());
        if steers && is_working && !line.trim().is_empty() && CommandLine::parse(&line).is_none() {
            self.transcript.echo(&line);
            self.submit_draft(&line);
        } else if !line.trim().is_empty() {
            self.queued.push_back(line);
        }
    }

    fn answer(&mut self) {
        let Some((question, line)) = self.question.take() else { return };
        let given = match question {
            Question::Approval(request, reply) => match approval::answer(&request, &line) {
                Some(answer) => reply.send(answer.clone()).map_or("too late", |()| {
                    if matches!(answer, Answer::No(_)) { "refused" } else { "allowed" }
                }),
                None => {
                    return self.question =
                        Some((Question::Approval(request, reply), String::new()));
                }
            },
            Question::Free { choices, reply, .. } => {
                reply.send(approval::choice(&choices, &line)).map_or("too late", |()| "answered")
            }
            Question::Secret { reply, .. } => {
                reply.send(Some(line)).ok();
                return self.transcript.screen.space();
            }
        };
        self.transcript.notice(Level::Info, &format!("{given}: {line}"));
        self.transcript.screen.space();
    }
}

/// The little editing that there is outside the line editor.
fn edit(line: &mut String, key: Key) {
    match key {
        Key::Text(text) | Key::Paste(text) => *line += &text,
        Key::NewLine => line.push('\n'),
        Key::Control('?' | 'H') => {
            line.truncate(line.grapheme_indices(true).next_back().map_or(0, |(start, _)| start))
        }
        Key::Control('W') => {
            line.truncate(line.trim_end().trim_end_matches(|it: char| !it.is_whitespace()).len())
        }
        Key::Control('U') => line.clear(),
        _ => {}
    }
}
