//! Finds out what layers would do, for the user to see before they are granted anything.

use std::{collections::HashMap, path::Path, rc::Rc};

use super::{
    Composer,
    layers::{COMMAND_LINE, Reader},
    spec::{Composition, Layer},
};
use crate::{
    host::Plugin,
    kernel::{Error, Json, Result},
};

#[derive(Default)]
pub struct Survey {
    /// The rows whose code comes from these layers.
    pub plugins: Vec<(Rc<str>, Result<Rc<Plugin>>)>,
    /// Each right, each change to another's row and each setting, as a line.
    pub asks: Vec<String>,
    pub strays: Vec<Error>,
}

impl Composer {
    /// Runs only the top level of each plugin, which has no rights.
    pub(super) async fn survey(&self, before: &Composition, layers: &[Layer]) -> Survey {
        let (mut after, mut survey) =
            (Composition { strays: Vec::new(), ..before.clone() }, Survey::default());
        for layer in layers {
            after.apply(layer, &self.setup.places.workspace);
            for patch in layer.patch.iter() {
                let settings = serde_json::json!({
                    "model": patch.model,
                    "permissions": patch.permissions,
                    "sandbox": patch.sandbox,
                });
                let server = |(name, spec)| {
                    format!(
                        "sets the MCP server `{name}`, which runs outside the sandbox: {}",
                        super::servers::spell(spec)
                    )
                };
                survey.asks.extend(patch.mcp.iter().map(server));
                survey.asks.extend(
                    spell("", &settings).into_iter().map(|setting| format!("sets {setting}")),
                );
            }
        }
        for row in &after.rows {
            let old = before.rows.iter().find(|old| old.id == row.id);
            if let Some(old) = old.filter(|old| *old != row) {
                let changes = serde_json::json!({
                    "plugin": (old.path != row.path).then(|| row.location.as_ref().map(|it| &it.entry).ok()),
                    "config": (old.config != row.config).then(|| row.config.to_string()),
                    "disabled": (old.disabled != row.disabled).then_some(row.disabled),
                    "required": (old.required != row.required).then_some(row.required),
                    "fallback": (old.fallback != row.fallback).then_some(row.fallback),
                    "limits": (old.limits != row.limits)
                        .then(|| format!("{} MB, {} ms", row.limits.memory_mb, row.limits.cpu_ms)),
                });
                survey.asks.extend(
                    spell("", &changes)
                        .into_iter()
                        .map(|change| format!("changes the row `{}`: {change}", row.id)),
                );
            }
            if old.is_none_or(|old| old.path != row.path) {
                let plugin = self.load(row).await.1;
                let rights = plugin.iter().flat_map(|plugin| plugin.rights().declared.items());
                survey.asks.extend(rights.map(|right| format!("`{}` may: {right}", row.id)));
                survey.plugins.push((row.id.clone(), plugin));
            }
        }
        survey.strays = after.strays.into_iter().map(|(_, error)| error).collect();
        survey
    }
}

/// `a.b = value` for each value that is set.
fn spell(path: &str, json: &Json) -> Vec<String> {
    match json {
        Json::Null => Vec::new(),
        Json::Object(fields) => fields
            .iter()
            .flat_map(|(key, it)| spell(format!("{path}.{key}").trim_start_matches('.'), it))
            .collect(),
        Json::Array(items) => items.iter().flat_map(|item| spell(path, item)).collect(),
        Json::String(text) => vec![format!("{path} = {text}")],
        other => vec![format!("{path} = {other}")],
    }
}

/// Checks a plugin or bundle without applying it. Gives each row's id, and its rights or its fault.
pub async fn inspect(
    composer: &Composer,
    path: &Path,
) -> Result<Vec<(Rc<str>, Result<Vec<String>>)>> {
    let mut known = HashMap::new();
    let mut reader =
        Reader { setup: &composer.setup, known: &mut known, paths: Vec::new(), faults: Vec::new() };
    let layer = reader.dropped(COMMAND_LINE, path)?;
    let mut before = composer.composition.borrow().clone();
    let own = |id: &str| {
        layer
            .patch
            .iter()
            .flat_map(|patch| &patch.row)
            .any(|row| row.id == id && row.plugin.is_some())
    };
    before.rows.retain(|row| !own(&row.id));
    let survey = composer.survey(&before, std::slice::from_ref(&layer)).await;
    survey.strays.into_iter().next().map_or(Ok(()), Err)?;
    Ok(survey
        .plugins
        .into_iter()
        .map(|(id, plugin)| (id, plugin.map(|it| it.rights().declared.items())))
        .collect())
}
