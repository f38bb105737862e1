//! A tool, as a plugin registers it.

use serde::Deserialize;

use super::schema::Schema;
use crate::{
    kernel::{Callback, Entry, Origin, Phase, Result, Value, bail, object},
    session::ToolSchema,
};

const MAX_DESCRIPTION: usize = 32 << 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolSpec {
    pub name: String,
    description: String,
    #[serde(default)]
    parameters: Value,
    #[serde(default)]
    read_only: Value,
    #[serde(default)]
    parallel: bool,
    #[serde(default)]
    deferred: bool,
    #[serde(default)]
    keep_nulls: bool,
    #[serde(default)]
    meta: Value,
    #[serde(default)]
    pub fallback: bool,
    run: Callback,
}

pub struct Tool {
    pub description: String,
    pub schema: Schema,
    pub deferred: bool,
    pub(super) parallel: bool,
    pub(super) keep_nulls: bool,
    pub(super) meta: Value,
    pub(super) run: Callback,
    read_only: Value,
}

impl Tool {
    pub fn new(spec: ToolSpec) -> Result<Self> {
        let ToolSpec {
            name,
            description,
            parameters,
            read_only,
            parallel,
            deferred,
            keep_nulls,
            meta,
            run,
            ..
        } = spec;
        let is_sign = |it: char| it.is_ascii_alphanumeric() || it == '_' || it == '-';
        if name.len() > 64
            || !name.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_')
            || !name.chars().all(is_sign)
        {
            bail!(
                Invalid,
                "a tool's name starts with a letter, and has at most 64 letters, digits, `_` and `-`"
            );
        }
        if description.len() > MAX_DESCRIPTION {
            bail!(Limit, "a tool's description is at most {} KB", MAX_DESCRIPTION >> 10);
        }
        if !matches!(read_only, Value::Nil | Value::Bool(_) | Value::Function(_)) {
            bail!(
                Invalid,
                "read_only: expected a boolean or a function, got {}",
                read_only.type_name()
            );
        }
        let meta = if meta.is_nil() {
            object! {}
        } else {
            meta.to_json().map_err(|error| error.within("meta"))?.into()
        };
        let schema = Schema::of_object(&parameters).map_err(|error| error.within("parameters"))?;
        Ok(Self { description, schema, deferred, parallel, keep_nulls, meta, run, read_only })
    }

    pub(super) async fn is_read_only(&self, args: &Value) -> Result<bool> {
        let Value::Function(decide) = &self.read_only else { return Ok(self.read_only.is_true()) };
        // It runs before the gate, so it may change nothing.
        let origin = Origin { read_only: true, phase: Some(Phase::Guard), ..Origin::current() };
        Ok(origin.run(decide.call(vec![args.clone()])).await?.is_true())
    }

    pub(super) fn schema_of(entry: &Entry<Self>) -> ToolSchema {
        ToolSchema {
            name: entry.name.clone(),
            description: entry.description.clone(),
            parameters: entry.schema.json.clone(),
        }
    }

    pub(super) fn fits(
        entry: &Entry<Self>,
        ToolSchema { name, description, parameters }: &ToolSchema,
    ) -> bool {
        (name, description, parameters) == (&entry.name, &entry.description, &entry.schema.json)
    }

    pub fn info(entry: &Entry<Self>) -> Value {
        Self::summary(entry).merged(&object! { "parameters": entry.schema.json.clone() })
    }

    pub fn summary(entry: &Entry<Self>) -> Value {
        object! {
            "name": entry.name.as_str(),
            "description": entry.description.as_str(),
            "plugin": &*entry.scope.owner,
            "read_only": entry.read_only.is_true(),
            "deferred": entry.deferred,
            "meta": entry.meta.clone(),
        }
    }
}
