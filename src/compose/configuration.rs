//! What the files say: reads the layers in order, and keeps the last composition that they gave.

use std::{
    cell::{Ref, RefCell},
    collections::{BTreeSet, HashMap},
    path::PathBuf,
    rc::Rc,
};

use super::{
    Setup,
    composition::{Composition, Layer},
    layers::{COMMAND_LINE, Reader},
    patch::Patch,
    trust::{Project, ProjectLayers},
};
use crate::{
    kernel::{Kernel, Level, Result},
    sandbox::{Hosts, check_secret},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Moment {
    /// A mistake on the command line stops Wrench.
    Start,
    /// It is only told of.
    Reload,
}

pub struct Configuration {
    pub project: Project,
    setup: Rc<Setup>,
    kernel: Rc<Kernel>,
    composition: RefCell<Composition>,
    /// The last good version of each TOML file.
    last_good: RefCell<HashMap<String, Patch>>,
    /// Rows that were switched off, or on, for this run.
    disabled: RefCell<HashMap<String, bool>>,
    /// Patches that tests add.
    extra: RefCell<Vec<Layer>>,
    paths: RefCell<Vec<PathBuf>>,
    warnings: RefCell<BTreeSet<String>>,
}

impl Configuration {
    pub fn new(setup: &Rc<Setup>, kernel: &Rc<Kernel>, project: Project) -> Self {
        Self {
            project,
            setup: setup.clone(),
            kernel: kernel.clone(),
            composition: RefCell::default(),
            last_good: RefCell::default(),
            disabled: RefCell::default(),
            extra: RefCell::default(),
            paths: RefCell::default(),
            warnings: RefCell::default(),
        }
    }

    pub fn composition(&self) -> Ref<'_, Composition> {
        self.composition.borrow()
    }

    /// What was read or looked for.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.paths.borrow().clone()
    }

    /// What is wrong in the files, other than in a plugin.
    pub fn warnings(&self) -> BTreeSet<String> {
        self.warnings.borrow().clone()
    }

    pub fn set_disabled(&self, row: &str, disabled: bool) {
        self.disabled.borrow_mut().insert(row.to_owned(), disabled);
    }

    pub fn add_layer(&self, layer: Layer) {
        self.extra.borrow_mut().push(layer);
    }

    /// Reads the layers again. If that fails, the last composition stands.
    pub async fn read(&self, moment: Moment) -> Result<Composition> {
        let mut last_good = self.last_good.borrow().clone();
        let mut reader = Reader::new(&self.setup, &mut last_good);
        let composed = self.compose(&mut reader).await;
        let Reader { paths, faults, .. } = reader;
        self.last_good.replace(last_good);
        let mut composition =
            composed.inspect_err(|_| self.paths.borrow_mut().extend(paths.clone()))?;
        if let Some(stray) = composition.strays.iter().find(|it| it.layer == COMMAND_LINE)
            && moment == Moment::Start
        {
            return Err(stray.error.clone());
        }

        let strays = composition.strays.iter().map(|it| format!("{}: {}", it.layer, it.error));
        let secrets = composition.sandbox.secrets.iter();
        let void_secrets = secrets.filter_map(|it| check_secret(it, &self.setup.places).err());
        let warnings: BTreeSet<String> = faults
            .iter()
            .map(ToString::to_string)
            .chain(strays)
            .chain(void_secrets.map(|it| it.message))
            .collect();
        let told = self.warnings.replace(warnings.clone());
        for warning in warnings.difference(&told) {
            self.kernel.notify(Level::Error, warning);
        }
        for row in &mut composition.rows {
            row.disabled = self.disabled.borrow().get(&*row.id).copied().unwrap_or(row.disabled);
        }
        self.paths.replace(paths);
        self.composition.replace(composition.clone());
        Ok(composition)
    }

    async fn compose(&self, reader: &mut Reader<'_>) -> Result<Composition> {
        let workspace = &self.setup.places.workspace;
        let mut composition = Composition::default();
        for layer in reader.user()? {
            composition.apply(&layer, workspace);
        }
        let project = self.project.layers(reader, &composition).await?;
        composition.holds_project = matches!(project, ProjectLayers::Held(_));
        let (ProjectLayers::Current(mut layers) | ProjectLayers::Held(mut layers)) = project;
        if !self.setup.safe {
            layers.extend(reader.command_line()?);
        }
        for layer in layers.iter().chain(&*self.extra.borrow()) {
            composition.apply(layer, workspace);
        }
        Hosts::new(&composition.sandbox.private_hosts).map_err(|it| it.within("private_hosts"))?;
        Hosts::without_paths(&composition.sandbox.hosts).map_err(|it| it.within("hosts"))?;
        Ok(composition)
    }
}
