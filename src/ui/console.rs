//! The interface of runs with no REPL: answers on stdout, diagnostics on stderr.

use std::{
    cell::{Cell, RefCell},
    io::IsTerminal,
    rc::Rc,
};

use super::{
    err,
    input::read_line,
    json,
    line_editor::LineEditor,
    out,
    output::{Tagged, UNREAD},
    secret,
};
use crate::{
    agent::{
        Agent, Answer, Approval, Author, Delivery, Event, Format, Frontend, Input, Sender, Span,
        turn,
    },
    app::{App, CommandLine},
    kernel::{Kind, Level, Result, Task, error, text},
    present::approval,
    session::Status,
};

#[derive(Default)]
pub struct Console {
    json: Cell<bool>,
    /// Puts approvals to a person, if stdin and stderr are a terminal.
    asks: bool,
    mute: bool,
    /// A command is running, so what plugins print is the output and not a remark.
    commanding: Cell<bool>,
    /// A subcommand is running, so stdin holds no prompts.
    in_subcommand: Cell<bool>,
    focus: RefCell<Option<Rc<str>>>,
}

impl Console {
    /// Never waits for a person.
    pub fn headless(json: bool) -> Rc<Self> {
        Rc::new(Self { json: Cell::new(json), ..Self::default() })
    }

    pub fn asking() -> Rc<Self> {
        Rc::new(Self { asks: true, ..Self::default() })
    }

    /// These two drop notices, for commands that report on plugins in their own way.
    pub fn mute() -> Rc<Self> {
        Rc::new(Self { mute: true, ..Self::default() })
    }

    pub fn asking_only() -> Rc<Self> {
        Rc::new(Self { asks: true, mute: true, ..Self::default() })
    }

    /// For a profile's subcommand, whose output is what it prints.
    pub fn print_plainly(&self) {
        self.json.set(false);
        self.in_subcommand.set(true);
        self.commanding.set(true);
    }

    /// One prompt or slash command. Returns the exit status; an `Err` is a fault of the set-up.
    pub async fn turn(&self, app: &App, agent: &Rc<Agent>, prompt: &str) -> Result<u8> {
        self.turn_by(Author::Unknown, app, agent, prompt).await
    }

    async fn turn_by(
        &self,
        author: Author,
        app: &App,
        agent: &Rc<Agent>,
        prompt: &str,
    ) -> Result<u8> {
        app.commands.await_arrival(agent, prompt).await;
        match app.commands.known(agent, prompt) {
            Some(line) => {
                let was_commanding = self.commanding.replace(true);
                let ran = app.commands.run(agent, line).await;
                self.commanding.set(was_commanding);
                match ran {
                    Err(error) => {
                        err(&error.to_string());
                        return Ok(1);
                    }
                    Ok(()) if !agent.is_busy() => return Ok(0),
                    Ok(()) => {}
                }
            }
            None => turn::send(agent, Input::typed(prompt, Delivery::Steer).by(author))?,
        }
        let outcome = tokio::select! {
            outcome = agent.wait() => outcome,
            _ = UNREAD.wait() => return Ok(1),
        };
        let Some(outcome) = outcome else { return Ok(1) };
        if outcome.status == Status::Failed {
            agent.require_model()?;
        }
        if !self.json.get() && outcome.status == Status::Done {
            out(&outcome.text);
        }
        let reason = outcome.error.unwrap_or_default();
        match outcome.status {
            Status::Done => return Ok(0),
            Status::Cancelled => err("wrench: the turn was cancelled"),
            Status::Stopped => err(&format!("wrench: the turn was stopped: {reason}")),
            Status::Failed => err(&format!("wrench: {reason}")),
        };
        Ok(1)
    }

    /// The REPL's stand-in where there is no terminal, a dumb one, or `--plain`: one prompt or command to a line.
    pub async fn converse(&self, app: &App, mut agent: Rc<Agent>, mut first: Option<String>) -> u8 {
        let mut status = 0;
        let mut editor = self.asks.then(|| LineEditor::start(&app.runtime.sandbox.places));
        loop {
            let is_typed = self.asks && first.is_none() && std::io::stdin().is_terminal();
            let author = if is_typed { Author::Person } else { Author::Unknown };
            let line = match (first.take(), &mut editor) {
                (Some(line), _) => Some(line),
                (None, Some(editor)) => editor.read(app, &agent).await,
                (None, None) => read_line().await,
            };
            let Some(line) = line else { return status };
            let line = text::without_bom(&line).trim();
            app.commands.await_arrival(&agent, line).await;
            let unknown = CommandLine::parse(line)
                .and_then(|line| app.commands.registry.find(line.name, Some(&agent.id)).err());
            let ran = match unknown {
                Some(error) => Err(error),
                None if line.is_empty() => continue,
                None => tokio::select! {
                    ran = self.turn_by(author, app, &agent, line) => ran,
                    _ = tokio::signal::ctrl_c(), if self.asks => {
                        agent.cancel();
                        agent.wait().await;
                        Err(error!(Cancelled, "interrupted"))
                    }
                },
            };
            status = ran.unwrap_or_else(|error| {
                err(&format!("wrench: {}", error.message));
                if error.kind == Kind::Cancelled { 130 } else { 2 }
            });
            if let Some(next) =
                self.focus.take().filter(|id| *id != agent.id).and_then(|id| app.agents.get(&id))
            {
                std::mem::replace(&mut agent, next).close().await;
            }
            if app.exit.initialized() {
                return status;
            }
        }
    }
}

impl Frontend for Console {
    fn event(&self, sender: &Sender, event: Event) {
        if self.json.get() {
            json(&Tagged { event: &event, session: &sender.id });
        }
        match event {
            Event::Retry { error, delay, .. } => {
                err(&format!("wrench: {error}; trying again in {:.1} s", delay as f64 / 1000.0))
            }
            Event::ToolCall { name, args, caller, .. } if self.asks && caller == "model" => {
                err(&format!("* {name} {}", text::excerpt(&args.to_string(), 200)));
            }
            Event::ToolResult(result)
                if sender.is_busy
                    && result.cause.as_ref().is_some_and(|it| it.kind == Kind::Denied) =>
            {
                err(&format!("wrench: {}: {}", result.name, result.text));
            }
            _ => {}
        }
    }

    fn notice(&self, level: Level, text: &str) {
        match level {
            _ if self.mute => {}
            Level::Info => err(text),
            Level::Warning => err(&format!("warning: {text}")),
            Level::Error => err(&format!("error: {text}")),
        };
    }

    fn print(&self, spans: Vec<Span>, format: Format) {
        let text = Span::plain(&spans);
        match (self.json.get(), self.commanding.get()) {
            (true, _) => {
                let session = Agent::current_id();
                json(
                    &serde_json::json!({ "type": "output", "format": format, "text": text, "session": session }),
                )
            }
            (_, true) => out(&text),
            _ => err(&text),
        }
    }

    fn is_interactive(&self) -> bool {
        self.asks && std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
    }

    fn approve(&self, request: Approval) -> Task<Answer> {
        Box::pin(async move {
            let wording = approval::word(&request);
            err(&wording.title);
            if let Some(reason) = &wording.reason {
                err(&format!("  {reason}"));
            }
            wording.detail.lines().for_each(|line| err(&format!("  | {line}")));
            loop {
                err(&wording.choices);
                let Some(line) = read_line().await else { return Answer::No(None) };
                if let Some(answer) = approval::answer(&request, &line) {
                    return answer;
                }
            }
        })
    }

    fn ask(&self, question: String, choices: Vec<String>) -> Task<Option<String>> {
        if !self.is_interactive() {
            return Box::pin(async { None });
        }
        Box::pin(async move {
            err(&question);
            for (index, choice) in choices.iter().enumerate() {
                err(&format!("  {}. {choice}", index + 1));
            }
            approval::choice(&choices, &read_line().await?)
        })
    }

    fn is_terminal(&self) -> bool {
        self.is_interactive()
    }

    fn ask_secret(&self, question: String) -> Option<Task<Result<Option<String>>>> {
        if !self.is_terminal() && !self.in_subcommand.get() {
            return None;
        }
        Some(Box::pin(secret::read(question)))
    }

    fn focus(&self, session: Rc<str>) {
        self.focus.replace(Some(session));
    }
}
