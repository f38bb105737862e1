//! Pickers and overlays. The newest has the keys, for as long as its plugin waits for it.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use tokio::sync::{Notify, SetOnce, watch};

use super::{panels::Surface, picker::Picker};
use crate::{
    agent::{Overlay, OverlayPlace},
    kernel::{Callback, Origin, Task, Value},
    present::drawing::{Canvas, Drawing, Subject},
};

pub enum Content {
    Picker(Box<RefCell<Picker>>),
    Overlay(OpenOverlay),
}

pub struct OpenOverlay {
    pub place: OverlayPlace,
    pub drawing: Drawing,
    pub key: Callback,
    /// Its keys are handled under the limits of the code that opened it.
    pub origin: Origin,
}

impl OpenOverlay {
    pub fn new(overlay: Overlay, surface: &Surface, changes: watch::Receiver<()>) -> Self {
        let Overlay { draw, key, place } = overlay;
        let agent = surface.painter.agent.clone();
        let device = surface.device.clone();
        let origin = Origin::current().deferred().for_agent(agent.clone());
        let arguments = move || {
            let size = device.size();
            let rows = if place == OverlayPlace::Screen { size.rows } else { size.rows * 2 / 3 };
            vec![agent.value(), size.width().into(), rows.into()]
        };
        let drawing = surface.start(Subject {
            what: "an overlay".to_owned(),
            draw,
            arguments: Box::new(arguments),
            changes: vec![changes, surface.session_changes.clone()],
        });
        Self { place, drawing, key, origin }
    }
}

pub struct Modal {
    pub content: Content,
    /// False while the keys still go to a draft that was being typed when it opened.
    pub has_focus: Cell<bool>,
    result: SetOnce<Value>,
}

impl Modal {
    pub fn close(&self, result: Value) {
        self.result.set(result).ok();
    }

    pub fn overlay_place(&self) -> Option<OverlayPlace> {
        match &self.content {
            Content::Picker(_) => None,
            Content::Overlay(overlay) => Some(overlay.place),
        }
    }

    pub fn covers_editor(&self) -> bool {
        self.has_focus.get() && self.overlay_place() != Some(OverlayPlace::Below)
    }

    pub fn canvas(&self) -> Option<Rc<Canvas>> {
        match &self.content {
            Content::Picker(picker) => picker.borrow().canvas(),
            Content::Overlay(overlay) => Some(overlay.drawing.canvas()),
        }
    }
}

#[derive(Clone)]
pub struct Modals {
    stack: Rc<RefCell<Vec<Rc<Modal>>>>,
    stale: Rc<Notify>,
    pub opened: Rc<Notify>,
}

/// Takes a modal off the screen, however the wait for it ends.
struct Shown(Modals, Rc<Modal>);

impl Drop for Shown {
    fn drop(&mut self) {
        let Self(modals, modal) = self;
        modals.stack.borrow_mut().retain(|other| !Rc::ptr_eq(other, modal));
        modals.stale.notify_one();
    }
}

impl Modals {
    pub fn new(stale: Rc<Notify>) -> Self {
        Self { stack: Rc::default(), stale, opened: Rc::default() }
    }

    /// It is open from this call on. The task ends with what it was closed with.
    pub fn show(&self, content: Content, has_focus: bool) -> Task<Value> {
        let modal = Rc::new(Modal { content, has_focus: has_focus.into(), result: SetOnce::new() });
        self.stack.borrow_mut().push(modal.clone());
        self.stale.notify_one();
        self.opened.notify_waiters();
        let shown = Shown(self.clone(), modal.clone());
        Box::pin(async move {
            let _shown = shown;
            modal.result.wait().await.clone()
        })
    }

    pub fn open(&self) -> Vec<Rc<Modal>> {
        self.stack.borrow().iter().filter(|it| !it.result.initialized()).cloned().collect()
    }

    pub fn top(&self) -> Option<Rc<Modal>> {
        self.open().pop()
    }
}
