//! `ctx.mcp`: the declared MCP servers, each handed to the plugins that serve them for as long as it stands.

mod connection;
mod handler;
mod spec;
mod stdio;

use std::{pin::pin, rc::Rc};

use connection::connect;
pub use spec::ServerSpec;

use super::{Ctx, Methods, Shared, methods};
use crate::{
    kernel::{Callback, Effect, EffectList, Origin, Result, Scope, Value, bail, object},
    sandbox::Power,
};

pub const METHODS: Methods<Ctx> = methods!(now: add, each);
const SERVER: Methods<Served> = methods!(now: settings; later: connect);

const MAX_SERVERS: usize = 500;

#[derive(Default)]
pub(super) struct Servers {
    declared: EffectList<Server>,
    consumers: EffectList<(Rc<Ctx>, Callback)>,
}

struct Server {
    name: String,
    spec: ServerSpec,
    scope: Rc<Scope>,
    /// The plugin that declared it, whose rights bind it. None for the user's own.
    sponsor: Option<Rc<Ctx>>,
}

/// A server, as one plugin has it.
struct Served {
    ctx: Rc<Ctx>,
    server: Rc<Server>,
}

impl Shared {
    /// One of the user's own servers, which stands until `scope` ends. The scope's owner is named as its source.
    pub fn declare_server(&self, scope: &Rc<Scope>, name: &str, spec: ServerSpec) -> Result<()> {
        self.servers.declare(Server {
            name: name.to_owned(),
            spec,
            scope: scope.clone(),
            sponsor: None,
        })
    }
}

impl Servers {
    fn declare(&self, server: Server) -> Result<()> {
        if self.declared.items().len() >= MAX_SERVERS {
            bail!(Limit, "at most {MAX_SERVERS} MCP servers can be declared");
        }
        let server = Rc::new(server);
        self.declared.add(&server.scope, &format!("mcp:{}", server.name), server.clone())?;
        for consumer in self.consumers.items() {
            // A plugin that is unloading takes nothing new.
            hand_over(&consumer.0, &consumer.1, &server).ok();
        }
        Ok(())
    }
}

fn hand_over(ctx: &Ctx, serve: &Callback, server: &Rc<Server>) -> Result<()> {
    server.scope.require_open()?;
    let scope = ctx.scope.child(server.scope.audience.clone())?;
    server.scope.hold(&scope)?;
    let served =
        Rc::new(Served { ctx: Rc::new(ctx.within(scope.clone())), server: server.clone() });
    let described = object! { "name": server.name.as_str(), "source": &*server.scope.owner };
    let arguments =
        vec![Value::Handle(served.ctx.clone()), SERVER.table(&served, "server").merged(&described)];
    // Until the plugin has had its first word, any tool may be on its way.
    let (unheard, serve) = (ctx.runtime().expect(&scope, None)?, serve.clone());
    let task = async move {
        let mut work = pin!(serve.call(arguments));
        let early = futures_util::future::poll_immediate(&mut work).await;
        unheard.undo();
        if let Err(error) = if let Some(outcome) = early { outcome } else { work.await } {
            let Served { ctx, server } = &*served;
            ctx.runtime()
                .kernel
                .report(&ctx.scope.owner, format_args!("MCP server `{}`: {error}", server.name));
        }
    };
    Origin::default().enter(|| scope.spawn("task", task)).map(drop)
}

fn add(ctx: &Rc<Ctx>, (name, spec): (String, ServerSpec)) -> Result<Option<Effect>> {
    spec.check(&name)?;
    spec.require_rights(ctx)?;
    let scope = ctx.scope.child(None)?;
    ctx.shared.servers.declare(Server {
        name,
        spec,
        scope: scope.clone(),
        sponsor: Some(ctx.clone()),
    })?;
    Ok(scope.as_effect())
}

fn each(ctx: &Rc<Ctx>, (serve,): (Callback,)) -> Result<Option<Effect>> {
    ctx.require(Power::Mcp, "talk to MCP servers")?;
    let (own, servers) = (Rc::new(ctx.within(ctx.scope.child(None)?)), &ctx.shared.servers);
    servers.consumers.add(&own.scope, "mcp", Rc::new((own.clone(), serve.clone())))?;
    for server in servers.declared.items() {
        // A server that is being taken away is passed over.
        hand_over(&own, &serve, &server).ok();
    }
    Ok(own.scope.as_effect())
}

fn settings(served: &Rc<Served>, (tool,): (String,)) -> Result<Value> {
    Ok(Value::of(&served.server.spec.settings(&tool)))
}
