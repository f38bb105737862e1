//! Everything that a plugin makes is an effect in a scope. Closing the scope undoes them in reverse.

use std::{
    any::Any,
    cell::{Cell, RefCell},
    collections::BTreeMap,
    rc::{Rc, Weak},
};

use futures_util::FutureExt;
use tokio::{sync::Mutex, task::spawn_local};

use super::{Callback, Gauge, Lease, Origin, Reply, Result, Task, Value, bail, hold::held};

const MAX_EFFECTS: usize = 10_000;

/// The agent that a scope's registrations are meant for.
#[derive(Clone, PartialEq, Eq)]
pub struct Audience {
    pub agent: Rc<str>,
    pub subagents: bool,
}

impl Audience {
    /// Ids form a tree, as dotted paths do: `a.b` is below `a`.
    pub fn is_ancestor_of(&self, agent: &str) -> bool {
        agent.strip_prefix(&*self.agent).is_some_and(|rest| rest.starts_with('.'))
    }
}

/// Does at once what it can, and returns the rest.
type Undo = Box<dyn FnOnce() -> Option<Task<()>>>;

struct EffectEntry {
    label: String,
    undo: Undo,
    inner: Weak<Scope>,
    _counted: Lease,
    _held: Option<Rc<dyn Any>>,
}

pub struct Scope {
    pub owner: Rc<str>,
    pub audience: Option<Audience>,
    parent: Weak<Scope>,
    /// The effects by which other scopes hold this one.
    holders: RefCell<Vec<Effect>>,
    effects: RefCell<BTreeMap<u64, EffectEntry>>,
    next: Cell<u64>,
    total: Rc<Gauge>,
    closing: Cell<bool>,
    closed: Cell<bool>,
    disposal: Mutex<()>,
}

#[derive(Clone)]
pub struct Effect {
    scope: Weak<Scope>,
    id: u64,
}

impl Effect {
    fn take(&self) -> Option<EffectEntry> {
        self.scope.upgrade()?.effects.borrow_mut().remove(&self.id)
    }

    /// Returns whatever part of the undoing has to be waited for.
    pub fn undo(&self) -> Option<Task<()>> {
        (self.take()?.undo)()
    }

    /// For an effect that has ended by itself.
    pub fn forget(&self) {
        self.take();
    }
}

/// As a function that undoes it.
impl From<Effect> for Value {
    fn from(effect: Effect) -> Self {
        let undo = move |_| match effect.undo() {
            None => Reply::Now(Ok(Vec::new())),
            Some(rest) => Reply::Later(detached(rest).map(|()| Ok(Vec::new())).boxed_local()),
        };
        Callback::new(undo).into()
    }
}

impl Scope {
    pub fn new(owner: Rc<str>, audience: Option<Audience>) -> Rc<Self> {
        Self::under(Weak::new(), owner, audience, Rc::default())
    }

    fn under(
        parent: Weak<Self>,
        owner: Rc<str>,
        audience: Option<Audience>,
        total: Rc<Gauge>,
    ) -> Rc<Self> {
        Rc::new(Self {
            owner,
            audience,
            parent,
            total,
            holders: RefCell::default(),
            effects: RefCell::default(),
            next: Cell::default(),
            closing: Cell::default(),
            closed: Cell::default(),
            disposal: Mutex::default(),
        })
    }

    /// A scope that ends with this one. With no `audience` it has its parent's.
    pub fn child(self: &Rc<Self>, audience: Option<Audience>) -> Result<Rc<Self>> {
        let audience = audience.or_else(|| self.audience.clone());
        let child =
            Self::under(Rc::downgrade(self), self.owner.clone(), audience, self.total.clone());
        self.hold(&child)?;
        Ok(child)
    }

    /// The effect that this scope is of its parent.
    pub fn as_effect(&self) -> Option<Effect> {
        self.holders.borrow().first().cloned()
    }

    /// Makes `inner` end with this scope, if nothing ends it sooner.
    pub fn hold(self: &Rc<Self>, inner: &Rc<Self>) -> Result<()> {
        self.require_open()?;
        let held = inner.clone();
        let undo = Box::new(move || Some(async move { held.dispose().await }.boxed_local()));
        let effect = self.insert(String::new(), undo, Rc::downgrade(inner))?;
        inner.holders.borrow_mut().push(effect);
        Ok(())
    }

    pub fn effect(
        self: &Rc<Self>,
        label: impl Into<String>,
        undo: impl FnOnce() + 'static,
    ) -> Result<Effect> {
        self.require_open()?;
        let undo = Box::new(move || {
            undo();
            None
        });
        self.insert(label.into(), undo, Weak::new())
    }

    /// Unlike `effect`, this works while the scope closes, so that an undo can still run a command.
    pub fn slow_effect(
        self: &Rc<Self>,
        label: impl Into<String>,
        undo: impl Future<Output = ()> + 'static,
    ) -> Result<Effect> {
        self.insert(label.into(), Box::new(move || Some(undo.boxed_local())), Weak::new())
    }

    /// Starts a task that keeps the caller's agent and limits, and ends with this scope.
    pub fn spawn(
        self: &Rc<Self>,
        label: &str,
        work: impl Future<Output = ()> + 'static,
    ) -> Result<Effect> {
        self.require_open()?;
        let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
        let (finish, finished) = tokio::sync::oneshot::channel::<()>();
        let undo = Box::new(move || {
            drop(stop);
            Some(finished.map(drop).boxed_local())
        });
        let effect = self.insert(label.to_owned(), undo, Weak::new())?;
        let own = effect.clone();
        let origin = Origin::current().in_task_of(&self.owner);
        spawn_local(origin.run(async move {
            tokio::select! {
                biased;
                _ = stopped => {}
                () = work => own.forget(),
            }
            drop(finish);
        }));
        Ok(effect)
    }

    fn insert(self: &Rc<Self>, label: String, undo: Undo, inner: Weak<Self>) -> Result<Effect> {
        self.require_alive()?;
        if self.total.count() >= MAX_EFFECTS {
            bail!(
                Limit,
                "`{}` has {MAX_EFFECTS} registrations and tasks; undo some first",
                self.owner
            );
        }
        let id = self.next.replace(self.next.get() + 1);
        self.effects.borrow_mut().insert(
            id,
            EffectEntry { label, undo, inner, _counted: self.total.lease(), _held: held() },
        );
        Ok(Effect { scope: Rc::downgrade(self), id })
    }

    pub fn require_open(&self) -> Result<()> {
        if self.closing.get() {
            bail!(Gone, "this ctx of `{}` is ending, and takes nothing new", self.owner);
        }
        Ok(())
    }

    pub fn require_alive(&self) -> Result<()> {
        if self.closed.get() {
            bail!(Gone, "this ctx of `{}` has ended with its plugin, call or agent", self.owner);
        }
        Ok(())
    }

    pub fn is_within(self: &Rc<Self>, outer: &Rc<Self>) -> bool {
        Rc::ptr_eq(self, outer)
            || self.parent.upgrade().is_some_and(|parent| parent.is_within(outer))
    }

    /// Whether what this scope registers is meant for `agent`.
    pub fn serves(&self, agent: Option<&str>) -> bool {
        let Some(audience) = &self.audience else { return true };
        agent.is_some_and(|id| {
            *audience.agent == *id || audience.subagents && audience.is_ancestor_of(id)
        })
    }

    pub fn labels(&self) -> Vec<String> {
        let of = |entry: &EffectEntry| {
            entry.inner.upgrade().map_or(vec![entry.label.clone()], |it| it.labels())
        };
        self.effects.borrow().values().flat_map(of).filter(|label| !label.is_empty()).collect()
    }

    pub async fn dispose(self: &Rc<Self>) {
        self.closing.set(true);
        let scope = self.clone();
        detached(async move {
            let _turn = scope.disposal.lock().await;
            while let Some(entry) = scope.pop() {
                if let Some(rest) = (entry.undo)() {
                    rest.await;
                }
            }
            scope.closed.set(true);
            scope.holders.take().iter().for_each(Effect::forget);
        })
        .await;
    }

    /// Returns a guard that ends this scope when it is dropped, as it is when work is cancelled.
    pub fn dispose_on_drop(self: &Rc<Self>) -> DisposeOnDrop {
        DisposeOnDrop(Some(self.clone()))
    }

    fn pop(&self) -> Option<EffectEntry> {
        self.effects.borrow_mut().pop_last().map(|(_, entry)| entry)
    }
}

pub struct DisposeOnDrop(Option<Rc<Scope>>);

impl DisposeOnDrop {
    /// Lets the scope live on.
    pub fn disarm(mut self) {
        self.0 = None;
    }
}

impl Drop for DisposeOnDrop {
    fn drop(&mut self) {
        if let Some(scope) = self.0.take().filter(|scope| !scope.closing.get()) {
            spawn_local(async move { scope.dispose().await });
        }
    }
}

/// Runs `work` to its end, even if the caller stops waiting for it.
pub fn detached<T: 'static, F: Future<Output = T> + 'static>(
    work: F,
) -> impl Future<Output = T> + use<T, F> {
    let task = spawn_local(Origin::current().run(work));
    async move {
        match task.await {
            Ok(result) => result,
            Err(failure) if failure.is_panic() => std::panic::resume_unwind(failure.into_panic()),
            Err(_shutting_down) => std::future::pending().await,
        }
    }
}
