//! Looks for a pattern in all of a command's output, including what is cut before it is read.

use std::{cell::RefCell, time::Duration};

use regex::Regex;
use tokio::{
    sync::{Notify, SetOnce},
    time::timeout,
};

use crate::kernel::{Result, error, text};

/// Of a line that has not ended, only so much of the end is kept.
const MAX_LINE_BYTES: usize = 4096;

pub(super) struct LineWatch {
    pattern: Regex,
    line: RefCell<Vec<u8>>,
    found: RefCell<Option<String>>,
    changed: Notify,
}

impl LineWatch {
    pub fn new(pattern: &str) -> Result<Self> {
        let pattern = Regex::new(pattern)
            .map_err(|cause| error!(Invalid, "the pattern to watch for is malformed: {cause}"))?;
        Ok(Self {
            pattern,
            line: RefCell::default(),
            found: RefCell::default(),
            changed: Notify::new(),
        })
    }

    /// A line is tried before it ends too, since a prompt never does.
    pub fn push(&self, output: &[u8]) {
        let mut line = self.line.borrow_mut();
        for piece in output.split_inclusive(|byte| *byte == b'\n') {
            line.extend(piece);
            let is_match = self.found.borrow().is_none() && self.try_line(&line);
            let kept = if is_match || piece.ends_with(b"\n") { 0 } else { MAX_LINE_BYTES };
            let excess = line.len().saturating_sub(kept);
            line.drain(..excess);
        }
    }

    fn try_line(&self, line: &[u8]) -> bool {
        let plain = text::clean(&String::from_utf8_lossy(line));
        let plain = plain.trim_end_matches(['\r', '\n']);
        let is_match = self.pattern.is_match(plain);
        if is_match {
            self.found.replace(Some(plain.to_owned()));
            self.changed.notify_waiters();
        }
        is_match
    }

    /// The first line that has matched since the last call. Waits for one until the output has `ended`.
    pub async fn take(&self, wait: Duration, ended: &SetOnce<()>) -> Option<String> {
        let changed = self.changed.notified();
        if self.found.borrow().is_none() {
            tokio::select! {
                _ = timeout(wait, changed) => {}
                _ = ended.wait() => {}
            }
        }
        self.found.take()
    }
}
