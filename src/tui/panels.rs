//! The panels and the status line of one session, as they were last drawn.

use std::rc::Rc;

use tokio::sync::{Notify, watch};

use super::device::Device;
use crate::{
    app::{Drawn, PanelPlace, PanelSpec, StatusPart},
    present::{
        Painter,
        drawing::{Canvas, Drawing, Subject, panel_rows, reconcile},
        line::Line,
        status_line,
    },
};

/// What a drawing needs to be started.
#[derive(Clone)]
pub struct Surface {
    pub painter: Rc<Painter>,
    pub device: Rc<dyn Device>,
    pub stale: Rc<Notify>,
    /// Fires when the session may have changed, or the screen's size.
    pub session_changes: watch::Receiver<()>,
    pub draft_changes: watch::Receiver<()>,
}

impl Surface {
    pub fn start(&self, subject: Subject) -> Drawing {
        Drawing::start(subject, self.painter.clone(), self.stale.clone())
    }
}

#[derive(Default)]
pub struct Panels {
    panels: Vec<(Rc<Drawn<PanelSpec>>, Drawing)>,
    status: Vec<(Rc<Drawn<StatusPart>>, Drawing)>,
}

impl Panels {
    /// Starts and stops drawings, so that there is one for each that plugins have registered.
    pub fn follow(&mut self, surface: &Surface) {
        let painter = &surface.painter;
        reconcile(&mut self.panels, painter.panels(), |panel| start_panel(surface, panel));
        reconcile(&mut self.status, painter.status_parts(), |part| start_status(surface, part));
    }

    pub fn rows(&self, place: PanelPlace) -> Vec<Line> {
        let mut rows = Vec::new();
        for (_, drawing) in self.panels.iter().filter(|(panel, _)| panel.spec.place == place) {
            rows.extend(panel_rows(drawing.lines()));
        }
        rows
    }

    pub fn status(&self) -> Line {
        status_line(&self.status.iter().map(|(_, drawing)| drawing.lines()).collect::<Vec<_>>())
    }

    pub fn canvases(&self) -> Vec<Rc<Canvas>> {
        let panels = self.panels.iter().map(|(_, drawing)| drawing.canvas());
        panels.chain(self.status.iter().map(|(_, drawing)| drawing.canvas())).collect()
    }
}

fn start_panel(surface: &Surface, panel: &Drawn<PanelSpec>) -> Drawing {
    let agent = surface.painter.agent.clone();
    let device = surface.device.clone();
    surface.start(Subject {
        what: format!("the panel `{}`", panel.spec.name),
        draw: panel.spec.draw.clone(),
        arguments: Box::new(move || vec![agent.value(), device.size().width().into()]),
        changes: vec![
            panel.changes.clone(),
            surface.session_changes.clone(),
            surface.draft_changes.clone(),
        ],
    })
}

fn start_status(surface: &Surface, part: &Drawn<StatusPart>) -> Drawing {
    let agent = surface.painter.agent.clone();
    surface.start(Subject {
        what: format!("the status part `{}`", part.spec.name),
        draw: part.spec.text.clone(),
        arguments: Box::new(move || vec![agent.value()]),
        changes: vec![part.changes.clone(), surface.session_changes.clone()],
    })
}
