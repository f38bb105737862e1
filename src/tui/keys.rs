//! The task that decides who gets a key: a question, a picker or overlay, the menu, a plugin, or the editor.

use std::{rc::Rc, time::Duration};

use tokio::{sync::mpsc, task::spawn_local, time::sleep};

use super::{
    actions, answering,
    frames::Frames,
    input::{Input, Pressed},
    modal::{Content, Modal},
    picker::Picked,
    shell::Shell,
};
use crate::{
    agent::Author,
    app::Key,
    kernel::{Callback, Level, Reply, Result, Value},
};

/// How long later keys wait for a plugin that is dealing with one.
const HANDLER_WAIT: Duration = Duration::from_millis(200);
/// Under an overlay they have nowhere else to go.
const OVERLAY_WAIT: Duration = Duration::from_secs(2);

pub struct Keys {
    shell: Rc<Shell>,
    frames: Rc<Frames>,
    inputs: mpsc::UnboundedReceiver<Pressed>,
    /// The last key was Ctrl+C.
    was_cancel: bool,
}

impl Keys {
    pub fn new(
        shell: Rc<Shell>,
        frames: Rc<Frames>,
        inputs: mpsc::UnboundedReceiver<Pressed>,
    ) -> Self {
        Self { shell, frames, inputs, was_cancel: false }
    }

    pub async fn run(mut self) {
        while let Some(pressed) = self.inputs.recv().await {
            let mut next = Some(pressed);
            while let Some(pressed) = next {
                next = self.handle(&pressed).await;
            }
            if self.inputs.is_empty() {
                self.frames.draw();
                self.shell.stale.notify_one();
            }
        }
    }

    /// Returns the next input, if that has been read already.
    async fn handle(&mut self, pressed: &Pressed) -> Option<Pressed> {
        let shell = &self.shell;
        let is_cancel = matches!(&pressed.input, Input::Key(key) if key.name() == "ctrl+c");
        let was_cancel = std::mem::replace(&mut self.was_cancel, is_cancel);
        shell.presses.update(|count| count + 1);
        match &pressed.input {
            Input::Resize => shell.note_change(),
            _ if is_cancel => actions::cancel(shell, was_cancel),
            _ if shell.is_asking() => {
                return answering::handle(shell, pressed, &mut self.inputs).await;
            }
            Input::Key(key) => press(shell, key).await,
            Input::Paste(text) => paste(shell, text).await,
        }
        None
    }
}

async fn press(shell: &Rc<Shell>, key: &Key) {
    shell.is_typing.set(false);
    let has_overlay = shell.modals.top().is_some_and(|modal| modal.overlay_place().is_some());
    if !has_overlay && shell.keymap().handlers(key).is_empty() {
        return pass_along(shell, key).await;
    }
    let own = shell.clone();
    let key = key.clone();
    let wait = if has_overlay { OVERLAY_WAIT } else { HANDLER_WAIT };
    beside_typing(shell, wait, async move { pass_along(&own, &key).await }).await;
}

/// Runs a plugin's part in a task of its own. Later keys wait for it, but only so long, and only until
/// it opens something that needs them.
async fn beside_typing(
    shell: &Rc<Shell>,
    wait: Duration,
    work: impl Future<Output = ()> + 'static,
) {
    let lease = shell.handlers.lease();
    let own = shell.clone();
    let task = spawn_local(async move {
        work.await;
        drop(lease);
        own.note_change();
    });
    tokio::select! {
        _ = task => {}
        () = shell.modals.opened.notified() => {}
        () = sleep(wait) => {}
    }
}

/// Offers the key to each in turn, until one takes it.
async fn pass_along(shell: &Rc<Shell>, key: &Key) {
    let number = shell.presses.get();
    if let Some(modal) = shell.modals.top()
        && press_in_modal(shell, &modal, key).await
    {
        return;
    }
    if actions::press_in_menu(shell, key).await || handler_takes(shell, key).await {
        return;
    }
    // A late Enter would send what has been typed since.
    if shell.presses.get() != number && key.text().is_none() {
        return shell.notice(
            Level::Warning,
            format!("a plugin held up {key} for too long; press it again"),
        );
    }
    actions::press(shell, key).await;
}

async fn handler_takes(shell: &Shell, key: &Key) -> bool {
    let Some(agent) = shell.agent() else { return false };
    for handler in shell.keymap().handlers(key) {
        let result = agent.origin().run(handler.run.call(vec![agent.value()])).await;
        if is_taken(shell, &format!("the key {key}"), result) {
            if key.text().is_some() {
                // To leave a character out is to change the draft.
                shell.editor.borrow_mut().add_author(Author::Unknown);
            }
            return true;
        }
    }
    false
}

async fn press_in_modal(shell: &Shell, modal: &Rc<Modal>, key: &Key) -> bool {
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
        Content::Overlay(_) => overlay_takes(shell, modal, key.name(), None).await,
    }
}

async fn overlay_takes(
    shell: &Shell,
    modal: &Rc<Modal>,
    key: &str,
    pasted: Option<String>,
) -> bool {
    let Content::Overlay(overlay) = &modal.content else { return false };
    let closing = Rc::downgrade(modal);
    let close = Callback::new(move |results: Vec<Value>| {
        if let Some(modal) = closing.upgrade() {
            modal.close(results.into_iter().next().unwrap_or_default());
        }
        Reply::Now(Ok(Vec::new()))
    });
    let arguments = vec![key.into(), close.into(), pasted.into()];
    let result = overlay.origin.clone().run(overlay.key.call(arguments)).await;
    is_taken(shell, "an overlay's `key`", result)
}

/// False if the handler passes the key on.
fn is_taken(shell: &Shell, what: &str, result: Result<Value>) -> bool {
    if let Err(error) = &result {
        shell.report(what, error);
    }
    !matches!(result, Ok(Value::Bool(false)))
}

async fn paste(shell: &Rc<Shell>, text: &str) {
    let Some(modal) = shell.modals.top().filter(|modal| modal.covers_editor()) else {
        return paste_in_draft(shell, text).await;
    };
    if let Content::Picker(picker) = &modal.content {
        return picker.borrow_mut().type_text(text);
    }
    let own = shell.clone();
    let text = text.to_owned();
    let work = async move {
        overlay_takes(&own, &modal, "paste", Some(text)).await;
    };
    beside_typing(shell, OVERLAY_WAIT, work).await;
}

async fn paste_in_draft(shell: &Shell, text: &str) {
    if let Some(painter) = shell.painter() {
        let handlers = painter.app.controls.paste_handlers.items_for(Some(&painter.agent.id));
        for handler in handlers.iter().rev() {
            let replaced: Option<String> =
                painter.ask("a handler of pastes", handler, vec![text.into()]).await;
            if let Some(replaced) = replaced {
                actions::paste(shell, &replaced);
                return shell.editor.borrow_mut().add_author(Author::Unknown);
            }
        }
    }
    actions::paste(shell, text);
}
