//! Turns an agent's events, and all else that is to be shown, into rows.

use std::time::Instant;

use super::{
    message::Question,
    screen::{Screen, columns},
};
use crate::{
    agent::{ApprovalKind, Event, Format, Span},
    kernel::{Json, Level, text},
    present::{
        Card, Painter, approval, highlight,
        line::{self, Line, span},
        markdown::Markdown,
    },
    session::{Message, Status},
};

struct Running {
    id: String,
    name: String,
    args: Json,
    /// The model's own calls stay on the screen; others show only while they run.
    is_kept: bool,
    title: Line,
    progress: String,
}

#[derive(Default)]
pub struct Transcript {
    pub screen: Screen,
    pub status: Line,
    markdown: Markdown,
    is_speaking: bool,
    reasoning: String,
    running: Vec<Running>,
    since: Option<Instant>,
}

impl Transcript {
    pub async fn event(&mut self, painter: &Painter, event: Event) {
        match event {
            Event::Text { delta } => {
                if !std::mem::replace(&mut self.is_speaking, true) {
                    self.screen.space();
                }
                self.reasoning.clear();
                let rows = self.markdown.push(&delta, columns());
                self.screen.commit(rows);
            }
            Event::Reasoning { delta } => {
                self.reasoning =
                    text::tail(&(std::mem::take(&mut self.reasoning) + &delta), 1000).to_owned()
            }
            Event::Retry { error, delay, .. } => {
                self.end_reply();
                self.notice(
                    Level::Warning,
                    &format!(
                        "{error}; starting this reply again in {:.1} s",
                        delay as f64 / 1000.0
                    ),
                );
            }
            Event::Message { .. } => {
                self.end_reply();
                self.status = painter.status().await;
            }
            Event::ToolCall { id, name, args, caller, .. } => {
                let title = painter.card(&name, &args, None).await.title;
                self.running.push(Running {
                    id,
                    name,
                    args,
                    is_kept: caller == "model",
                    title,
                    progress: String::new(),
                });
            }
            Event::ToolProgress { id, text } => self
                .running
                .iter_mut()
                .filter(|it| it.id == id)
                .for_each(|it| it.progress.clone_from(&text)),
            Event::ToolResult(result) => {
                let call = self
                    .running
                    .iter()
                    .position(|call| call.id == result.id)
                    .map(|at| self.running.remove(at));
                if let Some(call) = call.filter(|call| call.is_kept) {
                    self.card(
                        painter.card(&call.name, &call.args, Some(&result)).await,
                        result.error,
                    );
                }
            }
            Event::TurnEnd(outcome) => {
                self.end_reply();
                let reason = outcome.error.unwrap_or_default();
                match outcome.status {
                    Status::Done => {}
                    Status::Cancelled => self.notice(Level::Warning, "interrupted"),
                    Status::Stopped => self.notice(Level::Warning, &format!("stopped: {reason}")),
                    Status::Failed => self.notice(Level::Error, &reason),
                }
            }
            Event::Session { .. }
            | Event::TurnStart { .. }
            | Event::Input { .. }
            | Event::ToolOutput { .. }
            | Event::Step { .. } => {}
        }
    }

    fn end_reply(&mut self) {
        let rows = self.markdown.finish(columns());
        self.screen.commit(rows);
        self.reasoning.clear();
        if std::mem::take(&mut self.is_speaking) {
            self.screen.space();
        }
    }

    fn card(&mut self, Card { title, body }: Card, failed: bool) {
        let bullet = span(
            format!("{} ", self.screen.palette.bullet()),
            if failed { "error" } else { "success" },
        );
        let body = body.into_iter().take(200).map(|row| [vec![span("  ", "")], row].concat());
        let columns = columns();
        self.screen.commit(
            [[vec![bullet], title].concat()]
                .into_iter()
                .chain(body)
                .map(|row| line::clip(&row, columns)),
        );
    }

    pub fn notice(&mut self, level: Level, text: &str) {
        let style = match level {
            Level::Info => "muted",
            Level::Warning => "warning",
            Level::Error => "error",
        };
        self.screen.say(&[], &[span(text, style)]);
    }

    pub fn print(&mut self, spans: &[Span], format: Format) {
        let text = || Span::plain(spans);
        match format {
            Format::Text => self.screen.say(&[], spans),
            Format::Markdown => self.screen.commit(Markdown::whole(&text(), columns())),
            Format::Diff => {
                text().lines().for_each(|line| self.screen.say(&[], &highlight::diff(line, "")))
            }
        }
    }

    /// What the user typed, where the line editor has not shown it.
    pub fn echo(&mut self, line: &str) {
        self.screen.space();
        self.screen.say(&[], &[self.screen.palette.prompt(), vec![span(line, "")]].concat());
    }

    /// The end of a session that is being resumed.
    pub fn recap(&mut self, painter: &Painter) {
        let history = painter.agent.journal.history();
        let is_typed =
            |message: &Message| matches!(message, Message::User(user) if user.source.is_none());
        let last = history.items.iter().rposition(|item| is_typed(&item.message)).unwrap_or(0);
        self.notice(
            Level::Info,
            &format!("resumed {}, with {} messages", painter.agent.id, history.items.len()),
        );
        history
            .items
            .get(last)
            .into_iter()
            .for_each(|item| self.echo(&text::excerpt(item.message.text(), 500)));
        if let Some(Message::Assistant(reply)) = history.items.last().map(|item| &item.message) {
            self.screen.space();
            self.screen.commit(Markdown::whole(&reply.text, columns()));
        }
    }

    /// An approval has a bar down its side, in fixed colours, and no plugin's output is drawn while it waits.
    pub fn question(&mut self, question: &Question) {
        self.screen.space();
        let bar = [span("┃ ", "#d7a500")];
        let screen = &mut self.screen;
        match question {
            Question::Free { text, choices, .. } => {
                screen.say(&[span("? ", "accent bold")], &[span(text, "bold")]);
                for (index, choice) in choices.iter().enumerate() {
                    screen.say(
                        &[span("  ", "")],
                        &[span(format!("{}. ", index + 1), "accent"), span(choice, "")],
                    );
                }
            }
            // The bar is the host's, so a plugin's question cannot pass for this one.
            Question::Secret { text, .. } => {
                let theme = std::mem::take(&mut screen.palette);
                screen.say(&bar, &[span(text, "bold")]);
                screen.say(&bar, &[span("It is not shown. Enter alone cancels.", "dim")]);
                screen.palette = theme;
            }
            Question::Approval(request, _) => {
                let wording = approval::word(request);
                let theme = std::mem::take(&mut screen.palette);
                screen.say(&bar, &[span(wording.title, "bold")]);
                for line in wording.detail.lines() {
                    let language = match request.kind {
                        ApprovalKind::Write => "diff",
                        ApprovalKind::Plugin => "luau",
                        _ => "",
                    };
                    screen.say(&[bar[0].clone(), span("  ", "")], &highlight::code(line, language));
                }
                wording
                    .reason
                    .iter()
                    .for_each(|reason| screen.say(&bar, &[span(reason, "yellow")]));
                for line in wording.choices.lines() {
                    screen.say(&bar, &[span(line, "dim")]);
                }
                screen.palette = theme;
            }
        }
    }

    pub fn rest(&mut self) {
        self.since = None;
    }

    /// The rows that show what is going on now.
    pub fn live(&mut self) -> Vec<Line> {
        let columns = columns();
        let elapsed = self.since.get_or_insert_with(Instant::now).elapsed();
        let spinner = span(
            format!("{} ", self.screen.palette.spinner(elapsed.as_millis() as usize / 80)),
            "accent",
        );
        let thought = line::lines(&[span(
            self.reasoning.split_whitespace().collect::<Vec<_>>().join(" "),
            "reasoning",
        )])
        .concat();
        let thought =
            if self.reasoning.is_empty() { Vec::new() } else { line::wrap(&thought, columns, &[]) };
        let mut rows = if self.markdown.is_empty() {
            thought[thought.len().saturating_sub(3)..].to_vec()
        } else {
            self.markdown.preview(columns)
        };
        for call in self.running.iter().take(10) {
            rows.push([vec![spinner.clone()], call.title.clone()].concat());
            rows.extend(
                (!call.progress.is_empty())
                    .then(|| vec![span(format!("  {}", call.progress), "muted")]),
            );
        }
        let verb = if self.reasoning.is_empty() { "working" } else { "thinking" };
        rows.push(
            [
                vec![
                    spinner,
                    span(format!("{verb} {}s · Ctrl-C stops", elapsed.as_secs()), "muted"),
                ],
                self.status.clone(),
            ]
            .concat(),
        );
        rows
    }
}
