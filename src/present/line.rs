//! Lines of styled spans: how they are measured, wrapped and cut.

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::{agent::Span, kernel::text::clean};

pub type Line = Vec<Span>;

pub fn span(text: impl Into<String>, style: &str) -> Span {
    Span { text: text.into(), style: (!style.is_empty()).then(|| style.to_owned()) }
}

pub fn width(line: &[Span]) -> usize {
    line.iter().map(|span| span.text.width()).sum()
}

/// Splits spans at line breaks, and leaves only what a terminal shows as it is.
pub fn lines(spans: &[Span]) -> Vec<Line> {
    let mut lines = vec![Line::new()];
    for Span { text, style } in spans {
        for (index, piece) in clean(text).replace('\t', "    ").split('\n').enumerate() {
            lines.extend((index > 0).then(Line::new));
            if let Some(line) = lines.last_mut() {
                line.push(Span { text: piece.to_owned(), style: style.clone() });
            }
        }
    }
    lines.pop_if(|last| {
        width(last) == 0 && !spans.is_empty() && spans.iter().any(|it| it.text.contains('\n'))
    });
    lines
}

/// Breaks a clean line into rows, between words where it can. Later rows start with `indent`.
pub fn wrap(line: &[Span], columns: usize, indent: &[Span]) -> Vec<Line> {
    if width(line) <= columns {
        return vec![line.to_vec()];
    }
    let indent = if width(indent) * 2 > columns { &[] } else { indent };
    let mut rows = Vec::new();
    let mut row = Line::new();
    let mut used = 0;
    for Span { text, style } in line {
        let room = columns - width(indent);
        let words =
            text.split_inclusive(' ').flat_map(|word| match word.trim_end().width() > room {
                true => word.graphemes(true).collect(),
                false => vec![word],
            });
        for word in words {
            if used + word.trim_end().width() > columns {
                rows.push(std::mem::replace(&mut row, indent.to_vec()));
                used = width(indent);
            }
            let word = if used + word.width() > columns { word.trim_end() } else { word };
            used += word.width();
            match row.last_mut().filter(|last| last.style == *style) {
                Some(last) => last.text += word,
                None => row.push(Span { text: word.to_owned(), style: style.clone() }),
            }
        }
    }
    rows.push(row);
    rows
}

/// The first line of `spans`, cut to fit.
pub fn clip(spans: &[Span], columns: usize) -> Line {
    let all = lines(spans);
    let mut clipped = Line::new();
    let mut room = Some(columns.saturating_sub(1));
    if all.len() == 1 && width(&all[0]) <= columns {
        return all.concat();
    }
    for Span { text, style } in &all[0] {
        let mut kept = String::new();
        for character in text.graphemes(true) {
            // Once one does not fit, no narrower one after it may.
            room = room.and_then(|room| room.checked_sub(character.width()));
            if room.is_none() {
                break;
            }
            kept += character;
        }
        clipped.push(Span { text: kept, style: style.clone() });
    }
    clipped.push(span("…", "muted"));
    clipped
}
