//! Makes a plugin's config from its row, its schema's defaults and the environment.

use std::path::Path;

use crate::{
    agent::schema::Schema,
    app::LayerConfig,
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
    pub fn complete(
        &mut self,
        schema: &Schema,
        mut config: Json,
        earlier: &[LayerConfig],
    ) -> Result<Json> {
        schema.conform(&mut config, false);
        for (key, property) in schema.json["properties"].as_object().into_iter().flatten() {
            if property["accumulate"] == true {
                self.accumulate(key, property, earlier, &mut config)?;
            }
        }
        self.fill(&schema.json, &mut config)?;
        schema.check(&config)?;
        Ok(config)
    }

    /// Puts the items that earlier layers gave the list `key` before those in `config`.
    fn accumulate(
        &self,
        key: &str,
        property: &Json,
        earlier: &[LayerConfig],
        config: &mut Json,
    ) -> Result<()> {
        let mut items = Vec::new();
        for LayerConfig { layer, config, base } in earlier {
            let Some(mut list) = config.get(key).cloned() else { continue };
            Filler { sandbox: self.sandbox, base, variables: Vec::new() }
                .fill(property, &mut list)?;
            let Json::Array(list) = list else {
                bail!(Invalid, "`{key}` must be a list, in the layer `{layer}` too");
            };
            items.extend(list);
        }
        if items.is_empty() {
            return Ok(());
        }
        // Anything but a list is left for the schema to refuse.
        if let Some(fields) = config.as_object_mut()
            && let Json::Array(own) = fields.entry(key).or_insert(Json::Array(Vec::new()))
        {
            own.retain(|item| !items.contains(item));
            own.splice(..0, items);
        }
        Ok(())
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
