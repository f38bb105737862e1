//! `mcp.add` and `mcp.each`.

use std::{pin::pin, rc::Rc};

use super::{assignment::Assignment, connection::connect};
use crate::{
    app::{McpServer, ServerSpec},
    host::{Ctx, Methods, methods},
    kernel::{Callback, Effect, Origin, Result, Value, object},
    sandbox::Power,
};

pub const METHODS: Methods<Ctx> = methods!(now: add, each);
const SERVER: Methods<Assignment> = methods!(now: settings; later: connect);

fn add(ctx: &Rc<Ctx>, (name, spec): (String, ServerSpec)) -> Result<Option<Effect>> {
    spec.check(&name)?;
    spec.require_rights(ctx.rights())?;
    let scope = ctx.scope.child(None)?;
    let sponsor = Some(ctx.identity.rights.clone());
    ctx.app.mcp_servers.declare(McpServer { name, spec, scope: scope.clone(), sponsor })?;
    Ok(scope.as_effect())
}

fn each(ctx: &Rc<Ctx>, (serve,): (Callback,)) -> Result<Option<Effect>> {
    ctx.require(Power::Mcp, "talk to MCP servers")?;
    let scope = ctx.scope.child(None)?;
    let own = ctx.within(scope.clone());
    // It fails only for a plugin that is unloading, or a server that is being taken away.
    let consumer = move |server: &Rc<McpServer>| drop(assign(&own, &serve, server));
    ctx.app.mcp_servers.subscribe(&scope, Box::new(consumer))?;
    Ok(scope.as_effect())
}

fn assign(ctx: &Ctx, serve: &Callback, server: &Rc<McpServer>) -> Result<()> {
    server.scope.require_open()?;
    let scope = ctx.scope.child(server.scope.audience.clone())?;
    server.scope.hold(&scope)?;
    let assignment =
        Rc::new(Assignment { ctx: Rc::new(ctx.within(scope.clone())), server: server.clone() });
    let described = object! { "name": server.name.as_str(), "source": &*server.scope.owner };
    let handle = SERVER.table(&assignment, "server").merged(&described);
    let arguments = vec![Value::Handle(assignment.ctx.clone()), handle];
    // Until the plugin has had its first word, any tool may be on its way.
    let expectation = ctx.runtime().pending_tools.expect(&scope, None)?;
    let serve = serve.clone();
    let task = async move {
        let mut work = pin!(serve.call(arguments));
        let early = tokio::select! {
            biased;
            outcome = &mut work => Some(outcome),
            () = assignment.ctx.identity.budget.next_wait() => None,
        };
        expectation.undo();
        let outcome = match early {
            Some(outcome) => outcome,
            None => work.await,
        };
        if let Err(error) = outcome {
            let Assignment { ctx, server } = &*assignment;
            let fault = format!("MCP server `{}`: {error}", server.name);
            ctx.runtime().kernel.report(&ctx.scope.owner, fault);
        }
    };
    Origin::host().enter(|| scope.spawn("task", task)).map(drop)
}

fn settings(assignment: &Rc<Assignment>, (tool,): (String,)) -> Result<Value> {
    Ok(Value::of(&assignment.server.spec.settings(&tool)))
}
