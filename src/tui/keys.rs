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
    agent::{Author, OverlayPlace},
    app::Key,
    kernel::{Callback, Origin, Reply, Value},
};

/// How long later keys wait for a plugin that is dealing with one.
const HANDLER_WAIT: Duration = Duration::from_millis(200);
/// Under an overlay they have nowhere else to go.
const OVERLAY_WAIT: Duration = Duration::from_secs(2);

pub struct Keys {
    pub shell: Rc<Shell>,
    pub frames: Rc<Frames>,
    pub inputs: mpsc::UnboundedReceiver<Pressed>,
}

impl Keys {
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
        match &pressed.input {
            Input::Resize => shell.note_change(),
            Input::Key(key) if key.name() == "ctrl+c" => actions::cancel(shell),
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
            if takes(shell, agent.origin(), &handler.run, vec![agent.value()]).await {
                return;
            }
        }
    }
    actions::press(shell, key).await;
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
    takes(
        shell,
        overlay.origin.clone(),
        &overlay.key,
        vec![key.into(), close.into(), pasted.into()],
    )
    .await
}

/// False if the handler passes the key on.
async fn takes(shell: &Shell, origin: Origin, handler: &Callback, arguments: Vec<Value>) -> bool {
    let result = origin.run(handler.call(arguments)).await;
    if let Err(error) = &result {
        shell.report("the handler of a key", error);
    }
    !matches!(result, Ok(Value::Bool(false)))
}

async fn paste(shell: &Rc<Shell>, text: &str) {
    let modal = shell.modals.top();
    let has_it =
        |it: &Rc<Modal>| it.has_focus.get() && it.overlay_place() != Some(OverlayPlace::Below);
    let Some(modal) = modal.filter(has_it) else { return paste_in_draft(shell, text).await };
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
                return shell.draft_author.set(Author::Unknown);
            }
        }
    }
    actions::paste(shell, text);
}
