//! What the screen is drawn on.

use std::{io, os::fd::OwnedFd};

use tokio_util::sync::CancellationToken;

use crate::{agent::Cue, kernel::Task};

#[derive(Clone, Copy, PartialEq)]
pub struct Size {
    pub columns: usize,
    pub rows: usize,
}

impl Size {
    /// One column is left free: terminals disagree on where the cursor is after the last.
    pub fn width(self) -> usize {
        self.columns - 1
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Position {
    pub row: usize,
    pub column: usize,
}

#[derive(Clone, PartialEq)]
pub struct Row {
    /// With its escape codes for styles.
    pub text: String,
    pub width: usize,
}

#[derive(Default)]
pub struct Frame {
    /// Printed once, above the live rows, and then left to the scrollback.
    pub finished: Vec<Row>,
    /// They replace the last frame's.
    pub live: Vec<Row>,
    /// Among the live rows. None hides it.
    pub cursor: Option<Position>,
    /// The live rows have the whole screen.
    pub is_full: bool,
}

pub trait Device {
    fn size(&self) -> Size;

    fn draw(&self, frame: Frame);

    fn clear(&self);

    fn cue(&self, cue: Cue);

    /// Whether it is a real terminal. Without one, the rest is never called.
    fn is_terminal(&self) -> bool {
        false
    }

    /// Returns when the process is continued.
    fn suspend(&self) {}

    /// The text as the user leaves it in their own editor.
    fn edit(&self, text: String) -> Task<io::Result<String>> {
        Box::pin(async { Ok(text) })
    }

    /// See `Screen::hand_over`.
    fn relay(&self, _pty: OwnedFd, _ended: CancellationToken) -> Task<Vec<u8>> {
        Box::pin(async { Vec::new() })
    }
}
