//! What a running step has shown that is not yet in its log, for a client that joins in the middle.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use crate::{agent::Event, kernel::text::last_lines};

/// For each running call.
const MAX_OUTPUT_BYTES: usize = 16 << 10;

#[derive(Default)]
pub struct Live(RefCell<HashMap<Rc<str>, Vec<Event>>>);

impl Live {
    pub fn note(&self, session: &Rc<str>, event: Event) {
        let mut sessions = self.0.borrow_mut();
        let events = sessions.entry(session.clone()).or_default();
        let is_about = |it: &Event, call: &str| match it {
            Event::ToolCall { id, .. }
            | Event::ToolProgress { id, .. }
            | Event::ToolOutput { id, .. } => id == call,
            _ => false,
        };
        match (events.last_mut(), event) {
            (Some(Event::Text { delta: text }), Event::Text { delta })
            | (Some(Event::Reasoning { delta: text }), Event::Reasoning { delta }) => {
                *text += &delta
            }
            (
                _,
                event @ (Event::Text { .. } | Event::Reasoning { .. } | Event::ToolCall { .. }),
            ) => events.push(event),
            (_, Event::ToolProgress { id, text }) => {
                events.retain(|it| !is_about(it, &id) || !matches!(it, Event::ToolProgress { .. }));
                let is_running = events.iter().any(|it| is_about(it, &id));
                events.extend(is_running.then_some(Event::ToolProgress { id, text }));
            }
            (_, Event::ToolOutput { id, text }) => {
                let is_output =
                    |it: &mut Event| matches!(it, Event::ToolOutput { .. }) && is_about(it, &id);
                let output = match events.extract_if(.., is_output).next() {
                    Some(Event::ToolOutput { text: earlier, .. }) => earlier + &text,
                    _ => text,
                };
                let text = last_lines(&output, MAX_OUTPUT_BYTES).to_owned();
                let is_running = events.iter().any(|it| is_about(it, &id));
                events.extend(is_running.then_some(Event::ToolOutput { id, text }));
            }
            (_, Event::ToolResult(result)) => events.retain(|it| !is_about(it, &result.id)),
            (_, Event::Message { .. } | Event::Retry { .. } | Event::TurnEnd(_)) => {
                events.retain(|it| !matches!(it, Event::Text { .. } | Event::Reasoning { .. }));
            }
            _ => {}
        }
        if events.is_empty() {
            sessions.remove(session);
        }
    }

    pub fn of(&self, session: &str) -> Vec<Event> {
        self.0.borrow().get(session).cloned().unwrap_or_default()
    }
}
