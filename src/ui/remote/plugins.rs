//! The methods for plugins, and for the tools, commands and modes that they bring.

use serde::Deserialize;
use serde_json::json;

use super::{
    Api,
    api::{Nothing, Session},
};
use crate::{
    agent::{self, Caller, Preset, Tool},
    app::{Attachment, Switch},
    host::Plugin,
    kernel::{Error, Fields, Json, Result},
    script::shipped,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Row {
    id: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ToolCall {
    session: String,
    name: String,
    /// Only checked here. The tool gets the JSON itself, with its nulls.
    #[serde(default, rename = "args")]
    _args: Fields,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Attach {
    session: String,
    name: String,
    source: String,
    test: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Detach {
    session: String,
    name: String,
}

pub(super) async fn tools(api: &Api, Session { session }: Session) -> Result<Json> {
    let agent = api.agent(&session)?;
    agent.await_tools(None).await;
    agent.tools().iter().map(|tool| Tool::info(tool).to_json()).collect()
}

pub(super) async fn call_tool(
    api: &Api,
    ToolCall { session, name, .. }: ToolCall,
    args: Json,
) -> Result<Json> {
    let agent = api.agent(&session)?;
    agent.runtime.refresh().await;
    let result = agent.origin().run(agent::call_tool(&agent, Caller::User, &name, args)).await?;
    Ok(json!({ "text": result.text, "error": result.error, "data": result.data }))
}

pub(super) fn list_commands(api: &Api, Session { session }: Session) -> Result<Json> {
    api.app.commands.describe(Some(&api.agent(&session)?.id)).to_json()
}

pub(super) fn modes(api: &Api, Session { session }: Session) -> Result<Json> {
    let presets = api.app.runtime.presets.list(Some(&api.agent(&session)?.id));
    presets.iter().map(|it| Preset::info(it).to_json()).collect()
}

pub(super) fn plugins(api: &Api, _: Nothing) -> Result<Json> {
    api.app.describe_rows().to_json()
}

/// The version that is running, or else the file that failed.
pub(super) fn source(api: &Api, Row { id }: Row) -> Result<Json> {
    let path: String = api.app.row_info(&id)?.get("path").decode()?;
    let bytes = match api.app.runtime.kernel.row(&id).and_then(|row| row.program::<Plugin>()) {
        Some(plugin) => {
            plugin.blueprint.source.read(&plugin.blueprint.source.entry)?.unwrap_or_default().into()
        }
        None if !path.starts_with('/') => shipped::text(&path).unwrap_or_default().into_bytes(),
        None => std::fs::read(&path).map_err(|cause| Error::io(path.as_ref(), cause))?,
    };
    Ok(String::from_utf8_lossy(&bytes).into())
}

pub(super) async fn attach(
    api: &Api,
    Attach { session, name, source, test }: Attach,
) -> Result<Json> {
    let agent = api.agent(&session)?.root();
    let attachment = Attachment { name: name.clone(), source, test };
    agent.origin().run(api.app.manager()?.attach(agent, attachment)).await?;
    api.app.row_info(&name)?.to_json()
}

pub(super) async fn detach(api: &Api, Detach { session, name }: Detach) -> Result<Json> {
    api.app.manager()?.detach(api.agent(&session)?.root(), name).await.map(|()| Json::Null)
}

pub(super) async fn switch(api: &Api, switch: Switch, Row { id }: Row) -> Result<Json> {
    api.app.row_info(&id)?;
    api.app.manager()?.switch(id.clone(), switch).await?;
    api.app.row_info(&id)?.to_json()
}
