//! The `!command` that a person has typed, for as long as plugins are dealing with that input.

use std::cell::RefCell;

#[derive(Default)]
pub struct OwnCommand(RefCell<Option<String>>);

/// The command can be claimed until this is dropped.
pub(super) struct Offered<'a>(&'a OwnCommand);

impl OwnCommand {
    /// `typed` is the input before any plugin has seen it.
    pub(super) fn offer(&self, typed: &str) -> Offered<'_> {
        self.0.replace(typed.strip_prefix('!').map(|line| line.trim_ascii().to_owned()));
        Offered(self)
    }

    /// What is there to be claimed.
    pub fn line(&self) -> Option<String> {
        self.0.borrow().clone()
    }

    /// True once, for the very line that was typed.
    pub fn claim(&self, line: &str) -> bool {
        self.0.borrow_mut().take_if(|typed| typed == line.trim_ascii()).is_some()
    }
}

impl Drop for Offered<'_> {
    fn drop(&mut self) {
        self.0.0.take();
    }
}
