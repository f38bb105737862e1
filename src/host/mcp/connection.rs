//! A connection to an MCP server, over the official SDK.

use std::{
    cell::{OnceCell, RefCell},
    collections::HashMap,
    rc::Rc,
    time::Duration,
};

use rmcp::{
    Peer, RoleClient, ServiceError,
    model::{CancelledNotificationParam, ClientRequest, ProtocolVersion, RequestId},
    service::{
        ClientInitializeError, ClientLifecycleMode, PeerRequestOptions, RunningService,
        serve_client_with_lifecycle,
    },
    transport::{
        StreamableHttpClientTransport,
        streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError},
    },
};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{
    assignment::Assignment,
    handler::Handler,
    stdio::{self, MAX_MESSAGE},
};
use crate::{
    app::ServerSpec,
    host::{Methods, methods},
    kernel::{Error, Fields, Json, Result, Scope, Value, bail, error, object, text},
    net::{Clients, parse_headers},
    process::Child,
};

const METHODS: Methods<Connection> = methods!(now: log; later: request, next, close);

/// How long what a server wrote is still read after it has exited.
const DRAIN: Duration = Duration::from_millis(50);

type Running = RunningService<RoleClient, Handler>;

struct Connection {
    assignment: Rc<Assignment>,
    scope: Rc<Scope>,
    handler: Handler,
    log: Rc<stdio::Log>,
    child: OnceCell<Rc<Child>>,
    peer: OnceCell<Peer<RoleClient>>,
    ended: CancellationToken,
    /// The SDK gives each request a progress token of its own. These are the plugin's, by those.
    tokens: RefCell<HashMap<Json, Json>>,
}

pub(super) async fn connect(assignment: Rc<Assignment>, (): ()) -> Result<Value> {
    let Assignment { ctx, server } = &*assignment;
    server.spec.check(&server.name)?;
    let spec = match server.sponsor {
        Some(_) => server.spec.clone(),
        None => server.spec.clone().expanded(&ctx.sandbox().env)?,
    };
    // Most servers start with `initialize`. One that refuses it may know only the newer `server/discover`.
    let newer = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
    match Connection::open(&assignment, &spec, ClientLifecycleMode::Initialize).await? {
        Ok(connection) => Ok(connection),
        Err(refusal) => Connection::open(&assignment, &spec, newer)
            .await
            .ok()
            .and_then(Result::ok)
            .ok_or(refusal),
    }
}

/// The innermost cause of a transport's failure says the most, and holds no URL with a key in it.
fn explain(error: &(dyn std::error::Error + 'static)) -> String {
    // These two of the SDK's errors do not name their sources.
    let causes =
        std::iter::successors(Some(error), |it| match (it.downcast_ref(), it.downcast_ref()) {
            (Some(ClientInitializeError::TransportError { error, .. }), _) => Some(error),
            (_, Some(StreamableHttpError::<reqwest::Error>::Client(error))) => Some(error),
            _ => it.source(),
        });
    text::excerpt(&causes.last().map_or_else(String::new, ToString::to_string), 1000)
}

impl Connection {
    /// The inner error is a refusal by a server that is there.
    async fn open(
        assignment: &Rc<Assignment>,
        spec: &ServerSpec,
        mode: ClientLifecycleMode,
    ) -> Result<Result<Value>> {
        let scope = assignment.ctx.scope.child(None)?;
        let end_if_unfinished = scope.dispose_on_drop();
        let this = Rc::new(Self {
            assignment: assignment.clone(),
            scope,
            handler: Handler::default(),
            log: Rc::default(),
            child: OnceCell::new(),
            peer: OnceCell::new(),
            ended: CancellationToken::new(),
            tokens: RefCell::default(),
        });
        let time_limit = spec.start_timeout();
        let late = |_| {
            this.with_log(error!(Timeout, "it did not start within {} ms", time_limit.as_millis()))
        };
        let running = match tokio::time::timeout(time_limit, this.handshake(spec, mode))
            .await
            .map_err(late)??
        {
            Ok(running) => running,
            Err(ClientInitializeError::ConnectionClosed(_)) => return Err(this.gone().await),
            Err(ClientInitializeError::TransportError { .. }) if spec.url.is_none() => {
                return Err(this.gone().await);
            }
            Err(ClientInitializeError::NoCompatibleProtocolVersion {
                server_supported, ..
            }) => {
                let spoken = text::excerpt(&json!(server_supported).to_string(), 200);
                return Ok(Err(error!(
                    Failed,
                    "no compatible protocol version; it speaks {spoken}"
                )));
            }
            Err(cause) => return Ok(Err(this.with_log(error!(Failed, "{}", explain(&cause))))),
        };
        let info = Value::of(&running.peer_info());
        this.follow(running)?;
        end_if_unfinished.disarm();
        Ok(Ok(METHODS.table(&this, "connection").merged(&object! { "info": info })))
    }

    async fn handshake(
        &self,
        spec: &ServerSpec,
        mode: ClientLifecycleMode,
    ) -> Result<Result<Running, ClientInitializeError>> {
        let handler = self.handler.clone();
        let Some(url) = spec.address()? else {
            let stdio::Started { child, messages, input } =
                stdio::start(&self.assignment, spec, &self.scope, &self.log).await?;
            self.child.set(child).ok();
            return tokio::select! {
                running = serve_client_with_lifecycle(handler, (messages, input), mode) => Ok(running),
                () = self.exit() => Err(self.gone().await),
            };
        };
        self.assignment.rights()?.require_host(&url)?;
        let client = Clients::builder(&url)
            .build()
            .map_err(|cause| error!(Failed, "{}", explain(&cause)))?;
        let headers = parse_headers(&spec.headers.clone().unwrap_or_default())?;
        let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
            .custom_headers(
                headers.iter().map(|(name, value)| (name.clone(), value.clone())).collect(),
            )
            .max_sse_event_size(MAX_MESSAGE)
            .max_json_response_size(MAX_MESSAGE);
        Ok(serve_client_with_lifecycle(
            handler,
            StreamableHttpClientTransport::with_client(client, config),
            mode,
        )
        .await)
    }

    /// A process that it left behind may hold the pipe open, so the exit itself counts as the end.
    async fn exit(&self) {
        let Some(child) = self.child.get() else { return std::future::pending().await };
        child.exit().await;
        tokio::time::sleep(DRAIN).await;
    }

    /// Keeps the connection until it ends, or its scope does.
    fn follow(self: &Rc<Self>, running: Running) -> Result<()> {
        let this = self.clone();
        let peer = self.peer.get_or_init(|| running.peer().clone()).clone();
        let ended = self.ended.clone().drop_guard();
        let stop = running.cancellation_token();
        let (finish, finished) = tokio::sync::oneshot::channel::<()>();
        tokio::task::spawn_local(async move {
            tokio::select! {
                _ = running.waiting() => {}
                () = this.exit() => {}
                never = this.subscribe(&peer) => never,
            }
            drop((ended, finish));
        });
        let close = async move {
            stop.cancel();
            tokio::time::timeout(Duration::from_millis(500), finished).await.ok();
        };
        self.scope.slow_effect("connection", close).map(drop)
    }

    /// In the newer protocol, a server tells of changes to its lists only on request.
    async fn subscribe(&self, peer: &Peer<RoleClient>) -> ! {
        let lists = json!({ "toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true });
        if peer.peer_info().is_some_and(|info| !info.protocol_version.has_initialize())
            && let Ok(mut changes) =
                peer.listen(serde_json::from_value(lists).unwrap_or_default()).await
        {
            while let Ok(Some(change)) = changes.next().await {
                self.handler.keep(&change);
            }
        }
        std::future::pending().await
    }

    fn log(&self) -> String {
        self.assignment.ctx.sandbox().env.redact(&self.log.text()).into_owned()
    }

    fn with_log(&self, mut error: Error) -> Error {
        let log = self.log();
        error
            .message
            .extend((!log.is_empty()).then(|| format!("; it said:\n{}", text::tail(&log, 1000))));
        error
    }

    async fn gone(&self) -> Error {
        let Some(child) = self.child.get() else {
            return error!(Gone, "the connection has closed");
        };
        let status =
            tokio::time::timeout(4 * DRAIN, async { (self.exit().await, child.exit().await).1 })
                .await;
        self.with_log(match status {
            Ok(status) => error!(Gone, "the server has ended ({status})"),
            Err(_) => error!(Gone, "the server has closed its output"),
        })
    }
}

/// Tells the server of a request that nobody waits for any more.
struct Unanswered<'a> {
    connection: &'a Connection,
    token: Json,
    id: Option<RequestId>,
}

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        self.connection.tokens.borrow_mut().remove(&self.token);
        if let (Some(peer), id @ Some(_)) = (self.connection.peer.get().cloned(), self.id.take()) {
            tokio::spawn(async move {
                peer.notify_cancelled(CancelledNotificationParam::new(id, None)).await
            });
        }
    }
}

async fn request(this: Rc<Connection>, (method, params): (String, Option<Fields>)) -> Result<Json> {
    let Assignment { ctx, server } = &*this.assignment;
    let params = Value::from(params.unwrap_or_default()).to_json()?;
    let tool = params["name"].as_str().filter(|_| method == "tools/call");
    if let Some(tool) = tool.filter(|tool| server.spec.settings(tool).read_only != Some(true)) {
        let hint = format!(
            "\n  if it only reads, set read_only = true under [mcp.{}.tools.{tool}]",
            server.name
        );
        ctx.actor()
            .require_change(format_args!("call `{tool}`"))
            .map_err(|it| Error { message: it.message + &hint, ..it })?;
    }
    let request: ClientRequest =
        serde_json::from_value(json!({ "method": method, "params": params }))
            .map_err(|cause| error!(Invalid, "not an MCP request: {cause}"))?;
    let peer = this.peer.get().ok_or_else(|| error!(Gone, "the connection has closed"))?;
    let exchange = async {
        let handle =
            peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await?;
        let token = json!(handle.progress_token);
        this.tokens.borrow_mut().insert(token.clone(), params["_meta"]["progressToken"].clone());
        let mut unanswered = Unanswered { connection: &this, token, id: Some(handle.id.clone()) };
        let answer = handle.await_response().await;
        unanswered.id = None;
        answer
    };
    let time_limit = server.spec.request_timeout();
    match tokio::time::timeout(time_limit, this.ended.run_until_cancelled(exchange)).await {
        Err(_) => bail!(
            Timeout,
            "no answer within {} ms; `timeout` under [mcp.{}] sets this",
            time_limit.as_millis(),
            server.name
        ),
        Ok(None | Some(Err(ServiceError::TransportClosed))) => Err(this.gone().await),
        Ok(Some(Err(ServiceError::McpError(it)))) => {
            // The SDK's advice about an oversized line is for programmers.
            let message =
                it.message.split_once("; raise it with").map_or(&*it.message, |(start, _)| start);
            bail!(Failed, "{} (error {})", text::excerpt(message, 4000), it.code.0)
        }
        Ok(Some(Err(cause))) => bail!(Failed, "{}", explain(&cause)),
        Ok(Some(Ok(result))) => Ok(serde_json::to_value(result).unwrap_or_default()),
    }
}

async fn next(this: Rc<Connection>, (): ()) -> Result<Json> {
    let Some(mut notification) = this.ended.run_until_cancelled(this.handler.next()).await else {
        return Err(this.gone().await);
    };
    if let Some(token) = notification.pointer_mut("/params/progressToken") {
        *token = this.tokens.borrow().get(token).cloned().unwrap_or_default();
    }
    Ok(notification)
}

fn log(this: &Rc<Connection>, (): ()) -> Result<String> {
    Ok(this.log())
}

async fn close(this: Rc<Connection>, (): ()) -> Result<()> {
    this.scope.dispose().await;
    Ok(())
}
