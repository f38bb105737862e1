//! An agent's log: each record is on disk before anything acts on it.

use std::{ops::RangeInclusive, rc::Rc};

use super::Agent;
use crate::{
    kernel::{Origin, Result, Value, bail, error, object},
    session::{Choices, Contents, History, Image, Line, Message, Record, VERSION},
};

impl Agent {
    pub fn redact(&self, text: String) -> String {
        match self.runtime.sandbox.env.redact(&text) {
            std::borrow::Cow::Owned(masked) => masked,
            std::borrow::Cow::Borrowed(_) => text,
        }
    }

    /// Returns the record's seq.
    pub fn record(self: &Rc<Self>, mut record: Record) -> Result<u64> {
        self.scope.require_alive().map_err(|_| error!(Gone, "session {} is closed", self.id))?;
        if self.history.borrow().next_seq == 0 {
            let cwd = self.runtime.sandbox.places.workspace.to_string_lossy().into_owned().into();
            self.write(Record::Session { version: VERSION, id: self.id.to_string(), cwd })?;
        }
        self.record_choices()?;
        record.images_mut().iter_mut().for_each(Image::fit);
        self.write(record)
    }

    /// The seq that the next record will have, or a lower one that takes back no more than it.
    pub fn next_seq(&self) -> u64 {
        self.history.borrow().next_seq
    }

    fn write(self: &Rc<Self>, record: Record) -> Result<u64> {
        let seq = self.next_seq();
        let mut line = Line { seq, time: jiff::Timestamp::now().as_millisecond(), record };
        let mut text = serde_json::to_string(&line)
            .map_err(|cause| error!(Invalid, "cannot log this: {cause}"))?;
        // History is built from what the log holds, so a key that is masked there is masked for the model too.
        if let std::borrow::Cow::Owned(masked) = self.runtime.sandbox.env.redact(&text) {
            line = serde_json::from_str(&masked)
                .map_err(|cause| error!(Invalid, "cannot log this: {cause}"))?;
            text = masked;
        }
        text.push('\n');
        if let Some(log) = self.log.borrow_mut().as_mut() {
            log.append(&text)?;
        }
        let origin = Origin { agent: Some(self.clone()), ..Origin::current() };
        origin.enter(|| {
            let payload = || object! { "agent": self.value(), "record": Value::of(&line) };
            self.runtime.kernel.emit("session/event", Some(&self.id), payload);
        });
        self.history.borrow_mut().apply(line);
        Ok(seq)
    }

    fn record_choices(self: &Rc<Self>) -> Result<()> {
        let choices = self.choices.borrow().clone();
        if self.history.borrow().choices != choices {
            self.write(Record::Choices(choices))?;
        }
        Ok(())
    }

    /// A session in which nothing has been said leaves no file, so its choices wait until then.
    pub(super) fn choose(self: &Rc<Self>, change: impl FnOnce(&mut Choices)) -> Result<()> {
        change(&mut self.choices.borrow_mut());
        if self.next_seq() == 0 { Ok(()) } else { self.record_choices() }
    }

    pub fn replace(
        self: &Rc<Self>,
        span: RangeInclusive<usize>,
        messages: Vec<Message>,
    ) -> Result<()> {
        let record = self.history.borrow().replacement(span, messages)?;
        self.record(record).map(drop)
    }

    pub fn rewind(self: &Rc<Self>, to: u64) -> Result<()> {
        let path = self.log.borrow().as_ref().map(|log| log.path().to_owned());
        let Some(path) = path.filter(|_| !self.is_busy()) else {
            bail!(Conflict, "only a logged session can be rewound, and only between turns");
        };
        self.record(Record::Rewind { to })?;
        self.history.replace(History::fold(Contents::read(&path)?.lines));
        self.close_open_calls()
    }

    pub(super) fn close_open_calls(self: &Rc<Self>) -> Result<()> {
        let open = self.history.borrow().open_calls();
        open.iter().try_for_each(|call| {
            self.record(Record::Result(crate::session::ToolResult::interrupted(call))).map(drop)
        })
    }
}
