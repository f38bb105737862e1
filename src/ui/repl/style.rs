//! Lines of styled spans: how they are measured, wrapped and painted.

use std::rc::Rc;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::{agent::Span, host::Theme, kernel::text::clean};

pub type Line = Vec<Span>;

const ROLES: [(&str, &str); 16] = [
    ("accent", "cyan"),
    ("muted", "dim"),
    ("success", "green"),
    ("warning", "yellow"),
    ("error", "red"),
    ("heading", "bold"),
    ("code", "cyan"),
    ("link", "underline"),
    ("quote", "italic"),
    ("reasoning", "dim italic"),
    ("added", "green"),
    ("removed", "red"),
    ("keyword", "magenta"),
    ("string", "green"),
    ("comment", "dim"),
    ("number", "yellow"),
];
const COLORS: [&str; 8] = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];
const EFFECTS: [(&str, u8); 6] =
    [("bold", 1), ("dim", 2), ("italic", 3), ("underline", 4), ("reverse", 7), ("strike", 9)];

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
            lines
                .last_mut()
                .into_iter()
                .for_each(|line| line.push(Span { text: piece.to_owned(), style: style.clone() }));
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
    let (mut rows, mut row, mut used) = (Vec::new(), Line::new(), 0);
    for Span { text, style } in line {
        let room = columns - width(indent);
        let words = text.split_inclusive(' ').flat_map(|word| match word.width() > room / 2 {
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
    let (mut clipped, mut room) = (Line::new(), columns.saturating_sub(1));
    if all.len() == 1 && width(&all[0]) <= columns {
        return all.concat();
    }
    for Span { text, style } in &all[0] {
        let fits = |it: &&str| {
            std::mem::replace(&mut room, 0)
                .checked_sub(it.width())
                .inspect(|left| room = *left)
                .is_some()
        };
        clipped.push(Span {
            text: text.graphemes(true).take_while(fits).collect(),
            style: style.clone(),
        });
    }
    clipped.push(span("…", "muted"));
    clipped
}

/// The themes that plugins have set, laid over the default.
#[derive(Clone, Default)]
pub struct Palette(Theme);

impl Palette {
    pub fn of(themes: &[Rc<Theme>]) -> Self {
        Self(themes.iter().map(|theme| Theme::clone(theme)).fold(
            Theme::default(),
            |mut under, over| {
                under.styles.extend(over.styles);
                Theme {
                    prompt: over.prompt.or(under.prompt),
                    spinner: over.spinner.or(under.spinner),
                    bullet: over.bullet.or(under.bullet),
                    ..under
                }
            },
        ))
    }

    pub fn prompt(&self) -> Line {
        self.0
            .prompt
            .as_ref()
            .map_or_else(|| vec![span("› ", "accent bold")], |prompt| clip(&prompt.0, 30))
    }

    pub fn bullet(&self) -> &str {
        self.0.bullet.as_deref().unwrap_or("●")
    }

    pub fn spinner(&self, frame: usize) -> &str {
        const DOTS: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
        let own =
            self.0.spinner.as_ref().and_then(|frames| frames.get(frame.checked_rem(frames.len())?));
        own.map_or(DOTS[frame % DOTS.len()], String::as_str)
    }

    pub fn paint(&self, line: &[Span]) -> String {
        let is_plain = std::env::var_os("NO_COLOR").is_some_and(|it| !it.is_empty());
        let paint = |Span { text, style }: &Span| {
            let words = style
                .iter()
                .flat_map(|it| it.split_whitespace())
                .flat_map(|word| self.role(word).split_whitespace());
            let codes: Vec<String> = words.filter_map(code).collect();
            if is_plain || codes.is_empty() || text.is_empty() {
                text.clone()
            } else {
                format!("\x1b[{}m{text}\x1b[0m", codes.join(";"))
            }
        };
        line.iter().map(paint).collect()
    }

    fn role<'a>(&'a self, word: &'a str) -> &'a str {
        let usual = ROLES.iter().find(|(role, _)| *role == word).map(|(_, style)| *style);
        self.0.styles.get(word).map(String::as_str).or(usual).unwrap_or(word)
    }
}

fn code(word: &str) -> Option<String> {
    let (color, base) = word.strip_prefix("on-").map_or((word, 30), |color| (color, 40));
    if let Some(rgb) = color
        .strip_prefix('#')
        .filter(|hex| hex.len() == 6)
        .and_then(|hex| u32::from_str_radix(hex, 16).ok())
    {
        return Some(format!("{};2;{};{};{}", base + 8, rgb >> 16, rgb >> 8 & 255, rgb & 255));
    }
    let (color, base) =
        color.strip_prefix("bright-").map_or((color, base), |color| (color, base + 60));
    let effect = EFFECTS.iter().find(|(name, _)| *name == word).map(|(_, code)| code.to_string());
    effect.or_else(|| Some((base + COLORS.iter().position(|name| *name == color)?).to_string()))
}
