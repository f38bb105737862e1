//! `http.serve`: a plugin's own server on loopback.

use std::{collections::BTreeMap, rc::Rc};

use bytes::Bytes;
use hyper::StatusCode;
use serde::Deserialize;

use super::{Ctx, Many};
use crate::{
    kernel::{Callback, Result, Value, error, object},
    net::{HttpRequest, HttpResponse, HttpServer, headers_value, parse_headers},
    sandbox::Power,
};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PluginResponse {
    status: Option<u16>,
    headers: BTreeMap<String, String>,
    body: Bytes,
}

pub(super) fn serve(ctx: &Rc<Ctx>, (answer, port): (Callback, Option<u16>)) -> Result<Many> {
    ctx.require(Power::Listen, "serve on loopback")?;
    let lease = ctx.identity.allowances.server()?;
    let server = HttpServer::bind(port.unwrap_or(0))?;
    let own = ctx.clone();
    let url = server.url();
    let effect = ctx.scope.spawn("server", async move {
        let _lease = lease;
        let answer = async |request| {
            respond(&answer, request).await.unwrap_or_else(|error| {
                own.runtime()
                    .kernel
                    .report(&own.scope.owner, format_args!("its server failed: {error}"));
                HttpServer::plain(
                    StatusCode::INTERNAL_SERVER_ERROR,
                    "the plugin failed; Wrench shows why",
                )
            })
        };
        server.serve(answer).await
    })?;
    Ok(Many(vec![url.into(), effect.into()]))
}

async fn respond(
    answer: &Callback,
    HttpRequest { method, path, query, headers, body }: HttpRequest,
) -> Result<HttpResponse> {
    let query = Value::of(&query);
    let headers = headers_value(&headers);
    let request = object! { "method": method, "path": path, "query": query, "headers": headers, "body": body };
    let PluginResponse { status, headers, body } = answer.call(vec![request]).await?.decode()?;
    let mut page = HttpServer::whole("text/html; charset=utf-8", body);
    let status =
        StatusCode::from_u16(status.unwrap_or(200)).ok().filter(|it| !it.is_informational());
    *page.status_mut() = status.ok_or_else(|| error!(Invalid, "a status is from 200 to 999"))?;
    page.headers_mut().extend(parse_headers(&headers)?);
    Ok(page)
}
