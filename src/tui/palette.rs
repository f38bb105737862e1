//! Themes, and the escape codes that a style stands for.

use super::device::Row;
use crate::{
    agent::Span,
    app::Theme,
    present::{
        Painter,
        line::{self, Line, clip, span},
    },
};

const ROLES: [(&str, &str); 23] = [
    ("border", "dim"),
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
    ("function", "blue"),
    ("type", "cyan"),
    ("added-line", "added"),
    ("removed-line", "removed"),
    ("added-word", "added bold underline"),
    ("removed-word", "removed bold underline"),
];

const COLORS: [&str; 8] = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];

const EFFECTS: [(&str, u8); 6] =
    [("bold", 1), ("dim", 2), ("italic", 3), ("underline", 4), ("reverse", 7), ("strike", 9)];

/// The themes that plugins have set, laid over the default.
#[derive(Clone, Default)]
pub struct Palette(Theme);

impl Palette {
    pub fn of(painter: &Painter) -> Self {
        let mut merged = Theme::default();
        for theme in painter.app.look.themes.items_for(Some(&painter.agent.id)) {
            merged.styles.extend(theme.styles.clone());
            merged.prompt = theme.prompt.clone().or(merged.prompt);
            merged.spinner = theme.spinner.clone().or(merged.spinner);
            merged.bullet = theme.bullet.clone().or(merged.bullet);
            merged.working = theme.working.clone().or(merged.working);
            merged.thinking = theme.thinking.clone().or(merged.thinking);
        }
        Self(merged)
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

    pub fn working(&self) -> &str {
        self.0.working.as_deref().unwrap_or("working")
    }

    pub fn thinking(&self) -> &str {
        self.0.thinking.as_deref().unwrap_or("thinking")
    }

    pub fn spinner(&self, frame: usize) -> &str {
        const DOTS: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
        let own =
            self.0.spinner.as_ref().and_then(|frames| frames.get(frame.checked_rem(frames.len())?));
        own.map_or(DOTS[frame % DOTS.len()], String::as_str)
    }

    pub fn paint(&self, line: &[Span]) -> Row {
        let is_plain = std::env::var_os("NO_COLOR").is_some_and(|it| !it.is_empty());
        let paint = |Span { text, style }: &Span| {
            let words = style
                .iter()
                .flat_map(|it| it.split_whitespace())
                .flat_map(|word| self.role(word).split_whitespace())
                // A role may be made of others.
                .flat_map(|word| self.role(word).split_whitespace());
            let codes: Vec<String> = words.filter_map(code).collect();
            if is_plain || codes.is_empty() || text.is_empty() {
                text.clone()
            } else {
                format!("\x1b[{}m{text}\x1b[0m", codes.join(";"))
            }
        };
        Row { text: line.iter().map(paint).collect(), width: line::width(line) }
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
