//! `@wrench/styled`: code, diffs and Markdown as lines of spans, and how to fit spans to a width.

use std::rc::Rc;

use crate::{
    agent::Span,
    app::Styled,
    host::{Methods, methods},
    kernel::{Result, Value, bail, object},
    present::{
        self,
        highlight::Highlighter,
        line::{self, Line},
        markdown::Markdown,
    },
    script::{linear, offload},
};

pub const METHODS: Methods<()> = methods!(now: code, diff, markdown, wrap, clip, plain);

const MAX_BYTES: usize = 2 << 20;
const MAX_LINES: usize = 100_000;
const MAX_SPANS: usize = 300_000;
/// Each row of a span gets a copy of its style.
const MAX_STYLE_BYTES: usize = 200;
/// Rules and tables are padded to the width.
const MAX_MARKDOWN_COLUMNS: usize = 1000;
/// How much more a byte costs to lay out than to scan.
const LAYOUT_COST: usize = 16;

fn check_size(text: &str) -> Result<()> {
    if text.len() > MAX_BYTES || text.lines().nth(MAX_LINES).is_some() {
        bail!(
            Limit,
            "at most 2 MB and 100,000 lines can be styled at once; pass a part of the text"
        );
    }
    Ok(())
}

/// Returns what laying them out costs.
fn check_spans(spans: &[Span]) -> Result<usize> {
    if spans.iter().filter_map(|span| span.style.as_ref()).any(|it| it.len() > MAX_STYLE_BYTES) {
        bail!(Limit, "a style is at most {MAX_STYLE_BYTES} bytes; give it a role in the theme");
    }
    let text = Span::plain(spans);
    check_size(&text)?;
    Ok((text.len() + spans.len()) * LAYOUT_COST)
}

fn check_count(count: usize) -> Result<()> {
    if count > MAX_SPANS {
        bail!(Limit, "the result would have more than 300,000 spans; pass a part of the text");
    }
    Ok(())
}

/// A layout may compute any width for a narrow screen, so none is an error.
fn columns(width: f64) -> usize {
    (width as usize).max(1)
}

fn line_value(line: Line) -> Value {
    line.into_iter().map(|Span { text, style }| object! { "text": text, "style": style }).collect()
}

fn lines_value(lines: Vec<Line>) -> Result<Value> {
    check_count(lines.iter().map(Vec::len).sum())?;
    Ok(lines.into_iter().map(line_value).collect())
}

/// Even one line is heavy work if it is the first in its language, whose patterns are then compiled.
fn code(_: &Rc<()>, (text, language): (String, Option<String>)) -> Result<Value> {
    check_size(&text)?;
    lines_value(offload(move |job| {
        let mut highlighter = Highlighter::new(&language.unwrap_or_default());
        text.lines().map(|line| job.check().map(|()| highlighter.line(line))).collect()
    })?)
}

fn diff(_: &Rc<()>, (text, language): (String, Option<String>)) -> Result<Value> {
    check_size(&text)?;
    lines_value(offload(move |_| Ok(present::diff::render(&text, &language.unwrap_or_default())))?)
}

fn markdown(_: &Rc<()>, (text, width): (String, f64)) -> Result<Value> {
    check_size(&text)?;
    let columns = columns(width).min(MAX_MARKDOWN_COLUMNS);
    lines_value(offload(move |job| {
        let mut markdown = Markdown::default();
        let mut rows = Vec::new();
        for line in text.split_inclusive('\n') {
            job.check()?;
            rows.extend(markdown.push(line, columns));
            check_count(rows.len())?;
        }
        rows.extend(markdown.finish(columns));
        Ok(rows)
    })?)
}

fn wrap(_: &Rc<()>, (Styled(spans), width): (Styled, f64)) -> Result<Value> {
    let cost = check_spans(&spans)?;
    let columns = columns(width);
    check_count(line::width(&spans) / columns)?;
    lines_value(linear(cost, move || {
        line::lines(&spans).iter().flat_map(|line| line::wrap(line, columns, &[])).collect()
    })?)
}

fn clip(_: &Rc<()>, (Styled(spans), width): (Styled, f64)) -> Result<Value> {
    let cost = check_spans(&spans)?;
    if width < 1.0 {
        return Ok(line_value(Line::new()));
    }
    linear(cost, move || line::clip(&spans, columns(width))).map(line_value)
}

fn plain(_: &Rc<()>, (Styled(spans),): (Styled,)) -> Result<String> {
    Ok(Span::plain(&spans))
}
