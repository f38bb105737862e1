//! All that comes before a call may run: the host's own checks, then the gate.

use std::rc::Rc;

use super::{
    Call, Caller, Tool,
    call::{Checked, Part},
    gate::{self, Decision},
};
use crate::kernel::{Entry, Lease, Result, Row, Value, bail, error, object};

/// How far a call has come. It outlasts the work, which a cancellation drops at any point.
pub(super) struct Progress {
    /// The call as listeners see it: one `ToolEvent` for each of its parts.
    pub events: Vec<Value>,
    pub decision: Decision,
}

impl Progress {
    pub fn new(call: &Call) -> Self {
        let no_tool = object! { "plugin": "", "read_only": false, "meta": object! {} };
        let stopped = error!(Cancelled, "the call was stopped before it ran");
        Self {
            events: vec![event(call, call.args.clone(), no_tool)],
            decision: Decision::refuse("user", stopped),
        }
    }
}

/// A call that may run.
pub(super) struct Admitted {
    pub tool: Rc<Entry<Tool>>,
    pub checked: Rc<Checked>,
    /// Keeps the tool's plugin from being swapped.
    pub _lease: Option<Lease>,
}

/// A refusal is raised, and noted in `progress`.
pub(super) async fn admit(call: &Call, progress: &mut Progress) -> Result<Admitted> {
    let agent = &call.agent;
    let kernel = &agent.runtime.kernel;
    agent.await_tools(Some(&call.name)).await;
    // A tool that cannot be found may belong to any row that is in the middle of a swap.
    let owner = call.tool().map(|tool| tool.scope.owner.clone());
    let may_own = |id: &Rc<str>| owner.as_ref().is_none_or(|owner| owner == id);
    // Any such row may also be a listener of `tools/before-run`. Only a call that no plugin is waiting for
    // can afford to wait for them all.
    let is_outermost = call.caller == Caller::Model && agent.parent.is_none();
    let matters =
        |row: &Row| row.required.get() || may_own(&row.id) || is_outermost && row.swapping.get();
    let rows = kernel.hold_steady(matters).await;

    let mut refuse = |error: &_| progress.decision = Decision::refuse("host", Clone::clone(error));
    let tool = find_tool(call).inspect_err(&mut refuse)?;
    let checked = Rc::new(check(call, &tool).await.inspect_err(&mut refuse)?);
    call.checked.replace(Some(checked.clone()));

    let plugin = &tool.scope.owner;
    let lease = kernel.row(plugin).map(|row| row.activity.calls.lease());
    progress.events = events(call, &tool, &checked);
    progress.decision = gate::decide(call, &checked, &progress.events, plugin, rows).await;
    match &progress.decision.refusal {
        Some(refusal) => Err(refusal.error.clone()),
        None => Ok(Admitted { tool, checked, _lease: lease }),
    }
}

fn find_tool(call: &Call) -> Result<Rc<Entry<Tool>>> {
    if let Some(flaw) = &call.flaw {
        return Err(flaw.clone());
    }
    let name = &call.name;
    let tool = call.agent.runtime.tools.find(name, Some(&call.agent.id))?;
    if !call.agent.access.permits(name) {
        bail!(Denied, "`{name}` is not among the tools of this agent or its mode");
    }
    Ok(tool)
}

async fn check(call: &Call, tool: &Tool) -> Result<Checked> {
    let prepared = tool.prepare(&call.args).await?;
    let args = prepared.args;
    tool.schema
        .check(&args.to_json()?)
        .map_err(|error| error.within(format_args!("the arguments of `{}`", call.name)))?;
    let read_only = tool.is_read_only(&args).await?;
    let touches = Value::of(&tool.touches(&args).await?);

    let mut parts = Vec::new();
    for args in tool.split(&args).await? {
        let touches = Value::of(&tool.touches(&args).await?);
        parts.push(Part { args, touches });
    }
    if parts.is_empty() {
        parts.push(Part { args: args.clone(), touches: touches.clone() });
    }
    Ok(Checked { args, note: prepared.note, read_only, touches, parts })
}

/// Listeners pair a call's events by its id, so each part has one of its own. The last has the call's.
fn events(call: &Call, tool: &Entry<Tool>, checked: &Checked) -> Vec<Value> {
    let count = checked.parts.len() as u64;
    let event_of = |(index, part): (u64, &Part)| {
        let about_tool = object! {
            "plugin": &*tool.scope.owner,
            "read_only": checked.read_only,
            "meta": tool.meta.clone(),
            "touches": part.touches.clone(),
        };
        let event = event(call, part.args.clone(), about_tool);
        if count == 1 {
            return event;
        }
        let id = if index == count { call.id.clone() } else { format!("{}#{index}", call.id) };
        event.merged(&object! { "id": id, "part": object! { "index": index, "count": count } })
    };
    (1..).zip(&checked.parts).map(event_of).collect()
}

/// `ToolEvent` in the Lua API.
fn event(call: &Call, args: Value, tool: Value) -> Value {
    object! {
        "id": call.id.as_str(),
        "name": call.name.as_str(),
        "args": args,
        "tool": tool,
        "caller": call.caller.name(),
        "parent": call.parent.clone(),
        "agent": call.agent.value(),
    }
}
