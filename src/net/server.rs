//! An HTTP server on loopback that only the holder of its address can use.

use std::{collections::BTreeMap, convert::Infallible, net::Ipv4Addr, time::Duration};

use bytes::Bytes;
use futures_util::{
    Stream, StreamExt,
    stream::{self, FuturesUnordered, LocalBoxStream},
};
use http_body_util::{BodyExt, Limited, StreamBody};
use hyper::{
    HeaderMap, Request, Response, StatusCode,
    body::{Frame, Incoming},
    header::{self, HeaderValue},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};

use crate::kernel::{Result, error, text};

const MAX_BODY: usize = 16 << 20;
const MAX_CONNECTIONS: usize = 256;
const READ_TIMEOUT: Duration = Duration::from_secs(30);
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
                      connect-src 'self'; frame-src 'self'; base-uri 'none'; form-action 'none'; \
                      frame-ancestors 'none'";
const USUAL_HEADERS: [(header::HeaderName, &str); 5] = [
    (header::CONTENT_TYPE, "text/html; charset=utf-8"),
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    // The token is in the address, which must not follow a link out.
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

pub type HttpResponse =
    Response<StreamBody<LocalBoxStream<'static, Result<Frame<Bytes>, Infallible>>>>;

pub struct HttpRequest {
    pub method: String,
    /// What follows the token.
    pub path: String,
    pub query: BTreeMap<String, String>,
    pub headers: HeaderMap,
    pub body: Bytes,
}

pub struct HttpServer {
    listener: TcpListener,
    port: u16,
    token: String,
}

impl HttpServer {
    /// Port 0 is any free one.
    pub fn bind(port: u16) -> Result<Self> {
        let bind = || {
            let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
            listener.set_nonblocking(true)?;
            let mut token = [0; 16];
            getrandom::fill(&mut token)
                .map_err(|cause| std::io::Error::other(cause.to_string()))?;
            let port = listener.local_addr()?.port();
            std::io::Result::Ok(Self {
                listener: TcpListener::from_std(listener)?,
                port,
                token: hex::encode(token),
            })
        };
        bind().map_err(|cause| {
            error!(Failed, "cannot listen on port {port}: {cause}; choose another")
        })
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.token)
    }

    /// Dropping the future closes every connection.
    pub async fn serve(&self, answer: impl AsyncFn(HttpRequest) -> HttpResponse) -> ! {
        let mut connections = FuturesUnordered::new();
        loop {
            tokio::select! {
                accepted = self.listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                    Ok((stream, _)) => connections.push(self.converse(stream, &answer)),
                    Err(_out_of_descriptors) => tokio::time::sleep(Duration::from_millis(50)).await,
                },
                Some(()) = connections.next() => {}
            }
        }
    }

    async fn converse(
        &self,
        stream: TcpStream,
        answer: &impl AsyncFn(HttpRequest) -> HttpResponse,
    ) {
        stream.set_nodelay(true).ok();
        let service = service_fn(|request| async {
            let mut page = match self.admit(request).await {
                Ok(request) => answer(request).await,
                Err((status, why)) => Self::plain(status, why),
            };
            for (name, value) in USUAL_HEADERS {
                page.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
            }
            Ok::<_, Infallible>(page)
        });
        let mut server = http1::Builder::new();
        server.timer(TokioTimer::new()).header_read_timeout(READ_TIMEOUT);
        server.serve_connection(TokioIo::new(stream), service).await.ok();
    }

    async fn admit(
        &self,
        request: Request<Incoming>,
    ) -> Result<HttpRequest, (StatusCode, &'static str)> {
        let (head, body) = request.into_parts();
        let is_own = |scheme: &str, value: &HeaderValue| {
            ["127.0.0.1", "localhost"]
                .iter()
                .any(|host| *value == format!("{scheme}{host}:{}", self.port))
        };
        if !head.headers.get(header::HOST).is_some_and(|host| is_own("", host))
            || !head.headers.get_all(header::ORIGIN).iter().all(|origin| is_own("http://", origin))
        {
            return Err((StatusCode::FORBIDDEN, "this server answers only its own pages"));
        }
        // Hashes are compared, so that the time taken says nothing about the token.
        let is_token =
            |word: &str| text::sha256(word.as_bytes()) == text::sha256(self.token.as_bytes());
        let parts = head.uri.path().trim_start_matches('/').split_once('/');
        let Some((_, path)) = parts.filter(|(word, _)| is_token(word)) else {
            return Err((StatusCode::NOT_FOUND, "open the whole address that Wrench printed"));
        };
        let body = tokio::time::timeout(READ_TIMEOUT, Limited::new(body, MAX_BODY).collect()).await;
        let body = body.map_err(|_| (StatusCode::REQUEST_TIMEOUT, "the body did not arrive"))?;
        let query = url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
        Ok(HttpRequest {
            method: head.method.to_string(),
            path: format!("/{path}"),
            query: query.into_owned().collect(),
            body: body
                .map_err(|_| (StatusCode::PAYLOAD_TOO_LARGE, "a body is at most 16 MB"))?
                .to_bytes(),
            headers: head.headers,
        })
    }

    pub fn streamed(
        media_type: &'static str,
        pieces: impl Stream<Item = Bytes> + 'static,
    ) -> HttpResponse {
        let mut page =
            Response::new(StreamBody::new(pieces.map(|it| Ok(Frame::data(it))).boxed_local()));
        page.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(media_type));
        page
    }

    pub fn whole(media_type: &'static str, body: impl Into<Bytes>) -> HttpResponse {
        Self::streamed(media_type, stream::iter([body.into()]))
    }

    pub fn plain(status: StatusCode, text: impl Into<Bytes>) -> HttpResponse {
        let mut page = Self::whole("text/plain; charset=utf-8", text);
        *page.status_mut() = status;
        page
    }
}
