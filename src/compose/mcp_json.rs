//! A workspace's `.mcp.json`.

use std::{collections::BTreeMap, path::Path};

use serde::Deserialize;

use super::patch::Patch;
use crate::{
    app::ServerSpec,
    kernel::{Result, error, text},
    script::Root,
};

pub const MCP_JSON: &str = ".mcp.json";

/// Other programs read the same file, so their keys are passed over.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct McpJson {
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
    let text = text::decode(&bytes).map_err(|error| error.at(MCP_JSON))?;
    if text.trim().is_empty() {
        return Ok(None);
    }
    let McpJson { mcp_servers } =
        serde_json::from_str(&text).map_err(|cause| error!(Invalid, "{cause}").at(MCP_JSON))?;
    let convert = |(name, Listed { command, args, env, url, headers, disabled })| {
        (name, ServerSpec { command, args, env, url, headers, disabled, ..ServerSpec::default() })
    };
    let mcp: BTreeMap<_, _> = mcp_servers.into_iter().map(convert).collect();
    Ok((!mcp.is_empty()).then(|| Patch { mcp, ..Patch::default() }))
}
