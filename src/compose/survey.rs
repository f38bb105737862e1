//! Finds out what layers would do, for the user to see before they are granted anything.

use std::rc::Rc;

use super::{
    composition::{Composition, Layer, RowSpec},
    loader::Loader,
    patch::Patch,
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

/// Runs only the top level of each plugin, which has no rights.
pub async fn survey(loader: &Loader, before: &Composition, layers: &[Layer]) -> Survey {
    let mut after = Composition { strays: Vec::new(), ..before.clone() };
    let mut survey = Survey::default();
    for layer in layers {
        after.apply(layer, loader.workspace());
        survey.asks.extend(layer.patch.iter().flat_map(settings_of));
    }
    for row in &after.rows {
        let old = before.rows.iter().find(|old| old.id == row.id);
        if let Some(old) = old {
            survey.asks.extend(changes(old, row));
        }
        if old.is_none_or(|old| old.path != row.path) {
            let plugin = loader.load(row, None).await.plugin;
            let rights = plugin.iter().flat_map(|plugin| plugin.rights().declared.items());
            survey.asks.extend(rights.map(|right| format!("`{}` may: {right}", row.id)));
            survey.plugins.push((row.id.clone(), plugin));
        }
    }
    survey.strays = after.strays.into_iter().map(|stray| stray.error).collect();
    survey
}

fn settings_of(patch: &Patch) -> Vec<String> {
    let servers = patch.mcp.iter().map(|(name, spec)| {
        format!("sets the MCP server `{name}`, which runs outside the sandbox: {}", spec.to_toml())
    });
    let settings = serde_json::json!({
        "model": patch.model,
        "permissions": patch.permissions,
        "sandbox": patch.sandbox,
    });
    servers.chain(spell("", &settings).iter().map(|setting| format!("sets {setting}"))).collect()
}

fn changes(old: &RowSpec, row: &RowSpec) -> Vec<String> {
    let changes = serde_json::json!({
        "plugin": (old.path != row.path).then(|| row.location.as_ref().map(|it| &it.entry).ok()),
        "config": (old.config != row.config).then(|| row.config.to_string()),
        "disabled": (old.disabled != row.disabled).then_some(row.disabled),
        "required": (old.required != row.required).then_some(row.required),
        "fallback": (old.fallback != row.fallback).then_some(row.fallback),
        "limits": (old.limits != row.limits)
            .then(|| format!("{} MB, {} ms", row.limits.memory_mb, row.limits.cpu_ms)),
    });
    spell("", &changes)
        .iter()
        .map(|change| format!("changes the row `{}`: {change}", row.id))
        .collect()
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
