//! Reads the layers from disk, in the order in which they apply.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use super::{
    Setup,
    composition::{Layer, PROJECT},
    location,
    lock::{Entry, Lock, SHIPPED},
    mcp_json::{self, MCP_JSON},
    patch::{Interface, MANIFEST, Patch, RowPatch, check_name},
    shipped::{shipped_bundle, shipped_bundles, shipped_profiles},
};
use crate::{
    files,
    kernel::{Error, Result, bail, error, text::suggest},
    script::{Root, shipped},
};

pub const COMMAND_LINE: &str = "command line";

/// One pass over the files.
pub struct Reader<'a> {
    setup: &'a Setup,
    /// The last good version of each file, which stands in for a broken save.
    last_good: &'a mut HashMap<String, Patch>,
    /// What was read or looked for.
    pub paths: Vec<PathBuf>,
    pub faults: Vec<Error>,
}

/// As `count.LUAU`, or `count.luau.txt` from an editor that hides endings.
fn is_misnamed(path: &Path) -> bool {
    !location::is_lua(path)
        && location::is_lua(Path::new(
            path.to_string_lossy().to_lowercase().trim_end_matches(".txt"),
        ))
}

pub fn interface(setup: &Setup) -> Result<Interface> {
    let patch = Reader::new(setup, &mut HashMap::new()).profile()?.patch?;
    Ok(patch.profile.map(|profile| profile.interface).unwrap_or_default())
}

impl<'a> Reader<'a> {
    pub fn new(setup: &'a Setup, last_good: &'a mut HashMap<String, Patch>) -> Self {
        Self { setup, last_good, paths: Vec::new(), faults: Vec::new() }
    }

    /// The profile's bundles, the installed ones, the profile's rows, and the home folder.
    pub fn user(&mut self) -> Result<Vec<Layer>> {
        let home = self.setup.places.wrench_home.clone();
        let profile = self.profile()?;
        let listed =
            profile.patch.iter().flat_map(|patch| &patch.profile).flat_map(|it| it.bundles.clone());
        let lock = if self.setup.safe { Lock::default() } else { self.lock() };
        let mut layers = Vec::new();
        for name in listed.collect::<Vec<_>>() {
            layers.extend(self.listed(&name, &profile.root, &lock)?);
        }
        if self.setup.safe {
            // The way out of a broken set-up keeps only the settings, and only if they can be read.
            let config = self.file("home", &home.join("config.toml")).ok().flatten();
            layers.extend(config.map(|it| Layer {
                patch: it.patch.map(|patch| Patch {
                    row: Vec::new(),
                    mcp: Default::default(),
                    ..patch
                }),
                ..it
            }));
            return Ok(layers);
        }
        for entry in lock.bundle.iter().filter(|it| it.serves(&self.setup.profile)) {
            if !layers.iter().any(|layer| layer.name == entry.name) {
                layers.push(self.installed(entry));
            }
        }
        layers.push(profile);
        layers.extend(self.folder("home", &home)?);
        Ok(layers)
    }

    /// A folder's `plugins/`, and then its `config.toml`, which can so configure them.
    pub fn folder(&mut self, name: &str, folder: &Path) -> Result<Vec<Layer>> {
        let plugins = folder.join("plugins");
        let mut entries: Vec<PathBuf> =
            plugins.read_dir().into_iter().flatten().flatten().map(|it| it.path()).collect();
        entries.sort();
        self.paths.push(plugins);
        // Editors keep their own files here under names like these, and `_name` is for modules.
        entries.retain(|path| {
            path.file_name()
                .and_then(|it| it.to_str())
                .is_some_and(|it| !it.starts_with(['.', '_', '#']))
        });
        let mut layers = Vec::new();
        for path in entries {
            if path.is_dir() {
                self.paths.push(path.clone());
            }
            let is_types = path.to_string_lossy().ends_with(".d.luau");
            if path.join(MANIFEST).is_file()
                || location::has_entry(&path)
                || location::is_lua(&path) && !location::is_test(&path) && !is_types
            {
                layers.push(self.by_path(name, &path)?);
            } else if is_misnamed(&path) {
                let hint =
                    "it is not loaded; a plugin's name ends in .luau or .lua, in small letters";
                self.faults.push(error!(Invalid, "{hint}").at(path.display()));
            }
        }
        layers.extend(self.file(name, &folder.join("config.toml"))?);
        Ok(layers)
    }

    /// The workspace's `.mcp.json`, and then its `.wrench/`, which can so configure those servers.
    pub fn project(&mut self, folder: &Path) -> Result<Vec<Layer>> {
        let workspace = self.setup.places.project();
        self.paths.push(workspace.join(MCP_JSON));
        let listed = mcp_json::read(workspace)
            .transpose()
            .map(|read| self.or_last_good(MCP_JSON.to_owned(), read));
        let layer = |patch| Layer {
            name: PROJECT.to_owned(),
            root: Root::Folder(workspace.clone()),
            patch: Ok(patch),
            fence: None,
        };
        Ok(listed
            .transpose()?
            .map(layer)
            .into_iter()
            .chain(self.folder(PROJECT, folder)?)
            .collect())
    }

    pub fn command_line(&mut self) -> Result<Vec<Layer>> {
        let mut layers = Vec::new();
        for path in &self.setup.plugins {
            layers.push(self.by_path(COMMAND_LINE, path)?);
        }
        for path in &self.setup.patches {
            layers.extend(self.file(COMMAND_LINE, path)?);
        }
        Ok(layers)
    }

    /// A plugin or a bundle that is given by its path alone.
    pub fn by_path(&mut self, layer: &str, path: &Path) -> Result<Layer> {
        let name = if path.is_dir() { path.file_name() } else { path.file_stem() };
        let id = name.unwrap_or_default().to_string_lossy().into_owned();
        if path.join(MANIFEST).is_file() {
            let bundle = self.bundle(&id, Root::Folder(files::resolve(path)?));
            return Ok(if layer == PROJECT && bundle.patch.is_ok() {
                Layer { name: layer.to_owned(), ..bundle }
            } else {
                bundle
            });
        }
        let root = Root::Folder(path.parent().unwrap_or(path).to_owned());
        let row = RowPatch {
            id,
            plugin: Some(path.to_string_lossy().into_owned()),
            ..RowPatch::default()
        };
        Ok(match check_name(&row.id) {
            Ok(()) => Layer {
                name: layer.to_owned(),
                root,
                patch: Ok(Patch { row: vec![row], ..Patch::default() }),
                fence: None,
            },
            Err(error) => {
                Layer { name: row.id, root, patch: Err(error.at(path.display())), fence: None }
            }
        })
    }

    fn profile(&mut self) -> Result<Layer> {
        let name = &self.setup.profile;
        let folder = self.setup.places.wrench_home.join("profiles");
        check_name(name)?;
        let file = format!("{name}.toml");
        let root = shipped::root("bundles/profiles");
        let label = format!("profile {name}");
        let of_ours = Patch::read(&root, &file)?.map(|patch| Layer {
            name: label.clone(),
            root,
            patch: Ok(patch),
            fence: None,
        });
        let own = if self.setup.safe && of_ours.is_some() {
            None
        } else {
            self.file(&label, &folder.join(&file))?
        };
        let Some(layer) = own.or(of_ours) else {
            let own =
                folder.read_dir().into_iter().flatten().flatten().filter_map(|it| {
                    Some(it.file_name().to_str()?.strip_suffix(".toml")?.to_owned())
                });

            bail!(
                NotFound,
                "there is no profile `{name}` in {}{}",
                folder.display(),
                suggest(name, shipped_profiles().into_iter().chain(own))
            );
        };
        if layer.patch.as_ref().is_ok_and(|patch| patch.profile.is_none()) {
            return Err(error!(Invalid, "a profile starts with [profile] and bundles = [...]")
                .at(layer.root.describe(&file)));
        }
        Ok(layer)
    }

    /// A bundle that a profile names: shipped, installed, or a path from the profile's folder.
    fn listed(&mut self, name: &str, from: &Root, lock: &Lock) -> Result<Option<Layer>> {
        let installed = lock.bundle.iter().find(|it| it.name == name);
        let is_own = |entry: &Entry| entry.source != SHIPPED && entry.serves(&self.setup.profile);
        Ok(match (shipped_bundle(name), installed, from) {
            // The user's own had the name first.
            (Some(_), Some(entry), _) if is_own(entry) && !self.setup.safe => {
                Some(self.installed(entry))
            }
            (Some(root), ..) => Some(self.bundle(name, root)),
            _ if self.setup.safe => None,
            (_, Some(entry), _) => Some(self.installed(entry)),
            (.., Root::Folder(folder)) if name.contains('/') => {
                let path = files::resolve(&self.setup.places.expand(folder, name))?;
                Some(self.bundle(
                    &path.file_name().unwrap_or_default().to_string_lossy(),
                    Root::Folder(path.clone()),
                ))
            }
            _ => {
                let known = shipped_bundles()
                    .into_iter()
                    .chain(lock.bundle.iter().map(|it| it.name.clone()));
                bail!(
                    NotFound,
                    "profile `{}` lists `{name}`, which is no bundle{}",
                    self.setup.profile,
                    suggest(name, known)
                )
            }
        })
    }

    fn lock(&mut self) -> Lock {
        let home = &self.setup.places.wrench_home;
        self.paths.push(Lock::path(home));
        Lock::read(home).unwrap_or_else(|error| {
            self.faults.push(error);
            Lock::default()
        })
    }

    fn installed(&mut self, entry: &super::lock::Entry) -> Layer {
        match entry.root(&self.setup.places.wrench_home) {
            Ok(root) => self.bundle(&entry.name, root),
            Err(error) => {
                let root = Root::Folder(entry.folder(&self.setup.places.wrench_home));
                Layer { name: entry.name.clone(), root, patch: Err(error), fence: None }
            }
        }
    }

    pub fn bundle(&mut self, name: &str, root: Root) -> Layer {
        if let Root::Folder(folder) = &root {
            self.paths.push(folder.join(MANIFEST));
        }
        let patch = self.or_last_good(root.describe(MANIFEST), Patch::manifest(&root));
        let name = patch
            .iter()
            .flat_map(|patch| &patch.bundle)
            .next()
            .map_or(name, |bundle| &bundle.name)
            .to_owned();
        Layer { name, root, patch, fence: None }
    }

    fn file(&mut self, layer: &str, path: &Path) -> Result<Option<Layer>> {
        self.paths.push(path.to_owned());
        let real = files::resolve(path)?;
        let folder = path.parent().unwrap_or(path);
        let holder = Root::Folder(real.parent().unwrap_or(&real).to_owned());
        let Some(read) =
            Patch::read(&holder, &real.file_name().unwrap_or_default().to_string_lossy())
                .transpose()
        else {
            return Ok(None);
        };
        let patch = self.or_last_good(path.display().to_string(), read)?;
        if patch.bundle.is_some() {
            bail!(
                Invalid,
                "{} has a [bundle] table; name the file {MANIFEST}, and give its folder to --plugin",
                path.display()
            );
        }
        let places = &self.setup.places;
        let patch = patch.anchored(|it| places.expand(&places.workspace, it));
        let fence = self.setup.jail.as_ref().map(|jail| jail.folder.clone());
        Ok(Some(Layer {
            name: layer.to_owned(),
            root: Root::Folder(folder.to_owned()),
            patch: Ok(patch),
            fence,
        }))
    }

    fn or_last_good(&mut self, key: String, read: Result<Patch>) -> Result<Patch> {
        match (read, self.last_good.get(&key)) {
            (Ok(patch), _) => Ok(self.last_good.entry(key).insert_entry(patch).get().clone()),
            (Err(error), Some(last)) => {
                self.faults.push(Error {
                    message: format!("{}\n  the last good version stays in use", error.message),
                    ..error
                });
                Ok(last.clone())
            }
            (Err(error), None) => Err(error),
        }
    }
}
