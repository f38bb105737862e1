//! Asking whether something may be done: remembered rules first, then `--yes`, then the person.

use std::rc::Rc;

use super::{
    Agent, Answer, Approval, Authority, Call, Consent, Grant, Pick, Runtime,
    approval::{Ruling, Verdict},
    call::{Checked, Part},
    events,
    waiting::announced,
};
use crate::kernel::{Answered, Origin, Result, Value, bail, object, text, while_asking};

const MAX_PREFIX: usize = 60;

/// An approval as plugins see it.
pub fn payload(approval: &Approval) -> Value {
    let call = Call::current();
    let checked = current_checked();
    object! {
        "kind": Value::of(&approval.kind),
        "subject": approval.subject.as_str(),
        "tool": call.as_ref().map(|call| call.name.as_str()),
        "args": checked.as_ref().map(|call| call.args.clone()),
        "touches": checked.as_ref().map(|call| call.touches.clone()),
        "plugin": &*approval.plugin,
        "reason": approval.reason.clone(),
        "agent": Agent::current().map(|agent| agent.value()),
    }
}

fn current_checked() -> Option<Rc<Checked>> {
    Call::current()?.checked.borrow().clone()
}

/// Like guards, the plugins that answer approvals see a call part by part.
fn payloads(approval: &Approval) -> Vec<Value> {
    let whole = payload(approval);
    let Some(checked) = current_checked() else { return vec![whole] };
    let of_part = |part: &Part| {
        whole
            .clone()
            .merged(&object! { "args": part.args.clone(), "touches": part.touches.clone() })
    };
    checked.parts.iter().map(of_part).collect()
}

/// Raises `denied:` unless the answer is yes.
pub async fn approve(runtime: &Runtime, approval: Approval) -> Result<Grant> {
    let title = &approval.title;
    if Origin::current().phase().is_some() {
        bail!(
            Denied,
            "it takes an approval to {title}, and none is asked from `apply`, an undo or a guard"
        );
    }
    // Waiting first lets an answer of "always" settle the questions that were queued behind it.
    let _turn = while_asking(turn_to_ask(runtime)).await;
    if approval.authority == Authority::Anyone
        && ruling_on(runtime, &approval).await? == Some(Ruling::Allow)
    {
        return Ok(Grant::User);
    }
    let Consent { yes, typed } = runtime.consent;
    let hint = match approval.authority {
        Authority::Anyone | Authority::Flag if yes => return Ok(Grant::Flag),
        Authority::TypedCallOrPrompt if yes && typed => return Ok(Grant::User),
        Authority::Anyone | Authority::Flag => "--yes would allow it",
        Authority::TypedCallOrPrompt if typed => "--yes would allow it",
        Authority::TypedCallOrPrompt => {
            "only a person can allow it: use the REPL, or `wrench tool call --yes`"
        }
        Authority::PromptOnly => "--yes does not cover it: use the REPL, or --permissions full",
        Authority::PromptInAnyMode => "--yes never grants `input`: do this in a terminal",
    };
    if !runtime.frontend.is_interactive() {
        let reason = match &approval.reason {
            Some(reason) => format!(" ({})", text::excerpt(reason, 300)),
            None => String::new(),
        };
        bail!(
            Denied,
            "it takes an approval to {title}{reason}, and nobody is there to ask; {hint}"
        );
    }
    ask_person(runtime, approval).await?;
    Ok(Grant::User)
}

/// For what the settings allow already: only a rule that denies it or asks about it stands in the way.
pub async fn approve_unless_objected(runtime: &Runtime, approval: Approval) -> Result<()> {
    if ruling_on(runtime, &approval).await? == Some(Ruling::Ask) {
        approve(runtime, approval).await?;
    }
    Ok(())
}

async fn ask_person(runtime: &Runtime, mut approval: Approval) -> Result<()> {
    runtime.sandbox.env.redact_in_place(&mut approval.detail);
    if approval.authority == Authority::Anyone {
        approval.prefix = offered_prefix(runtime, &approval).await;
    }
    let title = &approval.title;
    let question = runtime.frontend.approve(approval.clone());
    let answer = while_asking(announced(runtime, "approval", question)).await;
    let is_for_prefix = matches!(answer, Answer::PrefixForSession | Answer::PrefixAlways);
    let prefix = approval.prefix.clone().filter(|_| is_for_prefix);
    let lasts = match answer {
        Answer::No(None) => bail!(Denied, "the user refused to {title}"),
        Answer::No(Some(word)) => bail!(Denied, "the user refused to {title}, and said: {word}"),
        Answer::Session if approval.authority == Authority::Anyone => "session",
        Answer::Always if approval.authority == Authority::Anyone => "always",
        Answer::PrefixForSession if prefix.is_some() => "session",
        Answer::PrefixAlways if prefix.is_some() => "always",
        _ => return Ok(()),
    };
    let answer = object! { "answer": lasts, "prefix": prefix };
    let agent = Agent::current_id();
    for payload in payloads(&approval) {
        let payload = payload.merged(&answer);
        let listeners =
            runtime.kernel.bus.awaited(events::APPROVAL_ANSWER, agent.as_deref(), &payload);
        Origin::current().in_guard().run(listeners).await;
    }
    Ok(())
}

/// Only a short and plain one, since it is shown among the host's own words.
async fn offered_prefix(runtime: &Runtime, approval: &Approval) -> Option<String> {
    let agent = Agent::current_id();
    let [payload] = <[Value; 1]>::try_from(payloads(approval)).ok()?;
    let listeners = runtime.kernel.bus.serial(events::APPROVAL_PREFIX, agent.as_deref(), &payload);
    let Answered { value, .. } = Origin::current().in_guard().run(listeners).await?;
    let prefix = value.as_text()?.into_owned();
    let is_plain = |it: char| it.is_ascii_alphanumeric() || " *./:_-".contains(it);
    ((1..=MAX_PREFIX).contains(&prefix.len()) && prefix.chars().all(is_plain)).then_some(prefix)
}

/// A session and its subagents ask one question at a time.
async fn turn_to_ask(runtime: &Runtime) -> tokio::sync::OwnedMutexGuard<()> {
    let queue = match Agent::current() {
        Some(agent) => agent.root().question_queue.clone(),
        None => runtime.question_queue.clone(),
    };
    queue.lock_owned().await
}

/// What the plugins that keep rules and answers say, if anything. A denial is raised.
async fn ruling_on(runtime: &Runtime, approval: &Approval) -> Result<Option<Ruling>> {
    let mut rulings = Vec::new();
    for payload in payloads(approval) {
        rulings.push(ruling_on_part(runtime, approval, &payload).await?);
    }
    if rulings.contains(&Some(Ruling::Ask)) {
        return Ok(Some(Ruling::Ask));
    }
    Ok(rulings.iter().all(Option::is_some).then_some(Ruling::Allow))
}

async fn ruling_on_part(
    runtime: &Runtime,
    approval: &Approval,
    payload: &Value,
) -> Result<Option<Ruling>> {
    let agent = Agent::current_id();
    let listeners = runtime.kernel.bus.serial(events::APPROVAL_REQUEST, agent.as_deref(), payload);
    let Some(Answered { plugin, value }) = Origin::current().in_guard().run(listeners).await else {
        return Ok(None);
    };
    match value.decode() {
        Ok(Verdict { kind: kind @ (Ruling::Allow | Ruling::Ask), .. }) => Ok(Some(kind)),
        Ok(Verdict { reason, .. }) => {
            let reason = reason.map_or(String::new(), |reason| format!(" ({reason})"));
            bail!(Denied, "`{plugin}` does not allow this: {}{reason}", approval.title)
        }
        Err(error) => {
            let cause = error.message;
            bail!(Denied, "`{plugin}` gave no answer such as {{ kind = \"allow\" }}: {cause}")
        }
    }
}

/// Puts a plugin's question to the user.
pub async fn ask(runtime: &Runtime, question: String, choices: Vec<String>) -> Option<String> {
    while_asking(async {
        let _turn = turn_to_ask(runtime).await;
        announced(runtime, "question", runtime.frontend.ask(question, choices)).await
    })
    .await
}

/// The positions of the items that the user picks: in a picker, or else by a plain question.
pub async fn pick(runtime: &Runtime, pick: Rc<Pick>) -> Option<Vec<usize>> {
    if let Some(picker) = runtime.frontend.pick(pick.clone()) {
        return while_asking(announced(runtime, "question", picker)).await;
    }
    let answer = ask(runtime, pick.question(), pick.choices()).await?;
    pick.positions(&answer)
}

pub async fn ask_secret(runtime: &Runtime, question: String) -> Result<Option<String>> {
    while_asking(async {
        let _turn = turn_to_ask(runtime).await;
        let Some(answer) = runtime.frontend.ask_secret(question) else {
            bail!(Invalid, "a key can be typed only in a terminal; run `wrench login` in one")
        };
        answer.await
    })
    .await
}
