//! Decodes JSON straight into a VM, so that all of it counts against the plugin's memory as it grows.

use std::{cell::RefCell, fmt};

use mlua::{Table, Value as Lua};
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::stretch::checkpoint;

/// As a `Value::Handle`, it reaches a plugin as the value that it spells.
pub struct JsonText {
    pub text: String,
    pub keep_nulls: bool,
}

struct Builder<'a> {
    lua: &'a mlua::Lua,
    array: &'a Table,
    keep_nulls: bool,
    memory_limit: usize,
    /// Serde's errors are only text.
    failure: RefCell<Option<mlua::Error>>,
}

impl JsonText {
    /// `array` is the metatable that marks lists.
    pub(super) fn build(
        &self,
        lua: &mlua::Lua,
        array: &Table,
        memory_limit: usize,
    ) -> mlua::Result<Lua> {
        let builder = Builder {
            lua,
            array,
            keep_nulls: self.keep_nulls,
            memory_limit,
            failure: RefCell::default(),
        };
        let mut parser = serde_json::Deserializer::from_str(&self.text);
        match (&builder).deserialize(&mut parser).and_then(|value| parser.end().map(|()| value)) {
            Ok(value) => Ok(if value.is_null() { Lua::Nil } else { value }),
            Err(cause) => {
                let malformed = || mlua::Error::runtime(format!("invalid: not JSON: {cause}"));
                Err(builder.failure.take().unwrap_or_else(malformed))
            }
        }
    }
}

impl Builder<'_> {
    fn checked<T, E: de::Error>(&self, made: mlua::Result<T>) -> Result<T, E> {
        let failure = match (made, checkpoint()) {
            (Err(failure), _) => failure,
            (_, Err(stop)) => mlua::Error::runtime(stop.prefixed()),
            _ if self.lua.used_memory() > self.memory_limit => {
                mlua::Error::MemoryError(String::new())
            }
            (Ok(made), Ok(())) => return Ok(made),
        };
        self.failure.replace(Some(failure));
        Err(E::custom("stopped"))
    }
}

impl<'de> DeserializeSeed<'de> for &Builder<'_> {
    type Value = Lua;

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<Lua, D::Error> {
        source.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &Builder<'_> {
    type Value = Lua;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("JSON")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Lua, E> {
        Ok(Lua::NULL)
    }

    fn visit_bool<E: de::Error>(self, flag: bool) -> Result<Lua, E> {
        Ok(Lua::Boolean(flag))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Lua, E> {
        Ok(Lua::Number(number as f64))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Lua, E> {
        Ok(Lua::Number(number as f64))
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Lua, E> {
        Ok(Lua::Number(number))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Lua, E> {
        self.checked(self.lua.create_string(text).map(Lua::String))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Lua, A::Error> {
        let table = self.checked(self.lua.create_table())?;
        while let Some(item) = items.next_element_seed(self)? {
            self.checked(table.raw_push(item))?;
        }
        self.checked(table.set_metatable(Some(self.array.clone())))?;
        Ok(Lua::Table(table))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Lua, A::Error> {
        let table = self.checked(self.lua.create_table())?;
        while let Some((key, value)) = fields.next_entry_seed(self, self)? {
            let value = if value.is_null() && !self.keep_nulls { Lua::Nil } else { value };
            self.checked(table.raw_set(key, value))?;
        }
        Ok(Lua::Table(table))
    }
}
