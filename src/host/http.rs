//! `ctx.http`: requests, with the `net` right checked at every redirect.

use std::{collections::BTreeMap, net::SocketAddr, rc::Rc, time::Duration};

use bytes::Bytes;
use reqwest::{Client, Method, Response};
use serde::Deserialize;
use url::Url;

use super::{Ctx, Methods, arguments::duration, methods, serve::serve};
use crate::{
    agent::{Approval, ApprovalKind, Authority},
    kernel::{Callback, Error, Result, Value, bail, error, object, within},
    net::{Clients, describe, headers_value},
    sandbox::{HostAccess, Hosts, PermissionMode, host_and_port, is_private},
};

pub const METHODS: Methods<Ctx> = methods!(now: serve; later: request, stream);

const MAX_REDIRECTS: usize = 10;
const MAX_BODY: usize = 32 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RequestSpec {
    url: String,
    method: Option<String>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    body: Option<Bytes>,
    timeout: Option<f64>,
    idle_timeout: Option<f64>,
    max_bytes: Option<usize>,
}

impl RequestSpec {
    fn timeout(&self) -> Result<Duration> {
        let default = if self.idle_timeout.is_some() { f64::MAX } else { 30_000.0 };
        duration(self.timeout.unwrap_or(default))
    }

    fn max_bytes(&self) -> usize {
        self.max_bytes.unwrap_or(if self.idle_timeout.is_some() { usize::MAX } else { 8_000_000 })
    }
}

async fn request(ctx: Rc<Ctx>, (spec,): (RequestSpec,)) -> Result<Value> {
    within(spec.timeout()?, fetch(&ctx, spec, None)).await
}

async fn stream(ctx: Rc<Ctx>, (spec, chunk): (RequestSpec, Callback)) -> Result<Value> {
    within(spec.timeout()?, fetch(&ctx, spec, Some(chunk))).await
}

fn failed(url: &Url, cause: &reqwest::Error) -> Error {
    error!(Failed, "{}: {}", url.origin().ascii_serialization(), describe(cause))
}

async fn fetch(ctx: &Ctx, spec: RequestSpec, sink: Option<Callback>) -> Result<Value> {
    let limit = spec.max_bytes();
    let idle_timeout = duration(spec.idle_timeout.unwrap_or(f64::MAX))?;
    let mut response = within(idle_timeout, follow(ctx, spec)).await?;
    let url = response.url().clone();
    let mut body = Vec::new();
    let mut charges = Vec::new();
    let mut total = 0;
    loop {
        let next = async { response.chunk().await.map_err(|cause| failed(&url, &cause)) };
        let Some(chunk) = within(idle_timeout, next).await? else { break };
        total += chunk.len();
        if total > limit || body.len() > MAX_BODY {
            bail!(Limit, "the response is longer than {} bytes", limit.min(total));
        }
        match &sink {
            Some(sink) => drop(sink.call(vec![chunk.into()]).await?),
            None => {
                charges.push(ctx.identity.budget.charge(chunk.len())?);
                body.extend_from_slice(&chunk);
            }
        }
    }
    let headers = headers_value(response.headers());
    Ok(object! {
        "status": u32::from(response.status().as_u16()),
        "headers": headers,
        "body": body,
        "url": url.as_str(),
    })
}

async fn follow(
    ctx: &Ctx,
    RequestSpec { url, method, mut headers, mut body, .. }: RequestSpec,
) -> Result<Response> {
    let mut url =
        Url::parse(&url).map_err(|cause| error!(Invalid, "`{url}` is not a URL: {cause}"))?;
    let method = method.unwrap_or_else(|| if body.is_some() { "POST" } else { "GET" }.to_owned());
    let mut method: Method = method
        .to_uppercase()
        .parse()
        .map_err(|_| error!(Invalid, "`{method}` is not an HTTP method"))?;
    let mut approved = Vec::new();
    for _ in 0..=MAX_REDIRECTS {
        let builder = client(ctx, &url, &mut approved).await?.request(method.clone(), url.clone());
        let builder =
            headers.iter().fold(builder, |builder, (name, value)| builder.header(name, value));
        let builder = body.iter().fold(builder, |builder, body| builder.body(body.clone()));
        let response = builder.send().await.map_err(|cause| failed(&url, &cause))?;
        let location =
            response.headers().get("location").and_then(|it| url.join(it.to_str().ok()?).ok());
        let Some(next) =
            location.filter(|_| matches!(response.status().as_u16(), 301..=303 | 307 | 308))
        else {
            return Ok(response);
        };
        if response.status().as_u16() <= 303 && method != Method::HEAD {
            (method, body) = (Method::GET, None);
        }
        // Any header may be a credential, which is for the server that it was meant for.
        if next.origin() != url.origin() {
            headers.retain(|name, _| {
                ["accept", "content-type", "user-agent"].contains(&name.to_lowercase().as_str())
            });
        }
        url = next;
    }
    bail!(Limit, "more than {MAX_REDIRECTS} redirects")
}

/// A client for that address, if the plugin may reach it. `approved` holds the hosts already asked about.
async fn client(ctx: &Ctx, url: &Url, approved: &mut Vec<String>) -> Result<Client> {
    let (Some(name), "http" | "https") = (url.host_str(), url.scheme()) else {
        bail!(Invalid, "only http and https URLs can be fetched")
    };
    let host = host_and_port(url);
    let shared = || ctx.runtime().gateway.client.http.get(url).map_err(|cause| failed(url, &cause));
    let access = ctx.rights().host_access(url)?;
    if access == HostAccess::Declared || ctx.actor().mode == PermissionMode::Full {
        return shared();
    }
    let may_be_private = Hosts::new(&ctx.sandbox().settings().private_hosts)?.allows(url);
    let refusal = || {
        error!(
            Denied,
            "{host} is a private address; to allow it, add it to `private_hosts` under [sandbox] in config.toml"
        )
    };
    let literal =
        name.trim_matches(['[', ']']).parse().is_ok_and(is_private) || name == "localhost";
    if literal && !may_be_private {
        return Err(refusal());
    }
    // The user is asked before the name is looked up, since a lookup already carries data out.
    if !approved.contains(&host) {
        let approval = Approval {
            kind: ApprovalKind::Net,
            subject: host.clone(),
            title: format!("connect to {host}"),
            detail: url.to_string(),
            reason: None,
            plugin: ctx.scope.owner.clone(),
            authority: Authority::Anyone,
            prefix: None,
        };
        ctx.approve(approval).await?;
        approved.push(host.clone());
    }
    if may_be_private || url.domain().is_none() {
        return shared();
    }
    // The addresses that were checked are the ones that are used. With none, only a proxy can get there.
    let addresses: Vec<SocketAddr> =
        tokio::net::lookup_host((name, 0)).await.into_iter().flatten().collect();
    if addresses.iter().any(|address| is_private(address.ip())) {
        return Err(refusal());
    }
    Clients::builder(url)
        .resolve_to_addrs(name, &addresses)
        .build()
        .map_err(|cause| failed(url, &cause))
}
