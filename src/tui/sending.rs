//! Where the draft goes when it is sent: to a command, to the agent, or into the queue.

use std::rc::Rc;

use tokio::task::spawn_local;

use super::{
    outbox::Typed,
    shell::{Message, Shell},
};
use crate::{
    agent::{Author, Delivery, Input, turn},
    app::CommandLine,
    kernel::Level,
    present::Painter,
};

/// `delivery` says what becomes of a message while the agent works.
pub fn send_draft(shell: &Rc<Shell>, delivery: Delivery) {
    let typed = take_draft(shell);
    // Whoever stops a turn to run a command has not yet asked for the rest to go on.
    if typed.as_ref().is_none_or(|typed| CommandLine::parse(&typed.text).is_none()) {
        shell.outbox.borrow_mut().is_held = false;
    }
    let Some(typed) = typed else { return };
    let Some(painter) = shell.painter() else { return shell.outbox.borrow_mut().queue(typed) };
    let commands = &painter.app.commands;
    // From the history, a plugin's `!command` would come back as the person's own.
    let is_foreign_command =
        typed.author != Author::Person && typed.text.trim_start().starts_with('!');
    if commands.is_for_history(&painter.agent, &typed.text) && !is_foreign_command {
        shell.history.borrow_mut().add(&painter.agent.redact(typed.text.clone()));
    }
    let is_for_now = shell.is_in_turn() && delivery == Delivery::Steer;
    match CommandLine::parse(&typed.text) {
        _ if shell.is_free() => start(shell, &painter, typed),
        Some(line) if is_for_now && commands.runs_during_turn(&painter.agent, line) => {
            start(shell, &painter, typed);
        }
        None if is_for_now => {
            if send_message(shell, &painter, &typed) {
                shell.outbox.borrow_mut().note_steering(typed);
            }
        }
        _ => shell.outbox.borrow_mut().queue(typed),
    }
}

fn take_draft(shell: &Shell) -> Option<Typed> {
    let mut editor = shell.editor.borrow_mut();
    let shown = editor.text().trim().to_owned();
    let author = editor.author();
    editor.set_text("");
    let text = editor.unfolded(&shown);
    (!text.trim().is_empty()).then_some(Typed { shown, text, author })
}

/// Starts the next in the queue, if all before it is over and has been shown.
pub fn send_next(shell: &Rc<Shell>) {
    if !shell.is_free() || shell.backlog.count() > 0 {
        return;
    }
    let next = shell.outbox.borrow_mut().next();
    if let Some((typed, painter)) = next.zip(shell.painter()) {
        start(shell, &painter, typed);
    }
}

fn start(shell: &Rc<Shell>, painter: &Rc<Painter>, typed: Typed) {
    shell.show(Message::Echo(typed.shown.clone()));
    if CommandLine::parse(&typed.text).is_some() {
        run_command(shell, painter.clone(), typed.text);
    } else {
        send_message(shell, painter, &typed);
    }
}

fn send_message(shell: &Shell, painter: &Painter, typed: &Typed) -> bool {
    let input = Input::typed(typed.text.trim(), Delivery::Steer).by(typed.author);
    let sent = turn::send(&painter.agent, input);
    sent.inspect_err(|error| shell.notice(Level::Error, error.to_string())).is_ok()
}

fn run_command(shell: &Rc<Shell>, painter: Rc<Painter>, line: String) {
    let lease = shell.commands.lease();
    let own = shell.clone();
    let command = spawn_local(async move {
        let Some(line) = CommandLine::parse(&line) else { return };
        if let Err(error) = painter.app.commands.run(&painter.agent, line).await {
            own.notice(Level::Error, painter.agent.redact(error.to_string()));
        }
        drop(lease);
        own.note_change();
    });
    let mut stoppable = shell.stoppable.borrow_mut();
    stoppable.retain(|task| !task.is_finished());
    stoppable.push(command.abort_handle());
}
