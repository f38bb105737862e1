//! A tool, as a plugin registers it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::schema::Schema;
use crate::{
    kernel::{Callback, Entry, Fields, Origin, Result, Value, bail, object, within},
    session::ToolSchema,
};

const MAX_DESCRIPTION: usize = 32 << 10;
const MAX_PARTS: usize = 100;
const QUERY_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolSpec {
    pub name: String,
    description: String,
    #[serde(default)]
    parameters: Value,
    #[serde(default)]
    read_only: Value,
    prepare: Option<Callback>,
    split: Option<Callback>,
    touches: Option<Callback>,
    diff: Option<Callback>,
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
    prepare: Option<Callback>,
    split: Option<Callback>,
    touches: Option<Callback>,
    diff: Option<Callback>,
}

/// What a tool declares that a call would touch.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Touches {
    pub reads: Vec<String>,
    pub writes: Vec<String>,
    pub commands: Vec<String>,
}

/// The arguments that will run, and what to tell the caller of them.
pub(super) struct Prepared {
    pub args: Value,
    pub note: Option<String>,
}

impl Tool {
    pub fn new(spec: ToolSpec) -> Result<Self> {
        let ToolSpec {
            name,
            description,
            parameters,
            read_only,
            prepare,
            split,
            touches,
            diff,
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
        Ok(Self {
            description,
            schema,
            deferred,
            parallel,
            keep_nulls,
            meta,
            run,
            read_only,
            prepare,
            split,
            touches,
            diff,
        })
    }

    pub(super) async fn prepare(&self, args: &Value) -> Result<Prepared> {
        let unchanged = Prepared { args: args.clone(), note: None };
        let Some(prepare) = &self.prepare else { return Ok(unchanged) };
        let call = Origin::current().in_query().run(prepare.call_many(vec![args.clone()]));
        let mut returned = within(QUERY_TIMEOUT, call).await?.into_iter();
        let Some(args) = returned.next().filter(|args| !args.is_nil()) else {
            return Ok(unchanged);
        };
        let mut args = args.to_json().map_err(|error| error.within("prepare"))?;
        self.schema.conform(&mut args, self.keep_nulls);
        let note = returned.next().and_then(|note| Some(note.as_text()?.into_owned()));
        Ok(Prepared { args: Value::from_json(args, self.keep_nulls), note })
    }

    /// The arguments of the simpler calls that this one amounts to. Empty if it is not split.
    pub(super) async fn split(&self, args: &Value) -> Result<Vec<Value>> {
        let Some(split) = &self.split else { return Ok(Vec::new()) };
        let parts: Option<Vec<Fields>> =
            query(split, args).await?.decode().map_err(|error| error.within("split"))?;
        let parts = parts.unwrap_or_default();
        if parts.len() > MAX_PARTS {
            bail!(Limit, "a call has at most {MAX_PARTS} parts; make several calls");
        }
        Ok(parts.into_iter().map(Value::from).collect())
    }

    pub(super) async fn is_read_only(&self, args: &Value) -> Result<bool> {
        match &self.read_only {
            Value::Function(decide) => Ok(query(decide, args).await?.is_true()),
            flag => Ok(flag.is_true()),
        }
    }

    /// None if the tool does not say.
    pub(super) async fn touches(&self, args: &Value) -> Result<Option<Touches>> {
        let Some(declare) = &self.touches else { return Ok(None) };
        query(declare, args).await?.decode().map_err(|error| error.within("touches"))
    }

    /// What a call would change, if the tool can tell.
    pub(super) async fn diff(&self, args: &Value) -> Option<String> {
        let diff = query(self.diff.as_ref()?, args).await.ok()?;
        diff.as_text().map(|diff| diff.into_owned()).filter(|diff| diff.starts_with("@@ -"))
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

/// These functions run before the gate, so they may change nothing.
async fn query(function: &Callback, args: &Value) -> Result<Value> {
    let call = Origin::current().in_query().run(function.call(vec![args.clone()]));
    within(QUERY_TIMEOUT, call).await
}
