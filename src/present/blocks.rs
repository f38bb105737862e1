//! Turns whole blocks of Markdown into rows.

use pulldown_cmark::{CowStr, Event, Options, Parser, Tag, TagEnd};

use super::{
    line::{self, Line, span},
    table,
};
use crate::agent::Span;

/// Deeper quotes and lists are not indented or styled further.
const MAX_DEPTH: usize = 12;

/// What a quote or an item of a list puts before its rows.
struct Margin {
    first: Option<Span>,
    rest: Span,
}

#[derive(Default)]
struct Renderer<'a> {
    columns: usize,
    rows: Vec<Line>,
    text: Line,
    styles: Vec<&'static str>,
    links: Vec<CowStr<'a>>,
    margins: Vec<Margin>,
    /// The next number of each open list that has numbers.
    lists: Vec<Option<u64>>,
    table: Vec<Vec<Line>>,
}

/// The indentation of the first line is kept as it is, since it may continue a list that is not in `source`.
pub(super) fn render(source: &str, columns: usize) -> Vec<Line> {
    let indent = " ".repeat(source.len() - source.trim_start_matches(' ').len());
    let lines = source.split_inclusive('\n').map(|it| it.strip_prefix(&indent).unwrap_or(it));
    let source: String = lines.map(keep_definition).collect();
    let margins = vec![Margin { first: None, rest: span(&indent, "") }];
    let mut renderer = Renderer { columns, margins, ..Renderer::default() };
    let mut options = Options::ENABLE_STRIKETHROUGH;
    options.set(Options::ENABLE_TABLES, !has_spare_cells(&source));
    for event in Parser::new_ext(&source, options) {
        renderer.event(event);
    }
    renderer.end_line();
    renderer.rows
}

/// The parser would swallow `[name]: address`, for links in blocks that it never sees.
fn keep_definition(line: &str) -> String {
    match line.split_once(']') {
        Some((label, rest))
            if label.contains('[') && !label.contains('`') && rest.starts_with(':') =>
        {
            format!("{label}]\\{rest}")
        }
        _ => line.to_owned(),
    }
}

/// A table would drop the cells that its heading has no column for.
fn has_spare_cells(source: &str) -> bool {
    let bars = |line: &str| line.replace("\\|", "").trim().trim_matches('|').matches('|').count();
    let mut rows = source.lines().filter(|line| line.contains('|')).map(bars);
    rows.next().is_some_and(|heading| rows.any(|row| row > heading))
}

impl<'a> Renderer<'a> {
    fn event(&mut self, event: Event<'a>) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                self.write(&text, "")
            }
            Event::Code(code) => self.write(&code, "code"),
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::Rule => {
                self.write(&"─".repeat(self.columns.min(40)), "muted");
                self.end_line();
            }
            _ => {}
        }
    }

    fn write(&mut self, text: &str, style: &str) {
        let innermost = &self.styles[self.styles.len().saturating_sub(MAX_DEPTH)..];
        let style = format!("{} {style}", innermost.join(" "));
        self.text.push(span(text, style.trim()));
    }

    fn start(&mut self, tag: Tag<'a>) {
        match tag {
            Tag::Strong => self.styles.push("bold"),
            Tag::Emphasis => self.styles.push("italic"),
            Tag::Strikethrough => self.styles.push("strike"),
            Tag::Heading { .. } | Tag::TableHead => self.styles.push("heading"),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.styles.push("link");
                self.links.push(dest_url);
            }
            Tag::BlockQuote(_) => {
                self.end_line();
                self.styles.push("quote");
                self.margins.push(Margin { first: None, rest: span("│ ", "muted") });
            }
            Tag::List(first) => self.lists.push(first),
            Tag::Item => self.start_item(),
            Tag::Table(_) | Tag::TableRow => self.table.push(Vec::new()),
            _ => {}
        }
    }

    fn start_item(&mut self) {
        self.end_line();
        let marker = match self.lists.last_mut() {
            Some(Some(next)) => format!("{}. ", std::mem::replace(next, *next + 1)),
            _ => "• ".to_owned(),
        };
        let rest = span(" ".repeat(marker.chars().count()), "");
        self.margins.push(Margin { first: Some(span(marker, "accent")), rest });
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Strong | TagEnd::Emphasis | TagEnd::Strikethrough | TagEnd::TableHead => {
                self.styles.pop();
            }
            TagEnd::Link | TagEnd::Image => {
                self.styles.pop();
                let url = self.links.pop().unwrap_or(CowStr::Borrowed(""));
                if self.text.last().is_none_or(|last| *last.text != *url) {
                    self.text.push(span(format!(" ({url})"), "muted"));
                }
            }
            TagEnd::Heading(_) => {
                self.styles.pop();
                self.end_line();
            }
            TagEnd::BlockQuote(_) => {
                self.end_line();
                self.styles.pop();
                self.margins.pop();
            }
            TagEnd::Item => {
                // An empty item, such as a reply of just `42.`, still shows its marker.
                if self.margins.last().is_some_and(|it| it.first.is_some()) {
                    self.write("", "");
                }
                self.end_line();
                self.margins.pop();
            }
            TagEnd::List(_) => {
                self.lists.pop();
            }
            TagEnd::TableCell => {
                let cell = line::lines(&std::mem::take(&mut self.text)).concat();
                if let Some(row) = self.table.last_mut() {
                    row.push(cell);
                }
            }
            TagEnd::Table => {
                self.rows.extend(table::render(&std::mem::take(&mut self.table), self.columns))
            }
            _ => self.end_line(),
        }
    }

    fn end_line(&mut self) {
        if self.text.is_empty() {
            return;
        }
        // An entity such as `&#27;` has only now become a control character, which `lines` removes.
        for text in line::lines(&std::mem::take(&mut self.text)) {
            let margins = self.margins.iter_mut().take(MAX_DEPTH);
            let (lead, hanging): (Line, Line) = margins
                .map(|it| (it.first.take().unwrap_or(it.rest.clone()), it.rest.clone()))
                .unzip();
            self.rows.extend(line::wrap(&[lead, text].concat(), self.columns, &hanging));
        }
    }
}
