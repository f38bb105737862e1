//! Text that is being typed. The text area wraps and scrolls it; readline's manners are added here.

use std::ops::Range;

use ratatui_core::{buffer::Buffer, layout::Rect, widgets::Widget};
use ratatui_textarea::{CursorMove, DataCursor, TextArea, WrapMode};

use super::{block::Block, device::Position, pastes::Pastes, stops::Stops};
use crate::{
    agent::{Author, Draft},
    app::Edit,
    kernel::text::clean,
    present::line::{self, Line, span},
};

const MAX_UNDO: usize = 200;

/// What the last key did, which the next may go on with.
#[derive(Clone, Copy, PartialEq)]
enum Last {
    /// A word is one step to undo.
    TypedInWord,
    /// Cuts in a row are put back together.
    Cut,
    Other,
}

struct Version {
    draft: Draft,
    author: Author,
}

pub struct Editor {
    area: TextArea<'static>,
    pastes: Pastes,
    /// Unknown once it holds anything that a plugin wrote, by whatever way that came.
    author: Author,
    undo: Vec<Version>,
    redo: Vec<Version>,
    last: Last,
    cut: String,
    cut_author: Author,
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
            last: Last::Other,
            cut: String::new(),
            cut_author: Author::Person,
            author: Author::Person,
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

    pub fn author(&self) -> Author {
        self.author
    }

    /// Notes that somebody had a hand in the text.
    pub fn add_author(&mut self, author: Author) {
        if author != Author::Person && !self.is_empty() {
            self.author = author;
        }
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
        if self.last != Last::TypedInWord {
            self.remember();
        }
        self.area.insert_str(clean(text));
        self.last =
            if text.contains(char::is_whitespace) { Last::Other } else { Last::TypedInWord };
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
        let row = self.area.screen_cursor().row;
        self.area.move_cursor(direction);
        let has_moved = self.area.screen_cursor().row != row;
        self.move_to(self.draft().cursor);
        has_moved
    }

    pub fn apply(&mut self, edit: Edit) {
        let Draft { text, cursor } = self.draft();
        let stops = Stops::new(&text, &self.pastes.chips(&text));
        let left = stops.left(cursor);
        let right = stops.right(cursor);
        match edit {
            Edit::Left => self.move_to(left),
            Edit::Right => self.move_to(right),
            Edit::WordLeft => self.move_to(stops.word_left(cursor)),
            Edit::WordRight => self.move_to(stops.word_right(cursor)),
            Edit::LineStart => self.move_to(stops.line_start(cursor)),
            Edit::LineEnd => self.move_to(stops.line_end(cursor)),
            Edit::DeleteLeft => self.replace(left..cursor, ""),
            Edit::DeleteRight => self.replace(cursor..right, ""),
            Edit::CutWordLeft => self.cut(stops.word_left(cursor)..cursor),
            Edit::CutToSpace => self.cut(stops.space_left(cursor)..cursor),
            Edit::CutWordRight => self.cut(cursor..stops.word_right(cursor)),
            // At the edge of a line, these two take the line break.
            Edit::CutToStart => self.cut(stops.line_start(cursor).min(left)..cursor),
            Edit::CutToEnd => self.cut(cursor..stops.line_end(cursor).max(right)),
            Edit::Yank => {
                self.replace(cursor..cursor, &self.cut.clone());
                self.add_author(self.cut_author);
            }
            Edit::Transpose => self.transpose(&stops, right.min(stops.line_end(cursor))),
            Edit::Undo => {
                if let Some(earlier) = self.undo.pop() {
                    self.redo.push(self.version());
                    self.show(earlier.draft);
                    self.author = earlier.author;
                }
            }
            Edit::Redo => {
                if let Some(later) = self.redo.pop() {
                    self.undo.push(self.version());
                    self.show(later.draft);
                    self.author = later.author;
                }
            }
        }
    }

    /// Swaps the two characters before `end`.
    fn transpose(&mut self, stops: &Stops<'_>, end: usize) {
        let middle = stops.left(end);
        let start = stops.left(middle);
        if start < middle {
            self.replace(
                start..end,
                &[stops.between(middle, end), stops.between(start, middle)].concat(),
            );
        }
    }

    fn cut(&mut self, range: Range<usize>) {
        let Draft { text, cursor } = self.draft();
        let Some(piece) = text.get(range.clone()).filter(|piece| !piece.is_empty()) else { return };
        if self.last != Last::Cut || self.author != Author::Person {
            self.cut_author = self.author;
        }
        self.cut = match self.last {
            Last::Cut if range.start < cursor => format!("{piece}{}", self.cut),
            Last::Cut => format!("{}{piece}", self.cut),
            _ => piece.to_owned(),
        };
        self.replace(range, "");
        self.last = Last::Cut;
    }

    fn replace(&mut self, range: Range<usize>, with: &str) {
        let mut text = self.text();
        let cursor = range.start + with.len();
        text.replace_range(range, with);
        self.set(Draft { text, cursor });
    }

    fn version(&self) -> Version {
        Version { draft: self.draft(), author: self.author }
    }

    fn remember(&mut self) {
        if self.undo.len() == MAX_UNDO {
            self.undo.remove(0);
        }
        self.undo.push(self.version());
        self.redo.clear();
        self.last = Last::Other;
    }

    fn show(&mut self, Draft { text, cursor }: Draft) {
        let text = clean(&text);
        if text != self.text() {
            self.area.clear();
            self.area.insert_str(&text);
        }
        if text.is_empty() {
            self.author = Author::Person;
        }
        self.move_to(cursor);
    }

    fn move_to(&mut self, offset: usize) {
        let text = self.text();
        let offset = Stops::new(&text, &self.pastes.chips(&text)).snap(offset);
        let (before, after) = text.split_at(offset);
        self.last = Last::Other;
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
        let mut wrap_at = room;
        let mut rows = self.rows(wrap_at, max_rows);
        // The text area takes some emoji, such as a red heart, for one column where they have two.
        while wrap_at > room / 2 && rows.iter().any(|row| text_width(row.text.trim_end()) > room) {
            wrap_at -= 1;
            rows = self.rows(wrap_at, max_rows);
        }

        let cursor = self.area.cursor();
        let mut block = Block::default();
        for (index, Wrapped { start, text }) in rows.into_iter().enumerate() {
            if start.0 == cursor.0 && start.1 <= cursor.1 {
                let before: String = text.chars().take(cursor.1 - start.1).collect();
                block.cursor = Some(Position { row: index, column: indent + text_width(&before) });
            }
            let margin = if index == 0 { lead.clone() } else { vec![span(" ".repeat(indent), "")] };
            block.rows.push([margin, self.with_chips(text.trim_end())].concat());
        }
        block
    }

    /// The rows that are in view.
    fn rows(&self, columns: usize, max_rows: usize) -> Vec<Wrapped> {
        let area = Rect::new(0, 0, columns as u16, max_rows.clamp(1, 100) as u16);
        self.area.render(area, &mut Buffer::empty(area));
        let top = usize::from(self.area.scroll_offset().0);
        let in_view = top..=top + usize::from(area.height);
        let mut starts: Vec<DataCursor> =
            in_view.map(|row| self.area.screen_to_data(row, 0)).collect();
        starts.dedup();

        let mut rows = Vec::new();
        for (index, start) in starts.iter().enumerate().take(area.height.into()) {
            let next = starts.get(index + 1).filter(|next| next.0 == start.0);
            let length = next.map_or(usize::MAX, |next| next.1 - start.1);
            let text = self.area.lines()[start.0].chars().skip(start.1).take(length).collect();
            rows.push(Wrapped { start: *start, text });
        }
        rows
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

/// One row of a line.
struct Wrapped {
    start: DataCursor,
    text: String,
}

fn text_width(text: &str) -> usize {
    line::width(&line::lines(&[span(text, "")]).concat())
}
