//! What the host services of one process share, beyond the agents' runtime.

use std::{
    cell::{Cell, OnceCell, RefCell},
    collections::HashMap,
    path::PathBuf,
    rc::{Rc, Weak},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use tokio::sync::SetOnce;

use super::{
    Manager,
    app::Subcommand,
    commands::Command,
    mcp::Servers,
    ui::{Look, PageSpec},
};
use crate::{
    agent::Runtime,
    files::Watcher,
    kernel::{Level, Registry, Result, error, text},
    snapshot::Archive,
};

pub struct Shared {
    pub runtime: Rc<Runtime>,
    pub profile: String,
    pub commands: Rc<Registry<Command>>,
    pub subcommands: Rc<Registry<Subcommand>>,
    pub pages: Rc<Registry<PageSpec>>,
    pub look: Look,
    pub(super) servers: Servers,
    pub watcher: Rc<Watcher>,
    pub manager: OnceCell<Weak<dyn Manager>>,
    /// The status that a plugin asked Wrench to end with.
    pub exit: SetOnce<u8>,
    /// By their folders.
    pub(super) archives: RefCell<HashMap<PathBuf, Arc<Mutex<Archive>>>>,
    notices: Rate,
    pub(super) printed: Rate,
}

/// An allowance that is renewed each second.
pub(super) struct Rate {
    allowance: usize,
    used: Cell<(Instant, usize)>,
}

impl Rate {
    fn new(allowance: usize) -> Self {
        Self { allowance, used: Cell::new((Instant::now(), 0)) }
    }

    pub fn admits(&self, amount: usize) -> bool {
        let renewed = |(since, used): (Instant, usize)| {
            if since.elapsed() > Duration::from_secs(1) {
                (Instant::now(), amount)
            } else {
                (since, used + amount)
            }
        };
        self.used.update(renewed);
        self.used.get().1 <= self.allowance
    }
}

impl Shared {
    pub fn new(runtime: Rc<Runtime>, profile: String) -> Rc<Self> {
        Rc::new(Self {
            runtime,
            profile,
            commands: Registry::new("command"),
            subcommands: Registry::new("subcommand"),
            pages: Registry::new("page"),
            look: Look::default(),
            servers: Servers::default(),
            watcher: Rc::default(),
            manager: OnceCell::new(),
            exit: SetOnce::new(),
            archives: RefCell::default(),
            notices: Rate::new(500),
            printed: Rate::new(32 << 20),
        })
    }

    pub fn manager(&self) -> Result<Rc<dyn Manager>> {
        self.manager.get().and_then(Weak::upgrade).ok_or_else(|| error!(Gone, "Wrench is ending"))
    }

    /// A plugin's own words. A flood of them is dropped.
    pub(super) fn notice(&self, level: Level, line: &str) {
        if self.notices.admits(1) {
            self.runtime.kernel.notify(level, text::excerpt(line, 16 << 10));
        }
    }
}
