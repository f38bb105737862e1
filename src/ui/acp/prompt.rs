//! An editor's prompt: a slash command, or a turn.

use std::fmt::Write;

use agent_client_protocol::v1::schema::{
    ContentBlock, EmbeddedResourceResource, PromptRequest, PromptResponse, StopReason,
};
use serde_json::json;

use super::editor::Editor;
use crate::{
    agent::{Delivery, Input, turn},
    kernel::{Error, Json, Kind, Result, bail},
    session::{Image, Status, User, export::fenced},
};

fn message(blocks: Vec<ContentBlock>) -> Result<User> {
    let mut message = User::default();
    let mut context = String::new();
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

pub(super) async fn prompt(editor: &Editor, request: PromptRequest) -> Result<Json> {
    let session = editor.session(&request.session_id)?;
    let message = message(request.prompt)?;
    let agent = session.agent();
    let cancel = session.cancel.borrow().clone();
    let ended = |reason| Ok(json!(PromptResponse::new(reason)));
    editor.unshown.take().iter().for_each(|text| editor.remark(&session, text));
    match session.app.commands.known(&agent, &message.text) {
        Some(line) => {
            match cancel.run_until_cancelled(session.app.commands.run(&agent, line)).await {
                Some(Err(error)) => {
                    return Err(Error { message: agent.redact(error.message.clone()), ..error });
                }
                Some(Ok(())) if !session.agent().is_busy() => {
                    return ended(StopReason::EndTurn);
                }
                _ => {}
            }
        }
        None => {
            turn::send(&agent, Input { message, delivery: Delivery::Steer, ..Input::default() })?
        }
    }
    let outcome = session.agent().wait().await.filter(|_| !cancel.is_cancelled());
    match outcome
        .map_or((Status::Cancelled, String::new()), |it| (it.status, it.error.unwrap_or_default()))
    {
        (Status::Done, _) => ended(StopReason::EndTurn),
        (Status::Cancelled, _) => ended(StopReason::Cancelled),
        (Status::Stopped, why) => {
            editor.remark(&session, &format!("stopped: {why}"));
            ended(StopReason::MaxTurnRequests)
        }
        (Status::Failed, why) => Err(Error::new(Kind::Failed, why)),
    }
}
