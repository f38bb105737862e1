//! Makes a plugin's config from its row, its schema's defaults and the environment.

use std::path::Path;

use crate::{
    agent::schema::Schema,
    kernel::{Json, Result, bail, error, text::suggest},
    sandbox::Sandbox,
};

pub(super) struct Filler<'a> {
    pub sandbox: &'a Sandbox,
    /// The folder of the file that gave the config.
    pub base: &'a Path,
    /// The variables that the schema names. Naming one counts as declaring it.
    pub variables: Vec<String>,
}

impl Filler<'_> {
    pub fn complete(&mut self, schema: &Schema, mut config: Json) -> Result<Json> {
        schema.conform(&mut config, false);
        self.fill(&schema.json, &mut config)?;
        schema.check(&config)?;
        Ok(config)
    }

    fn fill(&mut self, schema: &Json, value: &mut Json) -> Result<()> {
        match value {
            Json::String(path) if schema["format"] == "path" => {
                *path =
                    self.sandbox.places.expand(self.base, &*path).to_string_lossy().into_owned();
            }
            Json::Array(items) => {
                items.iter_mut().try_for_each(|item| self.fill(&schema["items"], item))?
            }
            Json::Object(fields) => {
                let properties = schema["properties"].as_object();
                let is_closed = schema["additionalProperties"].is_null()
                    || schema["additionalProperties"] == false;
                let unknown = properties.and_then(|known| {
                    Some((fields.keys().find(|key| !known.contains_key(*key))?, known))
                });
                if let Some((key, known)) = unknown.filter(|_| is_closed) {
                    bail!(Invalid, "unknown key `{key}`{}", suggest(key, known.keys()));
                }
                for (key, property) in properties.into_iter().flatten() {
                    let fallback =
                        self.variable(property)?.or_else(|| property.get("default").cloned());
                    if let Some(fallback) = fallback {
                        fields.entry(key).or_insert(fallback);
                    }
                }
                for (key, value) in fields {
                    let property =
                        schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]);
                    self.fill(property, value).map_err(|error| error.within(key))?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn variable(&mut self, property: &Json) -> Result<Option<Json>> {
        let Some(name) = property["env"].as_str() else { return Ok(None) };
        self.variables.push(name.to_owned());
        let Some(text) = self.sandbox.env.get(name) else { return Ok(None) };
        Ok(Some(match property["type"].as_str() {
            _ if property["format"] == "path" => {
                let places = &self.sandbox.places;
                places.expand(&places.workspace, text).to_string_lossy().into()
            }
            None | Some("string") => text.into(),
            Some(kind) => serde_json::from_str(&text)
                .map_err(|_| error!(Invalid, "the variable {name} must hold a JSON {kind}"))?,
        }))
    }
}
