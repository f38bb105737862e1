//! `http.serve`: a plugin's own server on loopback.

use std::{collections::BTreeMap, rc::Rc};

use bytes::Bytes;
use hyper::StatusCode;
use serde::Deserialize;

use super::{Ctx, Many, http::headers_value};
use crate::{
    kernel::{Callback, Result, Value, bail, error, object},
    net::{Page, Site, Visit},
    sandbox::Power,
};

const LABEL: &str = "server";
const MAX_SERVERS: usize = 16;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Served {
    status: Option<u16>,
    headers: BTreeMap<String, String>,
    body: Bytes,
}

pub(super) fn serve(ctx: &Rc<Ctx>, (answer, port): (Callback, Option<u16>)) -> Result<Many> {
    ctx.require(Power::Listen, "serve on loopback")?;
    if ctx.sandbox().jail.is_some() {
        bail!(Denied, "a test of attached source has no network");
    }
    if ctx.effects_labelled(LABEL) >= MAX_SERVERS {
        bail!(Limit, "a plugin has at most {MAX_SERVERS} servers; close some first");
    }
    let (site, own) = (Site::bind(port.unwrap_or(0))?, ctx.clone());
    let url = site.url();
    let effect = ctx.scope.spawn(LABEL, async move {
        let answer = async |visit| {
            respond(&answer, visit).await.unwrap_or_else(|error| {
                own.runtime()
                    .kernel
                    .report(&own.scope.owner, format_args!("its server failed: {error}"));
                Site::plain(
                    StatusCode::INTERNAL_SERVER_ERROR,
                    "the plugin failed; Wrench shows why",
                )
            })
        };
        site.serve(answer).await
    })?;
    Ok(Many(vec![url.into(), effect.into()]))
}

async fn respond(
    answer: &Callback,
    Visit { method, path, query, headers, body }: Visit,
) -> Result<Page> {
    let (query, headers) = (Value::of(&query), headers_value(&headers));
    let visit = object! { "method": method, "path": path, "query": query, "headers": headers, "body": body };
    let Served { status, headers, body } = answer.call(vec![visit]).await?.decode()?;
    let mut page = Site::whole("text/html; charset=utf-8", body);
    let status =
        StatusCode::from_u16(status.unwrap_or(200)).ok().filter(|it| !it.is_informational());
    *page.status_mut() = status.ok_or_else(|| error!(Invalid, "a status is from 200 to 999"))?;
    page.headers_mut().extend(super::http::parse_headers(&headers)?);
    Ok(page)
}
