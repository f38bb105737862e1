//! `wrench session replay`: a session's replies against today's plugins.
//!
//! The loop, prompt sections and guards run for real. The model and the tools answer from the log.

use std::{
    cell::RefCell,
    collections::{BTreeSet, VecDeque},
    rc::Rc,
};

use super::{
    exit::{DONE, FAILED},
    supervise::with_plugins,
};
use crate::{
    agent::{
        Answer, Approval, Call, Delivery, Event, Format, Frontend, Input, Opening, Sender, Span,
        Start, modes, turn,
    },
    compose::{Composer, Setup},
    kernel::{Callback, Level, Reply, Result, Task, Value, error, object, text, text::counted},
    provider::{Provider, message_value},
    session::{
        Assistant, Choices, History, Line, Message, Record, ToolResult, ToolSchema, User, in_effect,
    },
    ui,
};

/// One request as it was, its reply, and the results of its calls.
#[derive(Clone, Default)]
struct Step {
    number: usize,
    mode: Option<String>,
    prompt: String,
    tools: Vec<ToolSchema>,
    /// What plugins had added to history since the step before.
    context: Vec<String>,
    reply: Assistant,
    results: Vec<ToolResult>,
}

#[derive(Default)]
struct Replay {
    coming: RefCell<VecDeque<Step>>,
    current: RefCell<Step>,
    differences: RefCell<BTreeSet<String>>,
}

/// The turns of a log, each as its input and its steps.
fn turns(lines: Vec<Line>) -> Vec<(User, Vec<Step>)> {
    let mut turns: Vec<(User, Vec<Step>)> = Vec::new();
    let mut next = Step::default();
    let mut said = Vec::<User>::new();
    let mut is_open = false;
    let mut history = History::default();
    for line in in_effect(lines) {
        history.apply(line.clone());
        match line.record {
            Record::Choices(choices) => next.mode = choices.mode,
            Record::User(user) => said.push(user),
            Record::TurnEnd { .. } => (is_open, said) = (false, Vec::new()),
            Record::Result(result) => turns
                .last_mut()
                .and_then(|(_, steps)| steps.last_mut())
                .into_iter()
                .for_each(|it| it.results.push(result.clone())),
            Record::Assistant(reply) => {
                if !std::mem::replace(&mut is_open, true) && !said.is_empty() {
                    turns.push((
                        said.remove(
                            said.iter().position(|user| user.source.is_none()).unwrap_or(0),
                        ),
                        Vec::new(),
                    ));
                }
                next.number += 1;
                next.prompt = history.preamble.current_prompt().to_owned();
                next.tools = history.preamble.current_tools().into_values().cloned().collect();
                let context = said
                    .drain(..)
                    .filter(|user| user.source.is_some())
                    .map(|user| user.text)
                    .collect();
                turns.last_mut().into_iter().for_each(|(_, steps)| {
                    steps.push(Step {
                        context: Vec::clone(&context),
                        reply: reply.clone(),
                        ..next.clone()
                    })
                });
            }
            _ => {}
        }
    }
    turns
}

pub async fn run(lines: Vec<Line>, setup: Setup) -> Result<u8> {
    let replay = Rc::new(Replay::default());
    let turns = turns(lines);
    let count: usize = turns.iter().map(|(_, steps)| steps.len()).sum();
    let play = async |composer: &Rc<Composer>| {
        replay.stand_in(composer)?;
        let choices = Choices { model: Some("replay/log".into()), ..Choices::default() };
        let agent = composer
            .app
            .agents
            .open(Opening { start: Start::Unlogged, choices, ..Opening::default() })
            .await?;
        for (message, steps) in turns {
            let mode = steps.first().and_then(|step| step.mode.clone());
            if mode != agent.mode()
                && let Err(error) = modes::set(&agent, mode.as_deref()).await
            {
                replay.differ(error.message);
            }
            replay.coming.replace(steps.into());
            turn::send(&agent, Input { message, delivery: Delivery::Queue, ..Input::default() })?;
            agent.wait().await;
            if !replay.coming.borrow().is_empty() {
                replay.differ("the turn now ends here, before its next recorded step".to_owned());
            }
        }
        let differences = replay.differences.borrow().len();
        ui::out(&format!(
            "{} replayed, {}",
            counted(count as u64, "step"),
            counted(differences as u64, "difference")
        ));
        Ok(if differences == 0 { DONE } else { FAILED })
    };
    with_plugins(setup, replay.clone(), play).await
}

impl Replay {
    fn stand_in(self: &Rc<Self>, composer: &Composer) -> Result<()> {
        let runtime = &composer.app.runtime;
        let model = self.clone();
        let tools = self.clone();
        let result = move |_| {
            let result = tools.recorded().map(|it| {
                vec![
                    it.text.into(),
                    Value::from(it.data.unwrap_or(serde_json::json!({ "error": it.error }))),
                ]
            });
            Reply::Now(
                result.ok_or_else(|| error!(NotFound, "the log has no result for this call")),
            )
        };
        runtime.replace_all_tools(Callback::new(result));
        let stream = Callback::new(move |request: Vec<Value>| {
            Reply::Now(model.reply(request.first().unwrap_or(&Value::Nil)).map(|it| vec![it]))
        });
        let spec = object! { "name": "replay", "stream": stream, "settings": object! { "context_window": u32::MAX } };
        runtime
            .models
            .providers
            .add(
                &crate::kernel::Scope::new("replay".into(), None),
                "replay",
                crate::kernel::Priority::Override,
                Provider::new(spec.decode()?)?,
            )
            .map(drop)
    }

    /// Tells of a difference the first time that it shows.
    fn differ(&self, what: String) {
        if self.differences.borrow_mut().insert(what.clone()) {
            ui::out(&format!("step {}: {what}", self.current.borrow().number));
        }
    }

    fn recorded(&self) -> Option<ToolResult> {
        let call = Call::current()?;
        self.current.borrow().results.iter().find(|result| result.id == call.id).cloned()
    }

    fn reply(&self, request: &Value) -> Result<Value> {
        let step = self
            .coming
            .borrow_mut()
            .pop_front()
            .ok_or_else(|| error!(Gone, "the log has no more replies in this turn"))?;
        self.current.replace(step.clone());
        let system: String = request.get("system").decode()?;
        if system != step.prompt {
            self.differ(format!(
                "the system prompt differs\n{}",
                text::diff(&format!("{}\n", step.prompt), &format!("{system}\n"))
            ));
        }
        let tools: Vec<ToolSchema> = request.get("tools").decode()?;
        for name in tools.iter().chain(&step.tools).map(|tool| &tool.name).collect::<BTreeSet<_>>()
        {
            let [now, then] = [&tools, &step.tools].map(|tools| {
                tools.iter().find(|tool| tool.name == *name).map(|it| Value::of(it).to_json())
            });
            let change = if then.is_none() {
                "is new"
            } else if now.is_none() {
                "is gone"
            } else {
                "has changed"
            };
            if now != then {
                self.differ(format!("the tool `{name}` {change}"));
            }
        }
        let messages: Vec<Value> = request.get("messages").decode()?;
        let recent = messages
            .iter()
            .rev()
            .take_while(|it| it.get("role").as_text().as_deref() != Some("assistant"));
        let context: Vec<String> = recent
            .filter(|it| !it.get("source").is_nil())
            .filter_map(|it| it.get("text").decode().ok())
            .collect();
        for (texts, others, change) in
            [(&context, &step.context, "now added"), (&step.context, &context, "no longer added")]
        {
            texts.iter().filter(|it| !others.contains(it)).for_each(|it| {
                self.differ(format!("context is {change}: {}", text::excerpt(it, 300)))
            });
        }
        let reply = message_value(0, &Message::Assistant(step.reply));
        Ok(object! {
            "text": reply.get("text").clone(),
            "reasoning": reply.get("reasoning").clone(),
            "calls": reply.get("calls").clone(),
        })
    }
}

fn decision(result: &ToolResult) -> String {
    match &result.denied_by {
        _ if result.asked => "asked about".to_owned(),
        Some(by) => format!("denied by `{by}`"),
        None => "allowed".to_owned(),
    }
}

impl Frontend for Replay {
    fn event(&self, _: &Sender, event: Event) {
        let Event::ToolResult(now) = event else { return };
        let step = self.current.borrow().clone();
        if let Some(then) =
            step.results.iter().find(|then| then.id == now.id && decision(then) != decision(&now))
        {
            let reason = if now.denied_by.is_some() && !now.asked {
                format!(": {}", now.text)
            } else {
                String::new()
            };
            self.differ(format!(
                "the call {} to `{}` was {}, and is now {}{reason}",
                now.id,
                now.name,
                decision(then),
                decision(&now)
            ));
        }
    }

    fn notice(&self, level: Level, text: &str) {
        if level != Level::Info {
            ui::err(text);
        }
    }

    fn print(&self, _: Vec<Span>, _: Format) {}

    fn is_interactive(&self) -> bool {
        Call::current().is_some()
    }

    fn approve(&self, _: Approval) -> Task<Answer> {
        let was_refused = self.recorded().is_none_or(|result| result.denied_by.is_some());
        Box::pin(async move { if was_refused { Answer::No(None) } else { Answer::Once } })
    }
}
