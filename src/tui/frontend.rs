//! The screen, as the rest of Wrench sees it.

use std::{cell::RefCell, os::fd::OwnedFd, rc::Rc, time::Duration};

use tokio::{
    sync::{mpsc, oneshot, watch},
    task::{AbortHandle, spawn_local},
    time::Instant,
};
use tokio_util::sync::CancellationToken;

use super::{
    actions, approval,
    device::Device,
    frames::Frames,
    history::History,
    input::{Input, Pressed},
    keys::Keys,
    messages,
    modal::{Content, OpenOverlay},
    outbox::Typed,
    picker::Picker,
    question::{Question, Response},
    shell::{Message, Shell},
};
use crate::{
    agent::{
        Agent, Answer, Approval, Author, Call, Cue, Draft, Event, Format, Frontend, Overlay, Pick,
        Screen, Sender, Span,
    },
    app::{Action, App},
    kernel::{Gauge, Level, Result, Task, Value, bail},
    present::{self, Painter},
};

pub struct Tui {
    shell: Rc<Shell>,
    frames: Rc<Frames>,
    inputs: mpsc::UnboundedSender<Pressed>,
    unhandled: Rc<Gauge>,
    tasks: [AbortHandle; 3],
}

impl Tui {
    /// Questions can be asked from here on, as about trust while plugins load.
    pub fn open(device: Rc<dyn Device>, history: History) -> Rc<Self> {
        let (outgoing, incoming) = mpsc::unbounded_channel();
        let (inputs, pressed) = mpsc::unbounded_channel();
        let shell = Rc::new(Shell::new(device, history, outgoing));
        let frames = Frames::new(shell.clone());
        let keys = Keys::new(shell.clone(), frames.clone(), pressed);
        let tasks = [
            spawn_local(keys.run()).abort_handle(),
            spawn_local(messages::run(shell.clone(), incoming)).abort_handle(),
            spawn_local(frames.clone().run()).abort_handle(),
        ];
        Rc::new(Self { shell, frames, inputs, unhandled: Rc::default(), tasks })
    }

    /// `prompt` is from the command line, and so a script may have written it.
    pub fn begin(&self, app: &Rc<App>, agent: Rc<Agent>, prompt: Option<String>) {
        self.shell.show(Message::Begin(Rc::new(Painter::new(app.clone(), agent))));
        if let Some(text) = prompt {
            let typed = Typed { shown: text.clone(), text, author: Author::Unknown };
            self.shell.outbox.borrow_mut().queue(typed);
        }
    }

    pub fn input(&self, input: Input) {
        let pressed = Pressed { input, at: Instant::now(), _unhandled: self.unhandled.lease() };
        self.inputs.send(pressed).ok();
    }

    pub fn interrupt(&self) {
        self.shell.interrupt();
    }

    pub fn leave(&self, status: u8) {
        self.shell.left.set(status).ok();
    }

    /// The exit status, once the user leaves.
    pub async fn left(&self) -> u8 {
        let status = *self.shell.left.wait().await;
        self.shell.question.take();
        status
    }

    /// Prints what is left to print, and takes the live rows away.
    pub async fn close(&self) {
        let _no_more_frames = self.shell.step_aside();
        self.shell.question.take();
        tokio::time::timeout(Duration::from_secs(1), self.shell.backlog.idle()).await.ok();
        drop(self.shell.step_aside());
        self.stop();
    }

    pub fn stop(&self) {
        self.tasks.iter().for_each(AbortHandle::abort);
        self.shell.set_painter(None);
    }

    /// Waits until all that was typed has had its effect, or waits for the user, and draws that.
    pub async fn settle(&self) {
        let shell = &self.shell;
        loop {
            let waiting = shell.modals.open().len() + usize::from(shell.is_asking());
            let is_busy = self.unhandled.count() + shell.menu.searches.count() > 0
                || shell.commands.count() + shell.handlers.count() > waiting
                || shell.backlog.count() > 0 && !shell.is_asking();
            if !is_busy {
                break;
            }
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        self.frames.draw();
        let mut canvases = shell.panels.borrow().canvases();
        canvases.extend(shell.modals.top().and_then(|modal| modal.canvas()));
        for canvas in canvases {
            canvas.redraw().await;
        }
        self.frames.draw();
    }

    fn put(&self, question: Question) -> impl Future<Output = Option<Response>> + use<> {
        let (reply, response) = oneshot::channel();
        self.shell.show(Message::Question(question, reply));
        async { response.await.ok() }
    }

    /// For a plugin's change, after which the draft is no longer the user's own.
    fn change_draft(&self, change: impl FnOnce()) {
        let before = self.shell.editor.borrow().text();
        change();
        if self.shell.editor.borrow().text() != before {
            self.shell.editor.borrow_mut().add_author(Author::Unknown);
        }
    }

    fn width(&self) -> usize {
        self.shell.device.size().width()
    }
}

impl Frontend for Tui {
    fn event(&self, sender: &Sender, event: Event) {
        match event {
            _ if !sender.is_subagent => self.shell.show(Message::Event(sender.clone(), event)),
            Event::ToolCall { .. } => self.shell.show(Message::Event(sender.clone(), event)),
            Event::Session { .. } => {
                let Some(call) = Call::waiting() else { return };
                let parent = call.agent.id.clone();
                self.shell.show(Message::Subagent {
                    id: sender.id.clone(),
                    parent,
                    call: call.id.clone(),
                });
            }
            _ => {}
        }
    }

    fn notice(&self, level: Level, text: &str) {
        self.shell.notice(level, text);
    }

    fn print(&self, text: Vec<Span>, format: Format) {
        self.shell.show(Message::Print(text, format));
    }

    fn is_interactive(&self) -> bool {
        true
    }

    fn waits_for_tools(&self) -> bool {
        false
    }

    fn approve(&self, request: Approval) -> Task<Answer> {
        let response = self.put(approval::question(&request, self.width()));
        Box::pin(async move {
            response.await.map_or(Answer::No(None), |response| approval::answer(&request, response))
        })
    }

    fn ask(&self, text: String, choices: Vec<String>) -> Task<Option<String>> {
        let response = self.put(approval::open_question(&text, &choices, self.width()));
        Box::pin(async move {
            match response.await? {
                Response::Choice(position) => choices.get(position).cloned(),
                Response::Words(words) => present::approval::choice(&choices, &words),
            }
        })
    }

    fn is_terminal(&self) -> bool {
        self.shell.device.is_terminal()
    }

    fn ask_secret(&self, text: String) -> Option<Task<Result<Option<String>>>> {
        let response = self.put(approval::secret(&text, self.width()));
        Some(Box::pin(async {
            match response.await {
                Some(Response::Words(secret)) => Ok(Some(secret)),
                _ => Ok(None),
            }
        }))
    }

    fn pick(&self, pick: Rc<Pick>) -> Option<Task<Option<Vec<usize>>>> {
        let shell = &self.shell;
        let picker = Picker::new(pick, shell.surface()?);
        let has_focus = !shell.is_typing.get() || shell.editor.borrow().is_empty();
        shell.menu.close();
        let picked = shell.modals.show(Content::Picker(Box::new(RefCell::new(picker))), has_focus);
        Some(Box::pin(async { picked.await.decode().ok().flatten() }))
    }

    fn has_pickers(&self) -> bool {
        true
    }

    fn screen(&self) -> Option<&dyn Screen> {
        Some(self)
    }

    fn focus(&self, session: Rc<str>) {
        self.shell.show(Message::Focus(session));
    }
}

impl Screen for Tui {
    fn draft(&self) -> Draft {
        // While the host asks, a letter in the draft may be one that was meant for an answer.
        match &*self.shell.question.borrow() {
            Some(question) => question.draft_before.clone(),
            None => self.shell.editor.borrow().draft(),
        }
    }

    fn set_draft(&self, draft: Draft) -> bool {
        if self.shell.is_asking() {
            return false;
        }
        self.change_draft(|| self.shell.editor.borrow_mut().set(draft));
        actions::moved(&self.shell);
        true
    }

    fn act(&self, name: &str) -> Result<()> {
        let action = Action::named(name)?;
        if self.shell.is_asking() {
            bail!(Conflict, "the user is being asked something, so the editor takes no action");
        }
        if !action.is_for_plugins() {
            bail!(Denied, "only the user can `{name}`; return false to pass their key on");
        }
        self.change_draft(|| actions::act(&self.shell, action));
        Ok(())
    }

    fn cue(&self, cue: Cue) {
        self.shell.device.cue(cue);
    }

    fn overlay(&self, overlay: Overlay, changes: watch::Receiver<()>) -> Task<Value> {
        let Some(surface) = self.shell.surface() else { return Box::pin(async { Value::Nil }) };
        let overlay = OpenOverlay::new(overlay, &surface, changes);
        self.shell.menu.close();
        self.shell.modals.show(Content::Overlay(overlay), true)
    }

    fn hand_over(&self, pty: OwnedFd, ended: CancellationToken) -> Task<Vec<u8>> {
        let (shown, output) = oneshot::channel();
        self.shell.show(Message::HandOver { pty, ended, shown });
        Box::pin(async { output.await.unwrap_or_default() })
    }
}
