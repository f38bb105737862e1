//! The task that decides who gets a key: a question, a picker or overlay, the menu, a plugin, or the editor.

use std::{rc::Rc, time::Duration};

use tokio::{
    sync::{mpsc, oneshot},
    task::spawn_local,
    time::{Instant, timeout},
};

use super::{
    actions,
    frames::Frames,
    modal::{Content, Modal, OpenOverlay},
    picker::Picked,
    shell::Shell,
};
use crate::{
    agent::Author,
    app::{Action, Key},
    kernel::{Callback, Lease, Origin, Reply, Value},
};

/// How long later keys wait for a plugin that is dealing with one.
const HANDLER_WAIT: Duration = Duration::from_millis(100);
/// A letter that another follows so soon begins a word, and answers no approval.
const WORD_GAP: Duration = Duration::from_millis(300);

pub enum Input {
    Key(Key),
    Paste(String),
    Resize,
}

pub struct Pressed {
    pub input: Input,
    pub at: Instant,
    pub _unhandled: Lease,
}

pub struct Keys {
    pub shell: Rc<Shell>,
    pub frames: Rc<Frames>,
    pub inputs: mpsc::UnboundedReceiver<Pressed>,
}

impl Keys {
    pub async fn run(mut self) {
        while let Some(pressed) = self.inputs.recv().await {
            self.handle(pressed).await;
            if self.inputs.is_empty() {
                self.frames.draw();
                self.shell.stale.notify_one();
            }
        }
    }

    async fn handle(&mut self, pressed: Pressed) {
        let shell = &self.shell.clone();
        match &pressed.input {
            Input::Resize => shell.note_change(),
            Input::Key(key) if key.name() == "ctrl+c" => actions::cancel(shell),
            _ if shell.is_asking() => self.answer(pressed).await,
            Input::Key(key) => press(shell, key).await,
            Input::Paste(text) => paste(shell, text).await,
        }
    }

    /// A key counts for the question only if it cannot have been meant for the draft.
    async fn answer(&mut self, pressed: Pressed) {
        let shell = self.shell.clone();
        let position = match offer_to_question(&shell, &pressed) {
            Offered::Taken => return,
            Offered::ForDraft => return type_past_question(&shell, &pressed.input).await,
            Offered::Choice(position) => position,
        };
        let shown_at = shell.question.borrow().as_ref().map(|it| it.shown_at);
        let next = timeout(WORD_GAP, self.inputs.recv()).await.ok().flatten();
        let confirms = |next: &Pressed| matches!(&next.input, Input::Key(key) if is_enter(key));
        if let Some(next) = next.filter(|next| !confirms(next)) {
            type_past_question(&shell, &pressed.input).await;
            return Box::pin(self.handle(next)).await;
        }
        let mut question = shell.question.borrow_mut();
        if let Some(question) = question.as_mut().filter(|it| Some(it.shown_at) == shown_at) {
            question.choose(position);
        }
    }
}

fn is_enter(key: &Key) -> bool {
    Action::of_default_key(key.name()) == Some(Action::Send)
}

enum Offered {
    Taken,
    ForDraft,
    Choice(usize),
}

fn offer_to_question(shell: &Shell, pressed: &Pressed) -> Offered {
    if matches!(&pressed.input, Input::Key(key) if key.name() == "escape") {
        shell.interrupt();
        return Offered::Taken;
    }
    let mut question = shell.question.borrow_mut();
    let Some(question) = question.as_mut().filter(|it| it.is_secret() || pressed.at >= it.shown_at)
    else {
        return Offered::ForDraft;
    };
    let key = match &pressed.input {
        Input::Key(key) => key,
        Input::Paste(text) if question.has_focus && question.takes_words() => {
            question.type_text(text);
            return Offered::Taken;
        }
        _ => return Offered::ForDraft,
    };
    if !question.has_focus {
        // Arrows may be meant for a game or a picker that the question has covered.
        let is_arrow = ["up", "down"].contains(&key.name()) && shell.modals.top().is_none();
        question.has_focus = key.name() == "tab" || is_arrow;
        question.has_moved = question.has_focus;
        return if question.has_focus { Offered::Taken } else { Offered::ForDraft };
    }
    // It may be the second of two, of which the first sent a message or gave an answer.
    let is_hasty = !question.has_moved && pressed.at < question.shown_at + WORD_GAP;
    match question.choice_of(key) {
        Some(position) if !question.takes_words() => Offered::Choice(position),
        _ if is_hasty && is_enter(key) && !question.takes_words() => Offered::Taken,
        _ if question.press(key) => Offered::Taken,
        _ => Offered::ForDraft,
    }
}

/// No plugin gets these, since they may have been meant for the question after all.
async fn type_past_question(shell: &Rc<Shell>, input: &Input) {
    if shell.modals.top().is_some() {
        return;
    }
    match input {
        Input::Key(key) => actions::press(shell, key).await,
        Input::Paste(text) => actions::paste(shell, text),
        Input::Resize => {}
    }
    if let Some(question) = &mut *shell.question.borrow_mut() {
        question.has_focus = question.is_secret() || shell.editor.borrow().is_empty();
        question.has_moved = false;
    }
}

async fn press(shell: &Rc<Shell>, key: &Key) {
    shell.is_typing.set(false);
    if let Some(modal) = shell.modals.top()
        && press_in_modal(shell, &modal, key).await
    {
        return;
    }
    if actions::press_in_menu(shell, key).await {
        return;
    }
    if let Some(agent) = shell.agent() {
        for handler in shell.keymap().handlers(key) {
            let call = Handling {
                origin: agent.origin(),
                what: format!("the key {key}"),
                key: key.clone(),
            };
            if call.takes(shell, &handler.run, vec![agent.value()]).await {
                return;
            }
        }
    }
    actions::press(shell, key).await;
}

/// False if the key is left to the editor.
async fn press_in_modal(shell: &Rc<Shell>, modal: &Rc<Modal>, key: &Key) -> bool {
    match &modal.content {
        Content::Picker(_) if !modal.has_focus.get() => {
            let is_wanted = ["tab", "up", "down"].contains(&key.name());
            modal.has_focus.set(is_wanted);
            is_wanted
        }
        Content::Picker(picker) => {
            match picker.borrow_mut().press(key) {
                Picked::NotYet => {}
                Picked::Nothing => modal.close(Value::Nil),
                Picked::Positions(positions) => modal.close(Value::from_iter(positions)),
            }
            true
        }
        Content::Overlay(OpenOverlay { key: handler, origin, .. }) => {
            let closing = Rc::downgrade(modal);
            let close = Callback::new(move |results: Vec<Value>| {
                if let Some(modal) = closing.upgrade() {
                    modal.close(results.into_iter().next().unwrap_or_default());
                }
                Reply::Now(Ok(Vec::new()))
            });
            let call = Handling {
                origin: origin.clone(),
                what: "an overlay's `key`".to_owned(),
                key: key.clone(),
            };
            call.takes(shell, handler, vec![key.name().into(), close.into()]).await
        }
    }
}

/// A key on its way to a plugin.
struct Handling {
    origin: Origin,
    what: String,
    key: Key,
}

impl Handling {
    /// False if the handler passes the key on. One that does so only after the wait still reaches the editor.
    async fn takes(self, shell: &Rc<Shell>, handler: &Callback, arguments: Vec<Value>) -> bool {
        let (tell, passes) = oneshot::channel();
        let lease = shell.handlers.lease();
        let handler = handler.clone();
        let shell = shell.clone();
        spawn_local(async move {
            let result = self.origin.run(handler.call(arguments)).await;
            let has_passed = matches!(result, Ok(Value::Bool(false)));
            if let Err(error) = result {
                shell.report(&self.what, &error);
            }
            if tell.send(has_passed).is_err() && has_passed && !shell.is_asking() {
                actions::press(&shell, &self.key).await;
            }
            drop(lease);
            shell.note_change();
        });
        !matches!(timeout(HANDLER_WAIT, passes).await, Ok(Ok(true)))
    }
}

async fn paste(shell: &Rc<Shell>, text: &str) {
    if let Some(modal) = shell.modals.top().filter(|modal| modal.has_focus.get())
        && let Content::Picker(picker) = &modal.content
    {
        return picker.borrow_mut().type_text(text);
    }
    if let Some(painter) = shell.painter() {
        let handlers = painter.app.controls.paste_handlers.items_for(Some(&painter.agent.id));
        for handler in handlers.iter().rev() {
            let replaced: Option<String> =
                painter.ask("a handler of pastes", handler, vec![text.into()]).await;
            if let Some(replaced) = replaced {
                actions::paste(shell, &replaced);
                return shell.draft_author.set(Author::Unknown);
            }
        }
    }
    actions::paste(shell, text);
}
