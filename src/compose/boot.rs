//! Builds a running Wrench from a set-up, and takes it down again.

use std::{
    cell::OnceCell,
    ffi::OsString,
    path::PathBuf,
    rc::{Rc, Weak},
};

use super::Composer;
use crate::{
    agent::{Frontend, Options, Runtime},
    files::Watch,
    host::{self, Manager, SERVICES, Shared},
    kernel::{Kernel, Level, Notice, Result, Row, State, Task, text::nearest},
    sandbox::{Environment, PermissionMode, Places, Sandbox},
};

#[derive(Clone)]
pub struct Setup {
    pub places: Places,
    pub variables: Vec<(OsString, OsString)>,
    pub profile: String,
    /// Absolute paths.
    pub plugins: Vec<PathBuf>,
    pub patches: Vec<PathBuf>,
    pub trust: bool,
    pub safe: bool,
    pub permissions: Option<PermissionMode>,
    pub yes: bool,
    pub typed: bool,
    /// A folder to keep everything in, and the sandbox whose secrets stay hidden.
    pub jail: Option<(PathBuf, Rc<Sandbox>)>,
}

/// Nothing is read or mounted until `start` or `plan`.
pub fn boot(setup: Setup, frontend: Rc<dyn Frontend>) -> Result<Rc<Composer>> {
    let slot: Rc<OnceCell<Weak<Composer>>> = Rc::default();
    let later = slot.clone();
    let kernel = Kernel::new(move |notice| {
        if let Some(composer) = later.get().and_then(Weak::upgrade) {
            composer.relay(notice);
        }
    });
    let mut sandbox = Sandbox::new(
        setup.places.clone(),
        Environment::new(setup.variables.clone(), &setup.places.wrench_home),
    );
    if let Some((folder, outer)) = &setup.jail {
        sandbox = sandbox.jailed(folder.clone(), outer);
    }
    let options = Options { yes: setup.yes, typed: setup.typed, ..Options::default() };
    let shared =
        Shared::new(Runtime::new(kernel, sandbox, frontend, options), setup.profile.clone());
    let composer = Composer::new(shared, setup)?;
    slot.set(Rc::downgrade(&composer)).ok();
    composer.shared.manager.set(Rc::downgrade(&composer) as Weak<dyn Manager>).ok();
    Ok(composer)
}

impl Composer {
    /// Works out the rows, and mounts none.
    pub async fn plan(&self) -> Result<()> {
        self.compose(&mut *self.known.lock().await).await.map(drop)
    }

    /// Mounts the rows, and has each step follow the files from then on.
    pub async fn start(self: &Rc<Self>) -> Result<()> {
        let (listing, changing) = (Rc::downgrade(self), Rc::downgrade(self));
        let reload = move || -> Task<()> {
            let composer = changing.upgrade();
            Box::pin(async move {
                let Some(composer) = composer else { return };
                if let Err(error) = composer.reconcile(None).await {
                    composer.shared.runtime.kernel.notify(
                        Level::Error,
                        format!("{error}\n  the last good configuration stays in use"),
                    );
                }
            })
        };
        let watch = Watch::new(
            move || listing.upgrade().map_or(Vec::new(), |composer| composer.watched()),
            reload,
        );
        self.reconcile(None).await?;
        self.started.set(true);
        self.shared.watch(&self.scope, watch)
    }

    /// Also follows the files between steps, for as long as the returned future is polled.
    pub async fn follow(&self) -> ! {
        // Each step checks for itself, so a short run is spared the set-up, and a slow exit.
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        if let Err(cause) = self.shared.watcher.run().await {
            let text = format!(
                "cannot watch files ({cause}); saved plugins load at the next step or command"
            );
            self.shared.runtime.kernel.notify(Level::Warning, text);
        }
        std::future::pending().await
    }

    pub async fn stop(&self) {
        let runtime = &self.shared.runtime;
        self.started.set(false);
        self.scope.dispose().await;
        for agent in runtime.agents() {
            agent.close().await;
        }
        runtime.kernel.queue().await.clear().await;
        runtime.sandbox.remove_temp();
    }

    fn relay(&self, notice: Notice) {
        let runtime = &self.shared.runtime;
        let told = match notice {
            Notice::Text(level, text) => Some((level, text)),
            Notice::Status { row, first } => {
                runtime.kernel.emit("plugin/status", None, || host::info(&self.shared, &row));
                // Whoever attaches a plugin is told how it went.
                self.tried
                    .borrow()
                    .contains_key(&row.id)
                    .then(|| self.describe(&row, first))
                    .flatten()
            }
        };
        if let Some((level, text)) = told {
            runtime.frontend.notice(level, &runtime.sandbox.env.redact(&text));
        }
    }

    fn describe(&self, row: &Row, first: bool) -> Option<(Level, String)> {
        let (kernel, id) = (&self.shared.runtime.kernel, &row.id);
        let stakes = if row.required.get() {
            "\n  it is required, so every tool call is denied until it is active"
        } else {
            ""
        };
        match (kernel.state(row), &*row.reload_error.borrow()) {
            (State::Failed(error), _) => {
                Some((Level::Error, format!("plugin `{id}` failed: {error}{stakes}")))
            }
            (_, Some(error)) => Some((
                Level::Error,
                format!("plugin `{id}` was not reloaded: {error}\n  the last good version goes on"),
            )),
            (State::Pending(services), _) => Some((
                Level::Warning,
                format!("plugin `{id}` is {}{stakes}", self.waiting_for(&services)),
            )),
            _ if !self.started.get() => None,
            (State::Active, _) => Some((
                Level::Info,
                format!("plugin `{id}` is {}", if first { "loaded" } else { "reloaded" }),
            )),
            (State::Disabled, _) => Some((Level::Info, format!("plugin `{id}` is disabled"))),
        }
    }

    pub fn waiting_for(&self, services: &[String]) -> String {
        let provided = self.shared.runtime.kernel.services.list(None);
        let known = || {
            SERVICES.iter().map(|(name, _)| *name).chain(provided.iter().map(|it| it.name.as_str()))
        };
        let one = |name: &String| {
            nearest(name, known())
                .map_or(format!("`{name}`"), |near| format!("`{name}` (did you mean `{near}`?)"))
        };
        format!(
            "waiting for the service {}",
            services.iter().map(one).collect::<Vec<_>>().join(" and ")
        )
    }
}
