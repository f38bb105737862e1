//! Items that are filtered by what is typed, of which one is selected.

use std::cmp::Reverse;

use nucleo_matcher::{
    Config, Matcher, Utf32Str,
    pattern::{AtomKind, CaseMatching, Normalization, Pattern},
};

use crate::{
    agent::PickItem,
    present::line::{self, Line, span},
};

#[derive(Default)]
pub struct List {
    pub items: Vec<PickItem>,
    /// The positions of the items that fit, the best first.
    fitting: Vec<usize>,
    selected: usize,
}

impl List {
    pub fn new(items: Vec<PickItem>) -> Self {
        Self { fitting: (0..items.len()).collect(), items, selected: 0 }
    }

    pub fn filter(&mut self, query: &str, searches_details: bool) {
        self.fitting = rank(&self.items, query, searches_details);
        self.selected = 0;
    }

    pub fn len(&self) -> usize {
        self.fitting.len()
    }

    /// Its position among all of the items.
    pub fn selected(&self) -> Option<usize> {
        self.fitting.get(self.selected).copied()
    }

    pub fn select(&mut self, row: usize) {
        self.selected = row.min(self.len().saturating_sub(1));
    }

    /// False for a key that does not move in a list.
    pub fn navigate(&mut self, key: &str) -> bool {
        const PAGE: usize = 8;
        let count = self.len().max(1);
        match key {
            "up" | "ctrl+p" => self.select((self.selected + count - 1) % count),
            "down" | "ctrl+n" => self.select((self.selected + 1) % count),
            "pageup" => self.select(self.selected.saturating_sub(PAGE)),
            "pagedown" => self.select(self.selected + PAGE),
            _ => return false,
        }
        true
    }

    /// `mark` gives what stands before the item at a position.
    pub fn draw(&self, width: usize, max_rows: usize, mark: impl Fn(usize) -> Line) -> Vec<Line> {
        let first =
            self.selected.saturating_sub(max_rows / 2).min(self.len().saturating_sub(max_rows));
        let shown: Vec<usize> = self.fitting.iter().copied().skip(first).take(max_rows).collect();
        let with_details = shown.iter().map(|at| &self.items[*at]).filter(|it| it.detail.is_some());
        let widest = with_details.map(|it| line::width(&one_line(&it.label, "", width))).max();
        let column = widest.unwrap_or(0).min(width / 2);

        let mut rows = Vec::new();
        for position in shown {
            let item = &self.items[position];
            let is_selected = self.selected() == Some(position);
            let label = one_line(&item.label, if is_selected { "accent bold" } else { "" }, width);
            let gap = " ".repeat(column.saturating_sub(line::width(&label)) + 2);
            let mut row = vec![span(if is_selected { "❯ " } else { "  " }, "accent bold")];
            row.extend(mark(position));
            row.extend(label);
            if let Some(detail) = &item.detail {
                row.push(span(gap, ""));
                row.extend(one_line(detail, if is_selected { "accent" } else { "muted" }, width));
            }
            rows.push(row);
        }
        if self.len() > max_rows {
            rows.push(vec![span(format!("  {} of {}", self.selected + 1, self.len()), "muted")]);
        }
        rows
    }
}

fn one_line(text: &str, style: &str, width: usize) -> Line {
    line::clip(&[span(text.replace('\n', " ↵ "), style)], width)
}

/// The positions of the items that fit `query`, the best first.
pub fn rank(items: &[PickItem], query: &str, searches_details: bool) -> Vec<usize> {
    if query.trim().is_empty() {
        return (0..items.len()).collect();
    }
    let pattern = |kind| Pattern::new(query, CaseMatching::Ignore, Normalization::Smart, kind);
    let fuzzy = pattern(AtomKind::Fuzzy);
    // Some letters in their order can be found in almost any sentence.
    let literal = pattern(AtomKind::Substring);
    let mut matcher = Matcher::new(Config::DEFAULT);
    let mut buffer = Vec::new();
    let mut scored = Vec::new();
    for (position, item) in items.iter().enumerate() {
        let in_label = fuzzy.score(Utf32Str::new(&item.label, &mut buffer), &mut matcher);
        let detail = item.detail.as_ref().filter(|_| searches_details && in_label.is_none());
        let in_detail =
            detail.and_then(|it| literal.score(Utf32Str::new(it, &mut buffer), &mut matcher));
        if in_label.is_some() || in_detail.is_some() {
            let is_exact =
                item.label.trim_start_matches(|it: char| it.is_ascii_punctuation()) == query;
            scored.push((Reverse((is_exact, in_label, in_detail)), position));
        }
    }
    scored.sort();
    scored.into_iter().map(|(_, position)| position).collect()
}
