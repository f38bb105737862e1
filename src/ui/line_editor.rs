//! The line editor of `--plain`: rustyline, on a thread of its own.

use std::{rc::Rc, sync::mpsc, time::Duration};

use rustyline::{
    CompletionType, Config, Context, Editor, completion::Completer, error::ReadlineError,
    highlight::Highlighter, hint::Hinter, history::MemHistory, validate::Validator,
};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::restore::{remember_terminal, restore_modes};
use crate::{agent::Agent, app::App, kernel::text::last_word, sandbox::Places, tui::History};

const PROMPT: &str = "wrench> ";
const COMPLETION_TIMEOUT: Duration = Duration::from_secs(3);

enum Reply {
    /// None at the end of input.
    Line(Option<String>),
    /// Asks for the words that may end this slash command.
    Complete(String, mpsc::Sender<Vec<String>>),
}

pub struct LineEditor {
    history: History,
    /// Each request has the lines to add to the editor's history first.
    requests: mpsc::Sender<Vec<String>>,
    replies: UnboundedReceiver<Reply>,
    unsent: Vec<String>,
}

impl LineEditor {
    pub fn start(places: &Places) -> Self {
        remember_terminal().ok();
        let (requests, incoming) = mpsc::channel();
        let (outgoing, replies) = unbounded_channel();
        std::thread::spawn(move || serve(&incoming, outgoing));
        let history = History::open(places);
        let mut unsent: Vec<String> = history.newest_first().cloned().collect();
        unsent.reverse();
        Self { history, requests, replies, unsent }
    }

    pub async fn read(&mut self, app: &App, agent: &Rc<Agent>) -> Option<String> {
        self.requests.send(std::mem::take(&mut self.unsent)).ok()?;
        let line = loop {
            match self.replies.recv().await? {
                Reply::Line(line) => break line?,
                Reply::Complete(typed, answer) => {
                    answer.send(app.commands.complete(agent, &typed).await).ok();
                }
            }
        };
        if app.commands.is_for_history(agent, &line) {
            let masked = agent.redact(line.clone());
            self.history.add(&masked);
            self.unsent.push(masked);
        }
        Some(line)
    }
}

impl Drop for LineEditor {
    /// A signal may end Wrench while a line is being read.
    fn drop(&mut self) {
        restore_modes();
    }
}

fn serve(
    requests: &mpsc::Receiver<Vec<String>>,
    replies: UnboundedSender<Reply>,
) -> rustyline::Result<()> {
    let config = Config::builder()
        .completion_type(CompletionType::List)
        .max_history_size(History::MAX_ENTRIES)?
        .build();
    let history = MemHistory::with_config(&config);
    let mut editor = Editor::with_history(config, history)?;
    editor.set_helper(Some(Helper(replies.clone())));
    for entries in requests {
        for entry in entries {
            editor.add_history_entry(entry)?;
        }
        let line = match editor.readline(PROMPT) {
            Ok(line) => Some(line),
            Err(ReadlineError::Interrupted) => Some(String::new()),
            Err(_) => None,
        };
        replies.send(Reply::Line(line)).ok();
    }
    Ok(())
}

struct Helper(UnboundedSender<Reply>);

impl rustyline::Helper for Helper {}

impl Highlighter for Helper {}

impl Validator for Helper {}

impl Hinter for Helper {
    type Hint = String;
}

impl Completer for Helper {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        position: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let typed = line.split_at(position).0;
        let word = last_word(typed);
        let (answer, words) = mpsc::channel();
        if typed.starts_with('/') {
            self.0.send(Reply::Complete(typed.to_owned(), answer)).ok();
        } else {
            drop(answer);
        }
        let mut words = words.recv_timeout(COMPLETION_TIMEOUT).unwrap_or_default();
        words.retain(|word| !word.contains(char::is_control));
        Ok((position - word.len(), words))
    }
}
