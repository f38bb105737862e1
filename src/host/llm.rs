//! `ctx.llm`: providers, and requests outside the loop.

use std::rc::Rc;

use serde::Deserialize;

use super::{
    Ctx, Methods,
    agent::Written,
    methods,
    models::{catalogue, describe, model, query, update_catalogue},
};
use crate::{
    agent::{Login, Provider, ProviderSpec, Route},
    kernel::{Effect, Error, Level, Origin, Result, Value, error, object},
    model::{Cause, Failure, Request},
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
        ctx.shared.notice(Level::Warning, &text);
    }
    let (name, provider) = (spec.name.clone(), Provider::new(spec)?);
    if let Some(url) = provider.url.as_ref().filter(|url| !ctx.rights().hosts.allows(url)) {
        return Err(ctx.rights().missing(
            "send requests to",
            "net",
            url.host_str().unwrap_or_default(),
        ));
    }
    if let Some(variable) = &provider.spec.key_env {
        ctx.rights().require_env(variable)?;
        match provider.spec.fallback {
            true => ctx.sandbox().env.conceal_if_stored(variable),
            false => ctx.sandbox().env.conceal(variable),
        }
    }
    ctx.register(ctx.priority(provider.spec.fallback), &ctx.runtime().providers, &name, provider)
}

fn providers(ctx: &Rc<Ctx>, (): ()) -> Result<Value> {
    let describe = |(provider, plugin): (Provider, Rc<str>)| {
        let ready = ctx.runtime().route(&provider).is_ok();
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
    Ok(ctx.runtime().providers().into_iter().map(describe).collect())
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
    ctx.runtime().route(provider)
}

async fn login(ctx: Rc<Ctx>, (name,): (String,)) -> Result<Value> {
    ctx.require(Power::Steer, "ask for a key")?;
    Origin::current().require_free("ask for a key")?;
    let provider = ctx.runtime().provider(&name, "", ctx.agent_id().as_deref())?;
    let login: Login = ctx.runtime().login(&provider).await?;
    Ok(Value::of(&login))
}

async fn models(ctx: Rc<Ctx>, (name,): (String,)) -> Result<Value> {
    let provider = ctx.runtime().provider(&name, "", ctx.agent_id().as_deref())?;
    match route(&ctx, &provider)? {
        Route::Server(endpoint) => {
            let runtime = ctx.runtime();
            let listing =
                runtime.with_key(&endpoint, async |endpoint| runtime.client.models(endpoint).await);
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
    messages: Vec<Written>,
    max_tokens: Option<u64>,
}

async fn complete(
    ctx: Rc<Ctx>,
    (Completion { model, system, messages, max_tokens },): (Completion,),
) -> Result<String> {
    let (runtime, agent, audience) = (ctx.runtime(), ctx.acting_agent(), ctx.agent_id());
    let usual = agent.as_ref().map_or_else(|| runtime.default_model(), |agent| agent.model());
    let id = model.map_or(usual.clone(), |name| {
        runtime.qualify(&name, usual.ok().as_deref(), audience.as_deref())
    })?;
    let (provider, model) = runtime.model(&id, audience.as_deref())?;
    let item =
        |(seq, written): (u64, Written)| Ok(Item::new(seq, 0, written.message(&ctx.scope.owner)?));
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
    let completion = runtime
        .complete(&route(&ctx, &provider)?, &request, Rc::new(|_| {}))
        .await
        .map_err(|it| raise(&ctx, &it))?;
    if let Some(agent) = agent {
        agent.record(Record::Usage(completion.reply.usage))?;
    }
    Ok(completion.reply.text)
}
