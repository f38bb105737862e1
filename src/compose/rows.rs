//! Keeps the kernel's rows in line with the files, changing only those that differ.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    rc::Rc,
};

use tokio::sync::{Mutex, MutexGuard};

use super::{
    Setup,
    composition::{Composition, PROJECT, RowSpec},
    configuration::{Configuration, Moment},
    grants::Grants,
    loader::{Loaded, Loader},
    servers::Servers,
    trust::Project,
};
use crate::{
    app::App,
    files,
    host::Plugin,
    kernel::{Level, Mount, Program, Result, bail},
    sandbox::Power,
    script::Source,
};

/// What was last tried for a row, whether or not it worked.
struct LoadedRow {
    spec: RowSpec,
    source: Option<Rc<Source>>,
}

pub struct Rows {
    pub configuration: Configuration,
    pub loader: Loader,
    app: Rc<App>,
    setup: Rc<Setup>,
    servers: Servers,
    loaded: RefCell<BTreeMap<Rc<str>, LoadedRow>>,
    /// The ids of attached plugins, which the files' rows leave alone.
    reserved: RefCell<BTreeSet<String>>,
    changing: Mutex<()>,
    is_running: Cell<bool>,
}

impl Rows {
    pub fn new(app: &Rc<App>, setup: &Rc<Setup>) -> Result<Rc<Self>> {
        let loader = Loader::new(app);
        let project = Project::new(setup, &app.runtime, &loader)?;
        Ok(Rc::new(Self {
            configuration: Configuration::new(setup, &app.runtime.kernel, project),
            loader,
            app: app.clone(),
            setup: setup.clone(),
            servers: Servers::default(),
            loaded: RefCell::default(),
            reserved: RefCell::default(),
            changing: Mutex::default(),
            is_running: Cell::default(),
        }))
    }

    pub async fn start(&self) -> Result<()> {
        self.reconcile(None).await?;
        self.is_running.set(true);
        Ok(())
    }

    /// The rows stay mounted, but follow the files no more.
    pub async fn stop(&self) {
        self.is_running.set(false);
        self.servers.remove(|_, _| true).await;
    }

    pub fn is_running(&self) -> bool {
        self.is_running.get()
    }

    /// The right to change rows.
    pub async fn lock(&self) -> MutexGuard<'_, ()> {
        self.changing.lock().await
    }

    /// None unless the row comes from the files.
    pub fn spec(&self, id: &str) -> Option<RowSpec> {
        self.loaded.borrow().get(id).map(|row| row.spec.clone())
    }

    /// Gives an id to an attached plugin.
    pub fn reserve(&self, id: &str) {
        self.loaded.borrow_mut().remove(id);
        self.reserved.borrow_mut().insert(id.to_owned());
    }

    pub fn release(&self, id: &str) {
        self.reserved.borrow_mut().remove(id);
    }

    /// The files and folders that the rows depend on.
    pub fn watched(&self) -> Vec<PathBuf> {
        let loaded = self.loaded.borrow();
        let sources = loaded.values().flat_map(|row| &row.source).flat_map(|it| it.paths());
        self.configuration.paths().into_iter().chain(sources).collect()
    }

    /// Reads everything again, and swaps the rows that differ, and `forced`.
    pub async fn reconcile(&self, forced: Option<&str>) -> Result<()> {
        let _lock = self.lock().await;
        if let Some(place) = self.app.runtime.sandbox.exposed_source() {
            bail!(
                Conflict,
                "nothing is reloaded while a command runs that could change {}; save again once it \
                 has ended",
                place.display()
            );
        }
        let moment = if self.is_running() { Moment::Reload } else { Moment::Start };
        let mut composition = self.configuration.read(moment).await?;
        self.apply_settings(&composition);
        self.servers.follow(&self.app, &composition).await;

        composition.rows.retain(|spec| !self.reserved.borrow().contains(&*spec.id));
        let mut mounts = Vec::new();
        for spec in &composition.rows {
            let is_held = composition.holds_project && spec.layer() == PROJECT;
            let is_current =
                |row: &LoadedRow| is_held || forced != Some(&spec.id) && row.is_same(spec);
            if !self.loaded.borrow().get(&spec.id).is_some_and(is_current) {
                mounts.push(self.prepare(spec).await);
            }
        }
        let is_gone = |id: &Rc<str>, _: &mut _| composition.rows.iter().all(|spec| spec.id != *id);
        let gone: Vec<_> =
            self.loaded.borrow_mut().extract_if(.., is_gone).map(|(id, _)| id).collect();
        self.protect();
        if mounts.is_empty() && gone.is_empty() {
            return Ok(());
        }

        // A guard whose file is renamed is pending under its new name before it goes under the old.
        let kernel = &self.app.runtime.kernel;
        let queue = kernel.queue().await;
        for mount in mounts {
            queue.mount(mount).await;
        }
        for id in gone {
            queue.unmount(&id).await;
            kernel.notify(Level::Info, format!("plugin `{id}` is unloaded"));
        }
        queue.settle().await;
        self.protect();
        self.remember_guards();
        Ok(())
    }

    fn apply_settings(&self, composition: &Composition) {
        let runtime = &self.app.runtime;
        runtime.sandbox.configure(composition.sandbox.clone());
        runtime.models.configure(composition.model.clone());
        let permissions = self.setup.permissions.or(composition.permissions);
        runtime.set_default_permissions(permissions.unwrap_or_default());
    }

    async fn prepare(&self, spec: &RowSpec) -> Mount {
        let row = self.app.runtime.kernel.row(&spec.id);
        let mut mount = Mount {
            id: spec.id.clone(),
            program: None,
            required: spec.required || row.as_ref().is_some_and(|row| row.required.get()),
            audience: None,
        };
        let mut loaded = LoadedRow { spec: spec.clone(), source: None };
        if !spec.disabled {
            let previous = row.and_then(|row| row.program::<Plugin>());
            let previous = previous.as_ref().map(|plugin| &*plugin.blueprint.source);
            let Loaded { source, plugin } = self.loader.load(spec, previous).await;
            mount.required |= match &plugin {
                Ok(plugin) => plugin.rights().has(Power::Guard),
                Err(_) => self.was_guard(spec),
            };
            mount.program = Some(plugin.map(|plugin| plugin as Rc<dyn Program>));
            loaded.source = source;
        }
        self.loaded.borrow_mut().insert(spec.id.clone(), loaded);
        mount
    }

    fn grants(&self) -> Grants {
        Grants::new(&self.setup.places.wrench_home)
    }

    /// A bundle that cannot be read stands for all the plugins in it.
    fn was_guard(&self, spec: &RowSpec) -> bool {
        let is_in_bundle = |path: &str| spec.location.is_err() && path.starts_with(&spec.path);
        self.grants().guards().iter().any(|path| *path == spec.path || is_in_bundle(path))
    }

    /// Settles which rows are required, and notes the guards for a later start at which one does not load.
    fn remember_guards(&self) {
        let kernel = &self.app.runtime.kernel;
        let mut found = BTreeMap::new();
        for LoadedRow { spec, .. } in self.loaded.borrow().values() {
            let Some(row) = kernel.row(&spec.id) else { continue };
            let Some(plugin) = row.program::<Plugin>() else { continue };
            let is_guard = plugin.rights().has(Power::Guard);
            row.required.set(spec.required || is_guard);
            // A required guard with no files on disk cannot break between two starts.
            let is_fixed = spec.required && plugin.blueprint.source.paths().is_empty();
            found.insert(spec.path.clone(), is_guard && !is_fixed);
        }
        if let Err(error) = self.grants().note_guards(&found) {
            kernel.notify(Level::Warning, format!("cannot note which plugins are guards: {error}"));
        }
    }

    /// Tells the sandbox which files, beyond the folders that it always protects, decide what runs.
    fn protect(&self) {
        let home = &self.setup.places.wrench_home;
        let project = &self.configuration.project;
        let real =
            |path: PathBuf| if path.is_symlink() { files::resolve(&path).ok() } else { Some(path) };
        let mut mounted: Vec<PathBuf> = self.watched().into_iter().filter_map(real).collect();
        mounted.retain(|path| !path.starts_with(home) && !path.starts_with(&project.folder));
        if project.is_trusted() {
            mounted.push(project.folder.clone());
        }
        self.app.runtime.sandbox.protect(mounted);
        self.app.watcher.review();
    }
}

impl LoadedRow {
    fn is_same(&self, spec: &RowSpec) -> bool {
        self.spec == *spec && !self.source.as_ref().is_some_and(|source| source.is_stale())
    }
}
