//! Asking whether something may be done: remembered rules first, then `--yes`, then the person.

use std::rc::Rc;

use tokio::sync::MutexGuard;

use super::{
    Agent, Call, Runtime,
    gate::{Ruling, Verdict},
};
use crate::kernel::{Origin, Phase, Result, Value, bail, object, text};

/// Who may say yes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Authority {
    /// A plugin that remembers answers, `--yes`, or the person.
    Anyone,
    /// `--yes` or the person.
    Flag,
    /// The person, whom `--yes` stands for only in a call that they typed.
    TypedCallOrPrompt,
    /// The person, there and then.
    PromptOnly,
}

/// Worded by the host alone. An interface shows each part with its control characters visible.
#[derive(Clone)]
pub struct Approval {
    pub kind: &'static str,
    pub subject: String,
    /// What is asked, such as "run a command outside the sandbox".
    pub title: String,
    /// The exact command, diff, arguments or source.
    pub detail: String,
    pub reason: Option<String>,
    pub plugin: Rc<str>,
    pub authority: Authority,
}

#[derive(Clone, PartialEq)]
pub enum Answer {
    Once,
    Session,
    Always,
    /// With a word for the model.
    No(Option<String>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grant {
    User,
    Flag,
}

impl Approval {
    pub fn value(&self) -> Value {
        let call = Call::current();
        object! {
            "kind": self.kind,
            "subject": self.subject.as_str(),
            "tool": call.as_ref().map(|call| call.name.as_str()),
            "args": call.as_ref().map(|call| call.args.clone()),
            "plugin": &*self.plugin,
            "reason": self.reason.clone(),
            "agent": Agent::current().map(|agent| agent.value()),
        }
    }
}

impl Runtime {
    /// Raises `denied:` unless the answer is yes.
    pub async fn approve(&self, mut approval: Approval) -> Result<Grant> {
        let title = approval.title.clone();
        if Origin::current().phase.is_some() {
            bail!(
                Denied,
                "it takes an approval to {title}, and none is asked from `apply`, an undo or a guard"
            );
        }
        // Waiting first lets an answer of "always" settle the questions that were queued behind it.
        let session = Agent::current().map(|agent| agent.root());
        let _turn = self.kernel.clock.paused(self.turn_to_ask(session.as_deref())).await;
        if approval.authority == Authority::Anyone && self.is_remembered(&approval).await? {
            return Ok(Grant::User);
        }
        let (yes, typed) = (self.options.borrow().yes, self.options.borrow().typed);
        let cure = match approval.authority {
            Authority::Anyone | Authority::Flag if yes => return Ok(Grant::Flag),
            Authority::TypedCallOrPrompt if yes && typed => return Ok(Grant::User),
            Authority::Anyone | Authority::Flag => "--yes would allow it",
            Authority::TypedCallOrPrompt if typed => "--yes would allow it",
            Authority::TypedCallOrPrompt => {
                "only a person can allow it: use the REPL, or `wrench tool call --yes`"
            }
            Authority::PromptOnly => "--yes does not cover it: use the REPL, or --permissions full",
        };
        if !self.frontend.is_interactive() {
            let reason = approval
                .reason
                .map_or(String::new(), |reason| format!(" ({})", text::excerpt(&reason, 300)));
            bail!(
                Denied,
                "it takes an approval to {title}{reason}, and nobody is there to ask; {cure}"
            );
        }
        approval.detail = self.sandbox.env.redact(&approval.detail).into_owned();
        let remembered =
            match self.kernel.clock.paused(self.frontend.approve(approval.clone())).await {
                Answer::No(None) => bail!(Denied, "the user refused to {title}"),
                Answer::No(Some(word)) => {
                    bail!(Denied, "the user refused to {title}, and said: {word}")
                }
                Answer::Session if approval.authority == Authority::Anyone => "session",
                Answer::Always if approval.authority == Authority::Anyone => "always",
                _ => return Ok(Grant::User),
            };
        let payload = approval.value().merged(&object! { "answer": remembered });
        let agent = Agent::current().map(|agent| agent.id.clone());
        approver().run(self.kernel.awaited("approval/answer", agent.as_deref(), &payload)).await;
        Ok(Grant::User)
    }

    async fn turn_to_ask<'a>(&'a self, session: Option<&'a Agent>) -> MutexGuard<'a, ()> {
        session.map_or(&self.asking, |agent| &agent.asking).lock().await
    }

    async fn is_remembered(&self, approval: &Approval) -> Result<bool> {
        let (agent, payload) = (Agent::current().map(|agent| agent.id.clone()), approval.value());
        let Some((plugin, answer)) = approver()
            .run(self.kernel.serial("approval/request", agent.as_deref(), &payload))
            .await
        else {
            return Ok(false);
        };
        match answer.decode() {
            Ok(Verdict { kind: Ruling::Allow, .. }) => Ok(true),
            Ok(Verdict { kind: Ruling::Ask, .. }) => Ok(false),
            Ok(Verdict { reason, .. }) => {
                let reason = reason.map_or(String::new(), |reason| format!(" ({reason})"));
                bail!(Denied, "`{plugin}` does not allow this: {}{reason}", approval.title)
            }
            Err(error) => {
                bail!(
                    Denied,
                    "`{plugin}` gave no answer such as {{ kind = \"allow\" }}: {}",
                    error.message
                )
            }
        }
    }

    /// Puts a plugin's question to the user.
    pub async fn ask(&self, question: String, choices: Vec<String>) -> Option<String> {
        let ask = async {
            let session = Agent::current().map(|agent| agent.root());
            let _turn = self.turn_to_ask(session.as_deref()).await;
            self.frontend.ask(question, choices).await
        };
        self.kernel.clock.paused(ask).await
    }

    pub(super) async fn ask_secret(&self, question: String) -> Result<Option<String>> {
        let ask = async {
            let session = Agent::current().map(|agent| agent.root());
            let _turn = self.turn_to_ask(session.as_deref()).await;
            match self.frontend.ask_secret(question) {
                Some(answer) => answer.await,
                None => bail!(
                    Invalid,
                    "a key can be typed only in a terminal; run `wrench login` in one"
                ),
            }
        };
        self.kernel.clock.paused(ask).await
    }
}

fn approver() -> Origin {
    Origin { phase: Some(Phase::Guard), ..Origin::current() }
}
