//! The part of `ctx.llm` that tells what is known of models, and lets plugins add to it.

use std::{collections::BTreeMap, rc::Rc};

use serde::Deserialize;

use super::{Ctx, arguments::duration};
use crate::{
    kernel::{Effect, Json, Priority, Result, Value, bail, error, object, within},
    net::{describe as cause_of, is_loopback},
    provider::{ModelFacts, Provider, Route},
    sandbox::Power,
};

const MAX_ANSWER: usize = 8 << 20;

pub fn model(ctx: &Rc<Ctx>, (id,): (String,)) -> Result<Value> {
    let runtime = ctx.runtime();
    let (provider, model) = runtime.models.model(&id, ctx.agent_id().as_deref())?;
    let settings = runtime.models.settings(&provider, &model.name);
    Ok(object! {
        "provider": provider.spec.name.as_str(),
        "name": model.name.as_str(),
        "base_url": provider.public_url(),
        "server": server_kind(ctx, &provider),
        "context_window": model.settings.window(),
        "output_limit": settings.get("output_limit").clone(),
        "price": settings.get("price").clone(),
        "images": settings.get("images").clone(),
        "efforts": settings.get("efforts").clone(),
        "in_catalogue": runtime.models.catalogue_facts(&provider, &model.name).is_some(),
        "fixed_window": !matches!(provider.settings(&model.name).get("context_window"), Value::Nil),
    })
}

/// What program serves this provider, where that can be told without sending a request.
fn server_kind(ctx: &Ctx, provider: &Provider) -> Option<String> {
    if provider.spec.server.is_some() {
        return provider.spec.server.clone();
    }
    let url = provider.url.as_ref().filter(|url| is_loopback(url))?;
    let runtime = ctx.runtime();
    runtime.gateway.client.http.server_header(url).or_else(|| runtime.models.server_by_port(url))
}

pub fn catalogue(ctx: &Rc<Ctx>, (section,): (String,)) -> Result<Value> {
    Ok(ctx.runtime().models.catalogue.models(&section).into_iter().collect())
}

pub fn update_catalogue(ctx: &Rc<Ctx>, (rows,): (BTreeMap<String, Value>,)) -> Result<()> {
    ctx.require(Power::Steer, "change the catalogue of models")?;
    ctx.runtime().models.catalogue.update(&rows)
}

pub fn describe(ctx: &Rc<Ctx>, (id, facts): (String, Value)) -> Result<Effect> {
    ctx.require(Power::Steer, "describe a model")?;
    facts.decode::<ModelFacts>()?;
    ctx.runtime().models.descriptions.add(&ctx.scope, &id, Priority::Fallback, facts)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Query {
    path: String,
    body: Option<Json>,
    timeout: Option<f64>,
}

pub async fn query(ctx: Rc<Ctx>, (name, query): (String, Query)) -> Result<Value> {
    let limit = duration(query.timeout.unwrap_or(10_000.0))?;
    let request = build_request(&ctx, &name, query).await?;
    within(limit, read_json(request)).await
}

/// The plugin needs the rights that it would need to send the same request itself.
async fn build_request(ctx: &Ctx, name: &str, query: Query) -> Result<reqwest::RequestBuilder> {
    ctx.require(Power::Steer, "query a provider's server")?;
    let runtime = ctx.runtime();
    let provider = runtime.models.provider(name, "", ctx.agent_id().as_deref())?;
    let Route::Server(endpoint) = runtime.gateway.route(&provider)? else {
        bail!(Invalid, "provider `{name}` has no server")
    };
    let mut base = endpoint.base_url.clone();
    base.set_path(&format!("{}/", endpoint.base_url.path().trim_end_matches('/')));
    let Some(url) = base.join(&query.path).ok().filter(|url| url.origin() == base.origin()) else {
        bail!(Invalid, "`{}` is not a path on the server of `{name}`", query.path)
    };
    ctx.rights().require_declared_host("send requests to", &url)?;
    if let Some(variable) = &provider.spec.key_env {
        ctx.rights().require_env(variable)?;
    }

    let client = runtime
        .gateway
        .client
        .http
        .get(&url)
        .map_err(|cause| error!(Failed, "{}", cause_of(&cause)))?;
    let mut request = match query.body {
        Some(body) => {
            client.post(url).header("content-type", "application/json").body(body.to_string())
        }
        None => client.get(url),
    };
    let key = match &endpoint.key_command {
        Some(command) => Some(command.key(&runtime.sandbox, None).await?),
        None => endpoint.key.clone(),
    };
    if let Some(key) = key {
        request = request.bearer_auth(key);
    }
    for (name, value) in &endpoint.headers {
        request = request.header(name, value);
    }
    Ok(request)
}

async fn read_json(request: reqwest::RequestBuilder) -> Result<Value> {
    let failed =
        |cause: reqwest::Error| error!(Failed, "the server did not answer: {}", cause_of(&cause));
    let mut response = request.send().await.map_err(failed)?;
    if !response.status().is_success() {
        bail!(Failed, "the server answered with status {}", response.status().as_u16());
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(failed)? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_ANSWER {
            bail!(Limit, "the server's answer is longer than 8 MB");
        }
    }
    let json = serde_json::from_slice::<Json>(&body);
    Ok(json.map_err(|cause| error!(Failed, "the server's answer is not JSON: {cause}"))?.into())
}
