//! Draws a unified diff with line numbers, syntax colours and changed words.

mod parse;
mod words;

use self::{
    parse::{CodeLine, Row, Sign},
    words::{Changes, WordDiffer},
};
use super::{
    highlight::Highlighter,
    line::{Line, span},
};

/// The first span of a row of code is its number and sign, and the others hold its text, byte for byte.
/// `language` is for hunks that no header names a file for.
pub fn render(diff: &str, language: &str) -> Vec<Line> {
    let rows = parse::rows(diff);
    let largest_number = rows.iter().filter_map(|row| code_of(row)?.number).max();
    let mut renderer = Renderer {
        digits: largest_number.map_or(0, |number| number.to_string().len()),
        ..Renderer::default()
    };
    renderer.start_file(language);
    for (row, changes) in rows.iter().zip(changed_words(&rows)) {
        renderer.draw(row, &changes);
    }
    renderer.lines
}

fn code_of<'a>(row: &'a Row<'a>) -> Option<&'a CodeLine<'a>> {
    match row {
        Row::Code(code) => Some(code),
        _ => None,
    }
}

/// One entry for each row.
fn changed_words(rows: &[Row]) -> Vec<Changes> {
    let mut changes = vec![Changes::new(); rows.len()];
    let mut differ = WordDiffer::default();
    // "\ No newline at end of file" may stand between a line and its new form.
    let rows: Vec<(usize, Option<&CodeLine>)> = rows
        .iter()
        .enumerate()
        .filter(|(_, row)| !matches!(row, Row::Note(note) if note.starts_with('\\')))
        .map(|(index, row)| (index, code_of(row)))
        .collect();
    let sign = |code: Option<&CodeLine>| code.map_or(Sign::Unchanged, |it| it.sign);
    let replacements = rows.chunk_by(|(_, above), (_, below)| {
        matches!(
            (sign(*above), sign(*below)),
            (Sign::Removed, Sign::Removed | Sign::Added) | (Sign::Added, Sign::Added)
        )
    });
    for replacement in replacements {
        let texts = |wanted: Sign| -> Vec<&str> {
            let lines = replacement.iter().filter_map(|(_, code)| *code);
            lines.filter(|code| code.sign == wanted).map(|code| code.text).collect()
        };
        let found = differ.compare(&texts(Sign::Removed), &texts(Sign::Added));
        for ((index, _), found) in replacement.iter().zip(found) {
            changes[*index] = found;
        }
    }
    changes
}

#[derive(Default)]
struct Renderer<'a> {
    lines: Vec<Line>,
    digits: usize,
    language: &'a str,
    is_after_hunk: bool,
    /// Each side has its own, or a comment that a removed line opens would colour the added ones.
    old: Highlighter,
    new: Highlighter,
}

impl<'a> Renderer<'a> {
    fn start_file(&mut self, language: &'a str) {
        self.language = language;
        self.is_after_hunk = false;
        self.restart_colours();
    }

    fn restart_colours(&mut self) {
        self.old.restart(self.language);
        self.new.restart(self.language);
    }

    fn draw(&mut self, row: &Row<'a>, changes: &Changes) {
        let digits = self.digits;
        match row {
            Row::File { path } => {
                if !self.lines.is_empty() {
                    self.lines.push(Line::new());
                }
                self.lines.push(vec![span(*path, "bold")]);
                self.start_file(path);
            }
            Row::Hunk { heading } => {
                if self.is_after_hunk || !heading.is_empty() {
                    let gap = format!("{:>digits$}   {heading}", "⋮");
                    self.lines.push(vec![span(gap.trim_end(), "muted")]);
                }
                self.is_after_hunk = true;
                self.restart_colours();
            }
            Row::Code(code) => self.draw_code(code, changes),
            Row::Note(note) => self.lines.push(vec![span(*note, "muted")]),
        }
    }

    fn draw_code(&mut self, code: &CodeLine, changes: &Changes) {
        let (sign, role, text) = match code.sign {
            Sign::Added => ('+', "added", marked(self.new.line(code.text), "added", changes)),
            Sign::Removed => ('-', "removed", marked(self.old.line(code.text), "removed", changes)),
            Sign::Unchanged => {
                self.old.line(code.text);
                (' ', "muted", self.new.line(code.text))
            }
        };
        let number = code.number.map_or(String::new(), |number| number.to_string());
        let gutter = match self.digits {
            0 => format!("{sign} "),
            digits => format!("{number:>digits$} {sign} "),
        };
        self.lines.push([vec![span(gutter, role)], text].concat());
    }
}

/// Adds `SIDE-line` to each span, and `SIDE-word` to the parts of them that changed.
fn marked(spans: Line, side: &str, changes: &Changes) -> Line {
    let mut marked = Line::new();
    let mut position = 0;
    for whole in spans {
        let style = format!("{side}-line {}", whole.style.unwrap_or_default());
        let style = style.trim_end();
        let mut rest = whole.text.as_str();
        while !rest.is_empty() {
            let (length, style) = match changes.iter().find(|change| change.end > position) {
                Some(change) if change.contains(&position) => {
                    (change.end - position, format!("{style} {side}-word"))
                }
                Some(change) => (change.start - position, style.to_owned()),
                None => (rest.len(), style.to_owned()),
            };
            let (piece, after) = rest.split_at(rest.ceil_char_boundary(length));
            marked.push(span(piece, &style));
            position += piece.len();
            rest = after;
        }
    }
    // An empty line still says which side it is on, for a view that fills the row with its colour.
    if marked.is_empty() {
        marked.push(span("", &format!("{side}-line")));
    }
    marked
}
