//! A cache of what a part of a request looks like on the wire.

use std::cell::RefCell;

use bytes::Bytes;

/// A wire form and the kind of request that it was for, so that a step encodes only what is new.
#[derive(Default)]
pub struct Encoded(RefCell<Option<(u64, Bytes)>>);

impl Encoded {
    pub fn get(&self, kind: u64, encode: impl FnOnce() -> Bytes) -> Bytes {
        let mut known = self.0.borrow_mut();
        known.take_if(|(used, _)| *used != kind);
        known.get_or_insert_with(|| (kind, encode())).1.clone()
    }
}
