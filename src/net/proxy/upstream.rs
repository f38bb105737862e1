//! Connections to admitted hosts: straight there, or through the user's own proxy.

use std::{io, net::SocketAddr, time::Duration};

use bytes::Bytes;
use futures_util::{FutureExt, future::select_ok};
use http_body_util::Empty;
use hyper::{
    Request, Response, Uri,
    body::{Body, Incoming},
    header::{HOST, HeaderValue, PROXY_AUTHORIZATION},
};
use hyper_util::{
    client::proxy::matcher::{Intercept, Matcher},
    rt::TokioIo,
};
use tokio::{net::TcpStream, task::spawn_local};

use super::{Policy, Target, relay::Stream, socks};
use crate::{
    kernel::{Error, Result, error},
    sandbox::Environment,
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// How long one address is tried alone, as in RFC 8305.
const HEAD_START: Duration = Duration::from_millis(250);
const SOCKS_PORT: u16 = 1080;

/// A way to a host.
pub enum Route {
    /// The stream leads to the host itself.
    Host(TcpStream),
    /// It leads to the user's HTTP proxy, which has yet to be told where to go.
    HttpProxy { stream: TcpStream, authorization: Option<HeaderValue> },
}

fn variable(env: &Environment, name: &str) -> String {
    env.get(name).or_else(|| env.get(&name.to_lowercase())).unwrap_or_default()
}

fn port_of(proxy: &Intercept) -> u16 {
    let default = if proxy.uri().scheme_str() == Some("http") { 80 } else { SOCKS_PORT };
    proxy.uri().port_u16().unwrap_or(default)
}

fn user_proxy(env: &Environment, scheme: &str, target: &Target) -> Option<Intercept> {
    let matcher = Matcher::builder()
        .all(variable(env, "ALL_PROXY"))
        .http(variable(env, "HTTP_PROXY"))
        .https(variable(env, "HTTPS_PROXY"))
        .no(variable(env, "NO_PROXY"));
    matcher.build().intercept(&format!("{scheme}://{target}").parse().ok()?)
}

/// The ports of the proxies that the user has on this machine.
pub fn user_proxy_ports(env: &Environment) -> Vec<u16> {
    let local_port = |name: &&str| {
        let matcher = Matcher::builder().all(variable(env, name)).build();
        let proxy = matcher.intercept(&Uri::from_static("http://any.invalid"))?;
        let address = Target::new(proxy.uri().host()?, port_of(&proxy)).ok()?;
        crate::net::is_loopback(&address.url().ok()?).then_some(address.port)
    };
    ["ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY"].iter().filter_map(local_port).collect()
}

async fn connect_any(addresses: &[SocketAddr]) -> io::Result<TcpStream> {
    if addresses.is_empty() {
        return Err(io::Error::other("its name was not found"));
    }
    let attempts = addresses.iter().zip(0..).map(|(&address, rank)| {
        let attempt = async move {
            if rank > 0 {
                tokio::time::sleep(HEAD_START * rank).await;
            }
            TcpStream::connect(address).await
        };
        attempt.boxed_local()
    });
    let (stream, _) = select_ok(attempts).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

async fn connect_through(proxy: &Intercept, target: &Target) -> io::Result<Route> {
    let scheme = proxy.uri().scheme_str().unwrap_or_default();
    if !matches!(scheme, "http" | "socks5" | "socks5h") {
        return Err(io::Error::other("commands can use only an http:// or socks5:// proxy"));
    }
    let address = Target::new(proxy.uri().host().unwrap_or_default(), port_of(proxy))
        .map_err(|error| io::Error::other(error.message))?;
    let mut stream = connect_any(&address.resolve().await).await?;
    if scheme == "http" {
        return Ok(Route::HttpProxy { stream, authorization: proxy.basic_auth().cloned() });
    }
    socks::request(&mut stream, target, proxy.raw_auth()).await?;
    Ok(Route::Host(stream))
}

async fn in_time<T>(work: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    tokio::time::timeout(CONNECT_TIMEOUT, work).await.map_err(|_| io::ErrorKind::TimedOut)?
}

pub fn unreachable(target: &Target, cause: impl std::fmt::Display) -> Error {
    error!(Failed, "{target} is allowed, but cannot be reached: {cause}")
}

/// Fails unless the policy admits the target. `scheme` picks among the user's proxies.
pub async fn route(policy: &dyn Policy, scheme: &str, target: &Target) -> Result<Route> {
    let addresses = policy.admit(target).await.inspect_err(|error| {
        policy.report(format!("the sandbox refused a connection to {target}: {}", error.message));
    })?;
    let is_local = addresses.iter().any(|address| address.ip().is_loopback());
    match user_proxy(policy.environment(), scheme, target).filter(|_| !is_local) {
        Some(proxy) => in_time(connect_through(&proxy, target)).await.map_err(|cause| {
            unreachable(target, format_args!("the user's proxy {}: {cause}", proxy.uri()))
        }),
        None => {
            let stream = in_time(connect_any(&addresses)).await;
            stream.map(Route::Host).map_err(|cause| unreachable(target, cause))
        }
    }
}

/// Sends one request. The connection carries no other, so nothing can follow it unjudged.
pub async fn exchange<B>(
    stream: TcpStream,
    request: Request<B>,
) -> hyper::Result<Response<Incoming>>
where
    B: Body<Data = Bytes, Error: Into<Box<dyn std::error::Error + Send + Sync>>> + 'static,
{
    let mut client = hyper::client::conn::http1::Builder::new();
    client.preserve_header_case(true).title_case_headers(true);
    let (mut sender, connection) = client.handshake(TokioIo::new(stream)).await?;
    spawn_local(connection.with_upgrades());
    sender.send_request(request).await
}

/// A stream to the target itself, if the policy admits it.
pub async fn tunnel(policy: &dyn Policy, target: &Target) -> Result<Box<dyn Stream>> {
    let (stream, authorization) = match route(policy, "https", target).await? {
        Route::Host(stream) => return Ok(Box::new(stream)),
        Route::HttpProxy { stream, authorization } => (stream, authorization),
    };
    let connect = async {
        let mut request = Request::connect(target.to_string()).header(HOST, target.to_string());
        if let Some(authorization) = authorization {
            request = request.header(PROXY_AUTHORIZATION, authorization);
        }
        let request = request.body(Empty::<Bytes>::new()).map_err(io::Error::other)?;
        let response = exchange(stream, request).await.map_err(io::Error::other)?;
        if !response.status().is_success() {
            return Err(io::Error::other(format!("it answered {}", response.status())));
        }
        hyper::upgrade::on(response).await.map_err(io::Error::other)
    };
    match in_time(connect).await {
        Ok(upgraded) => Ok(Box::new(TokioIo::new(upgraded))),
        Err(cause) => Err(unreachable(target, format_args!("the user's proxy: {cause}"))),
    }
}
