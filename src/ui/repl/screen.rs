//! Prints finished lines once, and redraws the live rows beneath them.

use super::{palette::Palette, terminal};
use crate::{
    agent::Span,
    present::line::{self, Line},
};

#[derive(Default)]
pub struct Screen {
    pub palette: Palette,
    finished: String,
    /// The widths of the live rows that are showing. The cursor is at the end of the last.
    live: Vec<usize>,
    is_spaced: bool,
}

/// One column is left free: terminals disagree on where the cursor is after the last.
pub fn columns() -> usize {
    terminal::size().0 - 1
}

impl Screen {
    /// Rows that are clean, and no wider than they may be.
    pub fn commit(&mut self, rows: impl IntoIterator<Item = Line>) {
        for row in rows {
            self.is_spaced = line::width(&row) == 0;
            self.finished += &self.palette.paint(&row);
            self.finished.push('\n');
        }
    }

    /// Any text, wrapped, with `margin` before each row.
    pub fn say(&mut self, margin: &[Span], text: &[Span]) {
        let columns = columns();
        self.commit(
            line::lines(text)
                .iter()
                .flat_map(|line| line::wrap(&[margin, line].concat(), columns, margin)),
        );
    }

    /// Leaves one empty line, unless there is one.
    pub fn space(&mut self) {
        if !self.is_spaced {
            self.commit([Line::new()]);
        }
    }

    /// For when something else has written a line.
    pub fn moved_on(&mut self) {
        self.is_spaced = false;
    }

    pub fn draw(&mut self, live: &[Line]) {
        let (columns, rows) = terminal::size();
        // After a resize the terminal has wrapped the old rows anew.
        let height: usize = self.live.iter().map(|width| width.div_ceil(columns).max(1)).sum();
        let mut out = match height {
            0 => String::new(),
            1 => "\r\x1b[K".to_owned(),
            _ => format!("\r\x1b[K{}", "\x1b[A\x1b[K".repeat(height - 1)),
        };
        let live: Vec<Line> = live[live.len().saturating_sub(rows.max(2) - 1)..]
            .iter()
            .map(|row| line::clip(row, columns - 1))
            .collect();
        out += &std::mem::take(&mut self.finished);
        out += &live.iter().map(|row| self.palette.paint(row)).collect::<Vec<_>>().join("\n");
        self.live = live.iter().map(|row| line::width(row)).collect();
        terminal::write(&out);
    }
}
