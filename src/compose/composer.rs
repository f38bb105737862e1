//! A Wrench from start to stop: the rows of the files, and those that sessions attach.

use std::{
    cell::OnceCell,
    collections::HashMap,
    path::Path,
    rc::{Rc, Weak},
    time::Duration,
};

use super::{
    Setup,
    attach::{Attachments, TestRunner},
    composition::{Composition, Layer},
    configuration::Moment,
    keep::Keeper,
    layers::{COMMAND_LINE, Reader},
    rows::Rows,
    status,
    survey::{Survey, survey},
};
use crate::{
    agent::{Agent, Frontend, Runtime, events},
    app::{App, Attachment, KeepIn, Manager, Provenance, Switch},
    files::Watch,
    kernel::{Kernel, Level, Notice, Result, Row, Scope, Task, bail, detached},
    sandbox::{Environment, Sandbox},
};

/// Each step checks the files for itself, so a run shorter than this is spared the watcher.
const WATCH_DELAY: Duration = Duration::from_millis(100);

const SAFE_NOTICE: &str =
    "--safe drops your own plugins and rows, and so any deny and ask rules in your config";

pub struct Composer {
    pub app: Rc<App>,
    setup: Rc<Setup>,
    rows: Rc<Rows>,
    attachments: Rc<Attachments>,
    /// Holds the watch on the files.
    scope: Rc<Scope>,
}

impl Composer {
    pub(super) fn new(
        setup: Setup,
        frontend: Rc<dyn Frontend>,
        run_test: TestRunner,
    ) -> Result<Rc<Self>> {
        let slot: Rc<OnceCell<Weak<Self>>> = Rc::default();
        let later = slot.clone();
        let kernel = Kernel::new(move |notice| {
            if let Some(composer) = later.get().and_then(Weak::upgrade) {
                composer.relay(notice);
            }
        });
        let env = Environment::new(setup.variables.clone(), &setup.places.wrench_home);
        let sandbox = Sandbox::new(setup.places.clone(), env, setup.ceiling());
        let runtime = Runtime::new(kernel, sandbox, frontend, setup.consent);
        let app = App::new(runtime, setup.profile.clone(), setup.is_test);
        let setup = Rc::new(setup);
        let rows = Rows::new(&app, &setup)?;
        let attachments = Attachments::new(&app, &setup, &rows, run_test);
        let scope = Scope::new("wrench".into(), None);
        let composer = Rc::new(Self { app, setup, rows, attachments, scope });
        slot.set(Rc::downgrade(&composer)).ok();
        composer.app.set_manager(Rc::downgrade(&composer) as Weak<dyn Manager>);
        Ok(composer)
    }

    /// Works out the rows, and mounts none.
    pub async fn plan(&self) -> Result<Composition> {
        self.rows.configuration.read(Moment::Start).await
    }

    /// Mounts the rows, and has each step follow the files from then on.
    pub async fn start(self: &Rc<Self>) -> Result<()> {
        let rows = Rc::downgrade(&self.rows);
        let paths = move || rows.upgrade().map_or(Vec::new(), |rows| rows.watched());
        let this = Rc::downgrade(self);
        let watch = Watch::new(paths, move || Box::pin(Self::on_save(this.clone())));
        if self.setup.safe {
            self.app.runtime.kernel.notify(Level::Warning, SAFE_NOTICE);
        }
        self.rows.start().await?;
        self.app.watch(&self.scope, watch)
    }

    async fn on_save(this: Weak<Self>) {
        if let Some(this) = this.upgrade()
            && let Err(error) = this.reload().await
        {
            let text = format!("{error}\n  the last good configuration stays in use");
            this.app.runtime.kernel.notify(Level::Error, text);
        }
    }

    pub(super) async fn reload(&self) -> Result<()> {
        self.rows.reconcile(None).await
    }

    /// Also follows the files between steps, for as long as the returned future is polled.
    pub async fn follow(&self) -> ! {
        tokio::time::sleep(WATCH_DELAY).await;
        if let Err(cause) = self.app.watcher.run().await {
            let text = format!(
                "cannot watch files ({cause}); saved plugins load at the next step or command"
            );
            self.app.runtime.kernel.notify(Level::Warning, text);
        }
        std::future::pending().await
    }

    pub async fn stop(&self) {
        self.scope.dispose().await;
        self.rows.stop().await;
        for agent in self.app.agents.list() {
            agent.close().await;
        }
        self.app.runtime.kernel.queue().await.clear().await;
        self.app.runtime.sandbox.remove_temp();
    }

    /// Whether the workspace has a `.wrench/` that is not in use.
    pub fn skips_project(&self) -> bool {
        self.rows.configuration.project.is_skipped()
    }

    /// What is wrong in the files, and what plugins have warned of.
    pub fn warnings(&self) -> Vec<String> {
        self.rows.configuration.warnings().into_iter().chain(self.app.warnings()).collect()
    }

    pub(super) fn composition(&self) -> Composition {
        self.rows.configuration.composition().clone()
    }

    pub(super) async fn survey(&self, before: &Composition, layers: &[Layer]) -> Survey {
        survey(&self.rows.loader, before, layers).await
    }

    /// Checks a plugin or bundle without applying it.
    pub async fn inspect(&self, path: &Path) -> Result<Survey> {
        let mut before = self.plan().await?;
        let layer = Reader::new(&self.setup, &mut HashMap::new()).by_path(COMMAND_LINE, path)?;
        let rows = || layer.patch.iter().flat_map(|patch| &patch.row);
        before.rows.retain(|old| !rows().any(|row| row.id == *old.id && row.plugin.is_some()));
        let survey = self.survey(&before, std::slice::from_ref(&layer)).await;
        match survey.strays.first() {
            Some(error) => Err(error.clone()),
            None => Ok(survey),
        }
    }

    /// For tests: one more patch, over all others.
    pub(super) async fn add_layer(&self, layer: Layer) -> Result<()> {
        self.rows.configuration.add_layer(layer);
        self.reload().await?;
        self.composition().strays.first().map_or(Ok(()), |stray| Err(stray.error.clone()))
    }

    fn relay(&self, notice: Notice) {
        let runtime = &self.app.runtime;
        let told = match notice {
            Notice::Text(level, text) => Some((level, text)),
            Notice::Status { row, first } => {
                runtime
                    .kernel
                    .bus
                    .emit(events::PLUGIN_STATUS, None, || self.app.describe_row(&row));
                self.status_notice(&row, first)
            }
        };
        if let Some((level, text)) = told {
            runtime.frontend.notice(level, &runtime.sandbox.env.redact(&text));
        }
    }

    fn status_notice(&self, row: &Row, first: bool) -> Option<(Level, String)> {
        // Whoever attaches a plugin is told how it went.
        self.rows.spec(&row.id)?;
        let news = || self.rows.is_running().then(|| (Level::Info, status::news(row, first)));
        status::problem(&self.app.runtime.kernel, row).or_else(news)
    }
}

impl Manager for Composer {
    fn provenance(&self, id: &str) -> Provenance {
        match self.rows.spec(id) {
            Some(spec) => Provenance {
                layer: spec.layer().to_owned(),
                path: spec.path,
                configs: spec.configs,
            },
            None => Provenance {
                layer: "session".to_owned(),
                path: format!("{id}.luau"),
                configs: Vec::new(),
            },
        }
    }

    fn switch(self: Rc<Self>, id: String, switch: Switch) -> Task<Result<()>> {
        Box::pin(detached(async move {
            if self.rows.spec(&id).is_none() {
                bail!(Invalid, "`{id}` is attached to a session; attach it again, or detach it");
            }
            if switch == Switch::Reload {
                return self.rows.reconcile(Some(&id)).await;
            }
            self.rows.configuration.set_disabled(&id, switch == Switch::Disable);
            self.reload().await
        }))
    }

    fn attach(self: Rc<Self>, agent: Rc<Agent>, attachment: Attachment) -> Task<Result<()>> {
        Box::pin(self.attachments.clone().attach(agent, attachment))
    }

    fn detach(self: Rc<Self>, agent: Rc<Agent>, name: String) -> Task<Result<()>> {
        Box::pin(detached(async move {
            self.attachments.get(&agent, &name)?;
            self.attachments.detach(&name).await;
            Ok(())
        }))
    }

    fn keep(self: Rc<Self>, agent: Rc<Agent>, name: String, place: KeepIn) -> Task<Result<String>> {
        let keeper = Keeper {
            setup: self.setup.clone(),
            rows: self.rows.clone(),
            attachments: self.attachments.clone(),
        };
        Box::pin(keeper.keep(agent, name, place))
    }

    fn attached(&self, agent: &Agent) -> Vec<Attachment> {
        self.attachments.list(agent)
    }
}
