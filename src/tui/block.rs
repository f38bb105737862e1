//! A part of the live rows.

use super::device::Position;
use crate::present::line::Line;

/// Rows to show, and where the cursor is among them.
#[derive(Default)]
pub struct Block {
    pub rows: Vec<Line>,
    pub cursor: Option<Position>,
}

impl Block {
    pub fn append(&mut self, other: Self) {
        let shifted = other.cursor.map(|at| Position { row: at.row + self.rows.len(), ..at });
        self.cursor = self.cursor.or(shifted);
        self.rows.extend(other.rows);
    }
}
