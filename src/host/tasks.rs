//! Tasks, timers, scopes, deadlines and throw-away scripts.

use std::{rc::Rc, time::Duration};

use futures_util::future::try_join_all;

use super::{Ctx, Many, Methods, arguments::duration, methods};
use crate::{
    agent::Call,
    kernel::{
        Callback, Effect, Fields, Kind, Level, Origin, Result, Value, bail, detached, within,
    },
    script::{Source, Vm, by_reference},
};

pub const METHODS: Methods<Ctx> =
    methods!(now: spawn, after, every, log; later: sleep, scope, all, timeout, shield, eval);

const LONGEST_SHIELD: Duration = Duration::from_secs(30);
const MAX_SCRIPT: usize = 4 << 20;
const MAX_SIDE_BY_SIDE: usize = 1000;

impl Ctx {
    /// Calls a function whose failure has no caller to go to.
    pub(super) async fn run_task(&self, task: &Callback) -> bool {
        let failure = task.call(Vec::new()).await.err();
        if let Some(error) = failure
            .as_ref()
            .filter(|error| error.kind != Kind::Gone || self.scope.require_open().is_ok())
        {
            self.notice(
                Level::Error,
                &format!("plugin `{}`: a task failed: {error}", self.scope.owner),
            );
        }
        failure.is_none()
    }
}

fn spawn(ctx: &Rc<Ctx>, (task,): (Callback,)) -> Result<Effect> {
    let own = ctx.clone();
    ctx.scope.spawn("task", async move {
        own.run_task(&task).await;
    })
}

fn after(ctx: &Rc<Ctx>, (ms, task): (f64, Callback)) -> Result<Effect> {
    let own = ctx.clone();
    let delay = duration(ms)?;
    ctx.scope.spawn("timer", async move {
        tokio::time::sleep(delay).await;
        own.run_task(&task).await;
    })
}

fn every(ctx: &Rc<Ctx>, (ms, task): (f64, Callback)) -> Result<Effect> {
    const MAX_FAILURES: usize = 3;
    let own = ctx.clone();
    let period = duration(ms)?.max(Duration::from_millis(1));
    ctx.scope.spawn("timer", async move {
        let mut failures = 0;
        while failures < MAX_FAILURES {
            tokio::time::sleep(period).await;
            failures = if own.run_task(&task).await { 0 } else { failures + 1 };
        }
        own.runtime()
            .kernel
            .report(&own.scope.owner, "a timer failed three times in a row, and is stopped");
    })
}

fn log(ctx: &Rc<Ctx>, words: Vec<Value>) -> Result<()> {
    let spell = |word: &Value| match (word.as_text(), word.to_json()) {
        (Some(text), _) => text.into_owned(),
        (_, Ok(json)) if !json.is_null() => json.to_string(),
        _ => word.type_name().to_owned(),
    };
    ctx.notice(
        Level::Info,
        &format!("[{}] {}", ctx.scope.owner, words.iter().map(spell).collect::<Vec<_>>().join(" ")),
    );
    Ok(())
}

async fn sleep(_: Rc<Ctx>, (ms,): (f64,)) -> Result<()> {
    match duration(ms)? {
        Duration::ZERO => tokio::task::yield_now().await,
        delay => tokio::time::sleep(delay).await,
    }
    Ok(())
}

async fn scope(ctx: Rc<Ctx>, (body,): (Option<Callback>,)) -> Result<Many> {
    let scope = ctx.scope.child(None)?;
    let child = ctx.within(scope.clone()).value();
    let Some(body) = body else { return Ok(Many(vec![child, scope.as_effect().into()])) };
    let _end_if_cancelled = scope.dispose_on_drop();
    // A cancelled call is reported only once the scope has ended.
    if let Some(of_call) = Call::waiting_scope(&ctx.scope) {
        of_call.hold(&scope)?;
    }
    let results = by_reference(body).call_many(vec![child]).await;
    scope.dispose().await;
    results.map(Many)
}

async fn all(_: Rc<Ctx>, (tasks,): (Vec<Callback>,)) -> Result<Value> {
    if tasks.len() > MAX_SIDE_BY_SIDE {
        bail!(Limit, "ctx.all takes at most {MAX_SIDE_BY_SIDE} functions");
    }
    let tasks: Vec<_> = tasks.into_iter().map(by_reference).collect();
    Ok(try_join_all(tasks.iter().map(|task| task.call(Vec::new()))).await?.into_iter().collect())
}

async fn timeout(_: Rc<Ctx>, (ms, task): (f64, Callback)) -> Result<Many> {
    within(duration(ms)?, by_reference(task).call_many(Vec::new())).await.map(Many)
}

async fn shield(ctx: Rc<Ctx>, (ms, task): (f64, Callback)) -> Result<Many> {
    let limit = duration(ms)?;
    if limit > LONGEST_SHIELD {
        bail!(Limit, "a shield lasts at most {} ms", LONGEST_SHIELD.as_millis());
    }
    let lease = ctx.runtime().kernel.row(&ctx.scope.owner).map(|row| row.activity.shields.lease());
    // A cancelled call is reported, and what it made is undone, only once the shield is down.
    let (down, is_down) = tokio::sync::oneshot::channel::<()>();
    let holder = Call::waiting_scope(&ctx.scope).unwrap_or_else(|| ctx.scope.clone());
    let waiter = holder.slow_effect("shield", async move { is_down.await.unwrap_or_default() })?;
    let origin = Origin::current().shielded(&ctx.scope.owner);
    let work = origin.run(async move {
        let results = tokio::time::timeout(limit, by_reference(task).call_many(Vec::new())).await;
        waiter.forget();
        drop((lease, down));
        results
            .unwrap_or_else(|_| bail!(Timeout, "the shielded work did not finish within {ms} ms"))
    });
    detached(work).await.map(Many)
}

async fn eval(ctx: Rc<Ctx>, (text, globals): (String, Option<Fields>)) -> Result<Many> {
    if text.len() > MAX_SCRIPT {
        bail!(Limit, "a script is at most 4 MB, as a file is; pass data in `globals`");
    }
    ctx.identity.budget.free_unused_scripts().await;
    let lease = ctx.identity.allowances.script()?;
    let source = Source::inline("script.luau", &text);
    let host = (ctx.identity.new_host)(ctx.clone());
    let vm = Vm::new(ctx.identity.budget.clone(), source, host)?;
    let kept = vm.clone();
    let effect = ctx.scope.effect("script", move || {
        kept.close();
        drop(lease);
    })?;
    let results = vm.evaluate(&globals.unwrap_or_default()).await;
    if vm.is_in_use() {
        tokio::task::spawn_local(async move {
            vm.unused().await;
            effect.forget();
        });
    } else {
        effect.forget();
    }
    results.map(Many)
}
