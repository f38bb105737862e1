//! What the code on a VM's border needs from either side.

use std::{any::Any, rc::Rc};

use mlua::{Function, Table};

use super::Source;
use crate::kernel::{Callback, Error, Result, Task, Value};

/// What a VM needs from the host.
pub trait Host: Any {
    fn name(&self, handle: &Rc<dyn Any>) -> String;
    fn field(&self, handle: &Rc<dyn Any>, key: &str) -> Result<Value>;
    fn keys(&self, handle: &Rc<dyn Any>) -> Vec<String>;
    fn library(&self, name: &str) -> Result<Value>;
    fn print(&self, line: &str);
}

/// What lua/prelude.luau returns.
pub(super) struct Prelude {
    pub wrap: Function,
    pub proxy: Function,
    pub import: Function,
    pub enter: Function,
    pub array: Table,
    pub handles: Table,
}

/// A VM, as conversions and the prelude's host functions see it.
pub(super) trait Machine {
    fn lua(&self) -> &mlua::Lua;
    fn prelude(&self) -> &Prelude;
    fn host(&self) -> &dyn Host;
    fn source(&self) -> &Source;
    fn fault(&self, cause: &mlua::Error) -> Error;
    fn export_function(self: Rc<Self>, function: Function) -> Result<Callback>;
    fn import_function(&self, callback: &Callback) -> mlua::Result<Function>;

    /// Hands the driver what the running call is about to yield for.
    fn wait_for(&self, task: Task<Result<Vec<Value>>>);
}
