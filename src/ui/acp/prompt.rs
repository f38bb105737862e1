//! An editor's prompt: a slash command, or a turn.

use std::fmt::Write;

use agent_client_protocol::v1::schema::{
    ContentBlock, EmbeddedResourceResource, PromptRequest, PromptResponse, StopReason,
};
use serde_json::json;

use super::Acp;
use crate::{
    agent::{Delivery, Input},
    host::Shared,
    kernel::{Error, Json, Kind, Result, bail},
    session::{Image, Status, User, export::fenced},
};

fn message(blocks: Vec<ContentBlock>) -> Result<User> {
    let (mut message, mut context) = (User::default(), String::new());
    for block in blocks {
        match block {
            ContentBlock::Text(it) => message.text += &it.text,
            ContentBlock::ResourceLink(it) => message.text += &it.uri,
            ContentBlock::Image(it) => {
                message.images.push(Image { media_type: it.mime_type, data: it.data })
            }
            ContentBlock::Resource(embedded) => match embedded.resource {
                EmbeddedResourceResource::TextResourceContents(it) => {
                    message.text += &it.uri;
                    write!(context, "\n\n{}:\n{}", it.uri, fenced("", &it.text)).ok();
                }
                _ => bail!(Invalid, "an embedded resource must be text; send a link to it instead"),
            },
            _ => bail!(Invalid, "a prompt holds text, images and resources"),
        }
    }
    message.images.iter().try_for_each(Image::check)?;
    message.text += &context;
    if message.text.trim().is_empty() && message.images.is_empty() {
        bail!(Invalid, "the prompt is empty");
    }
    Ok(message)
}

impl Acp {
    pub(super) async fn prompt(&self, request: PromptRequest) -> Result<Json> {
        let (session, message) =
            (self.editor.session(&request.session_id)?, message(request.prompt)?);
        let (agent, cancel) = (session.agent(), session.cancel.borrow().clone());
        let ended = |reason| Ok(json!(PromptResponse::new(reason)));
        self.editor.unshown.take().iter().for_each(|text| self.editor.remark(&session, text));
        let is_known =
            |(name, _): &(&str, &str)| session.shared.commands.get(name, Some(&agent.id)).is_some();
        match Shared::parse_command(&message.text).filter(is_known) {
            Some((name, text)) => {
                match cancel
                    .run_until_cancelled(session.shared.run_command(&agent, name, text))
                    .await
                {
                    Some(Err(error)) => {
                        return Err(Error {
                            message: agent.redact(error.message.clone()),
                            ..error
                        });
                    }
                    Some(Ok(())) if !session.agent().is_busy() => {
                        return ended(StopReason::EndTurn);
                    }
                    _ => {}
                }
            }
            None => agent.send(Input { message, delivery: Delivery::Steer })?,
        }
        let outcome = session.agent().wait().await.filter(|_| !cancel.is_cancelled());
        match outcome.map_or((Status::Cancelled, String::new()), |it| {
            (it.status, it.error.unwrap_or_default())
        }) {
            (Status::Done, _) => ended(StopReason::EndTurn),
            (Status::Cancelled, _) => ended(StopReason::Cancelled),
            (Status::Stopped, why) => {
                self.editor.remark(&session, &format!("stopped: {why}"));
                ended(StopReason::MaxTurnRequests)
            }
            (Status::Failed, why) => Err(Error::new(Kind::Failed, why)),
        }
    }
}
