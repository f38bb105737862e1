//! Opening an editor's sessions, each in the workspace that it names.

use std::{path::Path, rc::Rc};

use agent_client_protocol::v1::schema::{
    ContentChunk, ListSessionsRequest, ListSessionsResponse, LoadSessionRequest, McpServer,
    NewSessionResponse, SessionId, SessionInfo, SessionUpdate, SetSessionModeRequest,
};
use serde_json::json;

use super::{
    editor::{NO_MODE, Session},
    workspaces::Workspaces,
};
use crate::{
    agent::{Opening, Start, modes},
    app::ServerSpec,
    kernel::{Json, Result},
    session::{Catalog, Contents, Message, in_effect},
};

async fn find_or_open(
    workspaces: &Workspaces,
    resumed: Option<&SessionId>,
    folder: &Path,
    servers: Vec<McpServer>,
) -> Result<Rc<Session>> {
    if let Some(session) = resumed.and_then(|id| workspaces.editor.session(id).ok()) {
        return Ok(session);
    }
    let app = workspaces.app_in(folder).await?;
    let start = resumed.map_or(Start::New, |id| Start::Resume(id.to_string()));
    let agent = app.agents.open(Opening { start, ..workspaces.defaults.clone() }).await?;
    let id = resumed.cloned().unwrap_or_else(|| SessionId::new(&*agent.id));
    let session = Session::new(id, app, agent, servers.into_iter().filter_map(declared).collect());
    session.declare_servers()?;
    workspaces.editor.sessions.borrow_mut().insert(session.id.clone(), session.clone());
    Ok(session)
}

pub(super) async fn open(
    workspaces: &Workspaces,
    resumed: Option<&SessionId>,
    folder: &Path,
    servers: Vec<McpServer>,
) -> Result<Json> {
    let session = find_or_open(workspaces, resumed, folder, servers).await?;
    Ok(match resumed {
        None => json!(NewSessionResponse::new(session.id.clone()).modes(session.modes())),
        Some(_) => json!({ "modes": session.modes() }),
    })
}

/// Plays all that was said back to the editor, compacted or not.
pub(super) async fn load(workspaces: &Workspaces, request: LoadSessionRequest) -> Result<Json> {
    let session =
        find_or_open(workspaces, Some(&request.session_id), &request.cwd, request.mcp_servers)
            .await?;
    let agent = session.agent();
    let lines = if agent.journal.next_seq() == 0 {
        Vec::new()
    } else {
        Contents::read(&agent.runtime.catalog.path(&agent.id))?.lines
    };
    let chunk = |text: String| (!text.is_empty()).then(|| ContentChunk::new(text.into()));
    for message in in_effect(lines).into_iter().filter_map(|line| line.record.into_message()) {
        let updates: Vec<SessionUpdate> = match message {
            Message::User(user) if user.source.is_some() => continue,
            Message::User(user) => {
                chunk(user.text).map(SessionUpdate::UserMessageChunk).into_iter().collect()
            }
            Message::Assistant(reply) => {
                let thought = chunk(reply.reasoning).map(SessionUpdate::AgentThoughtChunk);
                let said = chunk(reply.text).map(SessionUpdate::AgentMessageChunk);
                let calls = reply.calls.iter().map(|it| {
                    session.calls.begin(&agent, &it.id, &it.name, it.args().unwrap_or_default())
                });
                thought.into_iter().chain(said).chain(calls).collect()
            }
            Message::Tool(result) => session.calls.end(&agent, &result).into_iter().collect(),
        };
        updates.into_iter().for_each(|update| workspaces.editor.update(&session, update));
    }
    Ok(json!({ "modes": session.modes() }))
}

pub(super) fn list(workspaces: &Workspaces, request: ListSessionsRequest) -> Result<Json> {
    const PAGE: usize = 100;
    let places = request
        .cwd
        .as_deref()
        .map_or(Ok(workspaces.setup.places.clone()), |folder| workspaces.places(folder))?;
    let skipped: usize = request.cursor.and_then(|cursor| cursor.parse().ok()).unwrap_or(0);
    let found =
        Catalog::new(&places).list(request.cwd.is_none(), None, skipped.saturating_add(PAGE + 1));
    let next = (found.len().saturating_sub(skipped) > PAGE).then(|| (skipped + PAGE).to_string());
    let listed = found.into_iter().skip(skipped).take(PAGE).map(|it| {
        let time =
            jiff::Timestamp::from_millisecond(it.modified as i64).ok().map(|time| time.to_string());
        SessionInfo::new(it.id, it.cwd).title(it.title).updated_at(time)
    });
    Ok(json!(ListSessionsResponse::new(listed.collect()).next_cursor(next)))
}

pub(super) async fn close(workspaces: &Workspaces, id: &SessionId) -> Result<Json> {
    let session = workspaces.editor.session(id)?;
    session.stop();
    session.agent().close().await;
    workspaces.editor.sessions.borrow_mut().remove(id);
    Ok(json!({}))
}

pub(super) async fn set_mode(
    workspaces: &Workspaces,
    request: SetSessionModeRequest,
) -> Result<Json> {
    let mode = Some(&*request.mode_id.0).filter(|name| *name != NO_MODE);
    let agent = workspaces.editor.session(&request.session_id)?.agent();
    modes::set(&agent, mode).await.map(|()| json!({}))
}

/// None for a transport that was not offered.
fn declared(server: McpServer) -> Option<(String, ServerSpec)> {
    Some(match server {
        McpServer::Stdio(it) => {
            let command = it.command.to_string_lossy().into_owned();
            let env = it.env.into_iter().map(|it| (it.name, it.value));
            (
                it.name,
                ServerSpec {
                    command: Some(command),
                    args: Some(it.args),
                    env: Some(env.collect()),
                    ..ServerSpec::default()
                },
            )
        }
        McpServer::Http(it) => {
            let headers = it.headers.into_iter().map(|it| (it.name, it.value));
            (
                it.name,
                ServerSpec {
                    url: Some(it.url),
                    headers: Some(headers.collect()),
                    ..ServerSpec::default()
                },
            )
        }
        _ => return None,
    })
}
