//! The HTTP proxy that a command talks to: plain requests, and CONNECT.

use std::{cell::Cell, convert::Infallible};

use bytes::Bytes;
use http_body_util::{Either, Full};
use hyper::{
    HeaderMap, Method, Request, Response, StatusCode,
    body::Incoming,
    header::{self, HeaderValue},
    server::conn::http1,
    service::service_fn,
    upgrade::OnUpgrade,
};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;

use super::{
    Policy, Target,
    relay::{Stream, relay},
    upstream::{self, Route},
};
use crate::kernel::{Error, Kind, Result, bail};

/// These concern one connection, and are not passed on.
const HOP_HEADERS: [&str; 5] =
    ["connection", "keep-alive", "proxy-authorization", "proxy-connection", "upgrade"];

type Reply = Response<Either<Incoming, Full<Bytes>>>;

/// A CONNECT that has been granted.
struct Tunnel {
    client: OnUpgrade,
    server: Box<dyn Stream>,
}

pub async fn serve(client: TcpStream, policy: &dyn Policy) {
    let granted = Cell::new(None);
    let service = service_fn(|request: Request<Incoming>| async {
        let reply = if request.method() == Method::CONNECT {
            connect(request, policy).await.map(|tunnel| {
                granted.set(Some(tunnel));
                Response::new(Either::Right(Full::default()))
            })
        } else {
            forward(request, policy).await
        };
        Ok::<_, Infallible>(reply.unwrap_or_else(|error| failure(&error, policy)))
    });
    let mut server = http1::Builder::new();
    // With `half_close`, a client that tires of waiting does not withdraw the user's question.
    server.half_close(true).preserve_header_case(true).auto_date_header(false);
    server.serve_connection(TokioIo::new(client), service).with_upgrades().await.ok();
    if let Some(Tunnel { client, server }) = granted.take()
        && let Ok(client) = client.await
    {
        relay(TokioIo::new(client), server).await;
    }
}

fn failure(error: &Error, policy: &dyn Policy) -> Reply {
    let status = match error.kind {
        Kind::Invalid => StatusCode::BAD_REQUEST,
        Kind::Failed => StatusCode::BAD_GATEWAY,
        _ => StatusCode::FORBIDDEN,
    };
    if status == StatusCode::BAD_GATEWAY {
        // Few programs show more of a proxy's answer than its status.
        policy.report(error.message.clone());
    }
    let text = format!("Wrench's sandbox: {}\n", error.message);
    let mut reply = Response::new(Either::Right(Full::from(text)));
    *reply.status_mut() = status;
    reply.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    reply
}

async fn connect(request: Request<Incoming>, policy: &dyn Policy) -> Result<Tunnel> {
    let uri = request.uri();
    let target = Target::new(uri.host().unwrap_or_default(), uri.port_u16().unwrap_or(0))?;
    let server = upstream::tunnel(policy, &target).await?;
    Ok(Tunnel { client: hyper::upgrade::on(request), server })
}

fn remove_hop_headers(headers: &mut HeaderMap) {
    for name in HOP_HEADERS {
        headers.remove(name);
    }
}

async fn forward(mut request: Request<Incoming>, policy: &dyn Policy) -> Result<Reply> {
    let uri = request.uri().clone();
    let (Some("http"), Some(host)) = (uri.scheme_str(), uri.host()) else {
        bail!(Invalid, "this is a proxy; ask it for a whole http:// URL, or use CONNECT");
    };
    let target = Target::new(host, uri.port_u16().unwrap_or(80))?;
    let authority = if target.port == 80 { target.host.to_string() } else { target.to_string() };
    let query = uri.query().map_or(String::new(), |query| format!("?{query}"));
    let path = format!("{}{query}", uri.path());

    let headers = request.headers_mut();
    remove_hop_headers(headers);
    let host = authority.parse().map_err(|cause| upstream::unreachable(&target, cause))?;
    headers.insert(header::HOST, host);
    let (stream, address) = match upstream::route(policy, "http", &target).await? {
        Route::Host(stream) => (stream, path),
        Route::HttpProxy { stream, authorization } => {
            headers.extend(authorization.map(|value| (header::PROXY_AUTHORIZATION, value)));
            (stream, format!("http://{authority}{path}"))
        }
    };
    *request.uri_mut() = address.parse().map_err(|cause| upstream::unreachable(&target, cause))?;

    let response = upstream::exchange(stream, request).await;
    let mut response = response.map_err(|cause| upstream::unreachable(&target, cause))?;
    remove_hop_headers(response.headers_mut());
    Ok(response.map(Either::Left))
}
