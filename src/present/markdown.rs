//! Renders Markdown as it streams in. A block is final once the next begins, and a line of code once it ends.

use super::{
    blocks,
    highlight::Highlighter,
    line::{Line, span},
};
use crate::kernel::text::{Cleaner, tail};

/// A longer block is cut in two, which bounds the work of a preview.
const MAX_BLOCK_BYTES: usize = 64 << 10;
const PREVIEW_BYTES: usize = 4000;

#[derive(Default)]
pub struct Markdown {
    cleaner: Cleaner,
    /// The whole lines of the block that is open.
    block: String,
    partial_line: String,
    /// The signs that opened the block of code, if one is open.
    fence: Option<String>,
    highlighter: Highlighter,
}

impl Markdown {
    pub fn whole(text: &str, columns: usize) -> Vec<Line> {
        let mut markdown = Self::default();
        [markdown.push(text, columns), markdown.finish(columns)].concat()
    }

    pub fn is_empty(&self) -> bool {
        self.partial_line.is_empty() && self.block.is_empty()
    }

    /// Returns the rows that this piece completes.
    pub fn push(&mut self, piece: &str, columns: usize) -> Vec<Line> {
        let mut rows = Vec::new();
        for part in self.cleaner.push(piece).replace('\t', "    ").split_inclusive('\n') {
            self.partial_line += part;
            if part.ends_with('\n') {
                let line = std::mem::take(&mut self.partial_line);
                rows.extend(self.push_line(line.trim_end(), columns));
            }
        }
        rows
    }

    pub fn finish(&mut self, columns: usize) -> Vec<Line> {
        let mut rows =
            if self.partial_line.is_empty() { Vec::new() } else { self.push("\n", columns) };
        rows.extend(self.close_block(columns));
        *self = Self::default();
        rows
    }

    /// How what is not yet final looks so far.
    pub fn preview(&self, columns: usize) -> Vec<Line> {
        match &self.fence {
            Some(_) => {
                let line = tail(&self.partial_line, PREVIEW_BYTES);
                vec![code_row(line, &mut self.highlighter.clone())]
            }
            None => {
                let open = format!("{}{}", self.block, self.partial_line);
                blocks::render(tail(&open, PREVIEW_BYTES), columns)
            }
        }
    }

    fn push_line(&mut self, line: &str, columns: usize) -> Vec<Line> {
        let bare = line.trim_start();
        let sign = if bare.starts_with('~') { '~' } else { '`' };
        let (signs, info) = bare.split_at(bare.len() - bare.trim_start_matches(sign).len());
        if let Some(fence) = &self.fence {
            if !signs.starts_with(fence) || !info.is_empty() {
                return vec![code_row(line, &mut self.highlighter)];
            }
            self.fence = None;
            return Vec::new();
        }
        if signs.len() >= 3 && !info.contains('`') {
            self.fence = Some(signs.to_owned());
            // More may follow the language, as in `rust,ignore`.
            let language = info.trim().split([' ', ',', ':', '{']).next().unwrap_or_default();
            self.highlighter.restart(&language.to_lowercase());
            return self.close_block(columns);
        }
        if bare.is_empty() {
            return [self.close_block(columns), vec![Line::new()]].concat();
        }
        let is_full = self.block.len() > MAX_BLOCK_BYTES;
        let rows =
            if starts_block(bare) || is_full { self.close_block(columns) } else { Vec::new() };
        self.block += line;
        self.block.push('\n');
        rows
    }

    fn close_block(&mut self, columns: usize) -> Vec<Line> {
        blocks::render(&std::mem::take(&mut self.block), columns)
    }
}

/// A heading, or an item of a list.
fn starts_block(line: &str) -> bool {
    let Some((marker, _)) = line.split_once(' ') else { return false };
    let is_number = marker.strip_suffix(['.', ')']).is_some_and(|it| it.parse::<u32>().is_ok());
    is_number || matches!(marker, "-" | "*" | "+") || marker.bytes().all(|it| it == b'#')
}

/// Code is not wrapped, so that it can be copied as it is.
fn code_row(line: &str, highlighter: &mut Highlighter) -> Line {
    [vec![span("  ", "")], highlighter.line(line)].concat()
}
