//! Rewrites a tool's schema into the subset that every provider accepts. One refused schema would
//! fail the whole request; the arguments are still checked against the original.

use serde_json::{Map, json};

use crate::kernel::Json;

/// Bounds what references, which may be cyclic, can expand to.
const MAX_INLINED: usize = 200;
const MAX_DEPTH: usize = 16;
const COMBINATORS: [&str; 3] = ["oneOf", "anyOf", "allOf"];
/// What a model needs in order to write arguments at all.
const ESSENTIAL: [&str; 5] = ["type", "properties", "required", "items", "description"];

struct Rewriter<'a> {
    root: &'a Json,
    dropped: &'a [String],
    inlined: usize,
}

pub fn portable(schema: &Json, dropped: &[String]) -> Json {
    let mut rewriter = Rewriter { root: schema, dropped, inlined: 0 };
    let mut root = rewriter.node(schema, 0);
    let mut properties =
        root.get("properties").and_then(Json::as_object).cloned().unwrap_or_default();
    for branches in COMBINATORS.map(|name| root.shift_remove(name)).into_iter().flatten() {
        let branches = branches.as_array().into_iter().flatten();
        for (name, property) in
            branches.filter_map(|branch| branch["properties"].as_object()).flatten()
        {
            properties.entry(name).or_insert_with(|| property.clone());
        }
    }
    root.insert("type".into(), "object".into());
    root.insert("properties".into(), properties.into());
    root.into()
}

/// A portable schema with only its essential keywords, choices of strings, and one type in each place.
pub fn plain(schema: &Json) -> Json {
    let branches = COMBINATORS.iter().find_map(|name| schema[name].as_array());
    let first_branch = branches.into_iter().flatten().find(|branch| branch["type"] != "null");
    let mut out = first_branch.map_or_else(|| json!({}), plain);
    for (key, value) in schema.as_object().into_iter().flatten() {
        out[key] = match (key.as_str(), value) {
            ("type", Json::Array(kinds)) => {
                kinds.iter().find(|kind| *kind != "null").cloned().unwrap_or("string".into())
            }
            ("properties", Json::Object(named)) => {
                named.iter().map(|(name, inner)| (name.clone(), plain(inner))).collect()
            }
            ("items", _) => plain(value),
            ("enum", Json::Array(choices)) if choices.iter().all(Json::is_string) => value.clone(),
            ("type" | "description", Json::String(_)) | ("required", Json::Array(_)) => {
                value.clone()
            }
            _ => continue,
        };
    }
    if out.get("type").is_none() {
        out["type"] = if out.get("properties").is_some() { "object" } else { "string" }.into();
    }
    out
}

/// The keywords, at any depth of a portable schema, that it could do without.
pub fn optional_keywords(schema: &Json) -> Vec<String> {
    let mut found = Vec::new();
    for (key, value) in schema.as_object().into_iter().flatten() {
        if !ESSENTIAL.contains(&key.as_str()) {
            found.push(key.clone());
        }
        match (key.as_str(), value) {
            ("properties", Json::Object(named)) => {
                found.extend(named.values().flat_map(optional_keywords))
            }
            ("items" | "additionalProperties", _) => found.extend(optional_keywords(value)),
            (_, Json::Array(branches)) if COMBINATORS.contains(&key.as_str()) => {
                found.extend(branches.iter().flat_map(optional_keywords));
            }
            _ => {}
        }
    }
    found
}

impl Rewriter<'_> {
    fn node(&mut self, schema: &Json, depth: usize) -> Map<String, Json> {
        let mut out = Map::new();
        let Some(schema) = schema.as_object().filter(|_| depth < MAX_DEPTH) else { return out };
        let target = schema
            .get("$ref")
            .and_then(Json::as_str)
            .and_then(|it| self.root.pointer(it.strip_prefix('#')?));
        if let Some(target) = target.filter(|_| self.inlined < MAX_INLINED) {
            self.inlined += 1;
            out = self.node(target, depth + 1);
        }
        let typed = schema.get_key_value("type").into_iter();
        for (key, value) in typed.chain(schema.iter().filter(|(key, _)| *key != "type")) {
            let value = match (key.as_str(), value) {
                ("$ref" | "$defs" | "definitions" | "$schema" | "propertyOrdering", _) => continue,
                _ if self.dropped.contains(key) => continue,
                ("properties", Json::Object(properties)) => {
                    let order = schema.get("propertyOrdering").or(schema.get("required"));
                    self.properties(properties, order, depth)
                }
                ("items" | "additionalProperties", Json::Object(_)) => {
                    self.node(value, depth + 1).into()
                }
                (_, Json::Array(branches)) if COMBINATORS.contains(&key.as_str()) => {
                    branches.iter().map(|branch| Json::from(self.node(branch, depth + 1))).collect()
                }
                _ => value.clone(),
            };
            out.insert(key.clone(), value);
        }
        let is_array = out.get("type").is_some_and(|kind| {
            kind == "array" || kind.as_array().is_some_and(|it| it.contains(&"array".into()))
        });
        if is_array {
            out.entry("items").or_insert(json!({}));
        } else {
            out.shift_remove("items");
        }
        let properties = out.get("properties").cloned().unwrap_or_default();
        if let Some(Json::Array(required)) = out.get_mut("required") {
            required
                .retain(|name| name.as_str().is_some_and(|name| properties.get(name).is_some()));
        }
        out.retain(|key, value| key != "required" || *value != json!([]));
        out
    }

    /// Models write arguments in the schema's order and Lua tables have none, so a list of names sets it.
    fn properties(
        &mut self,
        properties: &Map<String, Json>,
        order: Option<&Json>,
        depth: usize,
    ) -> Json {
        let rank = |name: &str| {
            order.and_then(Json::as_array).and_then(|it| it.iter().position(|it| it == name))
        };
        let mut sorted: Vec<_> = properties.iter().collect();
        sorted.sort_by_key(|(name, _)| rank(name).unwrap_or(usize::MAX));
        sorted
            .into_iter()
            .map(|(name, schema)| (name.clone(), Json::from(self.node(schema, depth + 1))))
            .collect()
    }
}
