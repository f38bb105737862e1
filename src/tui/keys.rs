//! The task that decides who gets a key: a question, a picker or overlay, the menu, a plugin, or the editor.

use std::{rc::Rc, time::Duration};

use tokio::{
    sync::{mpsc, oneshot},
    task::spawn_local,
    time::timeout,
};

use super::{
    actions, answering,
    frames::Frames,
    input::{Input, Pressed},
    modal::{Content, Modal, OpenOverlay},
    picker::Picked,
    shell::Shell,
};
use crate::{
    agent::Author,
    app::Key,
    kernel::{Callback, Origin, Reply, Value},
};

/// How long later keys wait for a plugin that is dealing with one.
const HANDLER_WAIT: Duration = Duration::from_millis(100);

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
