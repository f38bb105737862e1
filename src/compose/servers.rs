//! MCP servers in the layers: reading `.mcp.json`, and keeping the declared ones in line with the files.

use std::{collections::BTreeMap, path::Path, rc::Rc};

use serde::Deserialize;

use super::{Composer, patch::Patch};
use crate::{
    host::ServerSpec,
    kernel::{Level, Result, Scope, Value, error, text::without_bom},
    script::Root,
};

pub const MCP_JSON: &str = ".mcp.json";

/// Other programs read the same file, so their keys are passed over.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Shared {
    mcp_servers: BTreeMap<String, Listed>,
}

#[derive(Deserialize)]
struct Listed {
    command: Option<String>,
    args: Option<Vec<String>>,
    env: Option<BTreeMap<String, String>>,
    url: Option<String>,
    headers: Option<BTreeMap<String, String>>,
    disabled: Option<bool>,
}

/// None if the workspace lists no servers.
pub fn read(workspace: &Path) -> Result<Option<Patch>> {
    let bytes = Root::Folder(workspace.to_owned()).read(MCP_JSON)?.unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    if without_bom(&text).trim().is_empty() {
        return Ok(None);
    }
    let Shared { mcp_servers } = serde_json::from_str(without_bom(&text))
        .map_err(|cause| error!(Invalid, "{cause}").at(MCP_JSON))?;
    let convert = |(name, Listed { command, args, env, url, headers, disabled })| {
        (name, ServerSpec { command, args, env, url, headers, disabled, ..ServerSpec::default() })
    };
    let mcp: BTreeMap<_, _> = mcp_servers.into_iter().map(convert).collect();
    Ok((!mcp.is_empty()).then(|| Patch { mcp, ..Patch::default() }))
}

/// The keys that are set, as TOML.
pub fn spell(spec: &ServerSpec) -> String {
    let mut json = Value::of(spec).to_json().unwrap_or_default();
    json.as_object_mut()
        .into_iter()
        .for_each(|keys| keys.retain(|_, value| *value != serde_json::json!({})));
    toml::Value::try_from(json).map_or(String::new(), |table| table.to_string())
}

impl Composer {
    /// Changes only the servers that differ.
    pub(super) async fn follow_servers(&self) {
        let mut wanted = self.composition.borrow().servers.clone();
        wanted.retain(|_, (_, spec)| spec.disabled != Some(true));
        let is_stale = |name: &String, (old, _): &mut (ServerSpec, Rc<Scope>)| {
            wanted.get(name).is_none_or(|(_, spec)| spec != old)
        };
        let stale: Vec<_> = self.servers.borrow_mut().extract_if(.., is_stale).collect();
        futures_util::future::join_all(stale.iter().map(|(_, (_, scope))| scope.dispose())).await;
        wanted.retain(|name, _| !self.servers.borrow().contains_key(name));
        for (name, (layer, spec)) in wanted {
            let scope = Scope::new(layer.into(), None);
            let declared = self
                .scope
                .hold(&scope)
                .and_then(|()| self.shared.declare_server(&scope, &name, spec.clone()));
            if let Err(error) = declared {
                self.shared
                    .runtime
                    .kernel
                    .notify(Level::Error, format!("MCP server `{name}`: {error}"));
            }
            self.servers.borrow_mut().insert(name, (spec, scope));
        }
    }
}
