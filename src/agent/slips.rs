//! Mends arguments that a schema refuses, where it leaves no doubt about what was meant.

use serde_json::Map;

use crate::kernel::Json;

/// Names of arguments, each with those that other agents' tools have for the same thing in the same unit.
const SYNONYMS: [(&str, &[&str]); 12] = [
    (
        "path",
        &["file_path", "filePath", "absolute_path", "target_file", "dir_path", "notebook_path"],
    ),
    ("old", &["old_string", "oldString", "old_str", "old_text", "oldText"]),
    ("new", &["new_string", "newString", "new_str", "new_text", "newText"]),
    ("all", &["replace_all", "replaceAll"]),
    ("edits", &["replacements"]),
    ("content", &["file_text", "contents"]),
    ("command", &["cmd"]),
    ("pattern", &["regex", "glob_pattern"]),
    ("glob", &["include", "file_pattern"]),
    ("context", &["-C"]),
    ("ignored", &["no_ignore"]),
    ("items", &["todos"]),
];

pub(super) fn mend(instance: &mut Json, schema: &Json) {
    if let Some(converted) = instance.as_str().and_then(|text| convert(text, schema)) {
        *instance = converted;
    }
    match instance {
        Json::Object(fields) => {
            rename(fields, &schema["properties"]);
            for (name, value) in fields {
                mend(value, &schema["properties"][name]);
            }
        }
        Json::Array(items) => items.iter_mut().for_each(|item| mend(item, &schema["items"])),
        _ => {}
    }
}

fn rename(fields: &mut Map<String, Json>, properties: &Json) {
    for (name, synonyms) in SYNONYMS {
        if properties.get(name).is_none() || fields.contains_key(name) {
            continue;
        }
        let mut given =
            synonyms.iter().filter(|it| fields.contains_key(**it) && properties.get(it).is_none());
        if let (Some(synonym), None) = (given.next(), given.next())
            && let Some(value) = fields.shift_remove(*synonym)
        {
            fields.insert(name.to_owned(), value);
        }
    }
}

/// What `text` says as JSON, if the schema takes that and no string.
fn convert(text: &str, schema: &Json) -> Option<Json> {
    let types = types_of(schema)?;
    if types.contains(&"string") {
        return None;
    }
    let value = match text {
        "True" => Json::Bool(true),
        "False" => Json::Bool(false),
        _ => serde_json::from_str(text).ok()?,
    };
    let fits = |kind: &&str| match *kind {
        "boolean" => value.is_boolean(),
        "integer" => value.is_i64(),
        "number" => value.is_number(),
        "array" => value.is_array(),
        "object" => value.is_object(),
        _ => false,
    };
    types.iter().any(fits).then_some(value)
}

/// None if the schema does not say.
fn types_of(schema: &Json) -> Option<Vec<&str>> {
    match &schema["type"] {
        Json::String(kind) => Some(vec![kind]),
        Json::Array(kinds) => kinds.iter().map(Json::as_str).collect(),
        _ => {
            let branches = schema["anyOf"].as_array().or(schema["oneOf"].as_array())?;
            let types: Option<Vec<_>> = branches.iter().map(types_of).collect();
            Some(types?.concat())
        }
    }
}
