//! What a program's output makes of a terminal's screen, and the terminal's answers to its queries.

use std::num::NonZeroU16;

use vt100::{
    Callbacks, Parser, Screen,
    capture::{BasicFormattedCaptureState, RowContents, basic_formatted_to_plain},
};

use crate::kernel::{Result, Value, bail, object};

const MIN_SIDE: u16 = 2;
const MAX_SIDE: u16 = 500;
/// For one block of output, which can scroll far more than its own length by repeating a character.
const MAX_SCROLLED_BYTES: usize = 1 << 20;
/// vt100 can panic when this widens a character that is already drawn, so it gets the next one in
/// its place. The two differ only in their last byte.
const EMOJI_SELECTOR: &str = "\u{fe0f}";
const INERT_SELECTOR: &str = "\u{fe0d}";

#[derive(Clone, Copy)]
pub(super) struct Size {
    pub rows: NonZeroU16,
    pub columns: NonZeroU16,
}

impl Size {
    pub fn new(rows: f64, columns: f64) -> Result<Self> {
        let side = |length: f64| {
            let fits = (f64::from(MIN_SIDE)..=f64::from(MAX_SIDE)).contains(&length);
            NonZeroU16::new(length as u16).filter(|_| fits)
        };
        let (Some(rows), Some(columns)) = (side(rows), side(columns)) else {
            bail!(Invalid, "a terminal has {MIN_SIDE} to {MAX_SIDE} rows, and as many columns")
        };
        Ok(Self { rows, columns })
    }
}

/// What a change did besides drawing.
#[derive(Default)]
pub(super) struct SideEffects {
    /// For the program's input. They never hold text that the program chose.
    pub answers: String,
    /// What left the top of the main screen.
    pub scrolled: String,
}

impl Callbacks for SideEffects {
    fn unhandled_csi(
        &mut self,
        screen: &mut Screen,
        prefix: Option<u8>,
        _: Option<u8>,
        parameters: &[&[u16]],
        action: char,
    ) {
        let first = parameters.first().and_then(|it| it.first()).copied().unwrap_or(0);
        let (rows, columns) = screen.size();
        let (row, column) = cursor(screen);
        self.answers += &match (prefix, first, action) {
            (None, 5, 'n') => "\x1b[0n".to_owned(),
            (None, 6, 'n') => format!("\x1b[{row};{column}R"),
            (Some(b'?'), 6, 'n') => format!("\x1b[?{row};{column}R"),
            (None, 0, 'c') => "\x1b[?1;2c".to_owned(),
            (Some(b'>'), 0, 'c') => "\x1b[>0;0;0c".to_owned(),
            (None, 18, 't') => format!("\x1b[8;{rows};{columns}t"),
            _ => return,
        };
    }

    fn unhandled_osc(&mut self, _: &mut Screen, parameters: &[&[u8]]) {
        self.answers += match parameters {
            [b"10", b"?"] => "\x1b]10;rgb:ffff/ffff/ffff\x1b\\",
            [b"11", b"?"] => "\x1b]11;rgb:0000/0000/0000\x1b\\",
            _ => return,
        };
    }

    fn on_scroll(&mut self, row: RowContents<'_>, is_alternate: bool) {
        if is_alternate || self.scrolled.len() > MAX_SCROLLED_BYTES {
            return;
        }
        // A row tells whether it wraps only by the line break that it puts before the next one.
        let mut state = BasicFormattedCaptureState::new();
        let mut twice = String::new();
        row.write_formatted_basic(&mut twice, &mut state).ok();
        let length = twice.len();
        row.write_formatted_basic(&mut twice, &mut state).ok();
        let (once, again) = twice.split_at(length);
        let plain: String = basic_formatted_to_plain(once).collect();
        push_row(&mut self.scrolled, &restore_emoji(&plain), again.starts_with('\n'));
    }
}

fn push_row(text: &mut String, row: &str, ends_line: bool) {
    if ends_line {
        text.push_str(row.trim_end());
        text.push('\n');
    } else {
        text.push_str(row);
    }
}

/// The row and column, counted from 1.
fn cursor(screen: &Screen) -> (u16, u16) {
    let (row, column) = screen.cursor_position();
    let (_, columns) = screen.size();
    (row + 1, column.saturating_add(1).min(columns.get()))
}

fn restore_emoji(text: &str) -> String {
    text.replace(INERT_SELECTOR, EMOJI_SELECTOR)
}

pub(super) struct Emulator {
    parser: Parser<SideEffects>,
    /// The last two bytes drawn, since a character may come in parts.
    recent: [u8; 2],
}

impl Emulator {
    pub fn new(size: Size) -> Self {
        let parser = Parser::new_with_callbacks(size.rows, size.columns, 0, SideEffects::default());
        Self { parser, recent: [0; 2] }
    }

    pub fn draw(&mut self, output: &[u8]) {
        let mut safe = output.to_vec();
        for byte in &mut safe {
            let [first, second] = self.recent;
            if [first, second, *byte] == EMOJI_SELECTOR.as_bytes() {
                *byte = INERT_SELECTOR.as_bytes()[2];
            }
            self.recent = [second, *byte];
        }
        self.parser.process(&safe);
    }

    pub fn resize(&mut self, size: Size) {
        self.parser.set_size(size.rows, size.columns);
    }

    pub fn take_side_effects(&mut self) -> SideEffects {
        std::mem::take(self.parser.callbacks_mut())
    }

    pub fn screen(&self) -> Value {
        let screen = self.parser.screen();
        let (_, columns) = screen.size();
        let (row, column) = cursor(screen);
        let mut text = String::new();
        let mut rows = Vec::new();
        for (index, content) in (0..).zip(screen.rows(0, columns.get())) {
            let content = restore_emoji(&content);
            push_row(&mut text, &content, !screen.row_wrapped(index));
            rows.push(Value::from(content.trim_end().to_owned()));
        }
        object! {
            "text": text.trim_end().to_owned(),
            "rows": rows.into_iter().collect::<Value>(),
            "cursor": object! { "row": usize::from(row), "column": usize::from(column) },
            "alternate": screen.alternate_screen(),
            "application_cursor": screen.application_cursor(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn small() -> Emulator {
        Emulator::new(Size::new(2.0, 4.0).unwrap())
    }

    #[test]
    fn lines_that_scroll_off_are_kept_whole_and_plain() {
        let mut emulator = small();
        emulator.draw(b"\x1b[31mabc def\x1b[m\r\n\r\nx\r\ny\r\nz");
        assert_eq!(emulator.take_side_effects().scrolled, "abc def\n\nx\n");
    }

    #[test]
    fn queries_are_answered() {
        let mut emulator = small();
        emulator.draw(b"ab\x1b[6n\x1b[5n\x1b[c\x1b[18t\x1b[21t");
        let answers = emulator.take_side_effects().answers;
        assert_eq!(answers, "\x1b[1;3R\x1b[0n\x1b[?1;2c\x1b[8;2;4t");
    }

    #[test]
    fn no_output_or_size_makes_it_panic() {
        let pieces: Vec<&str> =
            "\x1b[ \x1b[ \x1b[? \x1b] \x1b 1049h 1049l 6h ; 1 2 99 r H L M @ P X \
            S T b n J K 7 8 \r \n \t \x08 \x07 界 \u{301} \u{fe0f} ❤ a"
                .split(' ')
                .collect();
        let mut random = fastrand::Rng::with_seed(19);
        let mut emulator = small();
        for _ in 0..2000 {
            for _ in 0..30 {
                emulator.draw(pieces[random.usize(..pieces.len())].as_bytes());
            }
            emulator.draw(&[random.u8(..)]);
            let size = Size::new(random.u8(2..6).into(), random.u8(2..6).into()).unwrap();
            emulator.resize(size);
            emulator.screen();
            assert!(cursor(emulator.parser.screen()).0 <= size.rows.get());
        }
    }
}
