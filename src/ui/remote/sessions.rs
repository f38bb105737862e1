//! The methods that open sessions and talk in them.

use std::rc::Rc;

use serde::Deserialize;
use serde_json::json;

use super::{Api, api::Session};
use crate::{
    agent::{Agent, Author, Delivery, Frontend, Input, Opening, Outcome, Span, Start, modes, turn},
    app::CommandLine,
    kernel::{Json, Result, Value, bail, error, off_thread},
    present::Painter,
    provider::message_value,
    sandbox::PermissionMode,
    session::{Choices, Image, User},
    ui::output::Tagged,
};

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
    fn send(self, agent: &Rc<Agent>, default: Delivery, author: Author) -> Result<()> {
        self.images.iter().try_for_each(Image::check)?;
        if self.text.trim().is_empty() {
            bail!(Invalid, "a message needs some text");
        }
        let message = User { text: self.text, images: self.images, ..User::default() };
        turn::send(agent, Input { message, delivery: self.deliver.unwrap_or(default), author })
    }
}

pub(super) async fn start(api: &Api, resumes: bool, settings: Settings) -> Result<Json> {
    let Settings { session, model, mode, effort, permissions, max_steps } = settings;
    if session.is_some() != resumes {
        bail!(Invalid, "session/resume takes a `session`, and session/new does not");
    }
    let default = api.defaults.clone();
    let start = session.map_or(Start::New, Start::Resume);
    let choices = Choices {
        model: model.or(default.choices.model),
        mode: mode.or(default.choices.mode),
        effort: effort.or(default.choices.effort),
    };
    let opening = Opening {
        start,
        choices,
        max_steps: max_steps.or(default.max_steps),
        ..Opening::default()
    };
    let agent = api.app.agents.open(opening).await?;
    if let Some(mode) = permissions {
        agent.access.grant(mode);
    }
    describe(api, &agent).await
}

async fn describe(api: &Api, agent: &Rc<Agent>) -> Result<Json> {
    let status = Painter::new(api.app.clone(), agent.clone()).status().await;
    Ok(json!({
        "session": agent.id,
        "model": agent.model().ok(),
        "mode": agent.mode(),
        "effort": agent.effort(),
        "permissions": agent.access.permissions(),
        "busy": agent.is_busy(),
        "usage": agent.usage().to_json()?,
        "status": Span::plain(&status).trim(),
        "problem": agent.require_model().err().map(|error| error.message),
    }))
}

pub(super) async fn state(api: &Api, Session { session }: Session) -> Result<Json> {
    describe(api, &api.agent(&session)?).await
}

pub(super) async fn set(
    api: &Api,
    Settings { session, model, mode, effort, permissions, max_steps }: Settings,
) -> Result<Json> {
    let (Some(session), None) = (session, max_steps) else {
        bail!(Invalid, "session/set takes a `session`, and no `max_steps`")
    };
    let agent = api.agent(&session)?;
    if let Some(mode) = mode {
        modes::set(&agent, Some(mode.as_str()).filter(|name| !name.is_empty())).await?;
    }
    if let Some(model) = model {
        agent.set_model(&model)?;
    }
    if let Some(effort) = effort {
        agent.set_effort(Some(effort).filter(|it| !it.is_empty()))?;
    }
    if let Some(mode) = permissions {
        agent.access.grant(mode);
    }
    describe(api, &agent).await
}

pub(super) async fn prompt(api: &Api, said: Said) -> Result<Json> {
    let agent = api.agent(&said.session)?;
    if said.deliver.is_some() {
        bail!(Invalid, "`deliver` is for session/steer");
    }
    if agent.is_busy() {
        bail!(Conflict, "a turn is running; wait for it, or use session/steer");
    }
    said.send(&agent, Delivery::Queue, Author::Unknown)?;
    Ok(json!(agent.wait().await.unwrap_or_else(Outcome::cancelled)))
}

pub(super) fn steer(api: &Api, author: Author, said: Said) -> Result<Json> {
    let agent = api.agent(&said.session)?;
    said.send(&agent, Delivery::Steer, author).map(|()| Json::Null)
}

pub(super) async fn command(api: &Api, Typed { session, line }: Typed) -> Result<Json> {
    let agent = api.agent(&session)?;
    let line = CommandLine::parse(&line)
        .ok_or_else(|| error!(Invalid, "a command starts with a slash"))?;
    let cancel = api.command_cancellation(&agent);
    let ran = cancel.run_until_cancelled(api.app.commands.run(&agent, line)).await;
    // A page that was reloaded while the command waited in a picker gets no response.
    if api.remote.has_pickers() {
        api.remote.notify("command_end", &json!({ "session": agent.id }));
    }
    ran.ok_or_else(|| error!(Cancelled, "the command was stopped"))?.map(|()| Json::Null)
}

pub(super) async fn complete(api: &Api, Typed { session, line }: Typed) -> Result<Json> {
    Ok(api.app.commands.complete(&api.agent(&session)?, &line).await.into())
}

pub(super) fn cancel(api: &Api, Session { session }: Session) -> Result<Json> {
    api.stop(&*api.agent(&session)?);
    Ok(Json::Null)
}

pub(super) async fn close(api: &Api, Session { session }: Session) -> Result<Json> {
    let agent = api.agent(&session)?;
    api.stop(&agent);
    agent.close().await;
    Ok(Json::Null)
}

pub(super) fn read(api: &Api, Session { session }: Session) -> Result<Json> {
    let agent = api.agent(&session)?;
    let messages: Value =
        agent.journal.history().items.iter().map(|it| message_value(it.seq, &it.message)).collect();
    let live: Json = api
        .remote
        .live_events(&agent.id)
        .iter()
        .map(|event| json!(Tagged { event, session: &agent.id }))
        .collect();
    Ok(json!({ "messages": messages.to_json()?, "live": live, "cursor": api.remote.cursor() }))
}

pub(super) async fn list(api: &Api, Listing { all, query, limit }: Listing) -> Result<Json> {
    let catalog = api.app.runtime.catalog.clone();
    let listed = off_thread(move |_| Ok(catalog.list(all, query.as_deref(), limit.unwrap_or(100))));
    Value::of(&listed.await?).to_json()
}
