//! What only an interface with an editor and a keyboard can do.

use std::os::fd::OwnedFd;

use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use crate::kernel::{Callback, Result, Task, Value};

#[derive(Clone)]
pub struct Draft {
    pub text: String,
    /// How many bytes are before the cursor.
    pub cursor: usize,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OverlayPlace {
    /// In place of the editor.
    #[default]
    Editor,
    Below,
    Screen,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Overlay {
    pub draw: Callback,
    pub key: Callback,
    #[serde(default)]
    pub place: OverlayPlace,
}

/// Something for the terminal's window rather than its text.
pub enum Cue {
    Alert(String),
    Title(String),
    Copy(String),
}

pub trait Screen {
    fn draft(&self) -> Draft;

    /// False while the user is being asked something.
    fn set_draft(&self, draft: Draft) -> bool;

    /// Does what a key of the editor would.
    fn act(&self, action: &str) -> Result<()>;

    fn cue(&self, cue: Cue);

    /// Ends with what the overlay was closed with. `changes` fires when it may look different.
    fn overlay(&self, overlay: Overlay, changes: tokio::sync::watch::Receiver<()>) -> Task<Value>;

    /// Connects the terminal to a pseudo-terminal until `ended` fires, and returns the end of what
    /// came from there.
    fn hand_over(&self, pty: OwnedFd, ended: CancellationToken) -> Task<Vec<u8>>;
}
