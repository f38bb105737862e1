//! `ctx.llm`: providers, and requests outside the loop.

use std::rc::Rc;

use serde::Deserialize;

use super::{
    Ctx, Methods,
    message::PluginMessage,
    methods,
    models::{catalogue, describe, model, query, update_catalogue},
};
use crate::{
    agent::approver,
    kernel::{Effect, Error, Level, Origin, Result, Value, error, object},
    model::{Cause, Failure, Request},
    provider::{LoginAttempt, Provider, ProviderSpec, Route},
    sandbox::Power,
    session::{Item, Parameters, Preamble, Record},
};

pub const METHODS: Methods<Ctx> = methods!(
    now: provider, providers, model, catalogue, update_catalogue, describe;
    later: login, models, query, complete
);

fn provider(ctx: &Rc<Ctx>, (mut spec,): (ProviderSpec,)) -> Result<Effect> {
    ctx.require(Power::Steer, "add a provider")?;
    spec.fallback |= ctx.identity.fallback;
    if spec.key_command.take_if(|line| !ctx.identity.key_commands.contains(line)).is_some() {
        let text = format!(
            "provider `{}`: `key_command` is ignored; it counts only in a row's config in your own config.toml",
            spec.name
        );
        ctx.notice(Level::Warning, &text);
    }
    let name = spec.name.clone();
    let provider = Provider::new(spec)?;
    if let Some(url) = &provider.url {
        ctx.rights().require_declared_host("send requests to", url)?;
    }
    if let Some(variable) = &provider.spec.key_env {
        ctx.rights().require_env(variable)?;
        match provider.spec.fallback {
            true => ctx.sandbox().env.conceal_if_stored(variable),
            false => ctx.sandbox().env.conceal(variable),
        }
    }
    ctx.register(
        ctx.priority(provider.spec.fallback),
        &ctx.runtime().models.providers,
        &name,
        provider,
    )
}

fn providers(ctx: &Rc<Ctx>, (): ()) -> Result<Value> {
    let describe = |(provider, plugin): (Provider, Rc<str>)| {
        let ready = ctx.runtime().gateway.route(&provider).is_ok();
        let base_url = provider.public_url();
        let spec = provider.spec;
        object! {
            "name": spec.name,
            "description": spec.description,
            "plugin": &*plugin,
            "base_url": base_url,
            "key_env": spec.key_env,
            "ready": ready,
            "needs": spec.needs,
            "catalogue": spec.catalogue,
            "server": spec.server,
            "default_model": spec.default_model,
        }
    };
    Ok(ctx.runtime().models.list(ctx.agent_id().as_deref()).into_iter().map(describe).collect())
}

fn raise(ctx: &Ctx, failure: &Failure) -> Error {
    let message = ctx.sandbox().env.redact(&failure.message);
    match failure.cause {
        Cause::Overflow | Cause::TooLarge => error!(Limit, "{message}"),
        _ => error!(Failed, "{message}"),
    }
}

fn route(ctx: &Ctx, provider: &Provider) -> Result<Route> {
    ctx.require(Power::Steer, "use a model")?;
    ctx.runtime().gateway.route(provider)
}

async fn login(ctx: Rc<Ctx>, (name,): (String,)) -> Result<Value> {
    ctx.require(Power::Steer, "ask for a key")?;
    Origin::current().require_no_phase("ask for a key")?;
    let runtime = ctx.runtime();
    let agent = ctx.agent_id();
    let provider = runtime.models.provider(&name, "", agent.as_deref())?;
    let attempt = LoginAttempt {
        models: &runtime.models,
        gateway: &runtime.gateway,
        env: &runtime.sandbox.env,
        agent: agent.as_deref(),
        selected_model: selected_model(&ctx).ok(),
    };
    let ask = async |question| approver::ask_secret(runtime, question).await;
    Ok(Value::of(&attempt.run(&provider, ask).await?))
}

fn selected_model(ctx: &Ctx) -> Result<String> {
    ctx.acting_agent().map_or_else(|| ctx.runtime().models.default_model(), |agent| agent.model())
}

async fn models(ctx: Rc<Ctx>, (name,): (String,)) -> Result<Value> {
    let provider = ctx.runtime().models.provider(&name, "", ctx.agent_id().as_deref())?;
    match route(&ctx, &provider)? {
        Route::Server(endpoint) => {
            let gateway = &ctx.runtime().gateway;
            let listing = gateway.with_key(&endpoint, async |it| gateway.client.models(it).await);
            Ok(listing.await.map_err(|it| raise(&ctx, &it))?.into_iter().collect())
        }
        Route::Plugin(_) => Ok(provider.spec.default_model.into_iter().collect()),
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Completion {
    model: Option<String>,
    #[serde(default)]
    system: String,
    messages: Vec<PluginMessage>,
    max_tokens: Option<u64>,
}

async fn complete(
    ctx: Rc<Ctx>,
    (Completion { model, system, messages, max_tokens },): (Completion,),
) -> Result<String> {
    let models = &ctx.runtime().models;
    let agent = ctx.acting_agent();
    let audience = ctx.agent_id();
    let id = match model {
        Some(name) => {
            models.qualify(&name, selected_model(&ctx).ok().as_deref(), audience.as_deref())?
        }
        None => selected_model(&ctx)?,
    };
    let (provider, model) = models.model(&id, audience.as_deref())?;
    let item = |(seq, written): (u64, PluginMessage)| {
        Ok(Item::new(seq, 0, written.message(&ctx.scope.owner)?))
    };
    let history: Vec<_> = (0..).zip(messages).map(item).collect::<Result<_>>()?;
    let request = Request {
        parameters: Parameters { model: id, max_tokens, ..Parameters::default() },
        session: audience.as_deref().unwrap_or("wrench").to_owned(),
        size: history.iter().map(|item| item.message.tokens()).sum::<u64>()
            + system.len() as u64 / 4,
        preamble: Preamble::new(&system, Vec::new(), false),
        sheds: Vec::new(),
        model,
        history,
    };
    let route = route(&ctx, &provider)?;
    let handle = agent.as_ref().map(|agent| agent.value()).into();
    let completion =
        ctx.runtime().gateway.complete(&route, &request, handle, Rc::new(|_| {})).await;
    let completion = completion.map_err(|it| raise(&ctx, &it))?;
    if let Some(agent) = agent {
        agent.journal.record(Record::Usage(completion.reply.usage))?;
    }
    Ok(completion.reply.text)
}
