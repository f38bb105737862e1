//! Keeps the kernel's rows in line with the files, changing only those that differ.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, BTreeSet, HashMap},
    path::PathBuf,
    rc::Rc,
};

use tokio::sync::Mutex;

use super::{
    Setup,
    attach::Attached,
    layers::{COMMAND_LINE, Reader},
    patch::Patch,
    spec::{Composition, Layer, PROJECT, Spec},
    trust::{Grants, Project},
};
use crate::{
    files::{self, state},
    host::{Plugin, ServerSpec, Shared},
    kernel::{Level, Mount, Program, Result, Scope, text},
    sandbox::{Hosts, Power},
    script::Source,
};

/// What was last tried for a row, whether or not it worked.
pub(super) struct Tried {
    pub spec: Spec,
    source: Option<Rc<Source>>,
}

pub struct Composer {
    pub shared: Rc<Shared>,
    pub(super) setup: Setup,
    pub(super) project: Project,
    pub(super) scope: Rc<Scope>,
    pub(super) composition: RefCell<Composition>,
    pub(super) tried: RefCell<BTreeMap<Rc<str>, Tried>>,
    pub(super) attached: RefCell<Vec<Attached>>,
    pub(super) servers: RefCell<BTreeMap<String, (ServerSpec, Rc<Scope>)>>,
    /// Rows that were switched off, or on, for this run.
    pub(super) disabled: RefCell<HashMap<String, bool>>,
    /// Patches that tests add.
    pub(super) extra: RefCell<Vec<Layer>>,
    /// The last good version of each TOML file. Holding it is the right to change rows.
    pub(super) known: Mutex<HashMap<String, Patch>>,
    pub(super) started: Cell<bool>,
    paths: RefCell<Vec<PathBuf>>,
    warned: RefCell<BTreeSet<String>>,
}

impl Composer {
    pub(super) fn new(shared: Rc<Shared>, setup: Setup) -> Result<Rc<Self>> {
        Ok(Rc::new(Self {
            project: Project::new(files::resolve(&setup.places.workspace.join(".wrench"))?),
            scope: Scope::new("wrench".into(), None),
            shared,
            setup,
            composition: RefCell::default(),
            tried: RefCell::default(),
            attached: RefCell::default(),
            servers: RefCell::default(),
            disabled: RefCell::default(),
            extra: RefCell::default(),
            known: Mutex::default(),
            started: Cell::default(),
            paths: RefCell::default(),
            warned: RefCell::default(),
        }))
    }

    /// Whether the workspace has a `.wrench/` that is not in use.
    pub fn skips_project(&self) -> bool {
        self.project.is_skipped()
    }

    /// What is wrong in the files, other than in a plugin.
    pub fn warnings(&self) -> BTreeSet<String> {
        self.warned.borrow().clone()
    }

    /// The files and folders that the rows depend on.
    pub(super) fn watched(&self) -> Vec<PathBuf> {
        let tried = self.tried.borrow();
        let sources =
            tried.values().flat_map(|tried| &tried.source).flat_map(|source| source.paths());
        self.paths.borrow().iter().cloned().chain(sources).collect()
    }

    /// Reads the layers. Returns whether the project's files may be read afresh.
    pub(super) async fn compose(&self, known: &mut HashMap<String, Patch>) -> Result<bool> {
        let workspace = &self.setup.places.workspace;
        let mut reader =
            Reader { setup: &self.setup, known, paths: Vec::new(), faults: Vec::new() };
        let mut composition = Composition::default();
        let read = async {
            reader.user()?.iter().for_each(|layer| composition.apply(layer, workspace));
            let (project, is_fresh) = self.project_layers(&mut reader, &composition).await?;
            let last = if self.setup.safe { Vec::new() } else { reader.command_line()? };
            project
                .iter()
                .chain(&last)
                .chain(&*self.extra.borrow())
                .for_each(|layer| composition.apply(layer, workspace));
            Hosts::new(&composition.sandbox.private_hosts)
                .map_err(|error| error.within("private_hosts"))?;
            Result::Ok(is_fresh)
        };
        let is_fresh =
            read.await.inspect_err(|_| self.paths.borrow_mut().extend(reader.paths.clone()))?;
        if let Some((_, error)) = composition
            .strays
            .iter()
            .find(|(layer, _)| layer == COMMAND_LINE && !self.started.get())
        {
            return Err(error.clone());
        }
        let strays = composition.strays.iter().map(|(layer, error)| format!("{layer}: {error}"));
        let warnings: BTreeSet<String> =
            reader.faults.iter().map(ToString::to_string).chain(strays).collect();
        for warning in warnings.difference(&self.warned.replace(warnings.clone())) {
            self.shared.runtime.kernel.notify(Level::Error, warning);
        }
        for row in &mut composition.rows {
            row.disabled = self.disabled.borrow().get(&*row.id).copied().unwrap_or(row.disabled);
        }
        self.paths.replace(reader.paths);
        self.composition.replace(composition);
        Ok(is_fresh)
    }

    pub(super) async fn load(&self, spec: &Spec) -> (Option<Rc<Source>>, Result<Rc<Plugin>>) {
        let workspace = text::sha256(self.setup.places.workspace.as_os_str().as_encoded_bytes());
        let blueprint = spec.blueprint(text::head(&workspace, 12));
        let source = blueprint.as_ref().ok().map(|blueprint| blueprint.source.clone());
        (source, async { Plugin::load(&self.shared, blueprint?).await }.await)
    }

    /// Reads everything again, and swaps the rows that differ, and `forced`.
    pub(super) async fn reconcile(&self, forced: Option<&str>) -> Result<()> {
        let mut known = self.known.lock().await;
        let project_is_fresh = self.compose(&mut known).await?;
        let Composition { mut rows, model, permissions, sandbox, .. } =
            self.composition.borrow().clone();
        let runtime = &self.shared.runtime;
        runtime.sandbox.configure(sandbox);
        runtime.options.borrow_mut().model = model;
        runtime.options.borrow_mut().permissions =
            self.setup.permissions.or(permissions).unwrap_or_default();

        self.follow_servers().await;
        let is_first = self.tried.borrow().is_empty();
        let mut mounts = Vec::new();
        rows.retain(|spec| !self.attached.borrow().iter().any(|it| it.attachment.name == *spec.id));
        for spec in &rows {
            let is_current = |tried: &Tried| {
                let is_held = !project_is_fresh && spec.layer() == PROJECT;
                is_held
                    || tried.spec == *spec
                        && forced != Some(&spec.id)
                        && !tried.source.iter().any(|it| it.is_stale())
            };
            if !self.tried.borrow().get(&spec.id).is_some_and(is_current) {
                mounts.push(self.prepare(spec).await);
            }
        }
        let gone = self
            .tried
            .borrow_mut()
            .extract_if(.., |id, _| rows.iter().all(|spec| spec.id != *id))
            .map(|(id, _)| id)
            .collect::<Vec<_>>();
        self.protect();
        if mounts.is_empty() && gone.is_empty() && !is_first {
            return Ok(());
        }

        // A guard whose file is renamed is pending under its new name before it goes under the old.
        let queue = runtime.kernel.queue().await;
        for mount in mounts {
            queue.mount(mount).await;
        }
        for id in gone {
            queue.unmount(&id).await;
            runtime.kernel.notify(Level::Info, format!("plugin `{id}` is unloaded"));
        }
        queue.settle().await;
        self.protect();
        self.remember_guards();
        Ok(())
    }

    async fn prepare(&self, spec: &Spec) -> Mount {
        let (source, plugin) = match spec.disabled {
            true => (None, None),
            false => Some(self.load(spec).await).unzip(),
        };
        let was_required =
            self.shared.runtime.kernel.row(&spec.id).is_some_and(|row| row.required.get());
        let guards = match &plugin {
            None => false,
            Some(Ok(plugin)) => plugin.rights().has(Power::Guard),
            Some(Err(_)) => self.grants().guards.iter().any(|path| {
                *path == spec.path || spec.location.is_err() && path.starts_with(&spec.path)
            }),
        };
        self.tried
            .borrow_mut()
            .insert(spec.id.clone(), Tried { spec: spec.clone(), source: source.flatten() });
        let program = plugin.map(|plugin| plugin.map(|plugin| plugin as Rc<dyn Program>));
        Mount {
            id: spec.id.clone(),
            program,
            required: spec.required || guards || was_required,
            audience: None,
        }
    }

    fn grants(&self) -> Grants {
        state::load(&Grants::path(&self.setup.places.wrench_home)).unwrap_or_default()
    }

    /// Settles which rows are required, and notes the guards for a later start at which one does not load.
    fn remember_guards(&self) {
        let kernel = &self.shared.runtime.kernel;
        let before = self.grants().guards;
        let mut now = before.clone();
        for Tried { spec, .. } in self.tried.borrow().values() {
            let Some((row, plugin)) =
                kernel.row(&spec.id).and_then(|row| Some((row.clone(), row.program::<Plugin>()?)))
            else {
                continue;
            };
            let guards = plugin.rights().has(Power::Guard);
            row.required.set(spec.required || guards);
            // A required guard with no files on disk cannot break between two starts.
            let is_fixed = spec.required && plugin.blueprint.source.paths().is_empty();
            match guards && !is_fixed {
                true => now.insert(spec.path.clone()),
                false => now.remove(&spec.path),
            };
        }
        let save = |grants: &mut Grants| {
            grants.guards.retain(|path| now.contains(path) || !before.contains(path));
            grants.guards.extend(now.iter().cloned());
            Ok(())
        };
        if now != before
            && let Err(error) = state::update(&Grants::path(&self.setup.places.wrench_home), save)
        {
            kernel.notify(Level::Warning, format!("cannot note which plugins are guards: {error}"));
        }
    }

    /// Tells the sandbox which files, beyond the folders that it always protects, decide what runs.
    pub(super) fn protect(&self) {
        let (home, project) = (&self.setup.places.wrench_home, &self.project.folder);
        let outside = self.watched().into_iter().filter_map(|path| match path.is_symlink() {
            true => files::resolve(&path).ok(),
            false => Some(path),
        });
        let trusted = (self.setup.trust || self.project.is_trusted()).then(|| project.clone());
        let mounted = outside
            .filter(|path| !path.starts_with(home) && !path.starts_with(project))
            .chain(trusted);
        self.shared.runtime.sandbox.mounted.replace(mounted.collect());
        self.shared.watcher.review();
    }

    /// The rows as TOML, each key with the layer that set it.
    pub fn dump(&self) -> String {
        let row = |spec: &Spec| {
            let values: [(&str, Option<toml::Value>); 7] = [
                ("plugin", Some(spec.path.as_str().into())),
                ("config", toml::Value::try_from(&spec.config).ok()),
                ("disabled", Some(spec.disabled.into())),
                ("required", Some(spec.required.into())),
                ("fallback", Some(spec.fallback.into())),
                ("memory_mb", toml::Value::try_from(spec.limits.memory_mb).ok()),
                ("cpu_ms", toml::Value::try_from(spec.limits.cpu_ms).ok()),
            ];
            let line = |(key, value): (&str, Option<toml::Value>)| {
                Some(format!("{key} = {}  # {}\n", value?, spec.set_by.get(key)?))
            };
            let fault = spec
                .location
                .as_ref()
                .err()
                .map(|error| format!("# {}\n", error.to_string().replace('\n', "\n# ")));
            format!(
                "[[row]]\nid = {}\n{}",
                toml::Value::from(&*spec.id),
                values.into_iter().filter_map(line).chain(fault).collect::<String>()
            )
        };
        let server = |(name, (layer, spec)): (&String, &(String, ServerSpec))| {
            format!(
                "{} = {}  # {layer}\n",
                toml::Value::from(name.as_str()),
                super::servers::spell(spec)
            )
        };
        let composition = self.composition.borrow();
        let servers: String = composition.servers.iter().map(server).collect();
        let servers = (!servers.is_empty()).then(|| format!("[mcp]\n{servers}"));
        composition.rows.iter().map(row).chain(servers).collect::<Vec<_>>().join("\n")
    }
}
