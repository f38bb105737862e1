//! Reads a `Value` into any `Deserialize` type, with errors that name the field and the nearest key.

use std::{cell::Cell, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Unexpected, Visitor},
};

use super::{Callback, Error, Result, Value, error, text::suggest};

impl Value {
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(self)
    }
}

impl de::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        error!(Invalid, "{message}")
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        let expected = match expected.to_string().as_str() {
            "f64" | "i32" | "i64" => "a number".to_owned(),
            "u16" | "u32" | "u64" | "usize" => "a whole number".to_owned(),
            "a sequence" => "a list".to_owned(),
            "path string" | "byte array" => "a string".to_owned(),
            name if name == "a map" || name.starts_with("struct ") => "a table".to_owned(),
            other => other.to_owned(),
        };
        match found {
            Unexpected::Unit => error!(Invalid, "expected {expected}, got nil"),
            Unexpected::Map => error!(Invalid, "expected {expected}, got a table"),
            Unexpected::Seq => error!(Invalid, "expected {expected}, got a list"),
            _ => error!(Invalid, "expected {expected}, got {found}"),
        }
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        let error = error!(Invalid, "unknown key `{key}`{}", suggest(key, known));
        Error { key: Some(key.into()), ..error }
    }

    fn unknown_variant(word: &str, known: &'static [&'static str]) -> Self {
        error!(Invalid, "`{word}` is not one of {}", known.join(", "))
    }

    fn missing_field(key: &'static str) -> Self {
        error!(Invalid, "the key `{key}` is missing")
    }
}

// Serde's data model has no functions or handles, so a whole `Value` is handed over beside it.
const WHOLE: &str = "wrench::Value";

thread_local! {
    static HANDED: Cell<Option<Value>> = const { Cell::new(None) };
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_unit_struct(WHOLE, de::IgnoredAny)?;
        HANDED.take().ok_or_else(|| de::Error::custom("not a plugin's value"))
    }
}

impl<'de> Deserialize<'de> for Callback {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        match Value::deserialize(source)? {
            Value::Function(callback) => Ok(callback),
            other => {
                Err(de::Error::invalid_type(Unexpected::Other(other.type_name()), &"a function"))
            }
        }
    }
}

impl<'de> Deserializer<'de> for &Value {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self {
            Value::Nil => visitor.visit_unit(),
            Value::Bool(flag) => visitor.visit_bool(*flag),
            Value::Number(number) => match self.as_integer() {
                Some(integer) => visitor.visit_i64(integer),
                None => visitor.visit_f64(*number),
            },
            Value::Text(bytes) => visitor.visit_str(&String::from_utf8_lossy(bytes)),
            Value::Array(items) => visitor.visit_seq(Items::new(items, items.len(), "item")),
            Value::Object(fields) => visitor.visit_map(Pairs { rest: fields.iter(), last: None }),
            _ => Err(de::Error::invalid_type(Unexpected::Other(self.type_name()), &visitor)),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.is_nil() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self {
            Value::Text(bytes) => visitor.visit_bytes(bytes),
            _ => Err(de::Error::invalid_type(Unexpected::Other(self.type_name()), &"a string")),
        }
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_bytes(visitor)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self {
            Value::Object(fields) if fields.is_empty() => visitor.visit_seq(Items::new(&[], 0, "")),
            _ => self.deserialize_any(visitor),
        }
    }

    /// A tuple is a list of arguments, in which the missing ones are nil.
    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value> {
        match self {
            Value::Array(items) => visitor.visit_seq(Items::new(items, length, "argument")),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        match self {
            Value::Array(_) => Err(de::Error::invalid_type(Unexpected::Seq, &"a table with keys")),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, name: &str, visitor: V) -> Result<V::Value> {
        HANDED.set((name == WHOLE).then(|| self.clone()));
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        words: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        match self.as_text() {
            Some(word) => visitor.visit_enum(word.into_owned().into_deserializer()),
            None => Err(error!(Invalid, "expected one of {}", words.join(", "))),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string tuple_struct map identifier
    }
}

struct Items<'a> {
    items: &'a [Value],
    positions: std::ops::Range<usize>,
    noun: &'static str,
}

impl<'a> Items<'a> {
    fn new(items: &'a [Value], length: usize, noun: &'static str) -> Self {
        Self { items, positions: 0..length, noun }
    }
}

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        let Some(index) = self.positions.next() else { return Ok(None) };
        let item = seed.deserialize(self.items.get(index).unwrap_or(&Value::Nil));
        item.map(Some).map_err(|error| error.within(format_args!("{} {}", self.noun, index + 1)))
    }
}

struct Pairs<'a> {
    rest: std::collections::btree_map::Iter<'a, String, Value>,
    last: Option<(&'a String, &'a Value)>,
}

impl<'de> de::MapAccess<'de> for Pairs<'_> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        self.last = self.rest.next();
        self.last.map(|(key, _)| seed.deserialize(key.as_str().into_deserializer())).transpose()
    }

    fn next_value_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<T::Value> {
        let (key, value) = self.last.ok_or_else(|| error!(Invalid, "a value has no key"))?;
        seed.deserialize(value).map_err(|error| error.within(key))
    }
}
