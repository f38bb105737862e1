//! The line editor, rustyline, on a thread of its own.

use std::{
    borrow::Cow,
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError, mpsc},
    time::Duration,
};

use rustyline::{
    Cmd, CompletionType, ConditionalEventHandler, Config, Context, EventContext, EventHandler,
    KeyEvent, Movement,
    completion::{Completer, Pair},
    error::ReadlineError,
    highlight::Highlighter,
    hint::{Hint, Hinter},
    history::FileHistory,
    validate::{ValidationContext, ValidationResult, Validator},
};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};

use crate::{files::state, kernel::text::clean, process::signals, sandbox::Places};

/// Two keys that make the editor put its text aside, and stop.
pub const STEP_ASIDE: &[u8] = b"\x1e\x1e";
const MAX_CANDIDATES: usize = 200;

/// The text before the cursor, and after it.
pub type Draft = (String, String);

pub struct Request {
    pub prompt: String,
    pub status: String,
    pub draft: Draft,
    /// Lines to add to the history first.
    pub history: Vec<String>,
}

pub enum Reply {
    Line(String),
    Aside(Draft),
    Interrupted,
    Ended,
    /// Asks for the words that may end this slash command.
    Complete(String, mpsc::Sender<Vec<String>>),
}

pub struct Editor {
    pub requests: mpsc::Sender<Request>,
    pub replies: UnboundedReceiver<Reply>,
}

impl Editor {
    pub fn start(places: &Places) -> Self {
        let ((requests, incoming), (outgoing, replies)) =
            (mpsc::channel(), tokio::sync::mpsc::unbounded_channel());
        let helper = Helper { places: places.clone(), status: String::new(), replies: outgoing };
        std::thread::spawn(move || serve(helper, &incoming));
        Self { requests, replies }
    }
}

fn serve(helper: Helper, requests: &mpsc::Receiver<Request>) -> rustyline::Result<()> {
    signals::mask(libc::SIG_UNBLOCK, libc::SIGWINCH);
    let replies = helper.replies.clone();
    let file = helper.places.wrench_home.join("history");
    let config = Config::builder()
        .completion_type(CompletionType::List)
        .completion_prompt_limit(MAX_CANDIDATES);
    let config = config
        .completion_show_all_if_ambiguous(true)
        .bracketed_paste(false)
        .max_history_size(2000)?
        .build();
    let mut editor = rustyline::Editor::<Helper, FileHistory>::with_config(config)?;
    let aside = Aside::default();
    editor.bind_sequence(KeyEvent::ctrl('^'), EventHandler::Conditional(Box::new(aside.clone())));
    editor.set_helper(Some(helper));
    editor.load_history(&file).ok();
    for Request { prompt, status, draft, history } in requests {
        for line in history {
            editor.add_history_entry(line)?;
            state::open(&file).is_ok().then(|| editor.append_history(&file));
        }
        if let Some(helper) = editor.helper_mut() {
            helper.status.clone_from(&status);
        }
        let line = editor.readline_with_initial(&(clean(&prompt), prompt), (&draft.0, &draft.1));
        let reply = match (line, aside.take()) {
            (_, Some(draft)) => Reply::Aside(draft),
            (Ok(line), _) => Reply::Line(line.replace("\\\n", "\n")),
            (Err(ReadlineError::Interrupted), _) => Reply::Interrupted,
            (Err(_), _) => Reply::Ended,
        };
        replies.send(reply).ok();
    }
    Ok(())
}

#[derive(Clone, Default)]
struct Aside(Arc<Mutex<Option<Draft>>>);

impl Aside {
    fn take(&self) -> Option<Draft> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

impl ConditionalEventHandler for Aside {
    /// Emptying the line first leaves exactly one row to erase.
    fn handle(
        &self,
        _: &rustyline::Event,
        _: rustyline::RepeatCount,
        _: bool,
        context: &EventContext<'_>,
    ) -> Option<Cmd> {
        let mut draft = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if draft.is_some() {
            return Some(Cmd::AcceptLine);
        }
        let (before, after) = context.line().split_at(context.pos());
        *draft = Some((before.to_owned(), after.to_owned()));
        Some(Cmd::Kill(Movement::WholeBuffer))
    }
}

struct Helper {
    places: Places,
    status: String,
    replies: UnboundedSender<Reply>,
}

impl rustyline::Helper for Helper {}

impl Highlighter for Helper {
    fn highlight_hint<'h>(&self, hint: &'h str) -> Cow<'h, str> {
        hint.into()
    }
}

impl Validator for Helper {
    fn validate(&self, context: &mut ValidationContext<'_>) -> rustyline::Result<ValidationResult> {
        Ok(if context.input().ends_with('\\') {
            ValidationResult::Incomplete
        } else {
            ValidationResult::Valid(None)
        })
    }
}

/// The status line is a hint, so that it goes away with the prompt.
struct Status(String);

impl Hint for Status {
    fn display(&self) -> &str {
        &self.0
    }

    fn completion(&self) -> Option<&str> {
        None
    }
}

impl Hinter for Helper {
    type Hint = Status;

    fn hint(&self, line: &str, _: usize, _: &Context<'_>) -> Option<Status> {
        (line.is_empty() && !self.status.is_empty()).then(|| Status(format!("\n{}", self.status)))
    }
}

impl Completer for Helper {
    type Candidate = Pair;

    fn complete(
        &self,
        line: &str,
        position: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<Pair>)> {
        let typed = line.split_at(position).0;
        let word = typed.rsplit(char::is_whitespace).next().unwrap_or_default();
        let mut candidates = match word.strip_prefix('@') {
            Some(path) => self.paths(path),
            None if typed.starts_with('/') => {
                let (answer, words) = mpsc::channel();
                self.replies.send(Reply::Complete(typed.to_owned(), answer)).ok();
                words.recv_timeout(Duration::from_secs(3)).unwrap_or_default()
            }
            None => Vec::new(),
        };
        candidates.retain(|it| it.starts_with(word) && !it.contains(char::is_control));
        candidates.sort();
        candidates.truncate(MAX_CANDIDATES);
        Ok((
            position - word.len(),
            candidates
                .into_iter()
                .map(|it| Pair { display: it.clone(), replacement: it })
                .collect(),
        ))
    }
}

impl Helper {
    fn paths(&self, typed: &str) -> Vec<String> {
        let (folder, name) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
        let path: PathBuf = self.places.expand(&self.places.workspace, folder);
        let entries = path.read_dir().into_iter().flatten().flatten();
        let shown = entries.filter(|it| {
            name.starts_with('.') || !it.file_name().as_encoded_bytes().starts_with(b".")
        });
        shown
            .map(|it| {
                format!(
                    "@{folder}{}{}",
                    it.file_name().display(),
                    if it.path().is_dir() { "/" } else { "" }
                )
            })
            .collect()
    }
}
