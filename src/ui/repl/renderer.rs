//! Turns frames into escape codes. It moves only relative to the cursor, and rewrites only the rows that
//! differ, so the scrollback is never touched and nothing flickers.

use std::io;

use crossterm::{
    cursor::{Hide, MoveTo, MoveToColumn, MoveUp, Show},
    queue,
    style::Print,
    terminal::{
        BeginSynchronizedUpdate, Clear, ClearType, DisableLineWrap, EnableLineWrap,
        EndSynchronizedUpdate, EnterAlternateScreen, LeaveAlternateScreen,
    },
};

use crate::tui::{Frame, Position, Row, Size};

#[derive(Default)]
pub struct Renderer {
    live: Vec<Row>,
    /// Where the cursor was left among them, even if it is hidden.
    cursor: Position,
    shows_cursor: bool,
    is_full: bool,
    size: Option<Size>,
}

impl Renderer {
    /// Empty if the screen shows that already.
    pub fn render(&mut self, frame: Frame, size: Size) -> io::Result<Vec<u8>> {
        let mut out = Vec::new();
        let is_resized = self.size.replace(size) != Some(size);
        let is_same = frame.finished.is_empty()
            && frame.live == self.live
            && frame.is_full == self.is_full
            && frame.cursor == self.shows_cursor.then_some(self.cursor);
        if is_same && !is_resized {
            return Ok(out);
        }
        queue!(out, BeginSynchronizedUpdate, Hide)?;
        self.go_to_top(&mut out, size)?;
        if is_resized || frame.is_full != self.is_full {
            queue!(out, Clear(ClearType::UntilNewLine))?;
            erase_below(&mut out, self.live.len())?;
            self.live.clear();
        }
        match (self.is_full, frame.is_full) {
            (false, true) => queue!(out, EnterAlternateScreen, MoveTo(0, 0))?,
            (true, false) => queue!(out, LeaveAlternateScreen)?,
            _ => {}
        }
        self.is_full = frame.is_full;
        self.write_rows(&mut out, frame)?;
        queue!(out, EndSynchronizedUpdate)?;
        Ok(out)
    }

    fn go_to_top(&self, out: &mut Vec<u8>, size: Size) -> io::Result<()> {
        if self.is_full {
            return queue!(out, MoveTo(0, 0));
        }
        // After a resize the terminal has wrapped the old rows anew.
        let height = |row: &Row| row.width.div_ceil(size.columns).max(1);
        let above: usize = self.live.iter().take(self.cursor.row).map(height).sum();
        queue!(out, Print('\r'))?;
        move_up(out, above + self.cursor.column / size.columns)
    }

    fn write_rows(&mut self, out: &mut Vec<u8>, frame: Frame) -> io::Result<()> {
        let Frame { finished, live, cursor, .. } = frame;
        for row in &finished {
            write_row(out, row)?;
            queue!(out, Print("\r\n"))?;
        }
        // The terminal may have become narrower while this frame was on its way.
        queue!(out, DisableLineWrap)?;
        for (index, row) in live.iter().enumerate() {
            if index > 0 {
                queue!(out, Print("\r\n"))?;
            }
            if !finished.is_empty() || self.live.get(index) != Some(row) {
                write_row(out, row)?;
            }
        }
        queue!(out, EnableLineWrap)?;
        if live.is_empty() {
            queue!(out, Clear(ClearType::UntilNewLine))?;
        }
        if live.len() + finished.len() < self.live.len() {
            erase_below(out, self.live.len())?;
        }

        // A hidden cursor waits at the top, where a resize cannot lose it.
        self.cursor = cursor.unwrap_or_default();
        self.shows_cursor = cursor.is_some();
        move_up(out, live.len().saturating_sub(1 + self.cursor.row))?;
        queue!(out, MoveToColumn(self.cursor.column as u16))?;
        if self.shows_cursor || live.is_empty() && !self.is_full {
            queue!(out, Show)?;
        }
        self.live = live;
        Ok(())
    }
}

fn move_up(out: &mut Vec<u8>, rows: usize) -> io::Result<()> {
    // To a terminal, zero rows is one.
    if rows == 0 { Ok(()) } else { queue!(out, MoveUp(rows as u16)) }
}

/// Erases the rows under the cursor's, if there were any. From the top left corner, tmux would take
/// the plain code for that as a clearing of the screen, and copy it all to the scrollback.
fn erase_below(out: &mut Vec<u8>, old_rows: usize) -> io::Result<()> {
    if old_rows < 2 {
        return Ok(());
    }
    queue!(out, Print("\r\n"), Clear(ClearType::FromCursorDown), MoveUp(1))
}

/// It erases first: after an erasing from mid-row, tmux would wrap the row at its old length.
fn write_row(out: &mut Vec<u8>, row: &Row) -> io::Result<()> {
    queue!(out, Clear(ClearType::UntilNewLine), Print(&row.text))
}
