//! How tool calls and the status line look: as plugins draw them, or else plainly.

use std::{cell::RefCell, collections::HashSet, rc::Rc, time::Duration};

use serde::{Deserialize, de::DeserializeOwned};

use super::{
    highlight,
    line::{self, Line, span},
};
use crate::{
    agent::{Agent, Tool},
    app::{App, Styled},
    kernel::{Callback, Error, Json, Level, Value, object, text},
    session::ToolResult,
};

/// The screen waits for a plugin's drawing no longer than this.
const DRAW_TIMEOUT: Duration = Duration::from_millis(250);
const DIFF_ROWS: usize = 40;
const TEXT_ROWS: usize = 6;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Drawn {
    title: Option<Styled>,
    body: Option<Styled>,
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
}

impl Painter {
    pub fn new(app: Rc<App>, agent: Rc<Agent>) -> Self {
        Self { app, agent, reported: RefCell::default() }
    }

    async fn ask<T: DeserializeOwned>(
        &self,
        what: &str,
        draw: &Callback,
        argument: Value,
    ) -> Option<T> {
        let origin = self.agent.origin().in_query();
        let drawn =
            tokio::time::timeout(DRAW_TIMEOUT, origin.run(draw.call(vec![argument]))).await.ok()?;
        let report = |error: &Error| {
            if self.reported.borrow_mut().insert(error.to_string()) {
                self.app.runtime.kernel.notify(Level::Error, format!("{what} failed: {error}"));
            }
        };
        drawn.and_then(|drawn| drawn.decode()).inspect_err(report).ok().flatten()
    }

    pub async fn status(&self) -> Line {
        let mut parts = self.app.look.status.items_for(Some(&self.agent.id));
        parts.sort_by(|a, b| a.order.total_cmp(&b.order).then(a.name.cmp(&b.name)));
        let mut status = Line::new();
        for part in parts {
            let drawn: Option<Styled> = self
                .ask(&format!("the status part `{}`", part.name), &part.text, self.agent.value())
                .await;
            if let Some(Styled(spans)) = drawn.filter(|it| line::width(&it.0) > 0) {
                status.push(span(if status.is_empty() { "  " } else { " · " }, "muted"));
                status.extend(spans.into_iter().map(|it| {
                    span(self.agent.redact(it.text), it.style.as_deref().unwrap_or("muted"))
                }));
            }
        }
        status
    }

    pub async fn card(&self, name: &str, args: &Json, result: Option<&ToolResult>) -> Card {
        let cards = self.app.look.cards.items_for(Some(&self.agent.id));
        let drawer = [name, "*"]
            .into_iter()
            .find_map(|key| cards.iter().rev().find(|card| card.tool == key));
        let mut drawn = Drawn::default();
        if let Some(drawer) = drawer {
            let shown = result
                .map(|it| object! { "text": it.text.as_str(), "error": it.error, "data": it.data.clone() });
            let input = object! { "name": name, "args": args.clone(), "result": shown };
            drawn = self
                .ask(&format!("the card for `{name}`"), &drawer.draw, input)
                .await
                .unwrap_or_default();
        }
        let info = self
            .app
            .runtime
            .tools
            .get(name, Some(&self.agent.id))
            .map(|tool| Tool::info(&tool))
            .unwrap_or_default();
        let title = drawn.title.map_or_else(|| title(name, &info, args, result), |it| it.0);
        let body = drawn
            .body
            .map(|it| line::lines(&it.0))
            .or_else(|| Some(body(&info, args, result?)))
            .unwrap_or_default();
        Card {
            title: title
                .into_iter()
                .map(|it| crate::agent::Span { text: self.agent.redact(it.text), ..it })
                .collect(),
            body,
        }
    }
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

fn title(name: &str, info: &Value, args: &Json, result: Option<&ToolResult>) -> Line {
    let main = main_argument(info, args);
    let summary = result
        .and_then(|it| it.data.as_ref()?["summary"].as_str())
        .map(|it| span(format!("  {it}"), "muted"));
    [span(name, "bold"), span(format!(" {main}"), "")].into_iter().chain(summary).collect()
}

fn body(info: &Value, args: &Json, result: &ToolResult) -> Vec<Line> {
    let data = result.data.as_ref().unwrap_or(&Json::Null);
    let language = args["path"]
        .as_str()
        .and_then(|path| path.rsplit_once('.'))
        .map_or("", |(_, extension)| extension);
    let (text, limit) = match data["diff"].as_str() {
        Some(diff) => (diff, DIFF_ROWS),
        None if !result.error && data["summary"].is_string() && info.get("read_only").is_true() => {
            return Vec::new();
        }
        None => (result.text.as_str(), TEXT_ROWS),
    };
    let row = |line: &str| match limit {
        DIFF_ROWS => highlight::diff(text::head(line, 1000), language),
        _ => vec![span(text::head(line, 1000), if result.error { "error" } else { "muted" })],
    };
    let lines: Vec<&str> = text.trim_end().lines().collect();
    if lines.len() <= limit + 1 {
        return lines.into_iter().map(row).collect();
    }
    // A diff is read from its start, but a command says how it went at its end.
    let first = if limit == DIFF_ROWS { limit } else { 2 };
    let gap = vec![span(format!("… {} more lines", lines.len() - limit), "muted italic")];
    let rows = |lines: &[&str]| lines.iter().copied().map(row).collect::<Vec<_>>();
    [rows(&lines[..first]), vec![gap], rows(&lines[lines.len() - (limit - first)..])].concat()
}
