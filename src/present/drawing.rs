//! Lines that a plugin draws. Each drawing has a task of its own, so a slow one holds up nothing else.

use std::{cell::RefCell, rc::Rc, time::Duration};

use futures_util::future::select_all;
use tokio::{
    sync::{Notify, watch},
    task::{AbortHandle, spawn_local},
    time::{Instant, sleep},
};

use super::{
    line::{Line, span},
    painter::Painter,
};
use crate::kernel::{Callback, Value};

const SHORTEST_PAUSE: Duration = Duration::from_millis(16);
/// A drawing rests so many times as long as it took.
const REST: u32 = 4;
const MAX_PANEL_ROWS: usize = 12;

pub struct Subject {
    /// Such as "the panel `tests`".
    pub what: String,
    pub draw: Callback,
    pub arguments: Box<dyn Fn() -> Vec<Value>>,
    /// It is drawn again when any of these fires.
    pub changes: Vec<watch::Receiver<()>>,
}

pub struct Drawing {
    canvas: Rc<Canvas>,
    task: AbortHandle,
}

pub struct Canvas {
    subject: Subject,
    painter: Rc<Painter>,
    lines: RefCell<Vec<Line>>,
    stale: Rc<Notify>,
}

impl Drawing {
    /// `stale` is notified each time that it has been drawn.
    pub fn start(mut subject: Subject, painter: Rc<Painter>, stale: Rc<Notify>) -> Self {
        let changes = std::mem::take(&mut subject.changes);
        let canvas = Rc::new(Canvas { subject, painter, lines: RefCell::default(), stale });
        let task = spawn_local(follow(canvas.clone(), changes)).abort_handle();
        Self { canvas, task }
    }

    pub fn lines(&self) -> Vec<Line> {
        self.canvas.lines.borrow().clone()
    }

    pub fn canvas(&self) -> Rc<Canvas> {
        self.canvas.clone()
    }
}

impl Drop for Drawing {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Canvas {
    pub async fn redraw(&self) {
        let Subject { what, draw, arguments, .. } = &self.subject;
        let lines = self.painter.lines(what, draw, arguments()).await;
        self.lines.replace(lines);
        self.stale.notify_one();
    }
}

/// Starts and stops drawings, so that there is one for each item that is wanted, in that order.
pub fn reconcile<T>(
    running: &mut Vec<(Rc<T>, Drawing)>,
    wanted: Vec<Rc<T>>,
    start: impl Fn(&T) -> Drawing,
) {
    let mut old = std::mem::take(running);
    for item in wanted {
        let drawing = match old.iter().position(|(other, _)| Rc::ptr_eq(other, &item)) {
            Some(position) => old.swap_remove(position).1,
            None => start(&item),
        };
        running.push((item, drawing));
    }
}

/// As many of a panel's lines as are shown.
pub fn panel_rows(mut lines: Vec<Line>) -> Vec<Line> {
    if lines.len() > MAX_PANEL_ROWS {
        let more = lines.split_off(MAX_PANEL_ROWS - 1).len();
        lines.push(vec![span(format!("  … {more} more lines"), "muted")]);
    }
    lines
}

async fn follow(canvas: Rc<Canvas>, mut changes: Vec<watch::Receiver<()>>) {
    loop {
        changes.iter_mut().for_each(watch::Receiver::mark_unchanged);
        let started = Instant::now();
        canvas.redraw().await;
        sleep(SHORTEST_PAUSE.max(started.elapsed() * REST)).await;
        if changes.is_empty() {
            return;
        }
        let (changed, ..) = select_all(changes.iter_mut().map(|it| Box::pin(it.changed()))).await;
        if changed.is_err() {
            return;
        }
    }
}
