//! The panels of one session, sent to one client whenever they look different.

use std::{cell::Cell, rc::Rc};

use serde_json::json;
use tokio::{
    sync::{Notify, watch},
    task::{AbortHandle, spawn_local},
};

use crate::{
    agent::Agent,
    app::{Drawn, PanelSpec},
    kernel::Json,
    present::{
        Painter,
        drawing::{Drawing, Subject, panel_rows, reconcile},
    },
};

/// Nothing is drawn any more once it is dropped.
pub struct PanelFeed {
    agent: Rc<Agent>,
    width: Rc<Cell<usize>>,
    resized: watch::Sender<()>,
    task: AbortHandle,
}

struct Surface {
    painter: Rc<Painter>,
    width: Rc<Cell<usize>>,
    resized: watch::Receiver<()>,
    session_changes: watch::Receiver<()>,
    stale: Rc<Notify>,
}

impl PanelFeed {
    /// `send` gets the parameters of each `panels` notification.
    pub fn start(
        painter: Painter,
        width: usize,
        session_changes: watch::Receiver<()>,
        send: impl Fn(&Json) + 'static,
    ) -> Self {
        let agent = painter.agent.clone();
        let width = Rc::new(Cell::new(width));
        let resized = watch::Sender::default();
        let surface = Surface {
            painter: Rc::new(painter),
            width: width.clone(),
            resized: resized.subscribe(),
            session_changes,
            stale: Rc::default(),
        };
        let task = spawn_local(surface.follow(send)).abort_handle();
        Self { agent, width, resized, task }
    }

    pub fn shows(&self, agent: &Rc<Agent>) -> bool {
        Rc::ptr_eq(&self.agent, agent)
    }

    pub fn resize(&self, width: usize) {
        self.width.set(width);
        self.resized.send_replace(());
    }
}

impl Drop for PanelFeed {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Surface {
    async fn follow(self, send: impl Fn(&Json)) {
        let Painter { app, agent, .. } = &*self.painter;
        let mut registered = app.look.panels.changes();
        let mut session_changes = self.session_changes.clone();
        let mut drawings = Vec::new();
        let mut sent = Json::Null;
        while agent.scope.require_open().is_ok() {
            reconcile(&mut drawings, self.painter.panels(), |panel| self.start(panel));
            let panels: Json =
                drawings.iter().filter_map(|(panel, it)| describe(&panel.spec, it)).collect();
            if panels != sent {
                send(&json!({ "session": agent.id, "panels": panels }));
                sent = panels;
            }
            tokio::select! {
                () = self.stale.notified() => {}
                Ok(()) = registered.changed() => {}
                Ok(()) = session_changes.changed() => {}
            }
        }
        send(&json!({ "session": agent.id, "panels": [] }));
    }

    fn start(&self, panel: &Drawn<PanelSpec>) -> Drawing {
        let agent = self.painter.agent.clone();
        let width = self.width.clone();
        let subject = Subject {
            what: format!("the panel `{}`", panel.spec.name),
            draw: panel.spec.draw.clone(),
            arguments: Box::new(move || vec![agent.value(), width.get().into()]),
            changes: vec![
                panel.changes.clone(),
                self.session_changes.clone(),
                self.resized.clone(),
            ],
        };
        Drawing::start(subject, self.painter.clone(), self.stale.clone())
    }
}

/// None for a panel that has no lines.
fn describe(panel: &PanelSpec, drawing: &Drawing) -> Option<Json> {
    let lines = panel_rows(drawing.lines());
    (!lines.is_empty()).then(|| json!({ "name": panel.name, "place": panel.place, "lines": lines }))
}
