//! `ctx.session`: reading and forking logs, and a plugin's own records in them.

use std::rc::Rc;

use serde::Deserialize;

use super::{Ctx, Methods, arguments::AgentArgument, methods};
use crate::kernel::off_thread;
use crate::{
    agent::veto,
    kernel::{Result, Value, bail, object},
    provider::message_value,
    sandbox::Power,
    session::{Contents, Line, Record, in_effect},
};

pub const METHODS: Methods<Ctx> =
    methods!(now: append, records; later: fork, before_compact, list, read, transcript, export);

const MAX_RECORD: usize = 1 << 20;
const MAX_RECORDS: usize = 100_000;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Listing {
    all: bool,
    query: Option<String>,
    limit: Option<usize>,
}

async fn list(ctx: Rc<Ctx>, (options,): (Option<Listing>,)) -> Result<Value> {
    ctx.require(Power::Observe, "read session logs")?;
    let catalog = ctx.runtime().catalog.clone();
    let Listing { all, query, limit } = options.unwrap_or_default();
    Ok(Value::of(
        &off_thread(move |_| Ok(catalog.list(all, query.as_deref(), limit.unwrap_or(100)))).await?,
    ))
}

async fn lines(ctx: &Ctx, id: &str) -> Result<Vec<Line>> {
    ctx.require(Power::Observe, "read session logs")?;
    let catalog = &ctx.runtime().catalog;
    if ctx.app.agents.list().iter().any(|agent| *agent.id == *id && agent.journal.next_seq() == 0) {
        return Ok(Vec::new());
    }
    let path = catalog.path(&catalog.find(id)?);
    Ok(off_thread(move |_| Contents::read(&path)).await?.lines)
}

async fn read(ctx: Rc<Ctx>, (id,): (String,)) -> Result<Value> {
    Ok(Value::of(&lines(&ctx, &id).await?))
}

async fn transcript(ctx: Rc<Ctx>, (id,): (String,)) -> Result<Value> {
    let message = |line: Line| Some(message_value(line.seq, &line.record.into_message()?));
    Ok(in_effect(lines(&ctx, &id).await?).into_iter().filter_map(message).collect())
}

async fn export(ctx: Rc<Ctx>, (id,): (String,)) -> Result<String> {
    Ok(crate::session::export::markdown(&id, lines(&ctx, &id).await?))
}

async fn fork(
    ctx: Rc<Ctx>,
    (AgentArgument(agent), before): (AgentArgument, Option<u64>),
) -> Result<String> {
    ctx.require(Power::Steer, "fork a session")?;
    if agent.journal.next_seq() == 0 {
        bail!(Invalid, "nothing has been said in this session yet, so there is nothing to fork");
    }
    veto::before_fork(&agent, before).await?;
    ctx.runtime().catalog.fork(&agent.id, before.unwrap_or(u64::MAX))
}

async fn before_compact(
    ctx: Rc<Ctx>,
    (AgentArgument(agent), reason): (AgentArgument, String),
) -> Result<Value> {
    ctx.require(Power::Steer, "announce a compaction")?;
    Ok(veto::before_compact(&agent, &reason).await)
}

fn append(
    ctx: &Rc<Ctx>,
    (AgentArgument(agent), kind, data): (AgentArgument, String, Value),
) -> Result<u64> {
    let data = data.to_json()?;
    let size = data.to_string().len() + kind.len();
    if size > MAX_RECORD
        || agent.journal.history().records.len() >= MAX_RECORDS
        || !ctx.identity.allowances.records.admits(size)
    {
        bail!(
            Limit,
            "a record is at most 1 MB, and a session takes {MAX_RECORDS} of them, at 32 MB a second"
        );
    }
    ctx.identity.allowances.record(size)?;
    agent.journal.record(Record::Plugin { plugin: ctx.scope.owner.to_string(), kind, data })
}

fn records(
    ctx: &Rc<Ctx>,
    (AgentArgument(agent), kind): (AgentArgument, Option<String>),
) -> Result<Value> {
    let history = agent.journal.history();
    let own = history.records.iter().filter(|it| {
        it.plugin == *ctx.scope.owner && kind.as_ref().is_none_or(|kind| *kind == it.kind)
    });
    Ok(own
        .map(|it| object! { "seq": it.seq, "kind": it.kind.as_str(), "data": it.data.clone() })
        .collect())
}
