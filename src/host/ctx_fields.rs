//! All that there is on `ctx`, and `ctx.has`.

use std::{collections::BTreeSet, rc::Rc};

use super::{
    Ctx, Methods, SERVICE_NAMES, agent, agents, app, channel, commands, env, events, exec, fs,
    http, index, libraries, llm, mcp, methods, plugins, prompt, services, session, store, tasks,
    tools, ui,
};
use crate::{
    kernel::{Result, Value, bail, object, text::suggest},
    script::shipped,
};

const HAS: Methods<Ctx> = methods!(now: has);

static OWN: [Methods<Ctx>; 5] =
    [events::METHODS, services::METHODS, tasks::METHODS, channel::METHODS, HAS];

/// `ctx.fs` and its like.
pub(super) struct Service {
    pub ctx: Rc<Ctx>,
    pub name: String,
    pub methods: &'static Methods<Ctx>,
}

fn service(name: &str) -> Option<&'static Methods<Ctx>> {
    Some(match name {
        "agents" => &agents::METHODS,
        "app" => &app::METHODS,
        "commands" => &commands::METHODS,
        "env" => &env::METHODS,
        "exec" => &exec::METHODS,
        "fs" => &fs::METHODS,
        "http" => &http::METHODS,
        "index" => &index::METHODS,
        "llm" => &llm::METHODS,
        "mcp" => &mcp::METHODS,
        "plugins" => &plugins::METHODS,
        "prompt" => &prompt::METHODS,
        "session" => &session::METHODS,
        "store" => &store::METHODS,
        "tools" => &tools::METHODS,
        "ui" => &ui::METHODS,
        _ => return None,
    })
}

fn own_keys() -> impl Iterator<Item = &'static str> {
    OWN.iter().flat_map(Methods::names).chain(["id", "paths"])
}

pub(super) fn keys(ctx: &Ctx) -> Vec<String> {
    own_keys().map(str::to_owned).chain(ctx.services.keys().cloned()).collect()
}

pub(super) fn field(ctx: &Rc<Ctx>, key: &str) -> Result<Value> {
    if let Some(injected) = ctx.services.get(key) {
        let Some(methods) = service(key) else { return Ok(injected.clone()) };
        let service = Service { ctx: ctx.clone(), name: key.to_owned(), methods };
        return Ok(Value::Handle(Rc::new(service)));
    }
    if let Some(method) = OWN.iter().find_map(|own| own.bind(ctx, "ctx", key, Ctx::is_usable)) {
        return Ok(method);
    }
    let is_provided =
        || ctx.runtime().kernel.services.get(key, ctx.agent_id().as_deref()).is_some();
    match key {
        "id" => Ok((*ctx.scope.owner).into()),
        "paths" => {
            Ok(Value::of(&ctx.sandbox().places).merged(&object! { "data": &*ctx.rights().data }))
        }
        _ if service(key).is_some() || is_provided() => {
            let names = ctx.services.keys().map(String::as_str).chain([key]);
            let list = names.map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", ");
            bail!(
                Invalid,
                "the service `{key}` was not injected\n  write in the plugin:  inject = {{ {list} }}"
            )
        }
        _ => {
            let known: BTreeSet<String> =
                keys(ctx).into_iter().chain(SERVICE_NAMES.map(str::to_owned)).collect();
            bail!(Invalid, "ctx has no `{key}`{}", suggest(key, known))
        }
    }
}

fn has(_: &Rc<Ctx>, (name,): (String,)) -> Result<bool> {
    let name = name.strip_prefix("ctx.").unwrap_or(&name);
    let (owner, key) = name.split_once('.').map_or((name, None), |(owner, key)| (owner, Some(key)));
    if let Some(library) = owner.strip_prefix("@wrench/") {
        return Ok(
            libraries::open(library).is_ok_and(|it| key.is_none_or(|key| !it.get(key).is_nil()))
        );
    }
    let Some(key) = key else {
        let is_event = crate::agent::events::ALL.iter().any(|(event, _)| *event == owner);
        return Ok(is_event || service(owner).is_some() || own_keys().any(|it| it == owner));
    };
    Ok(match (owner, service(owner)) {
        (_, Some(methods)) => methods.names().any(|it| it == key),
        ("agent", _) => agent::keys().any(|it| it == key),
        ("call", _) => tools::call_keys().any(|it| it == key),
        _ => type_has_key(owner, key),
    })
}

/// For the options and results that only the definitions list, such as `ExecOptions.raw`.
fn type_has_key(name: &str, key: &str) -> bool {
    let definitions = shipped::text("lua/wrench.d.luau").unwrap_or_default();
    let heading = format!("export type {name} = {{");
    let field = format!("\t{key}:");
    let body = definitions.lines().skip_while(|line| *line != heading);
    body.take_while(|line| *line != "}").any(|line| line.starts_with(&field))
}
