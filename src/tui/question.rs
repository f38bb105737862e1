//! What the host asks: an approval, a plugin's question, or a secret. No plugin sees its keys.

use tokio::{sync::oneshot, time::Instant};

use super::{block::Block, editor::Editor};
use crate::{
    agent::Draft,
    app::{Action, Key},
    present::line::{self, Line, span},
};

/// The host's own mark, in a colour that no theme changes.
pub const BAR: (&str, &str) = ("┃ ", "#d7a500");
const MAX_CHOICE_ROWS: usize = 9;
const MAX_BULLETS: usize = 40;

pub struct Choice {
    pub label: String,
    pub letter: Option<char>,
    pub manner: Manner,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    AtOnce,
    /// It lasts for ever, so its key only selects it.
    NeedsEnter,
    /// It opens the field for words.
    TakesWords,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Each choice has a key, and words go to the draft unless a choice takes them.
    Approval,
    /// Words are the answer, or else the selected choice is.
    Open,
    Secret,
}

pub struct Question {
    pub kind: Kind,
    /// Printed above it, and so left in the scrollback however long it is.
    pub text: Vec<Line>,
    pub choices: Vec<Choice>,
}

pub enum Response {
    Choice(usize),
    Words(String),
}

pub struct OpenQuestion {
    pub kind: Kind,
    pub shown_at: Instant,
    pub draft_before: Draft,
    /// None while the keys still go to the draft.
    focused_at: Option<Instant>,
    /// The user has gone to it, or moved in it, and so has seen it.
    pub is_noticed: bool,
    choices: Vec<Choice>,
    /// None once the user has come from the draft, until they pick one. So Tab and Enter answer nothing.
    selected: Option<usize>,
    field: Option<Editor>,
    reply: Option<oneshot::Sender<Response>>,
}

impl OpenQuestion {
    pub fn new(question: Question, draft_before: Draft, reply: oneshot::Sender<Response>) -> Self {
        let Question { kind, choices, .. } = question;
        Self {
            kind,
            shown_at: Instant::now(),
            draft_before,
            focused_at: None,
            is_noticed: false,
            choices,
            selected: Some(0),
            field: (kind != Kind::Approval).then(Editor::default),
            reply: Some(reply),
        }
    }

    pub fn focused_at(&self) -> Option<Instant> {
        self.focused_at
    }

    pub fn has_focus(&self) -> bool {
        self.focused_at.is_some()
    }

    pub fn set_focus(&mut self, has_focus: bool) {
        // A secret must never land in the draft, where plugins can read it.
        self.focused_at = (has_focus || self.is_secret()).then(Instant::now);
        self.is_noticed = false;
        self.selected = Some(0);
    }

    /// The user has come to it from the draft.
    pub fn take_focus(&mut self) {
        self.set_focus(true);
        self.is_noticed = true;
        self.selected = None;
    }

    /// Returns whether it takes Enter to choose it.
    pub fn select(&mut self, position: usize) -> bool {
        self.selected = Some(position);
        self.choices.get(position).is_some_and(|choice| choice.manner == Manner::NeedsEnter)
    }

    pub fn has_words(&self) -> bool {
        self.field.as_ref().is_some_and(|field| !field.is_empty())
    }

    pub fn is_answered(&self) -> bool {
        self.reply.is_none()
    }

    pub fn is_secret(&self) -> bool {
        self.kind == Kind::Secret
    }

    pub fn takes_words(&self) -> bool {
        self.field.is_some()
    }

    /// The choice that has that letter or number.
    pub fn choice_of(&self, key: &Key) -> Option<usize> {
        let letter = key.text()?.chars().next()?.to_ascii_lowercase();
        let numbered = letter.to_digit(10).and_then(|number| (number as usize).checked_sub(1));
        let lettered = self.choices.iter().position(|choice| choice.letter == Some(letter));
        lettered.or(numbered.filter(|position| *position < self.choices.len()))
    }

    pub fn choose(&mut self, position: usize) {
        self.selected = Some(position);
        match self.choices.get(position) {
            Some(choice) if choice.manner == Manner::TakesWords => {
                self.field = Some(Editor::default())
            }
            Some(_) => self.respond(Response::Choice(position)),
            None => self.respond(Response::Words(String::new())),
        }
    }

    fn respond(&mut self, response: Response) {
        if let Some(reply) = self.reply.take() {
            reply.send(response).ok();
        }
    }

    pub fn type_text(&mut self, text: &str) {
        if let Some(field) = &mut self.field {
            field.insert(text);
        }
    }

    /// False for a key that it has no use for.
    pub fn press(&mut self, key: &Key) -> bool {
        let words = self.field.as_ref().map(Editor::text).filter(|words| !words.trim().is_empty());
        match (Action::of_default_key(key.name()), &mut self.field) {
            (Some(Action::Send), _) => match (words, self.selected) {
                (Some(words), _) => self.respond(Response::Words(words)),
                (None, Some(position)) => self.choose(position),
                (None, None) => {}
            },
            (Some(Action::Up), _) => {
                self.move_to(self.selected.unwrap_or(0) + self.choices.len().saturating_sub(1))
            }
            (Some(Action::Down), _) => {
                self.move_to(self.selected.map_or(0, |position| position + 1))
            }
            (Some(Action::NewLine), Some(field)) => field.insert("\n"),
            (Some(Action::Edit(edit)), Some(field)) => field.apply(edit),
            (_, Some(field)) => field.insert(key.text().unwrap_or_default()),
            (_, None) => return false,
        }
        true
    }

    /// Past the last choice is the first.
    fn move_to(&mut self, position: usize) {
        self.selected = Some(position % self.choices.len().max(1));
        self.is_noticed = true;
        if self.kind == Kind::Approval {
            self.field = None;
        }
    }

    pub fn draw(&self, width: usize) -> Block {
        let margin = match self.kind {
            Kind::Open => span("", ""),
            _ => span(BAR.0, BAR.1),
        };
        let mut block = Block::default();
        let first = (self.selected.unwrap_or(0) + 1).saturating_sub(MAX_CHOICE_ROWS);
        for (position, choice) in self.choices.iter().enumerate().skip(first).take(MAX_CHOICE_ROWS)
        {
            let row = [vec![margin.clone()], self.choice_row(position, choice)].concat();
            let indent = [margin.clone(), span("     ", "")];
            block.rows.extend(line::wrap(&line::lines(&row).concat(), width, &indent));
        }
        match (&self.field, self.kind) {
            (Some(field), Kind::Secret) => {
                let mut bullets = Editor::default();
                bullets.insert(&"•".repeat(field.text().chars().take(MAX_BULLETS).count()));
                block.append(bullets.draw(&vec![margin, span("key › ", "bold")], width, 1));
            }
            (Some(field), _) if self.has_focus() => {
                block.append(field.draw(&vec![margin, span("answer › ", "bold")], width, 4));
            }
            _ => {}
        }
        block
    }

    fn choice_row(&self, position: usize, choice: &Choice) -> Line {
        let is_selected = self.has_focus() && Some(position) == self.selected;
        let style = match (is_selected, self.has_focus()) {
            (true, _) => "accent bold",
            (false, true) => "",
            (false, false) => "muted",
        };
        let pointer = if is_selected { "❯" } else { " " };
        let letter = match choice.letter {
            Some(letter) if choice.manner == Manner::NeedsEnter => format!(" ({letter}, Enter)"),
            Some(letter) => format!(" ({letter})"),
            None => String::new(),
        };
        vec![
            span(format!("{pointer} {}. {}", position + 1, choice.label), style),
            span(letter, "muted"),
        ]
    }

    pub fn hint(&self) -> &'static str {
        match self.kind {
            _ if !self.has_focus() => "Tab goes to the question · Esc stops the turn",
            Kind::Secret => "It is not shown · Enter alone cancels",
            Kind::Open if self.choices.is_empty() => "Enter answers · Esc stops",
            Kind::Open => "↑↓ and Enter, or type an answer · Esc stops",
            Kind::Approval if self.takes_words() => "Enter sends it · ↑↓ goes back",
            Kind::Approval => "↑↓ and Enter, or a key · Esc stops the turn",
        }
    }
}
