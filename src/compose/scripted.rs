//! The user of a Lua test, who answers from a script or on the test's screen.

use std::{
    cell::{OnceCell, RefCell},
    collections::VecDeque,
    rc::Rc,
};

use super::test_screen::TestScreen;
use crate::{
    agent::{
        Agent, Answer, Approval, Event, Format, Frontend, Pick, Screen, Sender, Span, approver,
    },
    kernel::{Level, Task, Value, object},
    tui::Tui,
};

#[derive(Default)]
pub struct Scripted {
    pub shown: RefCell<Vec<String>>,
    /// The session that a plugin has turned to, until the harness follows.
    pub focus: RefCell<Option<Rc<str>>>,
    pub agent: RefCell<Option<Rc<Agent>>>,
    pub progress: RefCell<Vec<String>>,
    pub approvals: RefCell<Vec<Value>>,
    pub answers: RefCell<VecDeque<String>>,
    /// Opened by the test's first key, or first look at it.
    pub screen: OnceCell<TestScreen>,
}

impl Scripted {
    /// Lets go of the agents, which hold the runtime, which holds this.
    pub fn release(&self) {
        self.agent.take();
        self.approvals.take();
        if let Some(tui) = self.tui() {
            tui.stop();
        }
    }

    pub fn tui(&self) -> Option<&Tui> {
        self.screen.get().map(|screen| &*screen.tui)
    }

    /// The screen, if a question is to be answered with keys since no answer is queued.
    fn asking_tui(&self) -> Option<&Tui> {
        self.tui().filter(|_| self.answers.borrow().is_empty())
    }
}

impl Frontend for Scripted {
    fn event(&self, sender: &Sender, event: Event) {
        if let Some(tui) = self.tui() {
            tui.event(sender, event.clone());
        }
        if let Event::ToolProgress { text, .. } = event {
            self.progress.borrow_mut().push(text);
        }
    }

    fn notice(&self, level: Level, text: &str) {
        if let Some(tui) = self.tui() {
            tui.notice(level, text);
        }
        self.shown.borrow_mut().push(text.to_owned());
    }

    fn print(&self, spans: Vec<Span>, format: Format) {
        if let Some(tui) = self.tui() {
            tui.print(spans.clone(), format);
        }
        self.shown.borrow_mut().push(spans.into_iter().map(|span| span.text).collect());
    }

    fn is_interactive(&self) -> bool {
        true
    }

    fn approve(&self, approval: Approval) -> Task<Answer> {
        let worded = object! {
            "title": approval.title.as_str(),
            "detail": approval.detail.as_str(),
            "prefix": approval.prefix.clone(),
        };
        self.approvals.borrow_mut().push(approver::payload(&approval).merged(&worded));
        if let Some(tui) = self.asking_tui() {
            return tui.approve(approval);
        }
        let answer = match self.answers.borrow_mut().pop_front().as_deref() {
            Some("once") => Answer::Once,
            Some("session") => Answer::Session,
            Some("always") => Answer::Always,
            Some("prefix-session") => Answer::PrefixForSession,
            Some("prefix-always") => Answer::PrefixAlways,
            None | Some("no") => Answer::No(None),
            Some(word) => Answer::No(Some(word.to_owned())),
        };
        Box::pin(async { answer })
    }

    fn ask(&self, question: String, choices: Vec<String>) -> Task<Option<String>> {
        if let Some(tui) = self.asking_tui() {
            return tui.ask(question, choices);
        }
        self.shown.borrow_mut().push([vec![question], choices].concat().join("\n"));
        let answer = self.answers.borrow_mut().pop_front();
        Box::pin(async { answer })
    }

    fn pick(&self, pick: Rc<Pick>) -> Option<Task<Option<Vec<usize>>>> {
        self.asking_tui()?.pick(pick)
    }

    fn has_pickers(&self) -> bool {
        self.tui().is_some()
    }

    fn screen(&self) -> Option<&dyn Screen> {
        self.tui()?.screen()
    }

    fn focus(&self, session: Rc<str>) {
        if let Some(tui) = self.tui() {
            tui.focus(session.clone());
        }
        self.focus.replace(Some(session));
    }
}
