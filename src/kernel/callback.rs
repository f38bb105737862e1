//! A function of the host or of a plugin, which either side can call.

use std::{any::Any, rc::Rc};

use futures_util::future::LocalBoxFuture;

use super::{Result, Value};

pub type Task<T> = LocalBoxFuture<'static, T>;

/// Only a `Later` makes the caller yield, so a `Now` also works where Lua cannot.
pub enum Reply {
    Now(Result<Vec<Value>>),
    Later(Task<Result<Vec<Value>>>),
}

pub trait Callable: Any {
    fn start(&self, arguments: Vec<Value>) -> Reply;
}

impl<F: Fn(Vec<Value>) -> Reply + 'static> Callable for F {
    fn start(&self, arguments: Vec<Value>) -> Reply {
        self(arguments)
    }
}

#[derive(Clone)]
pub struct Callback(pub Rc<dyn Callable>);

impl Callback {
    pub fn new(callable: impl Callable) -> Self {
        Self(Rc::new(callable))
    }

    pub async fn call_many(&self, arguments: Vec<Value>) -> Result<Vec<Value>> {
        match self.0.start(arguments) {
            Reply::Now(results) => results,
            Reply::Later(task) => task.await,
        }
    }

    /// Keeps the first result only.
    pub async fn call(&self, arguments: Vec<Value>) -> Result<Value> {
        Ok(self.call_many(arguments).await?.into_iter().next().unwrap_or_default())
    }
}
