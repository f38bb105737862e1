//! One call of a tool, as its `run` and the host's services see it.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use super::{Agent, Event, Tool, call_output::CallOutput, slips};
use crate::{
    kernel::{Entry, Error, Json, Origin, Result, Scope, Value, bail, error},
    session::Image,
};

const MAX_IMAGES: usize = 20;

#[derive(Clone, PartialEq)]
pub enum Caller {
    Model,
    User,
    Plugin(Rc<str>),
}

impl Caller {
    pub fn name(&self) -> &str {
        match self {
            Self::Model => "model",
            Self::User => "user",
            Self::Plugin(id) => id,
        }
    }
}

/// The scope behind one plugin's `call.ctx`.
struct PluginScope {
    outer: Rc<Scope>,
    own: Rc<Scope>,
}

/// What the host's own checks have made of a call.
pub(super) struct Checked {
    /// What will run, after the tool's `prepare`.
    pub args: Value,
    /// What `prepare` has to say of that.
    pub note: Option<String>,
    pub read_only: bool,
    pub touches: Value,
    /// What plugins judge and hear of. There is one, unless the tool splits the call.
    pub parts: Vec<Part>,
}

pub(super) struct Part {
    pub args: Value,
    pub touches: Value,
}

pub struct Call {
    pub id: String,
    pub name: String,
    pub args: Value,
    pub agent: Rc<Agent>,
    pub caller: Caller,
    /// The id of the call that this one is made from.
    pub(super) parent: Option<String>,
    /// Why it cannot run, if that is known from the start.
    pub(super) flaw: Option<Error>,
    /// None until the arguments have been checked.
    pub(super) checked: RefCell<Option<Rc<Checked>>>,
    images: RefCell<Vec<Image>>,
    /// None until it prints.
    output: RefCell<Option<Box<CallOutput>>>,
    is_output_ended: Cell<bool>,
    /// None once it has ended.
    scopes: RefCell<Option<Vec<PluginScope>>>,
}

impl Call {
    pub(super) fn new(
        agent: &Rc<Agent>,
        caller: Caller,
        id: &str,
        name: &str,
        args: Result<Json>,
    ) -> Rc<Self> {
        let flaw = args.as_ref().err().cloned();
        let mut args = args.unwrap_or_else(|_| serde_json::json!({}));
        let tool = agent.runtime.tools.get(name, Some(&agent.id));
        if let Some(tool) = &tool {
            tool.schema.conform(&mut args, tool.keep_nulls);
            if !tool.schema.accepts(&args) {
                slips::mend(&mut args, &tool.schema.json);
                tool.schema.conform(&mut args, tool.keep_nulls);
            }
        }
        let flaw = flaw.or_else(|| rounding_error(&args));
        Rc::new(Self {
            id: id.to_owned(),
            name: name.to_owned(),
            args: Value::from_json(args, tool.is_some_and(|tool| tool.keep_nulls)),
            agent: agent.clone(),
            caller,
            parent: Self::current().map(|call| call.id.clone()),
            flaw,
            checked: RefCell::default(),
            images: RefCell::default(),
            output: RefCell::default(),
            is_output_ended: Cell::default(),
            scopes: RefCell::new(Some(Vec::new())),
        })
    }

    /// The call that the running code stems from. It may have returned.
    pub fn current() -> Option<Rc<Self>> {
        Origin::current().call()
    }

    /// The call that is waiting for the running code.
    pub fn waiting() -> Option<Rc<Self>> {
        Some(Origin::current()).filter(|origin| !origin.is_background())?.call()
    }

    /// The child of `outer` that ends with the call that is waiting for the running code.
    pub fn waiting_scope(outer: &Rc<Scope>) -> Option<Rc<Scope>> {
        Self::waiting()?.scope_under(outer).ok()
    }

    pub(super) fn tool(&self) -> Option<Rc<Entry<Tool>>> {
        self.agent.runtime.tools.get(&self.name, Some(&self.agent.id))
    }

    /// The child of `outer` that ends with this call.
    pub fn scope_under(&self, outer: &Rc<Scope>) -> Result<Rc<Scope>> {
        let mut scopes = self.scopes.borrow_mut();
        let Some(scopes) = scopes.as_mut() else {
            bail!(Gone, "the call to `{}` has ended", self.name)
        };
        if let Some(known) = scopes.iter().find(|it| Rc::ptr_eq(&it.outer, outer)) {
            return Ok(known.own.clone());
        }
        let own = outer.child(None)?;
        scopes.push(PluginScope { outer: outer.clone(), own: own.clone() });
        Ok(own)
    }

    pub(super) async fn end_scopes(&self) {
        for scope in self.scopes.take().into_iter().flatten().rev() {
            scope.own.dispose().await;
        }
    }

    pub fn progress(&self, text: String) {
        self.agent.show(Event::ToolProgress { id: self.id.clone(), text: self.agent.redact(text) });
    }

    /// Does nothing once the call has ended, since its id may then be another call's.
    pub fn output(&self, text: &str) {
        if self.is_output_ended.get() {
            return;
        }
        let env = &self.agent.runtime.sandbox.env;
        let shown = self.output.borrow_mut().get_or_insert_default().push(text, env);
        self.show_output(shown);
    }

    /// Returns what a result should say of the output, if the call has no result of its own.
    pub(super) fn end_output(&self) -> Option<String> {
        self.is_output_ended.set(true);
        let mut output = self.output.take()?;
        self.show_output(output.flush());
        output.summary()
    }

    fn show_output(&self, text: String) {
        if !text.is_empty() {
            self.agent.show(Event::ToolOutput { id: self.id.clone(), text });
        }
    }

    pub fn add_image(&self, image: Image) -> Result<()> {
        image.check()?;
        let mut images = self.images.borrow_mut();
        if images.len() >= MAX_IMAGES {
            bail!(Limit, "a result has at most {MAX_IMAGES} images");
        }
        images.push(image);
        Ok(())
    }

    pub(super) fn take_images(&self) -> Vec<Image> {
        self.images.take()
    }
}

/// Lua's numbers are doubles.
fn rounding_error(args: &Json) -> Option<Error> {
    let number = Value::inexact_integer(args)?;
    Some(error!(Invalid, "{number} would be rounded, so the call did not run; pass it as a string"))
}
