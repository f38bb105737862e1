//! Tasks, timers, deadlines and throw-away scripts.

use std::{rc::Rc, time::Duration};

use futures_util::future::try_join_all;

use super::{Ctx, Many, Methods, View, methods};
use crate::{
    agent::Call,
    kernel::{Callback, Effect, Fields, Kind, Level, Origin, Result, Value, bail, detached},
    script::{Source, Vm},
};

pub const METHODS: Methods<Ctx> =
    methods!(now: spawn, after, every, log; later: sleep, all, timeout, shield, eval);

const LONGEST_SHIELD: Duration = Duration::from_secs(30);
const MAX_SIDE_BY_SIDE: usize = 1000;
const MAX_SCRIPTS: usize = 64;
const SCRIPT: &str = "script";

pub(super) fn duration(ms: f64) -> Result<Duration> {
    const YEAR: f64 = 365.0 * 86_400_000.0;
    if ms.is_nan() || ms < 0.0 {
        bail!(Invalid, "a time is a number of milliseconds, 0 or more");
    }
    Ok(Duration::from_secs_f64(ms.min(YEAR) / 1000.0))
}

impl Ctx {
    /// Calls a function whose failure has no caller to go to.
    pub(super) async fn run_task(&self, task: &Callback) -> bool {
        let failure = task.call(Vec::new()).await.err();
        if let Some(error) = failure
            .as_ref()
            .filter(|error| error.kind != Kind::Gone || self.scope.require_open().is_ok())
        {
            self.shared.notice(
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
    let (own, delay) = (ctx.clone(), duration(ms)?);
    ctx.scope.spawn("timer", async move {
        tokio::time::sleep(delay).await;
        own.run_task(&task).await;
    })
}

fn every(ctx: &Rc<Ctx>, (ms, task): (f64, Callback)) -> Result<Effect> {
    const MAX_FAILURES: usize = 3;
    let (own, period) = (ctx.clone(), duration(ms)?.max(Duration::from_millis(1)));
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
    ctx.shared.notice(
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

async fn all(_: Rc<Ctx>, (tasks,): (Vec<Callback>,)) -> Result<Value> {
    if tasks.len() > MAX_SIDE_BY_SIDE {
        bail!(Limit, "ctx.all takes at most {MAX_SIDE_BY_SIDE} functions");
    }
    Ok(try_join_all(tasks.iter().map(|task| task.call(Vec::new()))).await?.into_iter().collect())
}

async fn timeout(ctx: Rc<Ctx>, (ms, task): (f64, Callback)) -> Result<Many> {
    ctx.runtime().kernel.clock.within(duration(ms)?, task.call_many(Vec::new())).await.map(Many)
}

async fn shield(ctx: Rc<Ctx>, (ms, task): (f64, Callback)) -> Result<Many> {
    let limit = duration(ms)?;
    if limit > LONGEST_SHIELD {
        bail!(Limit, "a shield lasts at most {} ms", LONGEST_SHIELD.as_millis());
    }
    let lease = ctx.runtime().kernel.row(&ctx.scope.owner).map(|row| row.activity.shields.lease());
    // A cancelled call is reported, and what it made is undone, only once the shield is down.
    let (down, is_down) = tokio::sync::oneshot::channel::<()>();
    let holder = Call::current()
        .and_then(|call| call.scope_under(&ctx.scope).ok())
        .unwrap_or_else(|| ctx.scope.clone());
    let waiter = holder.slow_effect("shield", async move { is_down.await.unwrap_or_default() })?;
    let origin = Origin { task_of: Some(ctx.scope.owner.clone()), ..Origin::current() };
    let work = origin.run(async move {
        let results = tokio::time::timeout(limit, task.call_many(Vec::new())).await;
        waiter.forget();
        drop((lease, down));
        results
            .unwrap_or_else(|_| bail!(Timeout, "the shielded work did not finish within {ms} ms"))
    });
    detached(work).await.map(Many)
}

async fn eval(ctx: Rc<Ctx>, (text, globals): (String, Option<Fields>)) -> Result<Many> {
    if ctx.effects_labelled(SCRIPT) >= MAX_SCRIPTS {
        bail!(
            Limit,
            "{MAX_SCRIPTS} scripts are running or hold registrations; reload the plugin to end them"
        );
    }
    let view = View::new(&ctx.shared, &ctx.scope.owner);
    view.grant(ctx.clone());
    let vm = Vm::new(
        ctx.scope.owner.clone(),
        Source::inline("script.luau", &text),
        ctx.identity.limits,
        view,
    )?;
    let kept = vm.clone();
    let effect = ctx.scope.effect(SCRIPT, move || kept.close())?;
    let results = vm.evaluate(&globals.unwrap_or_default()).await;
    if !vm.is_in_use() {
        effect.forget();
    }
    results.map(Many)
}
