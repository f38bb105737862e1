//! The table of methods that docs/sdk.md describes.

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::json;

use super::{Api, api::Nothing, look, plugins, sessions};
use crate::{
    agent::{Answer, Author},
    app::Switch,
    kernel::{Json, Result, Value, error, text},
    ui::jsonrpc::{self, Fault, Request},
};

const MAX_RUNNING: usize = 4096;
const PROTOCOL: u32 = 1;
/// Methods that may do so with no event to tell of it.
const CHANGES_A_SESSION: [&str; 3] = ["session/set", "session/command", "session/close"];

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Choice {
    Once,
    Session,
    Always,
    No,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Approved {
    id: u64,
    answer: Choice,
    message: Option<String>,
    #[serde(default)]
    prefix: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Answered {
    id: u64,
    text: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Picked {
    id: u64,
    positions: Option<Vec<usize>>,
}

fn read<T: DeserializeOwned>(params: Json) -> Result<T, Fault> {
    Value::from(params).decode().map_err(|error| Fault { code: jsonrpc::BAD_PARAMETERS, error })
}

/// The response to one message, if it takes one.
pub async fn answer(api: &Api, message: &[u8]) -> Option<String> {
    let Request { id, method, params } = match Request::parse(message) {
        Ok(request) => request,
        Err(refusal) => return Some(refusal),
    };
    let outcome = match api.running.count() {
        ..=MAX_RUNNING => call(api, &method, params).await,
        _ => Err(error!(Limit, "{MAX_RUNNING} requests are running; wait for some").into()),
    };
    if CHANGES_A_SESSION.contains(&method.as_str()) {
        api.remote.note_change();
    }
    Some(api.app.runtime.sandbox.env.redact(&jsonrpc::response(id?, outcome)).into_owned())
}

async fn call(api: &Api, method: &str, params: Json) -> Result<Json, Fault> {
    Ok(match method {
        "info" => Ok(info(api, read(params)?)),
        "session/new" => sessions::start(api, false, read(params)?).await,
        "session/resume" => sessions::start(api, true, read(params)?).await,
        "session/state" => sessions::state(api, read(params)?).await,
        "session/set" => sessions::set(api, read(params)?).await,
        "session/prompt" => sessions::prompt(api, read(params)?).await,
        "session/steer" => sessions::steer(api, Author::Unknown, read(params)?),
        "session/typed" => sessions::steer(api, Author::Person, read(params)?),
        "session/command" => sessions::command(api, read(params)?).await,
        "session/cancel" => sessions::cancel(api, read(params)?),
        "session/close" => sessions::close(api, read(params)?).await,
        "session/read" => sessions::read(api, read(params)?),
        "session/list" => sessions::list(api, read(params)?).await,
        "approval/answer" => answer_approval(api, read(params)?),
        "question/answer" => answer_question(api, read(params)?),
        "pick/enable" => Ok(enable_pickers(api, read(params)?)),
        "pick/answer" => answer_pick(api, read(params)?),
        "pick/preview" => look::preview(api, read(params)?).await,
        "panel/watch" => look::watch_panels(api, read(params)?),
        "tool/list" => plugins::tools(api, read(params)?).await,
        "tool/call" => {
            let args = params.get("args").filter(|it| !it.is_null()).cloned().unwrap_or(json!({}));
            plugins::call_tool(api, read(params)?, args).await
        }
        "command/list" => plugins::list_commands(api, read(params)?),
        "command/complete" => sessions::complete(api, read(params)?).await,
        "mode/list" => plugins::modes(api, read(params)?),
        "plugin/list" => plugins::plugins(api, read(params)?),
        "plugin/source" => plugins::source(api, read(params)?),
        "plugin/attach" => plugins::attach(api, read(params)?).await,
        "plugin/detach" => plugins::detach(api, read(params)?).await,
        "plugin/enable" => plugins::switch(api, Switch::Enable, read(params)?).await,
        "plugin/disable" => plugins::switch(api, Switch::Disable, read(params)?).await,
        "plugin/reload" => plugins::switch(api, Switch::Reload, read(params)?).await,
        "ui/look" => Ok(look::look(api, read(params)?)),
        "ui/page" => look::page(api, read(params)?).await,
        "ui/markdown" => Ok(look::markdown(read(params)?)),
        _ => {
            let error = error!(NotFound, "there is no method `{}`", text::excerpt(method, 100));
            return Err(Fault { code: jsonrpc::NO_METHOD, error });
        }
    }?)
}

fn info(api: &Api, _: Nothing) -> Json {
    json!({
        "version": env!("CARGO_PKG_VERSION"),
        "protocol": PROTOCOL,
        "workspace": api.app.runtime.sandbox.places.workspace.to_string_lossy(),
        "profile": api.app.profile,
    })
}

fn answer_approval(api: &Api, Approved { id, answer, message, prefix }: Approved) -> Result<Json> {
    let answer = match answer {
        Choice::Session if prefix => Answer::PrefixForSession,
        Choice::Always if prefix => Answer::PrefixAlways,
        Choice::Once => Answer::Once,
        Choice::Session => Answer::Session,
        Choice::Always => Answer::Always,
        Choice::No => Answer::No(message.filter(|it| !it.trim().is_empty())),
    };
    api.remote.answer_approval(id, answer).map(|()| Json::Null)
}

fn answer_question(api: &Api, Answered { id, text }: Answered) -> Result<Json> {
    api.remote.answer_question(id, text).map(|()| Json::Null)
}

fn enable_pickers(api: &Api, _: Nothing) -> Json {
    api.remote.enable_pickers();
    Json::Null
}

fn answer_pick(api: &Api, Picked { id, positions }: Picked) -> Result<Json> {
    api.remote.answer_pick(id, positions).map(|()| Json::Null)
}
