//! What is finished, on its way to the scrollback, and the reply that is still coming in.

use super::{device::Row, palette::Palette};
use crate::{
    agent::{Format, Span},
    kernel::{Level, text},
    present::{
        Card, diff,
        line::{self, Line, span},
        markdown::Markdown,
    },
};

const MAX_CARD_ROWS: usize = 200;
const REASONING_BYTES: usize = 1000;
const REASONING_ROWS: usize = 3;

#[derive(Default)]
pub struct Transcript {
    pub palette: Palette,
    pub width: usize,
    finished: Vec<Row>,
    is_spaced: bool,
    markdown: Markdown,
    is_speaking: bool,
    /// The start and the end of the reasoning in this reply.
    first_thought: String,
    last_thought: String,
}

impl Transcript {
    pub fn take_finished(&mut self) -> Vec<Row> {
        std::mem::take(&mut self.finished)
    }

    pub fn is_spaced(&self) -> bool {
        self.is_spaced
    }

    pub fn is_thinking(&self) -> bool {
        !self.last_thought.is_empty()
    }

    /// Rows that are clean.
    pub fn commit(&mut self, rows: impl IntoIterator<Item = Line>) {
        for row in rows {
            self.is_spaced = line::width(&row) == 0;
            self.finished.push(self.palette.paint(&row));
        }
    }

    /// Like `commit`, in colours that no theme can change or hide.
    pub fn commit_unthemed(&mut self, rows: Vec<Line>) {
        let theme = std::mem::take(&mut self.palette);
        self.commit(rows);
        self.palette = theme;
    }

    /// Any text, wrapped.
    pub fn say(&mut self, text: &[Span]) {
        let width = self.width;
        self.commit(line::lines(text).iter().flat_map(|line| line::wrap(line, width, &[])));
    }

    /// Leaves one empty line, unless there is one.
    pub fn space(&mut self) {
        if !self.is_spaced {
            self.commit([Line::new()]);
        }
    }

    pub fn notice(&mut self, level: Level, text: &str) {
        let style = match level {
            Level::Info => "muted",
            Level::Warning => "warning",
            Level::Error => "error",
        };
        self.say(&[span(text, style)]);
    }

    pub fn print(&mut self, spans: &[Span], format: Format) {
        match format {
            Format::Text => self.say(spans),
            Format::Markdown => self.commit(Markdown::whole(&Span::plain(spans), self.width)),
            Format::Diff => {
                diff::render(&Span::plain(spans), "").iter().for_each(|row| self.say(row));
            }
        }
    }

    /// What the user sent.
    pub fn echo(&mut self, typed: &str) {
        self.space();
        let prompt = self.palette.prompt();
        let indent = [span(" ".repeat(line::width(&prompt)), "")];
        for (index, text) in line::lines(&[span(typed, "bold")]).into_iter().enumerate() {
            let lead = if index == 0 { prompt.clone() } else { indent.to_vec() };
            self.commit(line::wrap(&[lead, text].concat(), self.width, &indent));
        }
        self.space();
    }

    pub fn card(&mut self, Card { title, body }: Card, has_failed: bool) {
        let style = if has_failed { "error" } else { "success" };
        let bullet = span(format!("{} ", self.palette.bullet()), style);
        let indent = [span("  ", "")];
        let width = self.width;
        self.commit([line::clip(&[vec![bullet], title].concat(), width)]);
        if !body.is_empty() {
            let body = body.into_iter().take(MAX_CARD_ROWS);
            self.commit(body.map(|row| line::clip(&[indent.to_vec(), row].concat(), width)));
            self.space();
        }
    }

    pub fn think(&mut self, delta: &str) {
        if self.first_thought.len() < REASONING_BYTES {
            self.first_thought += text::head(delta, REASONING_BYTES);
        }
        let thought = std::mem::take(&mut self.last_thought) + delta;
        self.last_thought = text::tail(&thought, REASONING_BYTES).to_owned();
    }

    pub fn speak(&mut self, delta: &str) {
        self.end_thought();
        if !std::mem::replace(&mut self.is_speaking, true) {
            self.space();
        }
        let rows = self.markdown.push(delta, self.width);
        self.commit(rows);
    }

    pub fn end_reply(&mut self) {
        self.end_thought();
        let rows = self.markdown.finish(self.width);
        self.commit(rows);
        if std::mem::take(&mut self.is_speaking) {
            self.space();
        }
    }

    /// Its first words stay in the transcript.
    fn end_thought(&mut self) {
        self.last_thought.clear();
        let thought = std::mem::take(&mut self.first_thought);
        if !thought.trim().is_empty() {
            self.commit([line::clip(&thought_line("∴ ", &thought), self.width)]);
        }
    }

    /// What is not yet final of the reply.
    pub fn preview(&self) -> Vec<Line> {
        if !self.markdown.is_empty() {
            return self.markdown.preview(self.width);
        }
        if !self.is_thinking() {
            return Vec::new();
        }
        let mut rows = line::wrap(&thought_line("", &self.last_thought), self.width, &[]);
        rows.split_off(rows.len().saturating_sub(REASONING_ROWS))
    }
}

fn thought_line(mark: &str, thought: &str) -> Line {
    let words = thought.split_whitespace().collect::<Vec<_>>().join(" ");
    line::lines(&[span(format!("{mark}{words}"), "reasoning")]).concat()
}
