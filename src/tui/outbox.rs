//! What the user has sent, and the agent has not yet taken.

use std::collections::VecDeque;

use crate::{
    agent::{Agent, Author},
    present::line::{Line, span},
};

const MAX_ROWS: usize = 5;

pub struct Typed {
    /// As it stood in the editor, with its chips.
    pub shown: String,
    pub text: String,
    pub author: Author,
}

#[derive(Default)]
pub struct Outbox {
    /// In the agent's inbox, to join its turn.
    steering: VecDeque<Typed>,
    queued: VecDeque<Typed>,
    /// The user stopped the turn, so the queue waits until they send something.
    pub is_held: bool,
}

impl Outbox {
    pub fn queue(&mut self, typed: Typed) {
        self.queued.push_back(typed);
    }

    pub fn note_steering(&mut self, typed: Typed) {
        self.steering.push_back(typed);
    }

    pub fn next(&mut self) -> Option<Typed> {
        if self.is_held { None } else { self.queued.pop_front() }
    }

    /// The messages that the agent has taken since the last call.
    pub fn delivered(&mut self, agent: &Agent) -> Vec<Typed> {
        let count = self.steering.len().saturating_sub(agent.waiting_messages());
        self.steering.drain(..count).collect()
    }

    /// Takes back the last in the list.
    pub fn withdraw(&mut self, agent: &Agent) -> Option<Typed> {
        self.queued.pop_back().or_else(|| self.withdraw_steering(agent))
    }

    fn withdraw_steering(&mut self, agent: &Agent) -> Option<Typed> {
        self.steering.back()?;
        agent.withdraw_message()?;
        self.steering.pop_back()
    }

    pub fn queue_steering(&mut self, agent: &Agent) {
        while let Some(typed) = self.withdraw_steering(agent) {
            self.queued.push_front(typed);
        }
    }

    /// For when the turn is stopped. Each message stays, and stays one of its own.
    pub fn hold(&mut self, agent: &Agent) {
        self.queue_steering(agent);
        self.is_held = !self.queued.is_empty();
    }

    pub fn draw_messages(&self) -> Vec<Line> {
        let row = |label: &str, typed: &Typed| {
            vec![span(format!("  {label}: "), "muted"), span(typed.shown.replace('\n', " ↵ "), "")]
        };
        let steering = self.steering.iter().map(|typed| row("steering", typed));
        let mut rows: Vec<Line> =
            steering.chain(self.queued.iter().map(|it| row("queued", it))).collect();
        if rows.len() > MAX_ROWS {
            let earlier = rows.len() - MAX_ROWS + 1;
            rows.splice(..earlier, [vec![span(format!("  … {earlier} more"), "muted")]]);
        }
        rows
    }

    pub fn draw(&self) -> Vec<Line> {
        let mut rows = self.draw_messages();
        if !rows.is_empty() {
            let hint = if self.is_held {
                "  Enter sends · ↑ edits the last"
            } else {
                "  ↑ edits the last"
            };
            rows.push(vec![span(hint, "muted italic")]);
        }
        rows
    }
}
