//! How tool calls and the status line look: as plugins draw them, or else plainly.

use std::{cell::RefCell, collections::HashSet, rc::Rc, time::Duration};

use serde::{Deserialize, de::DeserializeOwned};

use super::line::{self, Line, span};
use crate::{
    agent::{Agent, Span, Tool, result_value},
    app::{App, CardRenderer, Drawn, PanelSpec, StatusPart, Styled, StyledLines},
    kernel::{Callback, Json, Kind, Level, Result, Value, error, object, text},
    session::ToolResult,
};

const DRAW_TIMEOUT: Duration = Duration::from_secs(3);
/// For a drawing that has run out of time before.
const SHORT_TIMEOUT: Duration = Duration::from_millis(250);
const MAX_LINES: usize = 500;
const MAX_SPAN_BYTES: usize = 16 << 10;
const PLAIN_ROWS: usize = 6;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct DrawnCard {
    title: Option<Styled>,
    body: Option<StyledLines>,
}

pub struct Card {
    pub title: Line,
    pub body: Vec<Line>,
}

pub struct Painter {
    pub app: Rc<App>,
    pub agent: Rc<Agent>,
    /// Faults that have been told of. Each redraw would find them again.
    reported: RefCell<HashSet<String>>,
    slow: RefCell<HashSet<String>>,
}

impl Painter {
    pub fn new(app: Rc<App>, agent: Rc<Agent>) -> Self {
        Self { app, agent, reported: RefCell::default(), slow: RefCell::default() }
    }

    /// Calls a plugin's drawing function. None if it draws nothing or fails, which the user is told once.
    pub async fn ask<T: DeserializeOwned>(
        &self,
        what: &str,
        draw: &Callback,
        arguments: Vec<Value>,
    ) -> Option<T> {
        let decode = |drawn: Value| match drawn {
            Value::Bool(false) => Ok(None),
            drawn => drawn.decode(),
        };
        let error = match self.call(what, draw, arguments).await.and_then(decode) {
            Ok(drawn) => return drawn,
            Err(error) => error,
        };
        // A plugin that is being unloaded has nothing more to draw.
        let is_new =
            error.kind != Kind::Gone && self.reported.borrow_mut().insert(error.to_string());
        if is_new {
            self.app.runtime.kernel.notify(Level::Error, format!("{what} failed: {error}"));
        }
        None
    }

    async fn call(&self, what: &str, draw: &Callback, arguments: Vec<Value>) -> Result<Value> {
        let limit = if self.slow.borrow().contains(what) { SHORT_TIMEOUT } else { DRAW_TIMEOUT };
        let drawing = self.agent.origin().in_query().run(draw.call(arguments));
        tokio::time::timeout(limit, drawing).await.unwrap_or_else(|_| {
            self.slow.borrow_mut().insert(what.to_owned());
            Err(error!(Timeout, "{what} took too long; do the work elsewhere, and only draw there"))
        })
    }

    /// Like `ask`, for a function that returns lines. They come clean, with keys masked.
    pub async fn lines(&self, what: &str, draw: &Callback, arguments: Vec<Value>) -> Vec<Line> {
        let drawn = self.ask(what, draw, arguments).await;
        self.split(drawn.unwrap_or_default())
    }

    fn split(&self, StyledLines(drawn): StyledLines) -> Vec<Line> {
        let lines = drawn.into_iter().flat_map(|Styled(spans)| line::lines(&self.masked(spans)));
        lines.take(MAX_LINES).collect()
    }

    fn masked(&self, mut spans: Vec<Span>) -> Line {
        for span in &mut spans {
            let text = self.agent.redact(std::mem::take(&mut span.text));
            span.text = text::excerpt(&text, MAX_SPAN_BYTES);
        }
        spans
    }

    /// In their order.
    pub fn panels(&self) -> Vec<Rc<Drawn<PanelSpec>>> {
        let mut panels = self.app.look.panels.items_for(Some(&self.agent.id));
        panels.sort_by(|a, b| {
            a.spec.order.total_cmp(&b.spec.order).then(a.spec.name.cmp(&b.spec.name))
        });
        panels
    }

    /// In their order.
    pub fn status_parts(&self) -> Vec<Rc<Drawn<StatusPart>>> {
        let mut parts = self.app.look.status.items_for(Some(&self.agent.id));
        parts.sort_by(|a, b| {
            a.spec.order.total_cmp(&b.spec.order).then(a.spec.name.cmp(&b.spec.name))
        });
        parts
    }

    pub async fn status(&self) -> Line {
        let mut drawn = Vec::new();
        for part in self.status_parts() {
            let what = format!("the status part `{}`", part.spec.name);
            drawn.push(self.lines(&what, &part.spec.text, vec![self.agent.value()]).await);
        }
        status_line(&drawn)
    }

    /// `columns` is the room that the body has.
    pub async fn card(
        &self,
        name: &str,
        args: &Json,
        result: Option<&ToolResult>,
        columns: usize,
    ) -> Card {
        let tool = self.app.runtime.tools.get(name, Some(&self.agent.id));
        let info = tool.map(|tool| Tool::info(&tool)).unwrap_or_default();
        let subject = main_argument(&info, args);
        let input = object! {
            "name": name,
            "args": args.clone(),
            "result": result.map(result_value),
            "subject": subject.as_str(),
            "read_only": info.get("read_only").is_true(),
            "width": columns,
        };
        let mut card = DrawnCard::default();
        for renderer in self.renderers(name) {
            if card.title.is_some() && card.body.is_some() {
                break;
            }
            let what = format!("the card for `{}`", renderer.tool);
            let drawn: Option<DrawnCard> =
                self.ask(&what, &renderer.draw, vec![input.clone()]).await;
            let drawn = drawn.unwrap_or_default();
            card.title = card.title.or(drawn.title);
            card.body = card.body.or(drawn.body);
        }
        let title = match card.title {
            Some(Styled(spans)) => spans,
            None => vec![span(name, "bold"), span(format!(" {subject}"), "")],
        };
        let body = match card.body {
            Some(lines) => self.split(lines),
            None => result.map(plain_body).unwrap_or_default(),
        };
        Card { title: self.masked(title), body }
    }

    /// The one that comes first for that tool, and then the first of the fallbacks.
    fn renderers(&self, name: &str) -> Vec<Rc<CardRenderer>> {
        let cards = self.app.look.cards.items_for(Some(&self.agent.id));
        let first = |is_fallback: bool| {
            let newest = |tool: &str| {
                cards.iter().rev().find(|it| it.tool == tool && it.is_fallback == is_fallback)
            };
            newest(name).or_else(|| newest("*")).cloned()
        };
        first(false).into_iter().chain(first(true)).collect()
    }
}

/// Joins what the status parts drew.
pub fn status_line(parts: &[Vec<Line>]) -> Line {
    let mut status = Line::new();
    for lines in parts {
        let mut part = lines.join(&span(" ", ""));
        if line::width(&part) == 0 {
            continue;
        }
        for span in &mut part {
            span.style.get_or_insert_with(|| "muted".to_owned());
        }
        status.push(span(if status.is_empty() { "  " } else { " · " }, "muted"));
        status.extend(part);
    }
    status
}

/// The argument that says most about a call, on one line.
pub fn main_argument(info: &Value, args: &Json) -> String {
    let required: Vec<String> = info.get("parameters").get("required").decode().unwrap_or_default();
    let main = required
        .first()
        .and_then(|key| args.get(key))
        .or_else(|| args.as_object()?.values().next());
    let main =
        main.map_or(String::new(), |it| it.as_str().map_or_else(|| it.to_string(), str::to_owned));
    text::excerpt(&main.split_whitespace().take(100).collect::<Vec<_>>().join(" "), 300)
}

fn plain_body(result: &ToolResult) -> Vec<Line> {
    let style = if result.error { "error" } else { "muted" };
    let lines = result.text.trim_end().lines().take(PLAIN_ROWS);
    lines.map(|line| vec![span(text::head(line, 1000), style)]).collect()
}
