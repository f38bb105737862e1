//! A row: one mounted plugin, and the state that follows from its parts.

use std::{
    any::Any,
    cell::{Cell, RefCell},
    rc::Rc,
};

use super::{Activity, Audience, Entry, Error, Result, Scope, Task, Value};

/// The providers that a plugin is applied against, one for each name that it injects.
pub type Services = Vec<Rc<Entry<Value>>>;

/// One checked version of a plugin, which can be applied any number of times.
pub trait Program: Any {
    /// The services of other plugins that it waits for.
    fn needs(&self) -> Vec<String>;

    /// Whether it may stand over that service, and so must be given the one beneath.
    fn covers(&self, _service: &str) -> bool {
        false
    }

    /// Lower ones are applied first, and so get a name that two want. Equal ones go by id.
    fn apply_order(&self) -> usize {
        usize::MAX
    }

    /// What it says of itself, for listings.
    fn describe(&self) -> Value {
        Value::Nil
    }

    fn apply(
        self: Rc<Self>,
        scope: Rc<Scope>,
        activity: Rc<Activity>,
        services: Services,
    ) -> Task<Result<()>>;
}

pub struct Mount {
    pub id: Rc<str>,
    /// None for a disabled row.
    pub program: Option<Result<Rc<dyn Program>>>,
    pub required: bool,
    pub audience: Option<Audience>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum State {
    Active,
    Pending(Vec<String>),
    Failed(Error),
    Disabled,
}

impl State {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Pending(_) => "pending",
            Self::Failed(_) => "failed",
            Self::Disabled => "disabled",
        }
    }
}

/// A program and its application: a row's own, or an optional dependency inside one.
pub(super) struct Unit {
    pub owner: Rc<str>,
    pub program: Rc<dyn Program>,
    pub parent: Option<Rc<Scope>>,
    pub applied: RefCell<Option<Application>>,
}

/// How `apply` went, and against which services.
#[derive(Clone)]
pub(super) struct Application {
    pub services: Services,
    pub outcome: Result<Rc<Scope>>,
}

impl Unit {
    pub fn scope(&self) -> Option<Rc<Scope>> {
        self.applied.borrow().as_ref()?.outcome.clone().ok()
    }
}

pub struct Row {
    pub id: Rc<str>,
    pub required: Cell<bool>,
    /// Set from the start of a swap until the queue has settled.
    pub swapping: Cell<bool>,
    pub activity: Rc<Activity>,
    pub reload_error: RefCell<Option<Error>>,
    pub(super) audience: Option<Audience>,
    pub(super) unit: RefCell<Option<Result<Rc<Unit>>>>,
    /// The version to go back to if the new one fails to apply.
    pub(super) previous: RefCell<Option<Rc<dyn Program>>>,
    pub(super) announced: RefCell<Option<(State, Option<Error>)>>,
}

impl Row {
    pub(super) fn new(id: Rc<str>, audience: Option<Audience>) -> Rc<Self> {
        Rc::new(Self {
            id,
            audience,
            required: Cell::default(),
            swapping: Cell::default(),
            activity: Rc::default(),
            reload_error: RefCell::default(),
            unit: RefCell::default(),
            previous: RefCell::default(),
            announced: RefCell::default(),
        })
    }

    pub(super) fn unit(&self) -> Option<Rc<Unit>> {
        self.unit.borrow().clone()?.ok()
    }

    /// The version in use, if it is a `T`.
    pub fn program<T: Program>(&self) -> Option<Rc<T>> {
        (self.unit()?.program.clone() as Rc<dyn Any>).downcast().ok()
    }

    /// What the version in use says of itself.
    pub fn description(&self) -> Value {
        self.unit().map(|unit| unit.program.describe()).unwrap_or_default()
    }

    pub fn is_active(&self) -> bool {
        self.unit().is_some_and(|unit| unit.scope().is_some())
    }

    pub fn effects(&self) -> Vec<String> {
        self.unit().and_then(|unit| unit.scope()).map_or(Vec::new(), |scope| scope.labels())
    }
}
