//! The methods that open sessions and talk in them.

use std::rc::Rc;

use serde::Deserialize;
use serde_json::json;

use super::Api;
use crate::{
    agent::{Agent, Delivery, Input, Opening, Outcome, Start, message_value},
    host::{Shared, usage_of},
    kernel::{Json, Result, Value, bail, error},
    sandbox::PermissionMode,
    session::{Choices, Image, User},
    ui::{output::Tagged, repl},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Session {
    pub session: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Settings {
    session: Option<String>,
    model: Option<String>,
    mode: Option<String>,
    effort: Option<String>,
    permissions: Option<PermissionMode>,
    max_steps: Option<u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Said {
    session: String,
    text: String,
    #[serde(default)]
    images: Vec<Image>,
    deliver: Option<Delivery>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Typed {
    session: String,
    line: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Listing {
    #[serde(default)]
    all: bool,
    query: Option<String>,
    limit: Option<usize>,
}

impl Said {
    fn send(self, agent: &Rc<Agent>, usual: Delivery) -> Result<()> {
        self.images.iter().try_for_each(Image::check)?;
        if self.text.trim().is_empty() {
            bail!(Invalid, "a message needs some text");
        }
        let message = User { text: self.text, images: self.images, ..User::default() };
        agent.send(Input { message, delivery: self.deliver.unwrap_or(usual) })
    }
}

impl Api {
    pub(super) async fn start(&self, resumes: bool, settings: Settings) -> Result<Json> {
        let Settings { session, model, mode, effort, permissions, max_steps } = settings;
        if session.is_some() != resumes {
            bail!(Invalid, "session/resume takes a `session`, and session/new does not");
        }
        let (usual, start) = (self.usual.clone(), session.map_or(Start::New, Start::Resume));
        let choices = Choices {
            model: model.or(usual.choices.model),
            mode: mode.or(usual.choices.mode),
            effort: effort.or(usual.choices.effort),
        };
        let opening = Opening {
            start,
            choices,
            max_steps: max_steps.or(usual.max_steps),
            ..Opening::default()
        };
        let agent = self.shared.runtime.open(opening).await?;
        permissions.into_iter().for_each(|mode| agent.set_permissions(mode));
        self.describe(&agent).await
    }

    async fn describe(&self, agent: &Rc<Agent>) -> Result<Json> {
        let status = repl::status_line(&self.shared, agent).await;
        Ok(json!({
            "session": agent.id,
            "model": agent.model().ok(),
            "mode": agent.mode(),
            "effort": agent.effort(),
            "permissions": agent.permissions(),
            "busy": agent.is_busy(),
            "usage": usage_of(agent).to_json()?,
            "status": status,
            "problem": agent.require_model().err().map(|error| error.message),
        }))
    }

    pub(super) async fn state(&self, Session { session }: Session) -> Result<Json> {
        self.describe(&self.agent(&session)?).await
    }

    pub(super) async fn set(
        &self,
        Settings { session, model, mode, effort, permissions, max_steps }: Settings,
    ) -> Result<Json> {
        let (Some(session), None) = (session, max_steps) else {
            bail!(Invalid, "session/set takes a `session`, and no `max_steps`")
        };
        let agent = self.agent(&session)?;
        if let Some(mode) = mode {
            agent.set_mode(Some(mode.as_str()).filter(|name| !name.is_empty())).await?;
        }
        model.iter().try_for_each(|model| agent.set_model(model))?;
        effort
            .into_iter()
            .try_for_each(|effort| agent.set_effort(Some(effort).filter(|it| !it.is_empty())))?;
        permissions.into_iter().for_each(|mode| agent.set_permissions(mode));
        self.describe(&agent).await
    }

    pub(super) async fn prompt(&self, said: Said) -> Result<Json> {
        let agent = self.agent(&said.session)?;
        if said.deliver.is_some() {
            bail!(Invalid, "`deliver` is for session/steer");
        }
        if agent.is_busy() {
            bail!(Conflict, "a turn is running; wait for it, or use session/steer");
        }
        said.send(&agent, Delivery::Queue)?;
        Ok(json!(agent.wait().await.unwrap_or_else(Outcome::cancelled)))
    }

    pub(super) fn steer(&self, said: Said) -> Result<Json> {
        let agent = self.agent(&said.session)?;
        said.send(&agent, Delivery::Steer).map(|()| Json::Null)
    }

    pub(super) async fn command(&self, Typed { session, line }: Typed) -> Result<Json> {
        let agent = self.agent(&session)?;
        let (name, text) = Shared::parse_command(&line)
            .ok_or_else(|| error!(Invalid, "a command starts with a slash"))?;
        let cancel = self.commands.borrow_mut().entry(agent.id.clone()).or_default().clone();
        let ran = cancel.run_until_cancelled(self.shared.run_command(&agent, name, text)).await;
        ran.ok_or_else(|| error!(Cancelled, "the command was stopped"))?.map(|()| Json::Null)
    }

    pub(super) async fn complete(&self, Typed { session, line }: Typed) -> Result<Json> {
        Ok(self.shared.complete_line(&self.agent(&session)?, &line).await.into())
    }

    pub fn stop(&self, agent: &Agent) {
        self.commands.borrow_mut().remove(&agent.id).inspect(|commands| commands.cancel());
        agent.cancel();
    }

    pub(super) fn cancel(&self, Session { session }: Session) -> Result<Json> {
        self.stop(&*self.agent(&session)?);
        Ok(Json::Null)
    }

    pub(super) async fn close(&self, Session { session }: Session) -> Result<Json> {
        let agent = self.agent(&session)?;
        self.stop(&agent);
        agent.close().await;
        Ok(Json::Null)
    }

    pub(super) fn read(&self, Session { session }: Session) -> Result<Json> {
        let agent = self.agent(&session)?;
        let messages: Value = agent
            .history
            .borrow()
            .items
            .iter()
            .map(|it| message_value(it.seq, &it.message))
            .collect();
        let live: Json = self
            .remote
            .live
            .of(&agent.id)
            .iter()
            .map(|event| json!(Tagged { event, session: &agent.id }))
            .collect();
        Ok(
            json!({ "messages": messages.to_json()?, "live": live, "cursor": self.remote.cursor.get() }),
        )
    }

    pub(super) async fn list(&self, Listing { all, query, limit }: Listing) -> Result<Json> {
        let catalog = self.shared.runtime.catalog.clone();
        let listed = tokio::task::spawn_blocking(move || {
            catalog.list(all, query.as_deref(), limit.unwrap_or(100))
        });
        Value::of(&listed.await.map_err(|cause| error!(Failed, "{cause}"))?).to_json()
    }
}
