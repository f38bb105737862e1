//! The few Rust functions that lua/prelude.luau is built on.

use std::rc::{Rc, Weak};

use mlua::{
    AnyUserData, FromLuaMulti, Function, LightUserData, MultiValue, Table, Value as Lua,
    chunk::ChunkMode,
};

use super::{Source, Vm, convert::HostHandle, shipped, source};
use crate::kernel::{Callback, Reply, Result, Value, error, text::without_bom};

pub(super) const WAIT: Lua = Lua::LightUserData(LightUserData(std::ptr::dangling_mut()));

pub(super) struct Prelude {
    pub wrap: Function,
    pub proxy: Function,
    pub import: Function,
    pub enter: Function,
    pub array: Table,
    pub handles: Table,
}

pub(super) fn install(lua: &mlua::Lua) -> mlua::Result<Prelude> {
    // Every plugin gets handles, and mlua makes their metatable for the first.
    lua.create_any_userdata(HostHandle(Rc::new(())))?;
    let host = lua.create_table()?;
    host.raw_set("WAIT", WAIT)?;
    host.raw_set("NULL", Lua::NULL)?;
    host.raw_set("field", function(lua, field)?)?;
    host.raw_set("keys", function(lua, keys)?)?;
    host.raw_set("find", function(lua, find)?)?;
    host.raw_set("load", function(lua, load)?)?;
    host.raw_set("print", function(lua, print)?)?;
    let bytecode = shipped::file("lua/prelude.luau").map_or(&[][..], |file| file.bytecode);
    let made: Table =
        lua.load(bytecode).set_name("=prelude").set_mode(ChunkMode::Binary).call(host)?;
    Ok(Prelude {
        wrap: made.raw_get("wrap")?,
        proxy: made.raw_get("proxy")?,
        import: made.raw_get("import")?,
        enter: made.raw_get("enter")?,
        array: made.raw_get("array")?,
        handles: made.raw_get("handles")?,
    })
}

/// The VM is held weakly: a function that held it strongly would keep it alive from the inside.
fn function<A: FromLuaMulti + 'static>(
    lua: &mlua::Lua,
    body: impl Fn(&Rc<Vm>, A) -> Result<MultiValue> + 'static,
) -> mlua::Result<Function> {
    lua.create_function(move |lua, arguments: MultiValue| {
        let vm = lua.app_data_ref::<Weak<Vm>>().and_then(|vm| vm.upgrade());
        let vm = vm.ok_or_else(|| mlua::Error::runtime("the plugin is gone"))?;
        let arguments =
            A::from_lua_multi(arguments, lua).map_err(|_| error!(Invalid, "expected a string"));
        arguments.and_then(|arguments| body(&vm, arguments)).or_else(|error| vm.outcome(Err(error)))
    })
}

impl Vm {
    /// `true` and the values, or `false` and a message.
    pub(super) fn outcome(self: &Rc<Self>, result: Result<Vec<Value>>) -> mlua::Result<MultiValue> {
        let imported = result.and_then(|values| {
            values
                .iter()
                .map(|value| self.import(value, false))
                .collect::<mlua::Result<Vec<_>>>()
                .map_err(|it| self.fault(&it))
        });
        Ok(match imported {
            Ok(values) => [Lua::Boolean(true)].into_iter().chain(values).collect(),
            Err(error) => {
                [Lua::Boolean(false), Lua::String(self.lua.create_string(error.prefixed())?)]
                    .into_iter()
                    .collect()
            }
        })
    }

    fn answer(self: &Rc<Self>, values: Vec<Value>) -> Result<MultiValue> {
        self.outcome(Ok(values)).map_err(|cause| self.fault(&cause))
    }

    /// Text mode is forced for all but what was compiled into the binary: bytecode can break out of a VM.
    pub(super) fn compile(&self, source: &Source, path: &str, name: &str) -> Result<Lua> {
        let bytes = source
            .read(path)?
            .ok_or_else(|| error!(NotFound, "{} does not exist", source.root.describe(path)))?;
        let chunk = match shipped::bytecode(&bytes).filter(|_| !source::is_text(path)) {
            Some(bytecode) => self.lua.load(bytecode).set_mode(ChunkMode::Binary),
            None => {
                let text = without_bom(&String::from_utf8_lossy(&bytes)).to_owned();
                if source::is_text(path) {
                    return self
                        .lua
                        .create_string(text)
                        .map(Lua::String)
                        .map_err(|cause| self.fault(&cause));
                }
                self.lua.load(text).set_mode(ChunkMode::Text)
            }
        };
        chunk
            .set_name(format!("={name}"))
            .into_function()
            .map(Lua::Function)
            .map_err(|cause| self.fault(&cause))
    }
}

/// For the prelude to wrap.
pub(super) fn host_function(lua: &mlua::Lua, callback: Callback) -> mlua::Result<Function> {
    function(lua, move |vm, arguments: MultiValue| match callback.0.start(vm.export(arguments)?) {
        Reply::Now(values) => vm.answer(values?),
        Reply::Later(task) => {
            vm.waiting.set(Some(task));
            Ok([WAIT].into_iter().collect())
        }
    })
}

fn field(vm: &Rc<Vm>, (handle, key): (AnyUserData, String)) -> Result<MultiValue> {
    let handle = handle.borrow::<HostHandle>().map_err(|cause| vm.fault(&cause))?.0.clone();
    let value = vm.host.field(&handle, &key)?;
    let lasting = key == "id" || matches!(value, Value::Function(_) | Value::Handle(_));
    vm.answer(vec![value, lasting.into()])
}

fn keys(vm: &Rc<Vm>, handle: AnyUserData) -> Result<MultiValue> {
    let handle = handle.borrow::<HostHandle>().map_err(|cause| vm.fault(&cause))?.0.clone();
    let keys: crate::kernel::Fields =
        vm.host.keys(&handle).into_iter().map(|key| (key, true.into())).collect();
    vm.answer(vec![keys.into()])
}

fn find(vm: &Rc<Vm>, (name, from): (String, Option<String>)) -> Result<MultiValue> {
    vm.answer(vec![vm.source.find(&name, from.as_deref().unwrap_or(&vm.source.entry))?.into()])
}

fn load(vm: &Rc<Vm>, path: String) -> Result<MultiValue> {
    let module = match path.strip_prefix("@wrench/") {
        // Its frames count as the prelude's, so that a failed expectation is placed in the test.
        Some("testing") => {
            vm.compile(&Source::new(shipped::root("lua"), "", false), "testing.luau", "prelude")?
        }
        None if !path.starts_with('@') => vm.compile(&vm.source, &path, &path)?,
        name => return vm.answer(vec![vm.host.library(name.unwrap_or(&path))?]),
    };
    Ok([Lua::Boolean(true), module].into_iter().collect())
}

fn print(vm: &Rc<Vm>, line: mlua::LuaString) -> Result<MultiValue> {
    vm.host.print(&line.to_string_lossy());
    vm.answer(Vec::new())
}
