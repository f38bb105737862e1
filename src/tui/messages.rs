//! The task that shows what happens, in the order in which it happened.

use std::{cell::RefMut, rc::Rc};

use tokio::sync::{mpsc, oneshot};

use super::{
    activity::{News, Running},
    palette::Palette,
    question::{Kind, OpenQuestion, Question, Response},
    shell::{Message, Shell},
    transcript::Transcript,
};
use crate::{
    agent::{Event, Format, Outcome, Sender},
    kernel::{Lease, Level, detached, text},
    present::{Painter, line::span},
    session::{self, Status, ToolResult},
};

/// A card's bullet, or the margin of its body.
const CARD_MARGIN: usize = 2;

pub async fn run(shell: Rc<Shell>, mut messages: mpsc::UnboundedReceiver<(Message, Lease)>) {
    while let Some((message, lease)) = messages.recv().await {
        show(&shell, message).await;
        drop(lease);
        shell.stale.notify_one();
    }
}

/// With the width of this moment.
fn transcript(shell: &Shell) -> RefMut<'_, Transcript> {
    let mut transcript = shell.transcript.borrow_mut();
    transcript.width = shell.device.size().width();
    transcript
}

async fn show(shell: &Shell, message: Message) {
    match message {
        Message::Begin(painter) => begin(shell, painter),
        Message::Focus(session) => focus(shell, &session),
        Message::Event(sender, event) => {
            let Some(painter) = shell.painter() else { return };
            if sender.id == painter.agent.id {
                show_event(shell, &painter, event).await;
            } else {
                show_step(shell, &painter, &sender, event).await;
            }
        }
        Message::Subagent { id, parent, call } => {
            shell.activity.borrow_mut().adopt(id, &parent, call)
        }
        Message::Echo(typed) => transcript(shell).echo(&typed),
        Message::Notice(level, text) => transcript(shell).notice(level, &text),
        Message::Print(spans, format) => transcript(shell).print(&spans, format),
        Message::Clear => {
            let _away = shell.step_aside();
            shell.device.clear();
        }
        Message::Question(question, reply) => ask(shell, question, reply).await,
        Message::HandOver { pty, ended, shown } => {
            let _away = shell.step_aside();
            shown.send(shell.device.relay(pty, ended).await).ok();
        }
    }
}

fn begin(shell: &Shell, painter: Rc<Painter>) {
    shell.set_painter(Some(painter.clone()));
    let places = &painter.app.runtime.sandbox.places;
    let place = match places.workspace.strip_prefix(&places.home) {
        Ok(rest) => format!("~/{}", rest.display()),
        Err(_) => places.workspace.display().to_string(),
    };
    let mut transcript = transcript(shell);
    transcript.palette = Palette::of(&painter);
    let about = format!(" {} in {place} · /help", env!("CARGO_PKG_VERSION"));
    transcript.say(&[span("wrench", "accent bold"), span(about, "muted")]);
    if let Err(error) = painter.agent.require_model() {
        transcript.notice(Level::Warning, &error.message);
    }
    if painter.agent.resumed {
        recap(&mut transcript, &painter);
    }
}

fn focus(shell: &Shell, session: &str) {
    let Some(old) = shell.painter().filter(|it| *it.agent.id != *session) else { return };
    let Some(agent) = old.app.agents.get(session) else { return };
    let painter = Rc::new(Painter::new(old.app.clone(), agent));
    shell.set_painter(Some(painter.clone()));
    shell.activity.take();
    if painter.agent.resumed {
        recap(&mut transcript(shell), &painter);
    }
    drop(detached(async move { old.agent.close().await }));
}

/// The end of a session that is being resumed.
fn recap(transcript: &mut Transcript, painter: &Painter) {
    let history = painter.agent.journal.history();
    let messages = || history.items.iter().map(|item| &item.message);
    let summary = format!("resumed {}, with {} messages", painter.agent.id, history.items.len());
    transcript.notice(Level::Info, &summary);
    let is_typed = |it: &&session::Message| matches!(it, session::Message::User(user) if user.source.is_none());
    if let Some(typed) = messages().rfind(is_typed) {
        transcript.echo(&text::excerpt(typed.text(), 500));
    }
    if let Some(session::Message::Assistant(reply)) = messages().next_back() {
        transcript.print(&[span(&reply.text, "")], Format::Markdown);
    }
}

async fn show_event(shell: &Shell, painter: &Painter, event: Event) {
    match event {
        Event::Text { delta } => transcript(shell).speak(&delta),
        Event::Reasoning { delta } => transcript(shell).think(&delta),
        Event::Retry { error, delay, .. } => {
            let seconds = delay as f64 / 1000.0;
            let mut transcript = transcript(shell);
            transcript.end_reply();
            transcript.notice(
                Level::Warning,
                &format!("{error}; starting this reply again in {seconds:.1} s"),
            );
        }
        Event::Message { .. } => {
            transcript(shell).end_reply();
            shell.note_change();
        }
        Event::ToolCall { id, name, args, caller, .. } => {
            let title = painter.card(&name, &args, None, card_width(shell)).await.title;
            let is_kept = caller == "model";
            let call = Running { id, name, args, is_kept, title, news: News::default() };
            shell.activity.borrow_mut().start(call);
        }
        Event::ToolProgress { id, text } => shell.activity.borrow_mut().progress(&id, text),
        Event::ToolOutput { id, text } => shell.activity.borrow_mut().output(&id, &text),
        Event::ToolResult(result) => show_result(shell, painter, &result).await,
        Event::TurnEnd(outcome) => {
            show_outcome(&mut transcript(shell), outcome);
            shell.note_change();
        }
        Event::TurnStart { .. } => shell.note_change(),
        Event::Session { .. } | Event::Input { .. } | Event::Step { .. } => {}
    }
}

fn card_width(shell: &Shell) -> usize {
    shell.device.size().width() - CARD_MARGIN
}

async fn show_result(shell: &Shell, painter: &Painter, result: &ToolResult) {
    let kept = shell.activity.borrow().kept_call(&result.id);
    if let Some((name, args)) = kept {
        let card = painter.card(&name, &args, Some(result), card_width(shell)).await;
        transcript(shell).card(card, result.error);
    }
    // Only now, so that no frame shows neither the running call nor its card.
    shell.activity.borrow_mut().end(&result.id);
    shell.note_change();
}

fn show_outcome(transcript: &mut Transcript, outcome: Outcome) {
    transcript.end_reply();
    let reason = outcome.error.unwrap_or_default();
    match outcome.status {
        Status::Done => {}
        Status::Cancelled => transcript.notice(Level::Warning, "interrupted"),
        Status::Stopped => transcript.notice(Level::Warning, &format!("stopped: {reason}")),
        Status::Failed => transcript.notice(Level::Error, &reason),
    }
}

async fn show_step(shell: &Shell, painter: &Painter, subagent: &Sender, event: Event) {
    if let Event::ToolCall { name, args, .. } = event {
        let title = painter.card(&name, &args, None, card_width(shell)).await.title;
        shell.activity.borrow_mut().step(&subagent.id, title);
    }
}

/// Nothing else is printed until it is answered, since that could pass for a part of it.
async fn ask(shell: &Shell, mut question: Question, mut reply: oneshot::Sender<Response>) {
    // The user may be in their own editor, and come back with a draft.
    shell.away.idle().await;
    if reply.is_closed() {
        return;
    }
    transcript(shell).space();
    let text = std::mem::take(&mut question.text);
    match question.kind {
        Kind::Open => transcript(shell).commit(text),
        Kind::Approval | Kind::Secret => transcript(shell).commit_unthemed(text),
    }
    let kind = question.kind;
    let labels: Vec<String> = question.choices.iter().map(|it| it.label.clone()).collect();
    let has_focus = shell.editor.borrow().is_empty() && shell.modals.top().is_none();
    let (respond, response) = oneshot::channel();
    shell.menu.close();
    let mut open = OpenQuestion::new(question, shell.editor.borrow().draft(), respond);
    open.set_focus(has_focus);
    shell.question.replace(Some(open));
    shell.stale.notify_one();

    let response = tokio::select! {
        response = response => response.ok(),
        () = reply.closed() => None,
    };
    shell.question.take();
    let given = match &response {
        _ if kind == Kind::Secret => None,
        Some(Response::Choice(position)) => labels.get(*position).cloned(),
        Some(Response::Words(words)) if kind == Kind::Approval => Some(format!("No: {words}")),
        Some(Response::Words(words)) => Some(words.clone()),
        None => None,
    };
    if let Some(given) = given {
        transcript(shell).notice(Level::Info, &format!("  → {given}"));
    }
    transcript(shell).space();
    if let Some(response) = response {
        reply.send(response).ok();
    }
}
