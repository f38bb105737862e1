//! `--profile acp`: the Agent Client Protocol on stdin and stdout, for editors.

mod calls;
mod editor;
mod prompt;
mod sessions;
mod workspaces;

use std::rc::Rc;

use agent_client_protocol::{
    self as acp, Lines,
    schema::ProtocolVersion,
    v1::schema::{
        AgentCapabilities, CancelNotification, ClientRequest, Implementation, InitializeResponse,
        McpCapabilities, PromptCapabilities, SessionCapabilities, SessionCloseCapabilities,
        SessionListCapabilities, SessionResumeCapabilities,
    },
};
use futures_util::{sink, stream};
use serde_json::json;
use tokio::{sync::mpsc, task::spawn_local};
use workspaces::Workspaces;

use super::{lines, output::UNREAD};
use crate::{
    agent::Opening,
    compose::Setup,
    kernel::{Gauge, Json, Kind},
};

enum Incoming {
    Request(Box<ClientRequest>, acp::v1::Responder),
    Cancel(CancelNotification),
}

pub struct Acp {
    workspaces: Workspaces,
    running: Rc<Gauge>,
}

impl Acp {
    /// Serves until the editor goes or `stop` comes, and takes everything down. Returns the exit status.
    pub async fn serve(setup: Setup, defaults: Opening, stop: impl Future<Output = u8>) -> u8 {
        let this =
            Rc::new(Self { workspaces: Workspaces::new(setup, defaults), running: Rc::default() });
        let (received, writer) = lines::open();
        let incoming = stream::unfold(received, async |mut it| Some((Ok(it.recv().await?), it)));
        let outgoing = sink::unfold(writer.clone(), async |writer, line: String| {
            writer.send(line);
            Ok(writer)
        });
        let (requests, mut inbox) = mpsc::unbounded_channel();
        let cancels = requests.clone();
        let on_request = async move |request: ClientRequest, responder, _| {
            requests
                .send(Incoming::Request(Box::new(request), responder))
                .map_err(|_| acp::Error::internal_error())
        };
        let on_cancel = async move |cancel: CancelNotification, _| {
            cancels.send(Incoming::Cancel(cancel)).map_err(|_| acp::Error::internal_error())
        };
        let converse = async |connection: acp::v1::ConnectionTo<acp::Client>| {
            this.workspaces.editor.connection.set(connection.clone()).ok();
            let mut stop = std::pin::pin!(stop);
            let status = loop {
                tokio::select! {
                    biased;
                    status = &mut stop => break status,
                    Some(message) = inbox.recv() => this.receive(message),
                    () = connection.incoming_closed() => break 0,
                    _ = UNREAD.wait() => break 0,
                }
            };
            this.wind_down().await;
            Ok(status)
        };
        let status = acp::Agent
            .v1()
            .name("wrench")
            .on_receive_request(on_request, acp::on_receive_request!())
            .on_receive_notification(on_cancel, acp::on_receive_notification!())
            .connect_with(Lines::new(outgoing, incoming), converse)
            .await;
        this.workspaces.stop().await;
        writer.flush().await;
        status.inspect_err(|cause| super::err(&format!("wrench: {cause}"))).unwrap_or(1)
    }

    /// Each message gets a task, and tasks start in order, so a cancel comes after the prompt that it is for.
    fn receive(self: &Rc<Self>, message: Incoming) {
        let this = self.clone();
        let lease = self.running.lease();
        spawn_local(async move {
            match message {
                Incoming::Request(request, responder) => {
                    let outcome = this.answer(*request).await;
                    responder.respond_with_result(outcome).ok();
                    this.workspaces.editor.announce_changes();
                }
                Incoming::Cancel(cancel) => {
                    if let Ok(session) = this.workspaces.editor.session(&cancel.session_id) {
                        session.stop();
                    }
                }
            }
            drop(lease);
        });
    }

    async fn wind_down(&self) {
        let editor = self.workspaces.editor.clone();
        spawn_local(
            async move { editor.sessions.borrow().values().for_each(|session| session.stop()) },
        );
        tokio::time::timeout(std::time::Duration::from_secs(10), self.running.idle()).await.ok();
    }

    async fn answer(&self, request: ClientRequest) -> Result<Json, acp::Error> {
        let outcome = match request {
            ClientRequest::InitializeRequest(_) => Ok(json!(introduction())),
            ClientRequest::AuthenticateRequest(_) => Ok(json!({})),
            ClientRequest::NewSessionRequest(it) => {
                sessions::open(&self.workspaces, None, &it.cwd, it.mcp_servers).await
            }
            ClientRequest::ResumeSessionRequest(it) => {
                sessions::open(&self.workspaces, Some(&it.session_id), &it.cwd, it.mcp_servers)
                    .await
            }
            ClientRequest::LoadSessionRequest(it) => sessions::load(&self.workspaces, it).await,
            ClientRequest::ListSessionsRequest(it) => sessions::list(&self.workspaces, it),
            ClientRequest::CloseSessionRequest(it) => {
                sessions::close(&self.workspaces, &it.session_id).await
            }
            ClientRequest::SetSessionModeRequest(it) => {
                sessions::set_mode(&self.workspaces, it).await
            }
            ClientRequest::PromptRequest(it) => prompt::prompt(&self.workspaces.editor, it).await,
            _ => return Err(acp::Error::method_not_found()),
        };
        outcome.map_err(|error| {
            let is_misuse = matches!(error.kind, Kind::Invalid | Kind::NotFound);
            let mut fault =
                if is_misuse { acp::Error::invalid_params() } else { acp::Error::internal_error() };
            fault.message = error.plain();
            fault
        })
    }
}

fn introduction() -> InitializeResponse {
    let sessions = SessionCapabilities::new()
        .list(SessionListCapabilities::new())
        .resume(SessionResumeCapabilities::new())
        .close(SessionCloseCapabilities::new());
    let capabilities = AgentCapabilities::new()
        .load_session(true)
        .prompt_capabilities(PromptCapabilities::new().image(true).embedded_context(true))
        .mcp_capabilities(McpCapabilities::new().http(true))
        .session_capabilities(sessions);
    InitializeResponse::new(ProtocolVersion::V1)
        .agent_capabilities(capabilities)
        .agent_info(Implementation::new("wrench", env!("CARGO_PKG_VERSION")).title("Wrench"))
}
