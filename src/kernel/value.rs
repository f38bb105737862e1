//! What passes between plugins and the host: JSON's shapes, plus bytes, functions and handles.

use std::{any::Any, borrow::Cow, collections::BTreeMap, path::Path, rc::Rc};

use bytes::Bytes;
use futures_util::future::LocalBoxFuture;
use serde::Serialize;

use super::{Result, bail};

pub type Json = serde_json::Value;
pub type Fields = BTreeMap<String, Value>;

#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Nil,
    Bool(bool),
    Number(f64),
    Text(Bytes),
    Array(Rc<Vec<Value>>),
    Object(Rc<Fields>),
    Function(Callback),
    /// A live object of the host, whose fields depend on who looks.
    Handle(Rc<dyn Any>),
}

/// Doubles hold every integer up to here.
const EXACT: f64 = 9_007_199_254_740_992.0;

impl Value {
    pub fn is_nil(&self) -> bool {
        matches!(self, Self::Nil)
    }

    pub fn is_true(&self) -> bool {
        matches!(self, Self::Bool(true))
    }

    pub fn get(&self, key: &str) -> &Value {
        match self {
            Self::Object(fields) => fields.get(key).unwrap_or(&Self::Nil),
            _ => &Self::Nil,
        }
    }

    pub fn as_text(&self) -> Option<Cow<'_, str>> {
        match self {
            Self::Text(bytes) => Some(String::from_utf8_lossy(bytes)),
            _ => None,
        }
    }

    pub fn as_handle<T: 'static>(&self) -> Option<Rc<T>> {
        match self {
            Self::Handle(handle) => handle.clone().downcast().ok(),
            _ => None,
        }
    }

    pub(super) fn as_integer(&self) -> Option<i64> {
        match self {
            Self::Number(n) if n.fract() == 0.0 && n.abs() <= EXACT => Some(*n as i64),
            _ => None,
        }
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Nil => "nil",
            Self::Bool(_) => "a boolean",
            Self::Number(_) => "a number",
            Self::Text(_) => "a string",
            Self::Array(_) => "a list",
            Self::Object(_) => "a table",
            Self::Function(_) => "a function",
            Self::Handle(_) => "a handle",
        }
    }

    /// This object, with the fields of `changes` set.
    pub fn merged(mut self, changes: &Value) -> Value {
        if let (Self::Object(fields), Self::Object(changes)) = (&mut self, changes) {
            Rc::make_mut(fields).extend(changes.iter().map(|(k, v)| (k.clone(), v.clone())));
        }
        self
    }

    pub fn of(data: &impl Serialize) -> Value {
        serde_json::to_value(data).map(Value::from).unwrap_or_default()
    }

    /// Nulls in objects are left out, unless `keep_nulls`.
    pub fn from_json(json: Json, keep_nulls: bool) -> Value {
        let convert = |json| Self::from_json(json, keep_nulls);
        match json {
            Json::Null => Self::Nil,
            Json::Bool(flag) => flag.into(),
            Json::Number(number) => number.as_f64().into(),
            Json::String(text) => text.into(),
            Json::Array(items) => items.into_iter().map(convert).collect(),
            Json::Object(fields) => {
                let kept = fields.into_iter().filter(|(_, json)| keep_nulls || !json.is_null());
                Self::Object(Rc::new(kept.map(|(key, json)| (key, convert(json))).collect()))
            }
        }
    }

    /// The first integer in `json` that a double would round.
    pub fn inexact_integer(json: &Json) -> Option<i128> {
        match json {
            Json::Number(number) => number.as_i128().filter(|it| *it as f64 as i128 != *it),
            Json::Array(items) => items.iter().find_map(Self::inexact_integer),
            Json::Object(fields) => fields.values().find_map(Self::inexact_integer),
            _ => None,
        }
    }

    /// Dates become strings.
    pub fn from_toml(toml: toml::Value) -> Value {
        match toml {
            toml::Value::Datetime(date) => date.to_string().into(),
            toml::Value::Array(items) => items.into_iter().map(Self::from_toml).collect(),
            toml::Value::Table(table) => table
                .into_iter()
                .map(|(key, it)| (key, Self::from_toml(it)))
                .collect::<Fields>()
                .into(),
            scalar => Self::of(&scalar),
        }
    }

    pub fn to_json(&self) -> Result<Json> {
        Ok(match self {
            Self::Nil => Json::Null,
            Self::Bool(flag) => Json::Bool(*flag),
            Self::Number(number) if !number.is_finite() => {
                bail!(Invalid, "{number} is not a number that JSON can hold")
            }
            Self::Number(number) => self.as_integer().map_or((*number).into(), Json::from),
            Self::Text(bytes) => String::from_utf8_lossy(bytes).into(),
            Self::Array(items) => items.iter().map(Self::to_json).collect::<Result<_>>()?,
            Self::Object(fields) => fields
                .iter()
                .map(|(key, value)| Ok((key.clone(), value.to_json().map_err(|e| e.within(key))?)))
                .collect::<Result<_>>()?,
            Self::Function(_) | Self::Handle(_) => {
                bail!(Invalid, "{} cannot be written as JSON", self.type_name())
            }
        })
    }
}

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

/// A function of the host or of a plugin, which either side can call.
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

macro_rules! conversions {
    ($($from:ty => |$it:pat_param| $value:expr,)*) => {
        $(impl From<$from> for Value {
            fn from($it: $from) -> Self {
                $value
            }
        })*
    };
}

conversions! {
    () => |()| Self::Nil,
    bool => |flag| Self::Bool(flag),
    f64 => |number| Self::Number(number),
    i32 => |number| Self::Number(number.into()),
    u32 => |number| Self::Number(number.into()),
    i64 => |number| Self::Number(number as f64),
    u64 => |number| Self::Number(number as f64),
    usize => |number| Self::Number(number as f64),
    Bytes => |bytes| Self::Text(bytes),
    Vec<u8> => |bytes| Self::Text(bytes.into()),
    String => |text| Self::Text(text.into()),
    &str => |text| text.to_owned().into(),
    &Path => |path| path.as_os_str().as_encoded_bytes().to_vec().into(),
    Callback => |callback| Self::Function(callback),
    Fields => |fields| Self::Object(Rc::new(fields)),
    Json => |json| Self::from_json(json, false),
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(option: Option<T>) -> Self {
        option.map_or(Self::Nil, Into::into)
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::Array(Rc::new(items.into_iter().map(Into::into).collect()))
    }
}

/// Builds an object, leaving out the fields that are nil.
macro_rules! object {
    ($($key:literal: $value:expr),* $(,)?) => {{
        let mut fields = $crate::kernel::Fields::from([
            $(($key.to_owned(), $crate::kernel::Value::from($value))),*
        ]);
        fields.retain(|_, value| !value.is_nil());
        $crate::kernel::Value::from(fields)
    }};
}

pub(crate) use object;
