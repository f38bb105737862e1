//! Ties something, such as a charge for memory, to the effects that a piece of code makes.

use std::{any::Any, cell::RefCell, rc::Rc};

thread_local! {
    static HELD: RefCell<Option<Rc<dyn Any>>> = const { RefCell::new(None) };
}

/// Each effect that `work` makes keeps `held` until it is undone.
pub fn holding<T>(held: Rc<dyn Any>, work: impl FnOnce() -> T) -> T {
    with_held(Some(held), work)
}

/// For `work` that lets other code run, whose effects are not the caller's.
pub fn holding_nothing<T>(work: impl FnOnce() -> T) -> T {
    with_held(None, work)
}

fn with_held<T>(held: Option<Rc<dyn Any>>, work: impl FnOnce() -> T) -> T {
    let outer = HELD.replace(held);
    let result = work();
    HELD.set(outer);
    result
}

pub(super) fn held() -> Option<Rc<dyn Any>> {
    HELD.with_borrow(Clone::clone)
}
