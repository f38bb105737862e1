//! The one gate that every tool call passes. It fails closed.

use std::rc::Rc;

use serde::Deserialize;

use super::{Approval, Authority, Call};
use crate::kernel::{Error, Lease, Listener, Origin, Phase, Row, State, Value, error, object};

/// Mildest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Ruling {
    Allow,
    Ask,
    Deny,
    Cancel,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Verdict {
    pub kind: Ruling,
    pub reason: Option<String>,
    #[serde(default)]
    human: bool,
}

#[derive(Default)]
pub(super) struct Decision {
    pub asked: bool,
    pub refusal: Option<Refusal>,
}

pub(super) struct Refusal {
    pub by: Rc<str>,
    pub error: Error,
    pub ends_turn: bool,
}

impl Decision {
    pub fn refuse(by: &str, error: Error) -> Self {
        Self { asked: false, refusal: Some(Refusal { by: by.into(), error, ends_turn: false }) }
    }

    pub fn value(&self) -> Value {
        let refusal = self.refusal.as_ref();
        object! {
            "kind": refusal.map_or("allow", |it| if it.ends_turn { "cancel" } else { "deny" }),
            "reason": refusal.map(|it| it.error.message.as_str()),
            "by": refusal.map(|it| &*it.by),
            "asked": self.asked,
        }
    }
}

impl Call {
    /// `rows` holds the required rows steady, so that no guard is absent while the others are heard.
    pub(super) async fn decide(
        self: &Rc<Self>,
        payload: &Value,
        plugin: &Rc<str>,
        rows: Vec<(Rc<Row>, Lease)>,
    ) -> Decision {
        let kernel = &self.agent.runtime.kernel;
        for (row, _) in rows.iter().filter(|(row, _)| row.required.get()) {
            let fault = match kernel.state(row) {
                State::Active | State::Disabled => continue,
                State::Failed(error) => format!("has failed ({error})"),
                State::Pending(services) => format!("is waiting for {}", services.join(", ")),
            };
            let (id, cure) =
                (&row.id, "repair or remove it, disable its row, or start with --safe");
            return Decision::refuse(
                id,
                error!(Denied, "no tool runs while the required plugin `{id}` {fault}; {cure}"),
            );
        }

        let mut verdicts = Vec::new();
        for guard in kernel.bus.listeners("tools/pre-execute", Some(&self.agent.id)) {
            verdicts.push((guard.scope.owner.clone(), self.call_listener(&guard, payload).await));
        }
        drop(rows);
        let strictest =
            verdicts.iter().map(|(_, verdict)| verdict.kind).max().unwrap_or(Ruling::Allow);
        verdicts.retain(|(_, verdict)| verdict.kind == strictest && strictest != Ruling::Allow);
        let Some((by, _)) = verdicts.first() else { return Decision::default() };
        let reason = |(row, it): &(Rc<str>, Verdict)| {
            format!("{} (`{row}`)", it.reason.as_deref().unwrap_or("a guard objects"))
        };
        let reasons = verdicts.iter().map(reason).collect::<Vec<_>>().join("; ");
        if strictest != Ruling::Ask {
            let refusal = Refusal {
                by: by.clone(),
                error: error!(Denied, "{reasons}"),
                ends_turn: strictest == Ruling::Cancel,
            };
            return Decision { asked: false, refusal: Some(refusal) };
        }

        let approval = Approval {
            kind: "tool",
            subject: self.name.clone(),
            title: format!("call the tool `{}`", self.name),
            detail: spelled_out(&self.args),
            reason: Some(reasons),
            plugin: plugin.clone(),
            authority: if verdicts.iter().any(|(_, it)| it.human) {
                Authority::TypedCallOrPrompt
            } else {
                Authority::Anyone
            },
        };
        let answer = self.agent.runtime.approve(approval).await;
        Decision {
            asked: true,
            refusal: answer.err().map(|error| Refusal {
                by: "user".into(),
                error,
                ends_turn: false,
            }),
        }
    }

    async fn call_listener(&self, guard: &Listener, payload: &Value) -> Verdict {
        let origin = Origin { phase: Some(Phase::Guard), read_only: false, ..Origin::current() };
        let answer = origin.run(self.agent.runtime.kernel.call_listener(guard, payload)).await;
        let plain = |kind, reason| Verdict { kind, reason, human: false };
        let verdict = answer.and_then(|answer| {
            answer.decode::<Option<Verdict>>().map_err(|error| error.within("its answer"))
        });
        match verdict {
            Ok(verdict) => verdict.unwrap_or(plain(Ruling::Allow, None)),
            Err(error) => {
                let cure = "the user can mend, disable or detach its plugin";
                plain(Ruling::Deny, Some(format!("a guard failed, which denies: {error}; {cure}")))
            }
        }
    }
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
