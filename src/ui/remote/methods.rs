//! The table of methods that docs/sdk.md describes, and those that answer questions and draw the page.

use std::{cell::RefCell, collections::HashMap, rc::Rc, time::Duration};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{Remote, Reply, Waiting};
use crate::{
    agent::{Agent, Answer, Opening},
    host::{self, Shared, Switch},
    kernel::{Gauge, Json, Origin, Result, Value, bail, error, text},
    ui::jsonrpc::{self, Fault, Request},
};

const MAX_RUNNING: usize = 4096;
const PROTOCOL: u32 = 1;

pub struct Api {
    pub remote: Rc<Remote>,
    pub shared: Rc<Shared>,
    pub running: Rc<Gauge>,
    /// What the command line chose for every session.
    pub(super) usual: Opening,
    /// Stops the slash commands of each session.
    pub(super) commands: RefCell<HashMap<Rc<str>, CancellationToken>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Nothing {}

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
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Answered {
    id: u64,
    text: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Named {
    name: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Texts {
    texts: Vec<String>,
}

fn read<T: DeserializeOwned>(params: Json) -> Result<T, Fault> {
    Value::from(params).decode().map_err(|error| Fault { code: jsonrpc::BAD_PARAMETERS, error })
}

impl Api {
    /// From here on, questions are put to clients.
    pub fn open(remote: Rc<Remote>, shared: Rc<Shared>, usual: Opening) -> Rc<Self> {
        remote.is_open.set(true);
        Rc::new(Self {
            remote,
            shared,
            usual,
            running: Rc::default(),
            commands: RefCell::default(),
        })
    }

    /// The response to one message, if it takes one.
    pub async fn answer(&self, message: &[u8]) -> Option<String> {
        let Request { id, method, params } = match Request::parse(message) {
            Ok(request) => request,
            Err(refusal) => return Some(refusal),
        };
        let outcome = match self.running.count() {
            ..=MAX_RUNNING => self.call(&method, params).await,
            _ => Err(error!(Limit, "{MAX_RUNNING} requests are running; wait for some").into()),
        };
        Some(self.shared.runtime.sandbox.env.redact(&jsonrpc::response(id?, outcome)).into_owned())
    }

    async fn call(&self, method: &str, params: Json) -> Result<Json, Fault> {
        Ok(match method {
            "info" => self.info(read(params)?),
            "session/new" => self.start(false, read(params)?).await,
            "session/resume" => self.start(true, read(params)?).await,
            "session/state" => self.state(read(params)?).await,
            "session/set" => self.set(read(params)?).await,
            "session/prompt" => self.prompt(read(params)?).await,
            "session/steer" => self.steer(read(params)?),
            "session/command" => self.command(read(params)?).await,
            "session/cancel" => self.cancel(read(params)?),
            "session/close" => self.close(read(params)?).await,
            "session/read" => self.read(read(params)?),
            "session/list" => self.list(read(params)?).await,
            "approval/answer" => self.approved(read(params)?),
            "question/answer" => self.answered(read(params)?),
            "tool/list" => self.tools(read(params)?).await,
            "tool/call" => self.call_tool(read(params)?).await,
            "command/list" => self.list_commands(read(params)?),
            "command/complete" => self.complete(read(params)?).await,
            "mode/list" => self.modes(read(params)?),
            "plugin/list" => self.plugins(read(params)?),
            "plugin/source" => self.source(read(params)?),
            "plugin/attach" => self.attach(read(params)?).await,
            "plugin/detach" => self.detach(read(params)?).await,
            "plugin/enable" => self.switch(Switch::Enable, read(params)?).await,
            "plugin/disable" => self.switch(Switch::Disable, read(params)?).await,
            "plugin/reload" => self.switch(Switch::Reload, read(params)?).await,
            "ui/look" => Ok(self.look(read(params)?)),
            "ui/page" => self.page(read(params)?).await,
            "ui/markdown" => Ok(markdown(read(params)?)),
            _ => {
                let error = error!(NotFound, "there is no method `{}`", text::excerpt(method, 100));
                return Err(Fault { code: jsonrpc::NO_METHOD, error });
            }
        }?)
    }

    pub(super) fn agent(&self, session: &str) -> Result<Rc<Agent>> {
        let unknown = || {
            error!(
                NotFound,
                "session `{}` is not open; use session/resume",
                text::excerpt(session, 100)
            )
        };
        self.shared.runtime.opened(session).ok_or_else(unknown)
    }

    fn info(&self, _: Nothing) -> Result<Json> {
        let workspace = self.shared.runtime.sandbox.places.workspace.to_string_lossy();
        let (version, profile) = (env!("CARGO_PKG_VERSION"), &self.shared.profile);
        Ok(
            json!({ "version": version, "protocol": PROTOCOL, "workspace": workspace, "profile": profile }),
        )
    }

    /// Takes a question off the list, if `fits` agrees that the answer suits it.
    fn settle(&self, id: u64, fits: impl Fn(&Reply) -> bool) -> Result<Reply> {
        let mut waiting = self.remote.waiting.borrow_mut();
        if waiting.get(&id).is_some_and(|it| !fits(&it.reply)) {
            bail!(Invalid, "that is not one of the answers to {id}");
        }
        let Waiting { reply, .. } = waiting
            .remove(&id)
            .ok_or_else(|| error!(Gone, "{id} no longer waits for an answer"))?;
        Ok(reply)
    }

    fn approved(&self, Approved { id, answer, message }: Approved) -> Result<Json> {
        let (given, lasts) = match answer {
            Choice::Once => (Answer::Once, false),
            Choice::Session => (Answer::Session, true),
            Choice::Always => (Answer::Always, true),
            Choice::No => (Answer::No(message.filter(|it| !it.trim().is_empty())), false),
        };
        let fits =
            |it: &Reply| matches!(it, Reply::Approval { remembers, .. } if *remembers || !lasts);
        if let Reply::Approval { answer, .. } = self.settle(id, fits)? {
            answer.send(given).ok();
        }
        Ok(Json::Null)
    }

    fn answered(&self, Answered { id, text }: Answered) -> Result<Json> {
        if let Reply::Question(answer) = self.settle(id, |it| matches!(it, Reply::Question(_)))? {
            answer.send(text).ok();
        }
        Ok(Json::Null)
    }

    fn look(&self, _: Nothing) -> Json {
        let themes = self.shared.look.themes.items();
        let light: serde_json::Map<_, _> = themes
            .iter()
            .flat_map(|it| it.web.light.clone())
            .map(|(name, it)| (name, it.into()))
            .collect();
        let dark: serde_json::Map<_, _> = themes
            .iter()
            .flat_map(|it| it.web.dark.clone())
            .map(|(name, it)| (name, it.into()))
            .collect();
        let pages: Json = self
            .shared
            .pages
            .list(None)
            .iter()
            .map(|it| json!({ "name": it.name, "title": it.title }))
            .collect();
        json!({ "light": light, "dark": dark, "pages": pages })
    }

    /// Differs whenever a plugin's state, its registrations or the look do.
    pub fn fingerprint(&self) -> String {
        let kernel = &self.shared.runtime.kernel;
        let of_row = |row: &Rc<crate::kernel::Row>| {
            let (version, mut effects) =
                (row.program::<host::Plugin>().map(|it| Rc::as_ptr(&it)), row.effects());
            effects.retain(|label| label.contains(':'));
            format!(
                "{:?}",
                (&row.id, kernel.state(row), row.reload_error.borrow(), version, effects)
            )
        };
        kernel.rows().iter().map(of_row).chain([self.look(Nothing {}).to_string()]).collect()
    }

    async fn page(&self, Named { name }: Named) -> Result<Json> {
        let (page, clock) =
            (self.shared.pages.find(&name, None)?, &self.shared.runtime.kernel.clock);
        let render =
            Origin { read_only: true, ..Origin::default() }.run(page.render.call(Vec::new()));
        let html: String = clock
            .within(Duration::from_secs(30), render)
            .await?
            .decode()
            .map_err(|error| error.within("what `render` returned"))?;
        Ok(html.into())
    }
}

fn markdown(Texts { texts }: Texts) -> Json {
    texts.iter().map(|markdown| host::rendered(markdown)).collect()
}
