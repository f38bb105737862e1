//! Copies values into and out of a VM, within a budget: a small table can stand for a huge tree.

use std::{
    any::Any,
    cell::OnceCell,
    ffi::c_void,
    rc::{Rc, Weak},
};

use bytes::Bytes;
use mlua::{AnyUserData, LightUserData, MultiValue, Table, Value as Lua};

use super::{JsonText, machine::Machine};
use crate::kernel::{Fields, Result, Value, bail, error};

const MAX_DEPTH: usize = 100;
const MAX_NODES: usize = 500_000;
/// About what a part takes in the host, beyond its text.
const NODE_BYTES: usize = 128;
const MAX_BYTES: usize = 48 << 20;

pub(super) struct HostHandle(pub Rc<dyn Any>);

/// A value that stays in its VM while the host holds it. Another VM gets a copy.
struct Reference {
    owner: Weak<dyn Machine>,
    value: Lua,
}

/// A table that lives as long as the host holds this. It is for one VM, and is made when that first sees it.
#[derive(Default)]
pub struct LocalTable(OnceCell<Table>);

pub(super) struct Converter(pub Rc<dyn Machine>);

#[derive(Default)]
struct Size {
    nodes: usize,
    bytes: usize,
    /// The tables that are being copied, outermost first.
    open: Vec<*const c_void>,
}

impl Size {
    fn spend(&mut self, bytes: usize) -> Result<()> {
        self.nodes += 1;
        self.bytes += bytes;
        if self.nodes > MAX_NODES || self.bytes > MAX_BYTES {
            bail!(
                Limit,
                "a value that leaves a plugin has at most {MAX_NODES} parts and {} MB",
                MAX_BYTES >> 20
            );
        }
        Ok(())
    }
}

impl Converter {
    pub fn export(&self, values: impl IntoIterator<Item = Lua>) -> Result<Vec<Value>> {
        self.export_weighed(values).map(|(values, _)| values)
    }

    /// Also returns about how many bytes the copies take.
    pub fn export_weighed(
        &self,
        values: impl IntoIterator<Item = Lua>,
    ) -> Result<(Vec<Value>, usize)> {
        let mut size = Size::default();
        let values = values.into_iter().map(|value| self.export_one(value, &mut size));
        Ok((values.collect::<Result<_>>()?, size.bytes + size.nodes * NODE_BYTES))
    }

    /// Like `export`, but tables and strings are not copied.
    pub fn export_by_reference(&self, values: impl IntoIterator<Item = Lua>) -> Result<Vec<Value>> {
        let keep = |value: Lua| match value {
            Lua::Table(_) | Lua::String(_) | Lua::Buffer(_) | Lua::Thread(_) => {
                Ok(Value::Handle(Rc::new(Reference { owner: Rc::downgrade(&self.0), value })))
            }
            plain => self.export_one(plain, &mut Size::default()),
        };
        values.into_iter().map(keep).collect()
    }

    /// `true` and the values, or `false` and a message.
    pub fn outcome(&self, result: Result<Vec<Value>>) -> mlua::Result<MultiValue> {
        let imported = result.and_then(|values| {
            let imported = values.iter().map(|value| self.import(value));
            imported.collect::<mlua::Result<MultiValue>>().map_err(|cause| self.0.fault(&cause))
        });
        match imported {
            Ok(mut values) => {
                values.push_front(Lua::Boolean(true));
                Ok(values)
            }
            Err(error) => {
                let message = self.0.lua().create_string(error.prefixed())?;
                Ok(MultiValue::from_iter([Lua::Boolean(false), Lua::String(message)]))
            }
        }
    }

    fn export_one(&self, value: Lua, size: &mut Size) -> Result<Value> {
        size.spend(value.as_string().map_or(0, |text| text.as_bytes().len()))?;
        Ok(match value {
            Lua::Nil | Lua::LightUserData(_) => Value::Nil,
            Lua::Boolean(flag) => flag.into(),
            Lua::Integer(number) => number.into(),
            Lua::Number(number) => number.into(),
            Lua::String(text) => Bytes::copy_from_slice(&text.as_bytes()).into(),
            Lua::Function(function) => self.0.clone().export_function(function)?.into(),
            Lua::Table(table) => self.export_table(&table, size)?,
            other => {
                bail!(
                    Invalid,
                    "a {} cannot leave its plugin; pass a string or a table",
                    other.type_name()
                )
            }
        })
    }

    fn export_table(&self, table: &Table, size: &mut Size) -> Result<Value> {
        let meta = table.metatable();
        let handle = meta.as_ref().and_then(|meta| meta.raw_get::<AnyUserData>(1).ok());
        if let Some(Ok(handle)) = handle.as_ref().map(AnyUserData::borrow::<HostHandle>) {
            return Ok(Value::Handle(handle.0.clone()));
        }
        if size.open.contains(&table.to_pointer()) {
            bail!(Invalid, "a table that contains itself cannot leave its plugin");
        }
        if size.open.len() >= MAX_DEPTH {
            bail!(Limit, "tables are nested more than {MAX_DEPTH} deep");
        }
        size.open.push(table.to_pointer());
        let mut items = Vec::new();
        let mut fields = Fields::new();
        for pair in table.pairs::<Lua, Lua>() {
            let (key, value) = pair.map_err(|cause| self.0.fault(&cause))?;
            let value = self.export_one(value, size)?;
            match key {
                Lua::Integer(index) => items.push((index, value)),
                Lua::String(key) => {
                    size.spend(key.as_bytes().len())?;
                    fields.insert(key.to_string_lossy(), value);
                }
                other => {
                    bail!(
                        Invalid,
                        "a table with a {} as a key cannot leave its plugin",
                        other.type_name()
                    )
                }
            }
        }
        size.open.pop();
        items.sort_by_key(|(index, _)| *index);
        if let (Some(key), false) = (fields.keys().next(), items.is_empty()) {
            bail!(
                Invalid,
                "a table has both list items and keys (such as `{key}`); make it one or the other"
            );
        }
        if let Some((_, gap)) =
            items.iter().zip(1..).find(|((index, _), expected)| index != expected)
        {
            return Err(error!(
                Invalid,
                "a list has no item {gap}; fill the gap with json.null, or use strings as keys"
            ));
        }
        let is_list = !items.is_empty()
            || fields.is_empty() && meta.is_some_and(|meta| meta == self.0.prelude().array);
        Ok(if is_list {
            items.into_iter().map(|(_, value)| value).collect()
        } else {
            fields.into()
        })
    }

    pub fn import(&self, value: &Value) -> mlua::Result<Lua> {
        self.import_unlimited(value, false)
    }

    pub fn import_frozen(&self, value: &Value) -> mlua::Result<Lua> {
        self.import_unlimited(value, true)
    }

    /// Under a memory limit, mlua guards each write with a call of its own, which is slow. So
    /// the limit is lifted for the copy, which checks it after each value.
    fn import_unlimited(&self, value: &Value, freeze: bool) -> mlua::Result<Lua> {
        if matches!(value, Value::Nil | Value::Bool(_) | Value::Number(_) | Value::Text(_)) {
            return self.copy_in(value, freeze, usize::MAX);
        }
        let limit = self.0.lua().set_memory_limit(0)?;
        let copy = self.copy_in(value, freeze, limit).and_then(|copy| self.within(limit, copy));
        self.0.lua().set_memory_limit(limit).and(copy)
    }

    fn within(&self, limit: usize, copy: Lua) -> mlua::Result<Lua> {
        if self.0.lua().used_memory() > limit {
            Err(mlua::Error::MemoryError(String::new()))
        } else {
            Ok(copy)
        }
    }

    fn copy_in(&self, value: &Value, freeze: bool, limit: usize) -> mlua::Result<Lua> {
        let lua = self.0.lua();
        let inner = |value: &Value| {
            let copy = if value.is_nil() { Lua::NULL } else { self.copy_in(value, freeze, limit)? };
            self.within(limit, copy)
        };
        let table = match value {
            Value::Nil => return Ok(Lua::Nil),
            Value::Bool(flag) => return Ok(Lua::Boolean(*flag)),
            Value::Number(number) => return Ok(Lua::Number(*number)),
            Value::Text(bytes) => return lua.create_string(bytes).map(Lua::String),
            Value::Function(callback) => {
                return self.0.import_function(callback).map(Lua::Function);
            }
            Value::Handle(handle) => {
                return match handle.downcast_ref::<JsonText>() {
                    Some(json) => json.build(lua, &self.0.prelude().array, limit),
                    None => self.import_handle(handle),
                };
            }
            Value::Array(items) => {
                let table = lua.create_table_with_capacity(items.len(), 0)?;
                items.iter().try_for_each(|item| table.raw_push(inner(item)?))?;
                table.set_metatable(Some(self.0.prelude().array.clone()))?;
                table
            }
            Value::Object(fields) => {
                let table = lua.create_table_with_capacity(0, fields.len())?;
                fields
                    .iter()
                    .try_for_each(|(key, value)| table.raw_set(key.as_str(), inner(value)?))?;
                table
            }
        };
        table.set_readonly(freeze);
        Ok(Lua::Table(table))
    }

    /// A handle is the same table for as long as the plugin keeps it, so it can be compared and used as a key.
    fn import_handle(&self, handle: &Rc<dyn Any>) -> mlua::Result<Lua> {
        if let Some(reference) = handle.downcast_ref::<Reference>() {
            return self.import_reference(reference);
        }
        if let Some(LocalTable(table)) = handle.downcast_ref() {
            let fresh = self.0.lua().create_table()?;
            return Ok(Lua::Table(table.get_or_init(|| fresh).clone()));
        }
        let prelude = self.0.prelude();
        let key = LightUserData(Rc::as_ptr(handle).cast_mut().cast());
        if let known @ Lua::Table(_) = prelude.handles.raw_get(key)? {
            return Ok(known);
        }
        let proxy: Lua = prelude.proxy.call((
            self.0.lua().create_any_userdata(HostHandle(handle.clone()))?,
            self.0.host().name(handle),
        ))?;
        prelude.handles.raw_set(key, &proxy)?;
        Ok(proxy)
    }

    fn import_reference(&self, reference: &Reference) -> mlua::Result<Lua> {
        let Some(owner) = reference.owner.upgrade() else {
            return Err(mlua::Error::runtime("gone: the plugin that made this value was unloaded"));
        };
        if Rc::ptr_eq(&owner, &self.0) {
            return Ok(reference.value.clone());
        }
        let copy = Self(owner).export_one(reference.value.clone(), &mut Size::default());
        self.import(&copy.map_err(|error| mlua::Error::runtime(error.prefixed()))?)
    }
}
