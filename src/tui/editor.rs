//! Text that is being typed. The text area wraps and scrolls it; readline's manners are added here.

use std::ops::Range;

use ratatui_core::{
    buffer::{Buffer, CellWidth},
    layout::Rect,
    widgets::Widget,
};
use ratatui_textarea::{CursorMove, DataCursor, TextArea, WrapMode};
use unicode_segmentation::UnicodeSegmentation;

use super::{block::Block, device::Position, pastes::Pastes, stops::Stops};
use crate::{
    agent::Draft,
    app::Edit,
    kernel::text::clean,
    present::line::{self, Line, span},
};

const MAX_UNDO: usize = 200;

pub struct Editor {
    area: TextArea<'static>,
    pastes: Pastes,
    undo: Vec<Draft>,
    redo: Vec<Draft>,
    /// The last change typed a part of a word, which the next part joins as one step to undo.
    is_in_word: bool,
    cut: String,
}

impl Default for Editor {
    fn default() -> Self {
        let mut area = TextArea::default();
        area.set_wrap_mode(WrapMode::WordOrGlyph);
        // Its own history undoes one character at a time.
        area.set_max_histories(0);
        Self {
            area,
            pastes: Pastes::default(),
            undo: Vec::new(),
            redo: Vec::new(),
            is_in_word: false,
            cut: String::new(),
        }
    }
}

impl Editor {
    pub fn is_empty(&self) -> bool {
        self.area.is_empty()
    }

    /// With chips in place of long pastes.
    pub fn text(&self) -> String {
        self.area.lines().join("\n")
    }

    pub fn unfolded(&self, text: &str) -> String {
        self.pastes.unfold(text)
    }

    pub fn draft(&self) -> Draft {
        let DataCursor(row, column) = self.area.cursor();
        let lines = self.area.lines();
        let above: usize = lines.iter().take(row).map(|line| line.len() + 1).sum();
        let before: usize = lines[row].chars().take(column).map(char::len_utf8).sum();
        Draft { text: self.text(), cursor: above + before }
    }

    pub fn before_cursor(&self) -> String {
        let Draft { mut text, cursor } = self.draft();
        text.truncate(cursor);
        text
    }

    pub fn set(&mut self, draft: Draft) {
        if draft.text != self.text() {
            self.remember();
        }
        self.show(draft);
    }

    pub fn set_text(&mut self, text: &str) {
        self.set(Draft { text: text.to_owned(), cursor: text.len() });
    }

    /// Like `set_text`, but a long text becomes a chip.
    pub fn recall(&mut self, text: &str) {
        let folded =
            if text.lines().count() > 20 { self.pastes.fold(text) } else { text.to_owned() };
        self.set_text(&folded);
    }

    pub fn insert(&mut self, text: &str) {
        if !self.is_in_word {
            self.remember();
        }
        self.area.insert_str(clean(text));
        self.is_in_word = !text.contains(char::is_whitespace);
    }

    pub fn paste(&mut self, text: &str) {
        let folded = self.pastes.fold(text);
        self.remember();
        self.area.insert_str(clean(&folded));
    }

    /// Puts `text` in place of so many bytes before the cursor.
    pub fn replace_last(&mut self, bytes: usize, text: &str) {
        let cursor = self.draft().cursor;
        self.replace(cursor.saturating_sub(bytes)..cursor, text);
    }

    /// False if the cursor is in the first row.
    pub fn move_up(&mut self) -> bool {
        self.move_by_row(CursorMove::Up)
    }

    pub fn move_down(&mut self) -> bool {
        self.move_by_row(CursorMove::Down)
    }

    fn move_by_row(&mut self, direction: CursorMove) -> bool {
        let before = self.area.cursor();
        self.area.move_cursor(direction);
        self.is_in_word = false;
        self.area.cursor() != before
    }

    pub fn apply(&mut self, edit: Edit) {
        let draft = self.draft();
        let cursor = draft.cursor;
        let stops = Stops::around(&draft, &self.pastes.chips(&draft.text));
        self.is_in_word = false;
        match edit {
            Edit::Left => self.move_to(stops.left),
            Edit::Right => self.move_to(stops.right),
            Edit::WordLeft => self.move_to(stops.word_left),
            Edit::WordRight => self.move_to(stops.word_right),
            Edit::LineStart => self.move_to(stops.line_start),
            Edit::LineEnd => self.move_to(stops.line_end),
            Edit::DeleteLeft => self.replace(stops.left..cursor, ""),
            Edit::DeleteRight => self.replace(cursor..stops.right, ""),
            Edit::CutWordLeft => self.cut(stops.word_left..cursor),
            Edit::CutToSpace => self.cut(stops.space_left..cursor),
            Edit::CutWordRight => self.cut(cursor..stops.word_right),
            // At the edge of a line, these two take the line break.
            Edit::CutToStart => self.cut(stops.line_start.min(stops.left)..cursor),
            Edit::CutToEnd => self.cut(cursor..stops.line_end.max(stops.right)),
            Edit::Yank => self.replace(cursor..cursor, &self.cut.clone()),
            Edit::Transpose => self.transpose(&draft, stops.right.min(stops.line_end)),
            Edit::Undo => {
                if let Some(earlier) = self.undo.pop() {
                    self.redo.push(draft);
                    self.show(earlier);
                }
            }
            Edit::Redo => {
                if let Some(later) = self.redo.pop() {
                    self.undo.push(draft);
                    self.show(later);
                }
            }
        }
    }

    /// Swaps the two characters before `end`.
    fn transpose(&mut self, draft: &Draft, end: usize) {
        let mut before = draft.text.split_at(end).0.graphemes(true).rev();
        if let Some((last, first)) = before.next().zip(before.next()) {
            self.replace(end - last.len() - first.len()..end, &format!("{last}{first}"));
        }
    }

    fn cut(&mut self, range: Range<usize>) {
        if let Some(text) = self.text().get(range.clone()).filter(|text| !text.is_empty()) {
            self.cut = text.to_owned();
            self.replace(range, "");
        }
    }

    fn replace(&mut self, range: Range<usize>, with: &str) {
        let mut text = self.text();
        let cursor = range.start + with.len();
        text.replace_range(range, with);
        self.set(Draft { text, cursor });
    }

    fn remember(&mut self) {
        if self.undo.len() == MAX_UNDO {
            self.undo.remove(0);
        }
        self.undo.push(self.draft());
        self.redo.clear();
        self.is_in_word = false;
    }

    fn show(&mut self, Draft { text, cursor }: Draft) {
        let text = clean(&text);
        if text != self.text() {
            self.area.clear();
            self.area.insert_str(&text);
        }
        self.move_to(cursor);
    }

    fn move_to(&mut self, offset: usize) {
        let text = self.text();
        let (before, after) = text.split_at(text.floor_char_boundary(offset));
        let row = before.matches('\n').count();
        let column = before.chars().rev().take_while(|it| *it != '\n').count();
        match (u16::try_from(row), u16::try_from(column)) {
            (Ok(row), Ok(column)) if !after.is_empty() => {
                self.area.move_cursor(CursorMove::Jump(row, column));
            }
            _ => {
                self.area.move_cursor(CursorMove::Bottom);
                self.area.move_cursor(CursorMove::End);
            }
        }
    }

    /// `lead` stands before the first row, and the others are indented as far.
    pub fn draw(&self, lead: &Line, width: usize, max_rows: usize) -> Block {
        let indent = line::width(lead);
        let room = width.saturating_sub(indent).clamp(2, 1000);
        let area = Rect::new(0, 0, room as u16, max_rows.clamp(1, 100) as u16);
        let mut buffer = Buffer::empty(area);
        self.area.render(area, &mut buffer);

        let top = usize::from(self.area.scroll_offset().0);
        let mut rows = Vec::new();
        for (index, cells) in buffer.content.chunks(room).enumerate() {
            let start = |row: usize| self.area.screen_to_data(top + row, 0);
            if index > 0 && start(index) == start(index - 1) {
                break;
            }
            let mut text = String::new();
            let mut column = 0;
            while let Some(cell) = cells.get(column) {
                text += cell.symbol();
                column += usize::from(cell.cell_width()).max(1);
            }
            let margin = if index == 0 { lead.clone() } else { vec![span(" ".repeat(indent), "")] };
            rows.push([margin, self.with_chips(text.trim_end())].concat());
        }
        let cursor = self.area.screen_cursor();
        let cursor = Position { row: cursor.row.saturating_sub(top), column: indent + cursor.col };
        Block { rows, cursor: Some(cursor) }
    }

    fn with_chips(&self, row: &str) -> Line {
        let mut spans = Line::new();
        let mut done = 0;
        for chip in self.pastes.chips(row) {
            spans.push(span(row.get(done..chip.start).unwrap_or_default(), ""));
            done = chip.end;
            spans.push(span(row.get(chip).unwrap_or_default(), "accent"));
        }
        spans.push(span(row.get(done..).unwrap_or_default(), ""));
        spans
    }
}
