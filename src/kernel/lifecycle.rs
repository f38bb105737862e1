//! Mounting, swapping and unloading rows, one change at a time.
//!
//! A row's state is derived, never stored:
//!
//! | State | When |
//! |---|---|
//! | disabled | it has no program |
//! | pending | a service that it needs has no provider |
//! | active | `apply` succeeded; all that it made is in its scope |
//! | failed | its source could not be loaded, or `apply` failed |
//!
//! Whoever holds the `Queue` mounts and unmounts rows, and then calls `settle`. That applies each
//! program whose services exist, and stops each whose providers have changed, until nothing is left
//! to do. A new version that fails is replaced by the previous one, and the row keeps the error.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    fmt::Display,
    rc::Rc,
    sync::Arc,
    time::Duration,
};

use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, OwnedMutexGuard, watch};

use super::{
    Bus, Effect, Kind, Lease, Mount, Origin, Phase, Priority, Program, Registry, Result, Row,
    Scope, Services, State, Value,
    row::{Application, Unit},
};

/// How long running calls get to finish before their plugin is unloaded.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    #[default]
    Info,
    Warning,
    Error,
}

pub enum Notice {
    Text(Level, String),
    /// A row's state changed, or it was swapped. `first` is set when it is new, or was disabled.
    Status {
        row: Rc<Row>,
        first: bool,
    },
}

pub struct Kernel {
    pub bus: Rc<Bus>,
    pub services: Rc<Registry<Value>>,
    rows: RefCell<BTreeMap<Rc<str>, Rc<Row>>>,
    optional: RefCell<Vec<Rc<Unit>>>,
    queue: Arc<Mutex<()>>,
    unsettled: Cell<bool>,
    sink: Rc<dyn Fn(Notice)>,
    rows_changed: watch::Sender<()>,
}

/// The right to change rows. Finish with `settle`.
pub struct Queue {
    kernel: Rc<Kernel>,
    _turn: OwnedMutexGuard<()>,
}

impl Kernel {
    pub fn new(sink: impl Fn(Notice) + 'static) -> Rc<Self> {
        let sink = Rc::new(sink);
        let faults = sink.clone();
        Rc::new(Self {
            bus: Bus::new(move |plugin, fault| faults(fault_notice(plugin, fault))),
            services: Registry::new("service"),
            rows: RefCell::default(),
            optional: RefCell::default(),
            queue: Arc::default(),
            unsettled: Cell::default(),
            sink,
            rows_changed: watch::Sender::default(),
        })
    }

    pub fn notify(&self, level: Level, text: impl Into<String>) {
        (self.sink)(Notice::Text(level, text.into()));
    }

    /// Tells the user of a plugin's fault that no caller will hear of.
    pub fn report(&self, plugin: &str, fault: impl Display) {
        (self.sink)(fault_notice(plugin, &fault));
    }

    /// Fires after rows were mounted, swapped or unmounted.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.rows_changed.subscribe()
    }

    pub fn rows(&self) -> Vec<Rc<Row>> {
        self.rows.borrow().values().cloned().collect()
    }

    pub fn row(&self, id: &str) -> Option<Rc<Row>> {
        self.rows.borrow().get(id).cloned()
    }

    pub fn state(&self, row: &Row) -> State {
        let unit = match row.unit.borrow().clone() {
            None => return State::Disabled,
            Some(Err(error)) => return State::Failed(error),
            Some(Ok(unit)) => unit,
        };
        match unit.applied.borrow().as_ref().map(|run| &run.outcome) {
            Some(Ok(_)) => State::Active,
            Some(Err(error)) => State::Failed(error.clone()),
            None => State::Pending(self.resolve(&unit).err().unwrap_or_default()),
        }
    }

    pub async fn queue(self: &Rc<Self>) -> Queue {
        Queue { kernel: self.clone(), _turn: self.queue.clone().lock_owned().await }
    }

    /// Waits until no row that `matters` is being swapped, and holds off the swap of each for a while.
    pub async fn hold_steady(
        self: &Rc<Self>,
        matters: impl Fn(&Row) -> bool,
    ) -> Vec<(Rc<Row>, Lease)> {
        // A row's own calls go on, since its swap is waiting for them.
        let origin = Origin::current();
        loop {
            let rows: Vec<_> =
                self.rows.borrow().values().filter(|row| matters(row)).cloned().collect();
            if !rows.iter().any(|row| row.swapping.get() && !origin.passed_through(&row.id)) {
                return rows
                    .into_iter()
                    .map(|row| (row.clone(), row.activity.calls.lease()))
                    .collect();
            }
            self.queue().await;
        }
    }

    /// Applies `program` in a child of `parent` whenever its services exist.
    pub fn inject(self: &Rc<Self>, parent: &Rc<Scope>, program: Rc<dyn Program>) -> Result<Effect> {
        parent.require_open()?;
        let label = format!("inject:{}", program.needs().join(","));
        let owner = parent.owner.clone();
        let unit = Rc::new(Unit {
            owner,
            program,
            parent: Some(parent.clone()),
            applied: RefCell::default(),
        });
        let kernel = self.clone();
        let own = unit.clone();
        let effect = parent.slow_effect(label, async move {
            kernel.optional.borrow_mut().retain(|other| !Rc::ptr_eq(other, &own));
            if let Some(scope) = own.scope() {
                scope.dispose().await;
            }
        })?;
        self.optional.borrow_mut().push(unit);
        self.settle_soon();
        Ok(effect)
    }

    /// For services that come or go outside the queue.
    pub fn settle_soon(self: &Rc<Self>) {
        if !self.unsettled.replace(true) {
            let kernel = self.clone();
            tokio::task::spawn_local(async move {
                let queue = kernel.queue().await;
                kernel.unsettled.set(false);
                queue.settle().await;
            });
        }
    }

    /// The providers for a unit, or the names that have none.
    fn resolve(&self, unit: &Unit) -> Result<Services, Vec<String>> {
        let audience = self.row(&unit.owner).and_then(|row| row.audience.clone());
        let mut found = Vec::new();
        let mut missing = Vec::new();
        for name in unit.program.needs() {
            let beneath =
                |rank| !unit.program.covers(&name) || rank < (Priority::Override, &*unit.owner);
            let stack = self.services.stack(&name);
            let provider = stack.iter().rev().find(|it| {
                it.scope.owner != unit.owner
                    && beneath(it.rank())
                    && it.scope.serves(audience.as_ref().map(|audience| &*audience.agent))
            });
            match provider {
                Some(provider) => found.push(provider.clone()),
                None => missing.push(name.clone()),
            }
        }
        if missing.is_empty() { Ok(found) } else { Err(missing) }
    }

    fn units(&self) -> Vec<Rc<Unit>> {
        let rows = self.rows.borrow();
        let mut units: Vec<_> = rows.values().filter_map(|row| row.unit()).collect();
        units.sort_by_key(|unit| unit.program.apply_order());
        units.extend(self.optional.borrow().iter().cloned());
        units
    }

    /// The units that were applied against a service from within `scope`.
    fn users_of(&self, scope: &Rc<Scope>) -> Vec<Rc<Unit>> {
        let uses = |applied: &Application| {
            applied.services.iter().any(|service| service.scope.is_within(scope))
        };
        self.units()
            .into_iter()
            .filter(|unit| unit.applied.borrow().as_ref().is_some_and(uses))
            .collect()
    }

    /// Row `id`, and the rows that unloading it would unload.
    pub fn dependants(&self, id: &str) -> Vec<Rc<str>> {
        let mut found: Vec<Rc<Unit>> =
            self.row(id).and_then(|row| row.unit()).into_iter().collect();
        let mut next = 0;
        while let Some(unit) = found.get(next).cloned() {
            let users = unit.scope().map_or(Vec::new(), |scope| self.users_of(&scope));
            found.extend(users.into_iter().filter(|user| user.parent.is_none()));
            next += 1;
        }
        found.iter().map(|unit| unit.owner.clone()).collect()
    }
}

impl Queue {
    pub async fn mount(&self, mount: Mount) {
        let fresh = || Row::new(mount.id.clone(), mount.audience.clone());
        let row =
            self.kernel.rows.borrow_mut().entry(mount.id.clone()).or_insert_with(fresh).clone();
        row.required.set(mount.required);
        if let (Some(Err(error)), true) = (&mount.program, row.is_active()) {
            row.reload_error.replace(Some(error.clone()));
            // It is told again even if the fault is the same as before.
            row.announced.take();
            return;
        }
        let working = row.unit().filter(|_| row.is_active());
        if let Some(unit) = row.unit() {
            self.stop(&unit).await;
        }
        row.swapping.set(true);
        row.reload_error.take();
        row.previous.replace(working.map(|unit| unit.program.clone()));
        row.unit.replace(mount.program.map(|program| Ok(unit_of(&row, program?))));
    }

    pub async fn unmount(&self, id: &str) {
        if let Some(unit) = self.kernel.row(id).and_then(|row| row.unit()) {
            self.stop(&unit).await;
        }
        self.kernel.rows.borrow_mut().remove(id);
    }

    /// Unloads everything, without waiting for running calls.
    pub async fn clear(self) {
        for row in self.kernel.rows() {
            row.activity.drain(Duration::ZERO).await;
        }
        for row in self.kernel.rows() {
            self.unmount(&row.id).await;
        }
    }

    /// Brings every unit in line with the services that exist, and announces what changed.
    pub async fn settle(self) {
        self.converge().await;
        // A name that was taken may have been freed by this very change.
        let clashed = |applied: &mut Application| {
            applied.outcome.as_ref().is_err_and(|it| it.kind == Kind::Exists)
        };
        let swapped =
            self.kernel.rows().iter().filter(|row| row.swapping.get()).cloned().collect::<Vec<_>>();
        for unit in self.kernel.rows().iter().filter_map(|row| row.unit()) {
            unit.applied.borrow_mut().take_if(clashed);
        }
        self.converge().await;
        for row in self.kernel.rows() {
            row.swapping.set(false);
            row.previous.take();
            let now = Some((self.kernel.state(&row), row.reload_error.borrow().clone()));
            let before = row.announced.replace(now.clone());
            if before != now || swapped.iter().any(|it| Rc::ptr_eq(it, &row)) {
                (self.kernel.sink)(Notice::Status {
                    row,
                    first: before.is_none_or(|(state, _)| state == State::Disabled),
                });
            }
        }
        self.kernel.rows_changed.send_replace(());
    }

    async fn converge(&self) {
        loop {
            let mut changed = false;
            for unit in self.kernel.units() {
                changed |= self.adjust(&unit).await;
            }
            if !changed {
                return;
            }
        }
    }

    async fn adjust(&self, unit: &Rc<Unit>) -> bool {
        let wanted = self.kernel.resolve(unit).ok();
        let bound = unit.applied.borrow().as_ref().map(|applied| applied.services.clone());
        match (bound, wanted) {
            (None, None) => return false,
            (Some(a), Some(b)) if a.iter().zip(&b).all(|(a, b)| Rc::ptr_eq(a, b)) => return false,
            (Some(_), _) => self.stop(unit).await,
            (None, Some(services)) => self.start(unit, services).await,
        }
        true
    }

    async fn start(&self, unit: &Rc<Unit>, services: Services) {
        let row = self.kernel.row(&unit.owner);
        let outcome = self.apply(unit, row.as_deref(), services.clone()).await;
        unit.applied.replace(Some(Application { services, outcome: outcome.clone() }));
        match (outcome, row.filter(|_| unit.parent.is_none())) {
            (Ok(_), _) => {}
            (Err(error), None) => {
                self.kernel.report(&unit.owner, format_args!("ctx.inject failed: {error}"))
            }
            (Err(error), Some(row)) => {
                if let Some(previous) = row.previous.take() {
                    row.reload_error.replace(Some(error));
                    row.unit.replace(Some(Ok(unit_of(&row, previous))));
                }
            }
        }
    }

    async fn apply(&self, unit: &Unit, row: Option<&Row>, services: Services) -> Result<Rc<Scope>> {
        let scope = match &unit.parent {
            Some(parent) => parent.child(None)?,
            None => Scope::new(unit.owner.clone(), row.and_then(|row| row.audience.clone())),
        };
        let activity = row.map_or_else(Rc::default, |row| row.activity.clone());
        let work = Origin::during(Phase::Apply).run(unit.program.clone().apply(
            scope.clone(),
            activity,
            services,
        ));
        if let Err(error) = work.await {
            scope.dispose().await;
            return Err(error);
        }
        Ok(scope)
    }

    async fn stop(&self, unit: &Rc<Unit>) {
        let row = self.kernel.row(&unit.owner).filter(|_| unit.parent.is_none());
        if let Some(scope) = unit.scope() {
            if let Some(row) = &row {
                row.swapping.set(true);
            }
            for user in self.kernel.users_of(&scope) {
                Box::pin(self.stop(&user)).await;
            }
            if let Some(row) = &row {
                row.activity.drain(DRAIN_TIMEOUT).await;
            }
            scope.dispose().await;
            if let Some(row) = &row {
                row.activity.memory.set(0);
            }
        }
        unit.applied.take();
    }
}

fn unit_of(row: &Row, program: Rc<dyn Program>) -> Rc<Unit> {
    Rc::new(Unit { owner: row.id.clone(), program, parent: None, applied: RefCell::default() })
}

fn fault_notice(plugin: &str, fault: &dyn Display) -> Notice {
    Notice::Text(Level::Error, format!("plugin `{plugin}`: {fault}"))
}
