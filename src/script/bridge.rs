//! The few Rust functions that lua/prelude.luau is built on.

use std::{
    any::Any,
    rc::{Rc, Weak},
};

use mlua::{
    AnyUserData, FromLuaMulti, Function, LightUserData, MultiValue, Table, Value as Lua,
    chunk::ChunkMode,
};

use super::{
    Source,
    convert::{Converter, HostHandle},
    embedded,
    machine::{Machine, Prelude},
    shipped, source, stretch,
};
use crate::kernel::{Callable, Callback, Fields, Reply, Result, Value, error, holding, text};

/// Arguments smaller than this are not worth counting.
const FREE_BYTES: usize = 4 << 10;
const WAIT: Lua = Lua::LightUserData(LightUserData(std::ptr::dangling_mut()));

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
    host.raw_set("search", lua.create_function(search)?)?;
    host.raw_set("print", function(lua, print)?)?;
    let bytecode = embedded::file("lua/prelude.luau").map_or(&[][..], |file| file.bytecode);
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
    body: impl Fn(&Converter, A) -> Result<MultiValue> + 'static,
) -> mlua::Result<Function> {
    lua.create_function(move |lua, arguments: MultiValue| {
        let vm = lua.app_data_ref::<Weak<dyn Machine>>().and_then(|vm| vm.upgrade());
        let vm = Converter(vm.ok_or_else(|| mlua::Error::runtime("the plugin is gone"))?);
        let arguments =
            A::from_lua_multi(arguments, lua).map_err(|_| error!(Invalid, "expected a string"));
        arguments.and_then(|arguments| body(&vm, arguments)).or_else(|error| vm.outcome(Err(error)))
    })
}

fn answer(vm: &Converter, values: Vec<Value>) -> Result<MultiValue> {
    vm.outcome(Ok(values)).map_err(|cause| vm.0.fault(&cause))
}

/// A function for a Lua file, and a string for a text file.
///
/// Text mode is forced for all but what was compiled into the binary: bytecode can break out of a VM.
pub(super) fn compile(vm: &dyn Machine, source: &Source, path: &str, name: &str) -> Result<Lua> {
    let missing = || error!(NotFound, "{} does not exist", source.root.describe(path));
    let bytes = source.read(path)?.ok_or_else(missing)?;
    let text = || text::decode(&bytes).map_err(|error| error.at(name));
    if source::is_text(path) {
        return vm.lua().create_string(text()?).map(Lua::String).map_err(|cause| vm.fault(&cause));
    }
    let chunk = match embedded::bytecode(&bytes) {
        Some(bytecode) => vm.lua().load(bytecode).set_mode(ChunkMode::Binary),
        None => vm.lua().load(text()?).set_mode(ChunkMode::Text),
    };
    let function = chunk.set_name(format!("={name}")).into_function();
    function.map(Lua::Function).map_err(|cause| vm.fault(&cause))
}

struct KeepsArguments(Callback);

impl Callable for KeepsArguments {
    fn start(&self, arguments: Vec<Value>) -> Reply {
        self.0.0.start(arguments)
    }
}

/// For a host function that only stores its arguments: they stay in the caller's VM, and count towards its memory.
pub fn keeping_arguments(callback: Callback) -> Callback {
    Callback::new(KeepsArguments(callback))
}

/// For the prelude to wrap.
pub(super) fn host_function(lua: &mlua::Lua, callback: Callback) -> mlua::Result<Function> {
    let keeps = (&*callback.0 as &dyn Any).is::<KeepsArguments>();
    function(lua, move |vm, arguments: MultiValue| {
        let (arguments, bytes) = if keeps {
            (vm.export_by_reference(arguments)?, 0)
        } else {
            vm.export_weighed(arguments)?
        };
        // The arguments count against the plugin for as long as the call, or anything that it registers, lasts.
        let charge = if bytes > FREE_BYTES { stretch::charge(bytes)?.map(Rc::new) } else { None };
        let start = || callback.0.start(arguments);
        let reply = match &charge {
            Some(charge) => holding(charge.clone(), start),
            None => start(),
        };
        match reply {
            Reply::Now(values) => answer(vm, values?),
            Reply::Later(task) => {
                vm.0.wait_for(Box::pin(async move {
                    let _charge = charge;
                    task.await
                }));
                Ok(MultiValue::from_iter([WAIT]))
            }
        }
    })
}

fn handle_of(vm: &Converter, handle: &AnyUserData) -> Result<Rc<dyn Any>> {
    Ok(handle.borrow::<HostHandle>().map_err(|cause| vm.0.fault(&cause))?.0.clone())
}

fn field(vm: &Converter, (handle, key): (AnyUserData, String)) -> Result<MultiValue> {
    let value = vm.0.host().field(&handle_of(vm, &handle)?, &key)?;
    let lasting = key == "id" || matches!(value, Value::Function(_) | Value::Handle(_));
    answer(vm, vec![value, lasting.into()])
}

fn keys(vm: &Converter, handle: AnyUserData) -> Result<MultiValue> {
    let keys = vm.0.host().keys(&handle_of(vm, &handle)?);
    let keys: Fields = keys.into_iter().map(|key| (key, true.into())).collect();
    answer(vm, vec![keys.into()])
}

fn find(vm: &Converter, (name, from): (String, Option<String>)) -> Result<MultiValue> {
    let source = vm.0.source();
    answer(vm, vec![source.find(&name, from.as_deref().unwrap_or(&source.entry))?.into()])
}

fn load(vm: &Converter, path: String) -> Result<MultiValue> {
    let module = match path.strip_prefix("@wrench/") {
        // Its frames count as the prelude's, so that a failed expectation is placed in the test.
        Some("testing") => {
            let source = Source::new(shipped::root("lua"), "", false);
            compile(&*vm.0, &source, "testing.luau", "prelude")?
        }
        None if !path.starts_with('@') => compile(&*vm.0, vm.0.source(), &path, &path)?,
        name => return answer(vm, vec![vm.0.host().library(name.unwrap_or(&path))?]),
    };
    Ok(MultiValue::from_iter([Lua::Boolean(true), module]))
}

fn print(vm: &Converter, line: mlua::LuaString) -> Result<MultiValue> {
    vm.0.host().print(&line.to_string_lossy());
    answer(vm, Vec::new())
}

/// Where `needle` next starts, counted from 1. Luau's own search can take time in the product of the lengths.
fn search(
    _: &mlua::Lua,
    (text, needle, from): (mlua::LuaString, mlua::LuaString, usize),
) -> mlua::Result<Option<usize>> {
    let text = text.as_bytes();
    let rest = text.get(from.saturating_sub(1)..);
    Ok(rest.and_then(|rest| memchr::memmem::find(rest, &needle.as_bytes())).map(|at| at + from))
}
