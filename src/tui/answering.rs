//! Keys while the host asks something. One counts for the question only if it cannot have been meant for
//! the draft.

use std::{rc::Rc, time::Duration};

use tokio::{
    sync::mpsc::UnboundedReceiver,
    time::{Instant, timeout_at},
};

use super::{
    actions,
    input::{Input, Pressed},
    shell::Shell,
};
use crate::app::{Action, Key};

/// A letter that another follows so soon begins a word, and answers no approval.
const WORD_GAP: Duration = Duration::from_millis(300);
/// Until a question has had the keys for so long, the user may not have noticed it.
const TIME_TO_NOTICE: Duration = Duration::from_secs(1);

/// Returns the next input, if it had to read that to decide.
pub async fn handle(
    shell: &Rc<Shell>,
    pressed: &Pressed,
    inputs: &mut UnboundedReceiver<Pressed>,
) -> Option<Pressed> {
    let (position, deadline) = match offer_to_question(shell, pressed) {
        Offered::Choice { position, deadline } => (position, deadline),
        Offered::Taken => return None,
        Offered::ForDraft => {
            type_past_question(shell, &pressed.input).await;
            return None;
        }
    };
    let shown_at = shell.question.borrow().as_ref().map(|it| it.shown_at);
    shell.stale.notify_one();
    let next = match deadline {
        Some(deadline) => timeout_at(deadline, inputs.recv()).await.ok().flatten(),
        None => Some(inputs.recv().await?),
    };
    match next.as_ref().map(|next| &next.input) {
        None => {}
        Some(Input::Key(key)) if is_enter(key) => {}
        Some(Input::Key(key)) if key.text().is_none() => return next,
        Some(Input::Resize) => return next,
        Some(_) => {
            type_past_question(shell, &pressed.input).await;
            return next;
        }
    }
    // Another question may have taken its place meanwhile.
    let mut question = shell.question.borrow_mut();
    question.as_mut().filter(|it| Some(it.shown_at) == shown_at)?.choose(position);
    None
}

fn is_enter(key: &Key) -> bool {
    Action::of_default_key(key.name()) == Some(Action::Send)
}

enum Offered {
    Taken,
    ForDraft,
    /// Unless another key follows by the deadline. With none, only Enter makes it.
    Choice {
        position: usize,
        deadline: Option<Instant>,
    },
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
        Input::Paste(text) if question.has_focus() && question.takes_words() => {
            question.type_text(text);
            return Offered::Taken;
        }
        _ => return Offered::ForDraft,
    };
    let Some(focused_at) = question.focused_at() else {
        // Arrows may be meant for the draft's lines, or for a game that the question has covered.
        let has_own_arrows =
            shell.modals.top().is_some() || shell.editor.borrow().text().contains('\n');
        match key.name() {
            "tab" => question.take_focus(),
            "up" | "down" if !has_own_arrows => {
                question.take_focus();
                question.press(key);
            }
            _ => return Offered::ForDraft,
        }
        return Offered::Taken;
    };
    // It may be the second of two, of which the first sent a message or gave an answer.
    let is_hasty = !question.is_noticed && pressed.at < focused_at + WORD_GAP;
    match question.choice_of(key) {
        Some(position) if !question.takes_words() => {
            let needs_enter = question.select(position);
            let noticed_at =
                if question.is_noticed { focused_at } else { focused_at + TIME_TO_NOTICE };
            Offered::Choice {
                position,
                deadline: (!needs_enter).then(|| noticed_at.max(pressed.at + WORD_GAP)),
            }
        }
        _ if is_hasty && is_enter(key) && !question.has_words() => Offered::Taken,
        _ if question.press(key) => Offered::Taken,
        _ => Offered::ForDraft,
    }
}

/// No plugin gets these, since they may have been meant for the question after all.
async fn type_past_question(shell: &Rc<Shell>, input: &Input) {
    if !shell.shows_editor() {
        return;
    }
    match input {
        Input::Key(key) => actions::press(shell, key).await,
        Input::Paste(text) => actions::paste(shell, text),
        Input::Resize => {}
    }
    if let Some(question) = &mut *shell.question.borrow_mut() {
        question.set_focus(shell.editor.borrow().is_empty() && shell.modals.top().is_none());
    }
}
