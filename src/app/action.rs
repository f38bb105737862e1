//! What the editor's keys do, and which keys those are unless they are bound anew.

use crate::kernel::{Result, error, text::suggest};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Send,
    Queue,
    NewLine,
    Stop,
    Leave,
    Suspend,
    ExternalEditor,
    ClearScreen,
    SearchHistory,
    Up,
    Down,
    Edit(Edit),
}

/// The actions that only move in the text, or change it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Edit {
    Left,
    Right,
    WordLeft,
    WordRight,
    LineStart,
    LineEnd,
    DeleteLeft,
    DeleteRight,
    CutWordLeft,
    CutToSpace,
    CutWordRight,
    CutToStart,
    CutToEnd,
    Yank,
    Transpose,
    Undo,
    Redo,
}

pub struct ActionSpec {
    pub action: Action,
    pub name: &'static str,
    pub keys: &'static [&'static str],
    pub description: &'static str,
}

const fn spec(
    action: Action,
    name: &'static str,
    keys: &'static [&'static str],
    description: &'static str,
) -> ActionSpec {
    ActionSpec { action, name, keys, description }
}

#[rustfmt::skip]
pub static ACTIONS: [ActionSpec; 28] = {
    use Action::*;
    use self::Edit::*;
    [
        spec(Send, "send", &["enter", "ctrl+j"], "Send; during a turn, steer it"),
        spec(Queue, "queue", &["tab"], "Complete; during a turn, queue for after it"),
        spec(NewLine, "newline", &["alt+enter", "shift+enter"], "Start a new line"),
        spec(Stop, "stop", &["escape"], "Stop the turn"),
        spec(Leave, "leave", &["ctrl+d"], "Leave, if nothing is typed"),
        spec(Suspend, "suspend", &["ctrl+z"], "Go to the shell, until `fg`"),
        spec(ExternalEditor, "external-editor", &["ctrl+g"], "Edit the draft in $EDITOR"),
        spec(ClearScreen, "clear-screen", &["ctrl+l"], "Clear the screen"),
        spec(SearchHistory, "search-history", &["ctrl+r"], "Search what was sent before"),
        spec(Up, "up", &["up", "ctrl+p"], "Line up; a waiting message; history"),
        spec(Down, "down", &["down", "ctrl+n"], "Line down; history"),
        spec(Edit(Left), "left", &["left", "ctrl+b"], "Character left"),
        spec(Edit(Right), "right", &["right", "ctrl+f"], "Character right"),
        spec(Edit(WordLeft), "word-left", &["alt+b", "alt+left", "ctrl+left"], "Word left"),
        spec(Edit(WordRight), "word-right", &["alt+f", "alt+right", "ctrl+right"], "Word right"),
        spec(Edit(LineStart), "line-start", &["home", "ctrl+a"], "Start of the line"),
        spec(Edit(LineEnd), "line-end", &["end", "ctrl+e"], "End of the line"),
        spec(Edit(DeleteLeft), "delete-left", &["backspace", "ctrl+h", "shift+backspace"], "Delete to the left"),
        spec(Edit(DeleteRight), "delete-right", &["delete"], "Delete to the right"),
        spec(Edit(CutWordLeft), "cut-word-left", &["alt+backspace", "ctrl+backspace"], "Cut the word to the left"),
        spec(Edit(CutToSpace), "cut-to-space", &["ctrl+w"], "Cut back to a space"),
        spec(Edit(CutWordRight), "cut-word-right", &["alt+d"], "Cut the word to the right"),
        spec(Edit(CutToStart), "cut-to-start", &["ctrl+u"], "Cut to the start of the line"),
        spec(Edit(CutToEnd), "cut-to-end", &["ctrl+k"], "Cut to the end of the line"),
        spec(Edit(Yank), "yank", &["ctrl+y"], "Put back what was cut"),
        spec(Edit(Transpose), "transpose", &["ctrl+t"], "Swap two characters"),
        spec(Edit(Undo), "undo", &["ctrl+_"], "Undo"),
        spec(Edit(Redo), "redo", &["alt+_"], "Redo"),
    ]
};

impl Action {
    pub fn named(name: &str) -> Result<Self> {
        let found = ACTIONS.iter().find(|spec| spec.name == name);
        found.map(|spec| spec.action).ok_or_else(|| {
            let advice = suggest(name, ACTIONS.iter().map(|spec| spec.name));
            error!(NotFound, "the editor has no action `{name}`{advice}")
        })
    }

    /// The others would let a plugin speak for the user.
    pub fn is_for_plugins(self) -> bool {
        use Action::{ClearScreen, Down, Edit, NewLine, SearchHistory, Up};
        matches!(self, Edit(_) | NewLine | Up | Down | ClearScreen | SearchHistory)
    }

    /// What that key does by default.
    pub fn of_default_key(key: &str) -> Option<Self> {
        ACTIONS.iter().find(|spec| spec.keys.contains(&key)).map(|spec| spec.action)
    }
}
