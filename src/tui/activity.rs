//! The tool calls that are running: their output so far, and the steps of their subagents.

use std::{
    collections::{HashMap, VecDeque},
    rc::Rc,
};

use crate::{
    kernel::{
        Json,
        text::{self, Cleaner, counted},
    },
    present::line::{Line, span},
};

const MAX_CALLS: usize = 10;
const OUTPUT_ROWS: usize = 6;
const OUTPUT_BYTES: usize = 4000;
const STEP_ROWS: usize = 3;

pub struct Running {
    pub id: String,
    pub name: String,
    pub args: Json,
    /// The model's own calls stay on the screen; others show only while they run.
    pub is_kept: bool,
    pub title: Line,
    pub news: News,
}

/// What a call has told since it began.
#[derive(Default)]
pub struct News {
    progress: String,
    output: String,
    cleaner: Cleaner,
    last_steps: VecDeque<Line>,
    steps: u64,
}

#[derive(Default)]
pub struct Activity {
    calls: Vec<Running>,
    /// The id of the call that each subagent works for.
    subagents: HashMap<Rc<str>, String>,
}

impl Activity {
    pub fn start(&mut self, call: Running) {
        self.calls.push(call);
    }

    /// The name and the arguments of a call that is to have a card.
    pub fn kept_call(&self, id: &str) -> Option<(String, Json)> {
        let call = self.calls.iter().find(|call| call.id == id && call.is_kept)?;
        Some((call.name.clone(), call.args.clone()))
    }

    pub fn end(&mut self, id: &str) {
        self.subagents.retain(|_, call| call != id);
        if let Some(position) = self.calls.iter().position(|call| call.id == id) {
            self.calls.remove(position);
        }
    }

    fn news(&mut self, id: &str) -> Option<&mut News> {
        self.calls.iter_mut().find(|call| call.id == id).map(|call| &mut call.news)
    }

    pub fn progress(&mut self, id: &str, text: String) {
        if let Some(news) = self.news(id) {
            news.progress = text;
        }
    }

    pub fn output(&mut self, id: &str, text: &str) {
        if let Some(news) = self.news(id) {
            // A progress bar draws its line again after a carriage return.
            let lines = text.replace("\r\n", "\n").replace('\r', "\n");
            let output = std::mem::take(&mut news.output) + &news.cleaner.push(&lines);
            news.output = text::tail(&output, OUTPUT_BYTES).to_owned();
        }
    }

    /// `parent` has started `subagent` in that call.
    pub fn adopt(&mut self, subagent: Rc<str>, parent: &str, call: String) {
        let call = self.subagents.get(parent).cloned().unwrap_or(call);
        if self.news(&call).is_some() {
            self.subagents.insert(subagent, call);
        }
    }

    pub fn step(&mut self, subagent: &str, title: Line) {
        let Some(call) = self.subagents.get(subagent).cloned() else { return };
        let Some(news) = self.news(&call) else { return };
        news.steps += 1;
        news.last_steps.push_back(title);
        if news.last_steps.len() > STEP_ROWS {
            news.last_steps.pop_front();
        }
    }

    /// `mark` stands before each title.
    pub fn draw(&self, mark: &Line) -> Vec<Line> {
        let mut rows = Vec::new();
        for call in self.calls.iter().take(MAX_CALLS) {
            rows.push([mark.clone(), call.title.clone()].concat());
            let details = call.news.draw().into_iter();
            rows.extend(details.map(|row| [vec![span("  │ ", "muted")], row].concat()));
        }
        rows
    }
}

impl News {
    fn draw(&self) -> Vec<Line> {
        let mut rows = Vec::new();
        let earlier = self.steps - self.last_steps.len() as u64;
        if earlier > 0 {
            rows.push(vec![span(
                format!("… {}", counted(earlier, "earlier step")),
                "muted italic",
            )]);
        }
        rows.extend(self.last_steps.iter().cloned());
        if self.steps == 0 && !self.progress.is_empty() {
            rows.push(vec![span(&self.progress, "muted")]);
        }
        let lines: Vec<&str> = self.output.lines().filter(|line| !line.trim().is_empty()).collect();
        let last = lines.iter().skip(lines.len().saturating_sub(OUTPUT_ROWS));
        rows.extend(last.map(|line| vec![span(*line, "muted")]));
        rows
    }
}
