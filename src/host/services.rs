//! `ctx.provide`, `ctx.inject` and `ctx.effect`.

use std::{rc::Rc, time::Duration};

use serde::Deserialize;

use super::{
    Ctx, Methods, methods,
    names::{is_host_service, is_reserved},
};
use crate::kernel::{
    Activity, Callback, Effect, Fields, Kind, Origin, Phase, Program, Result, Scope, Services,
    Task, Value, bail, object, within,
};

pub const METHODS: Methods<Ctx> = methods!(now: provide, inject; later: effect);
const CONSUMER: Methods<Ctx> = methods!(later: effect);

const APPLY_TIMEOUT: Duration = Duration::from_secs(10);
const UNDO_TIMEOUT: Duration = Duration::from_secs(2);

/// Another plugin's service, as one consumer sees it.
pub(super) struct Provided {
    pub name: String,
    pub methods: Rc<Fields>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ProvideOptions {
    #[serde(default)]
    fallback: bool,
}

fn provide(
    ctx: &Rc<Ctx>,
    (name, methods, options): (String, Value, Option<ProvideOptions>),
) -> Result<Option<Effect>> {
    if is_reserved(&name) {
        bail!(Exists, "`{name}` belongs to the host; give the service another name");
    }
    if !matches!(methods, Value::Object(_) | Value::Function(_)) {
        bail!(Invalid, "a service is a table of functions, or a function that returns one");
    }
    let kernel = ctx.runtime().kernel.clone();
    let scope = ctx.scope.child(None)?;
    let priority = ctx.priority(options.is_some_and(|options| options.fallback));
    ctx.within(scope.clone()).register(priority, &kernel.services, &name, methods)?;
    if Origin::current().phase() != Some(Phase::Apply) {
        kernel.settle_soon();
    }
    scope.effect("", move || kernel.settle_soon())?;
    Ok(scope.as_effect())
}

/// Every other change of rows waits for an `apply`, so it has a deadline.
pub(super) async fn applying(work: impl Future<Output = Result<()>>) -> Result<()> {
    within(APPLY_TIMEOUT, work).await.map_err(|mut error| {
        if error.kind == Kind::Timeout && error.place.is_none() {
            error.message += "; `apply` must return, so put long work in ctx.spawn";
        }
        error
    })
}

/// The program behind `ctx.inject`.
struct Optional {
    ctx: Rc<Ctx>,
    names: Vec<String>,
    apply: Callback,
}

impl Program for Optional {
    fn needs(&self) -> Vec<String> {
        self.names.iter().filter(|name| !is_host_service(name)).cloned().collect()
    }

    fn apply(
        self: Rc<Self>,
        scope: Rc<Scope>,
        _: Rc<Activity>,
        services: Services,
    ) -> Task<Result<()>> {
        Box::pin(applying(async move {
            let mut ctx = self.ctx.within(scope);
            Rc::make_mut(&mut ctx.services)
                .extend(self.names.iter().map(|name| (name.clone(), Value::Nil)));
            self.apply.call(vec![ctx.connect(services).await?.value()]).await.map(drop)
        }))
    }
}

fn inject(ctx: &Rc<Ctx>, (names, apply): (Vec<String>, Callback)) -> Result<Effect> {
    ctx.runtime().kernel.inject(&ctx.scope, Rc::new(Optional { ctx: ctx.clone(), names, apply }))
}

async fn effect(ctx: Rc<Ctx>, (setup,): (Callback,)) -> Result<Effect> {
    ctx.scope.require_open()?;
    let undo = setup
        .call(Vec::new())
        .await?
        .decode::<Option<Callback>>()
        .map_err(|error| error.within("what `setup` returned"))?;
    let kernel = ctx.runtime().kernel.clone();
    let plugin = ctx.scope.owner.clone();
    // An undo is under the limits of the call that set it up.
    let origin = Origin::current().in_undo();
    ctx.scope.slow_effect("effect", async move {
        let Some(undo) = undo else { return };
        if let Err(error) = origin.run(within(UNDO_TIMEOUT, undo.call(Vec::new()))).await {
            kernel.report(&plugin, format_args!("an undo failed: {error}"));
        }
    })
}

impl Ctx {
    /// Adds the services of other plugins, asking each that cares for this consumer's own methods.
    pub async fn connect(mut self, services: Services) -> Result<Self> {
        for service in services {
            let methods = match &service.item {
                Value::Function(open) => {
                    let consumer = CONSUMER
                        .table(&Rc::new(self.clone()), "consumer")
                        .merged(&object! { "id": &*self.scope.owner });
                    open.call(vec![consumer]).await?
                }
                table => table.clone(),
            };
            let name = service.name.clone();
            let provider = &service.scope.owner;
            let Value::Object(methods) = methods else {
                bail!(Invalid, "`{provider}` gave no table for its service `{name}`")
            };
            Rc::make_mut(&mut self.services)
                .insert(name.clone(), Value::Handle(Rc::new(Provided { name, methods })));
        }
        Ok(self)
    }
}
