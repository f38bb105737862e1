//! What the editor and its menu do with a key.

use std::{cell::RefCell, collections::HashSet, rc::Rc};

use tokio::task::spawn_local;

use super::{
    menu::Completion,
    modal::Content,
    picker::Picker,
    sending::send_draft,
    shell::{Message, Shell},
};
use crate::{
    agent::{Author, Delivery, Pick, PickItem},
    app::{Action, Edit, Key},
    kernel::{Level, Value, text},
};

/// Ctrl+C, which ends the first of these that there is: a question, a modal, the work, the draft.
/// Pressed again, it also ends the work behind a modal, which may open one after another.
pub fn cancel(shell: &Shell, is_repeated: bool) {
    if let Some(modal) = shell.modals.top().filter(|_| !shell.is_asking()) {
        modal.close(Value::Nil);
        if is_repeated || !modal.covers_editor() && shell.is_in_turn() {
            shell.interrupt();
        }
        return;
    }
    if shell.interrupt() {
        return;
    }
    if shell.editor.borrow().is_empty() {
        shell.notice(Level::Info, "Ctrl-D or /quit leaves");
    }
    shell.editor.borrow_mut().set_text("");
    shell.history.borrow_mut().stop_browsing();
    moved(shell);
}

pub async fn press(shell: &Rc<Shell>, key: &Key) {
    match (shell.keymap().action(key), key.text()) {
        (Some(Action::ExternalEditor), _) => edit_outside(shell).await,
        (Some(action), _) => act(shell, action),
        (None, Some(text)) => {
            shell.editor.borrow_mut().insert(text);
            typed(shell);
        }
        (None, None) => {}
    }
}

pub fn paste(shell: &Shell, text: &str) {
    shell.editor.borrow_mut().paste(text);
    shell.is_typing.set(true);
    moved(shell);
}

pub fn act(shell: &Rc<Shell>, action: Action) {
    let is_empty = shell.editor.borrow().is_empty();
    match action {
        Action::Send => return send(shell),
        Action::Queue if shell.is_free() => return,
        Action::Queue => send_draft(shell, Delivery::Queue),
        Action::NewLine => shell.editor.borrow_mut().insert("\n"),
        Action::Stop => drop(shell.interrupt()),
        Action::Leave if is_empty && shell.is_in_turn() => {
            shell.notice(Level::Info, "stop the turn first, with Esc");
        }
        Action::Leave if is_empty => drop(shell.left.set(0)),
        Action::Leave => return act(shell, Action::Edit(Edit::DeleteRight)),
        Action::Suspend => {
            let _away = shell.step_aside();
            shell.device.suspend();
        }
        Action::ExternalEditor => {}
        Action::ClearScreen => shell.show(Message::Clear),
        Action::SearchHistory => search_history(shell),
        Action::Up => up(shell),
        Action::Down => down(shell),
        Action::Edit(edit) => {
            let before = shell.editor.borrow().text();
            shell.editor.borrow_mut().apply(edit);
            if shell.editor.borrow().text() != before {
                return typed(shell);
            }
        }
    }
    moved(shell);
}

/// After a key that changed the text.
fn typed(shell: &Shell) {
    shell.is_typing.set(true);
    shell.history.borrow_mut().stop_browsing();
    shell.draft_changes.send_replace(());
    if let Some(surface) = shell.surface().filter(|_| !shell.is_asking()) {
        shell.menu.update(&surface, shell.editor.borrow().before_cursor());
    }
}

/// After any other change of the draft. The menu stays shut, so that arrows go on through the history.
pub fn moved(shell: &Shell) {
    shell.menu.close();
    shell.draft_changes.send_replace(());
}

fn send(shell: &Rc<Shell>) {
    if shell.editor.borrow().before_cursor().ends_with('\\') {
        shell.editor.borrow_mut().replace_last(1, "\n");
    } else {
        send_draft(shell, Delivery::Steer);
    }
    moved(shell);
}

fn up(shell: &Shell) {
    shell.echo_delivered();
    let mut editor = shell.editor.borrow_mut();
    if editor.move_up() {
        return;
    }
    let agent = shell.agent().filter(|_| editor.is_empty());
    if let Some(waiting) = agent.and_then(|agent| shell.outbox.borrow_mut().withdraw(&agent)) {
        editor.set_text(&waiting.shown);
        return editor.add_author(waiting.author);
    }
    if let Some(entry) = shell.history.borrow_mut().earlier(editor.text()) {
        editor.recall(&entry);
    }
}

fn down(shell: &Shell) {
    let mut editor = shell.editor.borrow_mut();
    if !editor.move_down()
        && let Some(entry) = shell.history.borrow_mut().later()
    {
        editor.recall(&entry);
    }
}

fn search_history(shell: &Rc<Shell>) {
    let Some(surface) = shell.surface().filter(|_| !shell.is_asking()) else { return };
    let mut seen = HashSet::new();
    let mut entries: Vec<String> = shell.history.borrow().newest_first().cloned().collect();
    entries.retain(|entry| seen.insert(entry.clone()));
    let item = |entry: &String| PickItem {
        label: text::excerpt(entry, 500),
        detail: None,
        source: Value::Nil,
    };
    let items = entries.iter().map(item).collect();
    let pick = Pick {
        title: "History".to_owned(),
        items,
        many: false,
        selected: None,
        marked: Vec::new(),
        preview: None,
    };
    let picker = Content::Picker(Box::new(RefCell::new(Picker::new(Rc::new(pick), surface))));
    let picked = shell.modals.show(picker, true);
    let lease = shell.handlers.lease();
    let shell = shell.clone();
    spawn_local(async move {
        let positions: Vec<usize> = picked.await.decode().unwrap_or_default();
        if let Some(entry) = positions.first().and_then(|position| entries.get(*position)) {
            shell.editor.borrow_mut().recall(entry);
            moved(&shell);
        }
        drop(lease);
    });
}

async fn edit_outside(shell: &Shell) {
    if shell.is_asking() {
        return;
    }
    let draft = shell.editor.borrow().text();
    let draft = shell.editor.borrow().unfolded(&draft);
    let _away = shell.step_aside();
    match shell.device.edit(draft).await {
        Ok(edited) => shell.editor.borrow_mut().set_text(text::without_bom(&edited).trim_end()),
        Err(cause) => shell.notice(Level::Error, format!("the editor failed: {cause}")),
    }
    moved(shell);
}

/// False if the menu has no use for the key.
pub async fn press_in_menu(shell: &Rc<Shell>, key: &Key) -> bool {
    let menu = &shell.menu;
    let action = shell.keymap().action(key);
    if action == Some(Action::Queue) {
        if let Some(surface) = shell.surface().filter(|_| !menu.is_open()) {
            menu.update(&surface, shell.editor.borrow().before_cursor());
        }
        menu.searches.idle().await;
    }
    if !menu.is_open() {
        return false;
    }
    let before_cursor = shell.editor.borrow().before_cursor();
    match action {
        Some(Action::Stop) => menu.close(),
        Some(Action::Queue) => {
            // What is complete already is queued.
            let is_new = |it: &Completion| shell.is_free() || !before_cursor.ends_with(&it.text);
            let Some(completion) = menu.selection(&before_cursor).filter(is_new) else {
                return false;
            };
            complete(shell, &completion);
        }
        Some(Action::Send) => {
            let Some(completion) = menu.selection_on_enter(&before_cursor) else { return false };
            complete(shell, &completion);
            if completion.sends {
                send(shell);
            }
        }
        _ => return menu.navigate(key.name()),
    }
    true
}

fn complete(shell: &Shell, completion: &Completion) {
    let space = if completion.text.ends_with('/') { "" } else { " " };
    let text = format!("{}{space}", completion.text);
    shell.editor.borrow_mut().replace_last(completion.replaces, &text);
    shell.editor.borrow_mut().add_author(Author::Unknown);
    typed(shell);
}
