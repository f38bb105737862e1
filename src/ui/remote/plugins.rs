//! The methods for plugins, and for the tools, commands and modes that they bring.

use serde::Deserialize;
use serde_json::json;

use super::{Api, methods::Nothing, sessions::Session};
use crate::{
    agent::{Caller, Preset, Tool},
    host::{self, Attachment, Plugin, Switch},
    kernel::{Error, Fields, Json, Result, Value},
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
    #[serde(default)]
    args: Fields,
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

impl Api {
    pub(super) async fn tools(&self, Session { session }: Session) -> Result<Json> {
        let agent = self.agent(&session)?;
        agent.await_tools(None).await;
        agent.tools().iter().map(|tool| Tool::info(tool).to_json()).collect()
    }

    pub(super) async fn call_tool(
        &self,
        ToolCall { session, name, args }: ToolCall,
    ) -> Result<Json> {
        let agent = self.agent(&session)?;
        agent.runtime.refresh().await;
        let result = agent
            .origin()
            .run(agent.call(Caller::User, &name, Value::from(args).to_json()?))
            .await?;
        Ok(json!({ "text": result.text, "error": result.error, "data": result.data }))
    }

    pub(super) fn list_commands(&self, Session { session }: Session) -> Result<Json> {
        self.shared.describe_commands(Some(&self.agent(&session)?.id)).to_json()
    }

    pub(super) fn modes(&self, Session { session }: Session) -> Result<Json> {
        let presets = self.shared.runtime.presets.list(Some(&self.agent(&session)?.id));
        presets.iter().map(|it| Preset::info(it).to_json()).collect()
    }

    pub(super) fn plugins(&self, _: Nothing) -> Result<Json> {
        self.shared
            .runtime
            .kernel
            .rows()
            .iter()
            .map(|row| host::info(&self.shared, row).to_json())
            .collect()
    }

    /// The version that is running, or else the file that failed.
    pub(super) fn source(&self, Row { id }: Row) -> Result<Json> {
        let path: String = self.shared.row_info(&id)?.get("path").decode()?;
        let bytes =
            match self.shared.runtime.kernel.row(&id).and_then(|row| row.program::<Plugin>()) {
                Some(plugin) => plugin
                    .blueprint
                    .source
                    .read(&plugin.blueprint.source.entry)?
                    .unwrap_or_default()
                    .into(),
                None if !path.starts_with('/') => {
                    crate::script::shipped::text(&path).unwrap_or_default().into_bytes()
                }
                None => std::fs::read(&path).map_err(|cause| Error::io(path.as_ref(), cause))?,
            };
        Ok(String::from_utf8_lossy(&bytes).into())
    }

    pub(super) async fn attach(
        &self,
        Attach { session, name, source, test }: Attach,
    ) -> Result<Json> {
        let (agent, attachment) =
            (self.agent(&session)?.root(), Attachment { name: name.clone(), source, test });
        agent.origin().run(self.shared.manager()?.attach(agent, attachment)).await?;
        self.shared.row_info(&name)?.to_json()
    }

    pub(super) async fn detach(&self, Detach { session, name }: Detach) -> Result<Json> {
        self.shared.manager()?.detach(self.agent(&session)?.root(), name).await.map(|()| Json::Null)
    }

    pub(super) async fn switch(&self, switch: Switch, Row { id }: Row) -> Result<Json> {
        self.shared.row_info(&id)?;
        self.shared.manager()?.switch(id.clone(), switch).await?;
        self.shared.row_info(&id)?.to_json()
    }
}
