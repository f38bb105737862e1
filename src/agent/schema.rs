//! JSON Schemas as plugins write them, and checks against them.

use std::cell::OnceCell;

use jsonschema::{Validator, error::ValidationErrorKind};
use serde_json::json;

use crate::kernel::{Json, Result, Value, bail, error, text};

const MAX_BYTES: usize = 256 << 10;

pub struct Schema {
    pub json: Json,
    /// Made on first use, which start-up is spared.
    validator: OnceCell<Result<Validator>>,
}

impl Schema {
    /// `value` may be nil, for an object with no properties.
    pub fn of_object(value: &Value) -> Result<Self> {
        let mut json = if value.is_nil() { json!({}) } else { value.to_json()? };
        restore_lists(&mut json);
        let Some(root) = json.as_object_mut() else {
            bail!(Invalid, "a schema is a table, not {}", value.type_name())
        };
        let shape = "write { type = \"object\", properties = { ... } }";
        let is_stray = |(key, it): (&String, &Json)| {
            it.get("type").is_some() && !key.starts_with('$') && !key.ends_with("roperties")
        };
        if !root.contains_key("type") && root.iter().any(is_stray) {
            bail!(Invalid, "the properties stand at the top of the schema; {shape}");
        }
        if root.entry("type").or_insert("object".into()) != "object" {
            bail!(Invalid, "the schema must describe an object; {shape}");
        }
        if json.to_string().len() > MAX_BYTES {
            bail!(Limit, "a schema is at most {} KB", MAX_BYTES >> 10);
        }
        Ok(Self { json, validator: OnceCell::new() })
    }

    pub fn compile(&self) -> Result<&Validator> {
        let build = || {
            let built = jsonschema::options()
                .with_pattern_options(jsonschema::PatternOptions::regex())
                .build(&self.json);
            built.map_err(|it| {
                error!(
                    Invalid,
                    "not a valid JSON Schema at `{}`: {}",
                    it.instance_path(),
                    text::excerpt(&it.to_string(), 300)
                )
            })
        };
        self.validator.get_or_init(build).as_ref().map_err(Clone::clone)
    }

    /// Settles what Lua and models leave unclear: an empty table may be a list, and null is absent, unless
    /// it is to be kept and the schema allows it.
    pub fn conform(&self, instance: &mut Json, keep_nulls: bool) {
        conform(instance, &self.json, keep_nulls);
    }

    pub fn accepts(&self, instance: &Json) -> bool {
        self.compile().is_ok_and(|validator| validator.is_valid(instance))
    }

    pub fn check(&self, instance: &Json) -> Result<()> {
        let describe = |fault: jsonschema::ValidationError<'_>| {
            let path = fault.instance_path().as_str().trim_start_matches('/').replace('/', ".");
            let mut message = text::excerpt(&fault.to_string(), 300);
            if let (ValidationErrorKind::Required { property }, Some(given)) =
                (fault.kind(), fault.instance().as_object())
            {
                let unknown = given.keys().filter(|key| self.json["properties"].get(key).is_none());
                let slip = property.as_str().and_then(|property| text::nearest(property, unknown));
                message.extend(slip.map(|slip| format!(" (you wrote `{slip}`)")));
            }
            if path.is_empty() { message } else { format!("{path}: {message}") }
        };
        let faults: Vec<String> =
            self.compile()?.iter_errors(instance).take(5).map(describe).collect();
        if faults.is_empty() { Ok(()) } else { bail!(Invalid, "{}", faults.join("; ")) }
    }
}

fn is_empty_object(json: &Json) -> bool {
    json.as_object().is_some_and(serde_json::Map::is_empty)
}

fn restore_lists(schema: &mut Json) {
    let is_list = schema["type"] == "array";
    for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
        match (keyword.as_str(), value) {
            ("required" | "enum" | "examples", value) if is_empty_object(value) => {
                *value = json!([])
            }
            ("default", value) if is_list && is_empty_object(value) => *value = json!([]),
            ("properties" | "patternProperties" | "$defs" | "definitions", Json::Object(named)) => {
                named.values_mut().for_each(restore_lists);
            }
            ("oneOf" | "anyOf" | "allOf" | "prefixItems", Json::Array(branches)) => {
                branches.iter_mut().for_each(restore_lists)
            }
            ("items" | "additionalProperties" | "not", inner) => restore_lists(inner),
            _ => {}
        }
    }
}

fn allows_null(schema: &Json) -> bool {
    match (&schema["type"], schema["anyOf"].as_array().or(schema["oneOf"].as_array())) {
        (Json::Array(kinds), _) => kinds.iter().any(|kind| kind == "null"),
        (Json::Null, Some(branches)) => branches.iter().any(allows_null),
        (Json::Null, None) => schema != false && schema.get("$ref").is_none(),
        (kind, _) => kind == "null",
    }
}

fn conform(instance: &mut Json, schema: &Json, keep_nulls: bool) {
    let of = |key: &str| schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]);
    match instance {
        Json::Object(fields) if fields.is_empty() && schema["type"] == "array" => {
            *instance = json!([])
        }
        Json::Object(fields) => {
            fields.retain(|key, value| !value.is_null() || keep_nulls && allows_null(of(key)));
            fields.iter_mut().for_each(|(key, value)| conform(value, of(key), keep_nulls));
        }
        Json::Array(items) => {
            items.iter_mut().for_each(|item| conform(item, &schema["items"], keep_nulls))
        }
        _ => {}
    }
}
