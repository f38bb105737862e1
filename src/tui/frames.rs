//! The task that wakes when something has changed, and never otherwise. It draws, and it starts the next
//! queued message once the last has been shown to its end.

use std::{cell::Cell, rc::Rc, time::Duration};

use futures_util::future::select_all;
use tokio::{
    sync::watch,
    time::{Instant, sleep},
};

use super::{
    layout::{self, SPINNER_FRAME},
    palette::Palette,
    sending,
    shell::Shell,
};

const SHORTEST_FRAME: Duration = Duration::from_millis(16);

pub struct Frames {
    shell: Rc<Shell>,
    working_since: Cell<Option<Instant>>,
}

impl Frames {
    pub fn new(shell: Rc<Shell>) -> Rc<Self> {
        Rc::new(Self { shell, working_since: Cell::default() })
    }

    pub async fn run(self: Rc<Self>) {
        loop {
            let mut changes = self.look_changes();
            sending::send_next(&self.shell);
            self.draw();
            sleep(SHORTEST_FRAME).await;
            let look_changed = async {
                select_all(changes.iter_mut().map(|it| Box::pin(it.changed()))).await.0.ok();
            };
            let has_session = self.shell.painter().is_some();
            tokio::select! {
                () = self.shell.stale.notified() => {}
                () = look_changed, if has_session => {}
                () = sleep(SPINNER_FRAME - SHORTEST_FRAME), if self.working_since.get().is_some() => {}
            }
        }
    }

    /// They fire when a plugin adds or removes a part of the screen. There is always one.
    fn look_changes(&self) -> Vec<watch::Receiver<()>> {
        let mut changes = vec![self.shell.draft_changes.subscribe()];
        if let Some(painter) = self.shell.painter() {
            let look = &painter.app.look;
            changes.extend([look.themes.changes(), look.panels.changes(), look.status.changes()]);
        }
        changes
    }

    pub fn draw(&self) {
        let shell = &self.shell;
        if shell.away.count() > 0 {
            return;
        }
        if let Some(surface) = shell.surface() {
            shell.transcript.borrow_mut().palette = Palette::of(&surface.painter);
            shell.panels.borrow_mut().follow(&surface);
        }
        shell.device.draw(layout::frame(shell, self.working()));
    }

    /// Work counts as going on until all of it has been shown, and not while it waits for the user.
    fn working(&self) -> Option<Duration> {
        let shell = &self.shell;
        let has_command = shell.commands.count() > shell.modals.open().len();
        if shell.is_asking() {
            self.working_since.set(None);
        } else if shell.is_in_turn() || has_command {
            self.working_since.update(|since| since.or_else(|| Some(Instant::now())));
        } else if shell.backlog.count() == 0 {
            self.working_since.set(None);
        }
        self.working_since.get().map(|since| since.elapsed())
    }
}
