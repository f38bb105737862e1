//! An agent's log, and the history that follows from it.
//!
//! Each record is written to the file before anything acts on it. So it outlives a crash of Wrench.
//! The file is synced at the end of each turn, so a power cut loses at most the turn that was running.

use std::{
    borrow::Cow,
    cell::{Cell, Ref, RefCell},
    ops::RangeInclusive,
    rc::Rc,
};

use crate::{
    kernel::{Result, bail, error, off_thread},
    sandbox::Sandbox,
    session::{Choices, Contents, History, Image, Line, Log, Message, Record, ToolResult, VERSION},
};

pub struct Journal {
    id: Rc<str>,
    sandbox: Rc<Sandbox>,
    /// None for a session that is not logged.
    log: RefCell<Option<Log>>,
    history: RefCell<History>,
    /// Ahead of those in `history` until something is said, so that an unused session leaves no file.
    choices: RefCell<Choices>,
    is_closed: Cell<bool>,
    on_line: Box<dyn Fn(&Line)>,
}

impl Journal {
    pub(super) fn new(
        id: Rc<str>,
        sandbox: Rc<Sandbox>,
        log: Option<Log>,
        history: History,
        on_line: impl Fn(&Line) + 'static,
    ) -> Self {
        Self {
            id,
            sandbox,
            log: RefCell::new(log),
            choices: RefCell::new(history.choices.clone()),
            history: RefCell::new(history),
            is_closed: Cell::default(),
            on_line: Box::new(on_line),
        }
    }

    pub fn history(&self) -> Ref<'_, History> {
        self.history.borrow()
    }

    pub fn choices(&self) -> Ref<'_, Choices> {
        self.choices.borrow()
    }

    /// The number of the next line of the log. A header or changed choices may take it before the
    /// next record does, which is harmless as a point to rewind to.
    pub fn next_seq(&self) -> u64 {
        self.history().next_seq
    }

    /// Returns the record's seq.
    pub fn record(&self, mut record: Record) -> Result<u64> {
        if self.is_closed.get() {
            bail!(Gone, "session {} is closed", self.id);
        }
        if self.next_seq() == 0 {
            let cwd = self.sandbox.places.workspace.to_string_lossy().into_owned().into();
            self.write(Record::Session { version: VERSION, id: self.id.to_string(), cwd })?;
        }
        self.record_choices()?;
        record.images_mut().iter_mut().for_each(Image::fit);
        self.write(record)
    }

    fn write(&self, record: Record) -> Result<u64> {
        let unloggable = |cause| error!(Invalid, "cannot log this: {cause}");
        let seq = self.next_seq();
        let mut line = Line { seq, time: jiff::Timestamp::now().as_millisecond(), record };
        let mut text = serde_json::to_string(&line).map_err(unloggable)?;
        // History is built from what the log holds, so a key that is masked there is masked for the model too.
        if let Cow::Owned(masked) = self.sandbox.env.redact(&text) {
            line = serde_json::from_str(&masked).map_err(unloggable)?;
            text = masked;
        }
        text.push('\n');
        if let Some(log) = self.log.borrow_mut().as_mut() {
            log.append(&text)?;
        }
        (self.on_line)(&line);
        self.history.borrow_mut().apply(line);
        Ok(seq)
    }

    fn record_choices(&self) -> Result<()> {
        let choices = self.choices().clone();
        if self.history().choices != choices {
            self.write(Record::Choices(choices))?;
        }
        Ok(())
    }

    pub(super) fn choose(&self, change: impl FnOnce(&mut Choices)) -> Result<()> {
        change(&mut self.choices.borrow_mut());
        if self.next_seq() == 0 { Ok(()) } else { self.record_choices() }
    }

    /// Unlike `choose`, this logs nothing until the next record.
    pub(super) fn forget_model(&self) {
        self.choices.borrow_mut().model = None;
    }

    pub fn replace(&self, span: RangeInclusive<usize>, messages: Vec<Message>) -> Result<()> {
        let record = self.history().replacement(span, messages)?;
        self.record(record).map(drop)
    }

    /// Logs a `Rewind` or an `Unrewind`, and folds the log again.
    pub(super) fn rewind(&self, record: Record) -> Result<()> {
        let Some(path) = self.log.borrow().as_ref().map(|log| log.path().to_owned()) else {
            bail!(Conflict, "only a logged session can be rewound");
        };
        self.record(record)?;
        self.history.replace(History::fold(Contents::read(&path)?.lines));
        self.close_open_calls()
    }

    /// Gives each call that has no result one which says so.
    pub(super) fn close_open_calls(&self) -> Result<()> {
        let open = self.history().open_calls();
        for call in open {
            self.record(Record::Result(ToolResult::interrupted(&call)))?;
        }
        Ok(())
    }

    /// Waits until all that is logged is on the disk.
    pub(super) async fn sync(&self) -> Result<()> {
        let Some(path) = self.log.borrow().as_ref().map(|log| log.path().to_owned()) else {
            return Ok(());
        };
        off_thread(move |_| Log::sync(&path)).await
    }

    /// Frees the file's lock.
    pub(super) fn close(&self) {
        self.is_closed.set(true);
        self.log.take();
    }

    pub(super) fn forget_history(&self) {
        self.history.borrow_mut().forget();
    }
}
