//! An unlogged session in a runtime with no plugins, so that nothing of the user's can reach the model.

use std::{cell::Cell, rc::Rc, time::Duration};

use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::{budget::Budget, exchange::Exchange, meter::Meter, subject::Subject};
use crate::{
    agent::{Agent, Delivery, Input, Opening, Runtime, Section, Start, Tool, events, turn},
    compose::{self, Composer, Setup},
    kernel::{Callback, Json, Listener, Priority, Reply, Result, Scope, Value, error, object},
    session::{Choices, Line, Usage, User},
    ui::Console,
};

const PROMPT: &str =
    "This is a test of the connection. Do just what is asked, and answer in few words.";
/// One request for the calls, and one for the answer.
const STEPS: u64 = 2;

pub struct Conversation {
    composer: Rc<Composer>,
    agent: Rc<Agent>,
    meter: Rc<Meter>,
    scope: Rc<Scope>,
    /// The lines that a log would get.
    lines: UnboundedReceiver<Value>,
    lines_read: u64,
    replies: u64,
}

impl Conversation {
    /// `configured` is the runtime that has the user's plugins. Only what they say of models is taken.
    pub async fn open(
        setup: Setup,
        configured: &Runtime,
        subject: &Subject,
        budget: Budget,
    ) -> Result<Self> {
        let reply_limit = budget.reply_limit();
        let meter = Rc::new(Meter::new(budget));
        let composer = compose::boot(setup, Console::mute())?;
        let runtime = &composer.app.runtime;
        runtime.gateway.client.monitor.set(meter.clone()).ok();
        let scope = Scope::new("doctor".into(), None);
        for provider in configured.models.providers.list(None) {
            runtime.models.providers.add(
                &scope,
                &provider.name,
                Priority::Normal,
                provider.item.clone(),
            )?;
        }
        for described in configured.models.descriptions.list(None) {
            runtime.models.descriptions.add(
                &scope,
                &described.name,
                Priority::Normal,
                described.item.clone(),
            )?;
        }
        runtime.sections.add(
            &scope,
            "doctor",
            Priority::Normal,
            Section { order: 0.0, text: PROMPT.into() },
        )?;
        listen(
            runtime,
            &scope,
            events::LLM_REQUEST,
            move |_| object! { "max_tokens": reply_limit },
        )?;

        let (sender, lines) = unbounded_channel();
        listen(runtime, &scope, events::SESSION_EVENT, move |event| {
            sender.send(event.get("record").clone()).ok();
            Value::Nil
        })?;

        let choices = Choices {
            model: Some(subject.model.id.clone()),
            effort: subject.effort.clone(),
            mode: None,
        };
        let opening = Opening {
            start: Start::Unlogged,
            choices,
            max_steps: Some(STEPS),
            ..Opening::default()
        };
        let agent = composer.app.agents.open(opening).await?;
        Ok(Self { composer, agent, meter, scope, lines, lines_read: 0, replies: 0 })
    }

    /// Adds a tool that takes one `name`, and answers with `answer` of it.
    pub fn add_tool(
        &self,
        tool: &str,
        description: &str,
        answer: impl Fn(&str) -> String + 'static,
    ) -> Result<()> {
        let run = Callback::new(move |arguments: Vec<Value>| {
            let name =
                arguments.first().and_then(|args| args.get("name").as_text()).unwrap_or_default();
            Reply::Now(Ok(vec![answer(&name).into()]))
        });
        let parameters: Json = serde_json::json!({
            "type": "object",
            "properties": { "name": { "type": "string" } },
            "required": ["name"],
        });
        let spec = object! {
            "name": tool,
            "description": description,
            "parameters": parameters,
            "read_only": true,
            "run": run,
        };
        self.agent
            .runtime
            .tools
            .add(&self.scope, tool, Priority::Normal, Tool::new(spec.decode()?)?)
            .map(drop)
    }

    pub async fn say(&mut self, message: User) -> Result<Exchange> {
        turn::send(&self.agent, Input { message, delivery: Delivery::Queue, ..Input::default() })?;
        let error = self.agent.wait().await.and_then(|outcome| outcome.error);
        if self.lines_read == self.agent.journal.next_seq() {
            return Err(error!(Failed, "the turn did not start: {}", error.unwrap_or_default()));
        }
        // Listeners are told in tasks of their own, so some lines may still be on their way.
        let mut records = Vec::new();
        while self.lines_read < self.agent.journal.next_seq()
            && let Some(line) = self.lines.recv().await
        {
            self.lines_read += 1;
            let line: Line = serde_json::from_value(line.to_json()?)
                .map_err(|cause| error!(Failed, "cannot read a record: {cause}"))?;
            records.push(line.record);
        }
        let exchange = Exchange::of(records, self.meter.take_incidents());
        self.replies += exchange.replies.len() as u64;
        Ok(exchange)
    }

    /// The meter does not see those that a plugin answers.
    pub fn requests(&self) -> u64 {
        self.meter.requests().max(self.replies)
    }

    pub fn usage(&self) -> Usage {
        self.agent.journal.history().usage
    }

    pub fn redact(&self, text: String) -> String {
        self.agent.redact(text)
    }

    pub async fn close(&self) {
        self.scope.dispose().await;
        self.composer.stop().await;
    }
}

fn listen(
    runtime: &Runtime,
    scope: &Rc<Scope>,
    event: &str,
    answer: impl Fn(&Value) -> Value + 'static,
) -> Result<()> {
    let callback = Callback::new(move |arguments: Vec<Value>| {
        Reply::Now(Ok(vec![answer(arguments.first().unwrap_or(&Value::Nil))]))
    });
    let listener = Listener {
        scope: scope.clone(),
        event: event.to_owned(),
        order: 0.0,
        timeout: Duration::from_secs(10),
        inherited: false,
        callback,
        removed: Cell::new(false),
    };
    runtime.kernel.bus.on(Rc::new(listener)).map(drop)
}
