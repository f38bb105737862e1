//! Runs a plugin's code, from one wait to the next, so that it cannot hold up the thread.
//!
//! A stretch has a stack of its own. At any `checkpoint` it can be set aside while the rest of Wrench
//! runs, even from a sort comparator or a host function, where Lua could not yield. The plugin does not
//! notice: none of its other code runs meanwhile. A stretch that is cancelled while it is set aside
//! is run on with every checkpoint failing, which unwinds it as any Lua error would.

use std::{
    cell::{Cell, RefCell},
    ptr::NonNull,
    rc::Rc,
    time::{Duration, Instant},
};

use corosensei::{Coroutine, CoroutineResult, Yielder, stack::DefaultStack};

use super::{
    Budget, Charge,
    meter::{Meter, Reading},
};
use crate::kernel::{Error, Result, Task, error, holding_nothing};

/// As much as the main thread has. Only the pages that are used take memory.
const STACK_BYTES: usize = 8 << 20;
const MAX_SPARE_STACKS: usize = 4;

thread_local! {
    static RUNNING: RefCell<Option<Rc<Stretch>>> = const { RefCell::new(None) };
    static SPARE_STACKS: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
}

/// Sets a stretch aside, and hands out what it waits for.
type Pauser = Yielder<(), Task<()>>;

pub(super) struct Stretch {
    pub budget: Rc<Budget>,
    pub meter: Meter,
    /// Points into the stretch's own stack.
    yielder: Cell<Option<NonNull<Pauser>>>,
    /// Once set it stays, so that `pcall` cannot swallow it.
    stopped: RefCell<Option<Error>>,
}

impl Stretch {
    /// None unless the caller is on a stretch's stack.
    pub fn running() -> Option<Rc<Self>> {
        RUNNING.with_borrow(Clone::clone)
    }

    /// Sets this stretch, which must be the running one, aside until `wait` is done.
    pub fn pause(&self, wait: Task<()>) -> Result<()> {
        self.require_going()?;
        if let Some(yielder) = self.yielder.get() {
            // SAFETY: a stretch is `RUNNING` only while its closure in `run` is, which has the yielder.
            let yielder = unsafe { yielder.as_ref() };
            holding_nothing(|| yielder.suspend(wait));
            self.meter.resume();
        }
        self.require_going()
    }

    pub fn stop(&self, error: Error) -> Error {
        self.stopped.borrow_mut().get_or_insert(error).clone()
    }

    fn require_going(&self) -> Result<()> {
        self.stopped.borrow().clone().map_or(Ok(()), Err)
    }
}

/// Lets the rest of Wrench run if it is time to. Fails once the running code must end.
pub fn checkpoint() -> Result<()> {
    let Some(stretch) = Stretch::running() else { return Ok(()) };
    match stretch.meter.read() {
        Reading::GoOn => stretch.require_going(),
        Reading::Pause => stretch.pause(Box::pin(tokio::task::yield_now())),
        Reading::Spent => Err(stretch.stop(stretch.meter.timeout())),
    }
}

/// Names the line at which the running code was stopped, unless one has been.
pub(super) fn place_stop(place: impl FnOnce() -> Option<String>) {
    if let Some(stretch) = Stretch::running()
        && let Some(error) = stretch.stopped.borrow_mut().as_mut().filter(|it| it.place.is_none())
    {
        error.place = place();
    }
}

/// Counts memory that a host function is about to use against the plugin that called it.
pub fn charge(bytes: usize) -> Result<Option<Charge>> {
    Stretch::running().map(|stretch| stretch.budget.charge(bytes)).transpose()
}

struct Fiber<T> {
    stretch: Rc<Stretch>,
    /// None once it has been dropped.
    coroutine: Option<Coroutine<(), Task<()>, T>>,
}

impl<T> Fiber<T> {
    fn resume(&mut self) -> Option<CoroutineResult<Task<()>, T>> {
        let coroutine = self.coroutine.as_mut().filter(|it| !it.done())?;
        let outer = RUNNING.replace(Some(self.stretch.clone()));
        let result = coroutine.resume(());
        RUNNING.set(outer);
        Some(result)
    }
}

impl<T> Drop for Fiber<T> {
    fn drop(&mut self) {
        if self.coroutine.as_ref().is_some_and(|it| !it.done()) {
            self.stretch.stop(error!(Cancelled, "the call was stopped"));
            while self.resume().is_some() {}
        }
        SPARE_STACKS.with_borrow_mut(|spare| {
            spare.extend(self.coroutine.take().map(Coroutine::into_stack));
            spare.truncate(MAX_SPARE_STACKS);
        });
    }
}

/// The caller holds the budget's turn. `account` is told each time that the thread was used.
pub(super) async fn run<T: 'static>(
    budget: &Rc<Budget>,
    account: impl Fn(Duration),
    work: impl FnOnce() -> T + 'static,
) -> Result<T> {
    let stack =
        SPARE_STACKS.with_borrow_mut(Vec::pop).map_or_else(|| DefaultStack::new(STACK_BYTES), Ok);
    let stack = stack.map_err(|cause| error!(Failed, "no memory for a stack: {cause}"))?;
    let stretch = Rc::new(Stretch {
        budget: budget.clone(),
        meter: Meter::new(budget.limits.cpu_ms),
        yielder: Cell::default(),
        stopped: RefCell::default(),
    });
    let own = stretch.clone();
    let coroutine = Coroutine::with_stack(stack, move |yielder: &Pauser, ()| {
        own.yielder.set(Some(NonNull::from(yielder)));
        let result = work();
        own.yielder.take();
        result
    });
    let mut fiber = Fiber { stretch, coroutine: Some(coroutine) };
    loop {
        let started = Instant::now();
        let step = fiber.resume();
        let took = started.elapsed();
        budget.ran_for(took);
        account(took);
        match step {
            Some(CoroutineResult::Yield(wait)) => wait.await,
            Some(CoroutineResult::Return(result)) => {
                return fiber.stretch.require_going().map(|()| result);
            }
            None => return Err(error!(Failed, "the plugin's code has already ended")),
        }
    }
}
