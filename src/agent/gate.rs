//! The one gate that every tool call passes. It fails closed.

use std::rc::Rc;

use super::{
    Approval, ApprovalKind, Authority, Call,
    approval::{Ruling, Verdict},
    approver,
    call::Checked,
    events,
};
use crate::kernel::{Error, Kernel, Lease, Listener, Origin, Row, State, Value, error, object};

#[derive(Default)]
pub(super) struct Decision {
    pub asked: bool,
    pub refusal: Option<Refusal>,
}

pub(super) struct Refusal {
    pub by: Rc<str>,
    pub error: Error,
    pub ends_turn: bool,
    /// The guards that raised, timed out or gave no valid answer.
    pub failed: Vec<Rc<str>>,
}

impl Decision {
    pub fn refuse(by: &str, error: Error) -> Self {
        let refusal = Refusal { by: by.into(), error, ends_turn: false, failed: Vec::new() };
        Self { asked: false, refusal: Some(refusal) }
    }

    pub fn value(&self) -> Value {
        let refusal = self.refusal.as_ref();
        let failed = refusal.map(|it| &it.failed).filter(|failed| !failed.is_empty());
        object! {
            "failed": failed.map(|guards| guards.iter().map(|id| &**id).collect::<Value>()),
            "kind": refusal.map_or("allow", |it| if it.ends_turn { "cancel" } else { "deny" }),
            "reason": refusal.map(|it| it.error.message.as_str()),
            "by": refusal.map(|it| &*it.by),
            "asked": self.asked,
        }
    }
}

/// What one guard said.
#[derive(PartialEq)]
struct Vote {
    guard: Rc<str>,
    verdict: Verdict,
    failed: bool,
}

impl Vote {
    fn reason(&self) -> String {
        format!(
            "{} (`{}`)",
            self.verdict.reason.as_deref().unwrap_or("a guard objects"),
            self.guard
        )
    }
}

/// `rows` holds the required rows steady, so that no guard is absent while the others are heard.
/// `plugin` is the tool's. The guards hear each of the call's `parts`, and one approval covers them all.
pub(super) async fn decide(
    call: &Call,
    checked: &Checked,
    parts: &[Value],
    plugin: &Rc<str>,
    rows: Vec<(Rc<Row>, Lease)>,
) -> Decision {
    let runtime = &call.agent.runtime;
    if let Some(refusal) = rows.iter().find_map(|(row, _)| refuse_if_absent(&runtime.kernel, row)) {
        return refusal;
    }
    let mut votes = Vec::new();
    for guard in runtime.kernel.bus.listeners(events::PRE_EXECUTE, Some(&call.agent.id)) {
        for part in parts {
            let vote = ask_guard(&runtime.kernel, &guard, part).await;
            if !votes.contains(&vote) {
                votes.push(vote);
            }
        }
    }
    drop(rows);

    let strictest = votes.iter().map(|vote| vote.verdict.kind).max().unwrap_or(Ruling::Allow);
    if strictest == Ruling::Allow {
        return Decision::default();
    }
    let failed = votes.iter().filter(|vote| vote.failed).map(|vote| vote.guard.clone()).collect();
    votes.retain(|vote| vote.verdict.kind == strictest);
    let reasons = votes.iter().map(Vote::reason).collect::<Vec<_>>().join("; ");
    if strictest != Ruling::Ask {
        let refusal = Refusal {
            by: votes[0].guard.clone(),
            error: error!(Denied, "{reasons}"),
            ends_turn: strictest == Ruling::Cancel,
            failed,
        };
        return Decision { asked: false, refusal: Some(refusal) };
    }

    let needs_person = votes.iter().any(|vote| vote.verdict.human);
    let approval = Approval {
        kind: ApprovalKind::Tool,
        subject: call.name.clone(),
        title: format!("call the tool `{}`", call.name),
        detail: describe(call, checked).await,
        reason: Some(reasons),
        plugin: plugin.clone(),
        authority: if needs_person { Authority::TypedCallOrPrompt } else { Authority::Anyone },
        prefix: None,
    };
    match approver::approve(runtime, approval).await {
        Ok(_) => Decision { asked: true, refusal: None },
        Err(error) => Decision { asked: true, ..Decision::refuse("user", error) },
    }
}

/// A refusal, if the row is required and not at work.
fn refuse_if_absent(kernel: &Kernel, row: &Row) -> Option<Decision> {
    if !row.required.get() {
        return None;
    }
    let fault = match kernel.state(row) {
        State::Active | State::Disabled => return None,
        State::Failed(error) => format!("has failed ({error})"),
        State::Pending(services) => format!("is waiting for {}", services.join(", ")),
    };
    let id = &row.id;
    let hint = "repair or remove it, disable its row, or start with --safe";
    let error = error!(Denied, "no tool runs while the required plugin `{id}` {fault}; {hint}");
    Some(Decision::refuse(id, error))
}

async fn ask_guard(kernel: &Kernel, guard: &Listener, payload: &Value) -> Vote {
    let answer = Origin::current().in_guard().run(kernel.bus.call_listener(guard, payload)).await;
    let decoded = answer.and_then(|it| it.decode().map_err(|error| error.within("its answer")));
    let failed = decoded.is_err();
    let verdict = match decoded {
        Ok(Some(verdict)) => verdict,
        Ok(None) => Verdict { kind: Ruling::Allow, reason: None, human: false },
        Err(error) => {
            let hint = "the user can mend, disable or detach its plugin";
            let reason = format!("a guard failed, which denies: {error}; {hint}");
            Verdict { kind: Ruling::Deny, reason: Some(reason), human: false }
        }
    };
    Vote { guard: guard.scope.owner.clone(), verdict, failed }
}

/// A call that changes one file is shown as a diff, where its tool can make one.
async fn describe(call: &Call, checked: &Checked) -> String {
    let written: Vec<String> = checked.touches.get("writes").decode().unwrap_or_default();
    if let ([path], Some(tool)) = (written.as_slice(), call.tool())
        && let Some(diff) = tool.diff(&checked.args).await
    {
        let path = path.replace('\n', "\\n");
        return format!("--- {path}\n+++ {path}\n{diff}");
    }
    spelled_out(&checked.args)
}

/// One argument to a line, with strings unescaped. Long ones come last, where they cannot hide a path.
fn spelled_out(args: &Value) -> String {
    let Value::Object(fields) = args else { return String::new() };
    let line = |(name, value): (&String, &Value)| match value.as_text() {
        Some(text) => format!("{name}: {}", text.replace('\n', "\n  ")),
        None => format!("{name}: {}", value.to_json().unwrap_or_default()),
    };
    let mut lines: Vec<String> = fields.iter().map(line).collect();
    lines.sort_by_key(|line| line.len() > 200 || line.contains('\n'));
    lines.join("\n")
}
