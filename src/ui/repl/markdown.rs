//! Renders Markdown as it streams in. Each line is final once it is complete; only a table waits for its end.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::{
    highlight,
    style::{self, Line, span},
};
use crate::kernel::text::{Cleaner, tail};

const MAX_TABLE: usize = 500;

#[derive(Default)]
pub struct Markdown {
    cleaner: Cleaner,
    partial: String,
    /// The open code block's fence and language.
    fence: Option<(String, String)>,
    table: Vec<String>,
}

impl Markdown {
    pub fn whole(text: &str, columns: usize) -> Vec<Line> {
        let mut markdown = Self::default();
        [markdown.push(text, columns), markdown.finish(columns)].concat()
    }

    pub fn is_empty(&self) -> bool {
        self.partial.is_empty() && self.table.is_empty()
    }

    /// Returns the rows that this piece completes.
    pub fn push(&mut self, piece: &str, columns: usize) -> Vec<Line> {
        let mut rows = Vec::new();
        for part in self.cleaner.push(piece).replace('\t', "    ").split_inclusive('\n') {
            self.partial += part;
            if part.ends_with('\n') {
                let line = std::mem::take(&mut self.partial);
                rows.extend(self.line(line.trim_end(), columns));
            }
        }
        rows
    }

    pub fn finish(&mut self, columns: usize) -> Vec<Line> {
        let mut rows = if self.partial.is_empty() { Vec::new() } else { self.push("\n", columns) };
        rows.extend(table(&std::mem::take(self).table, columns));
        rows
    }

    /// How what is not yet final looks so far.
    pub fn preview(&self, columns: usize) -> Vec<Line> {
        let waiting = self.table.iter().rev().take(5).rev().map(|row| vec![span(row, "muted")]);
        let partial =
            (!self.partial.is_empty()).then(|| self.render(tail(&self.partial, 4000), columns));
        waiting.chain(partial.into_iter().flatten()).collect()
    }

    fn line(&mut self, line: &str, columns: usize) -> Vec<Line> {
        let bare = line.trim_start();
        if self.fence.is_none() && bare.starts_with('|') && self.table.len() < MAX_TABLE {
            self.table.push(bare.to_owned());
            return Vec::new();
        }
        let mut rows = table(&std::mem::take(&mut self.table), columns);
        let sign = if bare.starts_with('~') { '~' } else { '`' };
        let (run, info) = bare.split_at(bare.len() - bare.trim_start_matches(sign).len());
        match &self.fence {
            Some((fence, _)) if run.starts_with(fence) && info.is_empty() => self.fence = None,
            None if run.len() >= 3 && !info.contains('`') => {
                self.fence = Some((run.to_owned(), info.trim().to_lowercase()))
            }
            _ => rows.extend(self.render(line, columns)),
        }
        rows
    }

    fn render(&self, line: &str, columns: usize) -> Vec<Line> {
        // Code is not wrapped, so that it can be copied as it is.
        if let Some((_, language)) = &self.fence {
            return vec![[vec![span("  ", "")], highlight::code(line, language)].concat()];
        }
        let bare = line.trim_start();
        let indent = line.split_at(line.len() - bare.len()).0;
        let (marker, rest) = bare.split_once(' ').unwrap_or((bare, ""));
        let is_number = marker.strip_suffix(['.', ')']).is_some_and(|it| it.parse::<u32>().is_ok());
        let (lead, text) = match marker {
            "---" | "***" | "___" if rest.is_empty() => {
                return vec![vec![span("─".repeat(columns.min(40)), "muted")]];
            }
            "#" | "##" | "###" | "####" | "#####" | "######" => {
                (span(indent, ""), inline(rest, "heading"))
            }
            ">" => (span(format!("{indent}│ "), "muted"), inline(rest, "quote")),
            "-" | "*" | "+" => (span(format!("{indent}• "), "accent"), inline(rest, "")),
            _ if is_number => (span(format!("{indent}{marker} "), "accent"), inline(rest, "")),
            _ => (span(indent, ""), inline(bare, "")),
        };
        let hanging = if marker == ">" {
            lead.clone()
        } else {
            span(" ".repeat(style::width(std::slice::from_ref(&lead))), "")
        };
        style::wrap(&[vec![lead], text].concat(), columns, &[hanging])
    }
}

fn inline(text: &str, base: &str) -> Line {
    // The leading sign keeps the parser from taking the text for the start of a block.
    let source = format!(". {text}");
    let (mut spans, mut styles, mut links) = (Line::new(), vec![base], Vec::new());
    for event in Parser::new_ext(&source, Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Start(Tag::Strong) => styles.push("bold"),
            Event::Start(Tag::Emphasis) => styles.push("italic"),
            Event::Start(Tag::Strikethrough) => styles.push("strike"),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                styles.push("link");
                links.push(dest_url);
            }
            Event::End(TagEnd::Strong | TagEnd::Emphasis | TagEnd::Strikethrough) => {
                drop(styles.pop())
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                styles.pop();
                let url =
                    links.pop().filter(|url| spans.last().is_none_or(|last| *last.text != **url));
                spans.extend(url.map(|url| span(format!(" ({url})"), "muted")));
            }
            Event::Code(code) => spans.push(span(&*code, &format!("{} code", styles.join(" ")))),
            Event::Text(text) | Event::InlineHtml(text) if spans.is_empty() => {
                spans.push(span(text.strip_prefix('.').map_or(&*text, str::trim_start), base));
            }
            Event::Text(text) | Event::InlineHtml(text) => {
                spans.push(span(&*text, styles.join(" ").trim()))
            }
            _ => {}
        }
    }
    // An entity such as `&#27;` has only now become a control character.
    style::lines(&spans).concat()
}

fn table(source: &[String], columns: usize) -> Vec<Line> {
    let is_rule = |row: &&String| row.contains('-') && row.chars().all(|it| "|-: ".contains(it));
    let cells = |(index, row): (usize, &String)| -> Vec<Line> {
        let row = row.replace("\\|", "\0");
        let inner = row.strip_prefix('|').unwrap_or(&row);
        let cells = inner.strip_suffix('|').unwrap_or(inner).split('|');
        cells
            .take(30)
            .map(|cell| {
                inline(&cell.trim().replace('\0', "|"), if index == 0 { "heading" } else { "" })
            })
            .collect()
    };
    let rows: Vec<Vec<Line>> =
        source.iter().filter(|row| !is_rule(row)).enumerate().map(cells).collect();
    let widest = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| style::width(cell))
            .max()
            .unwrap_or(0)
            .min(columns)
    };
    let mut widths: Vec<usize> =
        (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(widest).collect();
    while widths.iter().map(|width| width + 2).sum::<usize>() > columns + 2
        && let Some(widest) = widths.iter_mut().max().filter(|widest| **widest > 6)
    {
        *widest -= 1;
    }
    let render = |row: &Vec<Line>| {
        let wrapped: Vec<Vec<Line>> = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| style::wrap(cell, (*width).max(2), &[]))
            .collect();
        let line = |depth: usize| {
            let cell = |(rows, width): (&Vec<Line>, &usize)| {
                let cell = rows.get(depth).cloned().unwrap_or_default();
                let padding = span(" ".repeat((width + 2).saturating_sub(style::width(&cell))), "");
                [cell, vec![padding]].concat()
            };
            let mut line: Line = wrapped.iter().zip(&widths).flat_map(cell).collect();
            line.pop();
            line
        };
        (0..wrapped.iter().map(Vec::len).max().unwrap_or(0)).map(line).collect::<Vec<Line>>()
    };
    rows.iter().flat_map(render).filter(|line| style::width(line) > 0).collect()
}
