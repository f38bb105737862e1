//! Rows as the layers leave them, before anything is loaded.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    rc::Rc,
};

use super::patch::{Patch, RowPatch};
use crate::{
    files,
    host::{Blueprint, BundleOptions, ServerSpec},
    kernel::{Error, Json, Result, bail, error, text::suggest},
    sandbox::{PermissionMode, Settings},
    script::{Limits, Root, Source},
};

pub const PROJECT: &str = "project";
const ENTRIES: [&str; 2] = ["init.luau", "init.lua"];

/// Where a plugin's source is.
#[derive(Clone, PartialEq)]
pub struct Location {
    pub root: Root,
    pub entry: String,
    pub owns_folder: bool,
}

pub fn is_lua(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "luau" || extension == "lua")
}

pub fn is_test(path: &Path) -> bool {
    is_lua(path) && path.with_extension("").extension().is_some_and(|extension| extension == "test")
}

pub fn has_entry(folder: &Path) -> bool {
    ENTRIES.iter().any(|entry| folder.join(entry).is_file())
}

impl Location {
    /// A plugin file, or a folder with an init file. It need not exist yet.
    pub fn of(path: &Path) -> Result<Self> {
        let real = files::resolve(path)?;
        match (real.parent(), real.file_name().and_then(|name| name.to_str())) {
            (Some(folder), Some(name)) if is_lua(&real) => Ok(Self {
                root: Root::Folder(folder.to_owned()),
                entry: name.to_owned(),
                owns_folder: false,
            }),
            _ if real.is_file() => bail!(Invalid, "{} is not a .luau or .lua file", path.display()),
            _ => Self::within(Root::Folder(real), ""),
        }
    }

    /// A path inside a bundle, all of which the plugin may require.
    fn within(root: Root, path: &str) -> Result<Self> {
        let path = path.strip_prefix("./").unwrap_or(path);
        if path.starts_with('/') || path.split('/').any(|part| part == "..") {
            bail!(Invalid, "the plugin `{path}` is outside its bundle");
        }
        let entries =
            ENTRIES.map(|entry| Path::new(path).join(entry).to_string_lossy().into_owned());
        let entry = match is_lua(Path::new(path)) {
            true => path,
            false => entries
                .iter()
                .find(|entry| matches!(root.read(entry), Ok(Some(_))))
                .unwrap_or(&entries[0]),
        };
        Ok(Self { entry: entry.to_owned(), root, owns_folder: true })
    }

    pub fn path(&self) -> String {
        self.root.describe(&self.entry)
    }

    pub fn source(&self) -> Rc<Source> {
        Source::new(self.root.clone(), &self.entry, self.owns_folder)
    }
}

#[derive(Clone, PartialEq)]
pub struct Spec {
    pub id: Rc<str>,
    pub location: Result<Location>,
    /// Where it is, or would be if its bundle could be read.
    pub path: String,
    pub config: Json,
    /// No project or bundle set the config.
    is_users_config: bool,
    /// Where relative paths in the config start.
    pub base: PathBuf,
    pub disabled: bool,
    pub required: bool,
    /// It gives way to another row of its id, and what it registers to others of the same name.
    pub fallback: bool,
    pub limits: Limits,
    bundle: BundleOptions,
    /// The layer that set each key.
    pub set_by: BTreeMap<&'static str, String>,
}

impl Spec {
    pub fn layer(&self) -> &str {
        self.set_by.get("plugin").map_or("", String::as_str)
    }

    /// `tag` keeps a project's private folders apart from those of any other plugin of that id.
    pub fn blueprint(&self, tag: &str) -> Result<Blueprint> {
        Ok(Blueprint {
            id: self.id.clone(),
            source: self.location.clone()?.source(),
            config: self.config.clone(),
            is_users_config: self.is_users_config && self.layer() != PROJECT,
            base: self.base.clone(),
            limits: self.limits,
            data: if self.layer() == PROJECT {
                format!("{}@{tag}", self.id)
            } else {
                self.id.to_string()
            },
            fallback: self.fallback,
            bundle: self.bundle,
            claims: None,
        })
    }
}

/// One patch, and where it came from.
#[derive(Clone, PartialEq)]
pub struct Layer {
    pub name: String,
    /// What its relative paths start from.
    pub root: Root,
    pub patch: Result<Patch>,
    /// A folder that its plugins must not lead out of.
    pub fence: Option<PathBuf>,
}

impl Layer {
    /// Whether the user wrote it: their config, their profile or a patch that they named.
    fn is_users(&self) -> bool {
        self.name != PROJECT && self.patch.as_ref().is_ok_and(|patch| patch.bundle.is_none())
    }
}

#[derive(Clone, Default)]
pub struct Composition {
    pub rows: Vec<Spec>,
    pub model: Option<String>,
    pub permissions: Option<PermissionMode>,
    pub sandbox: Settings,
    /// MCP servers, each with the layer that first declared it.
    pub servers: BTreeMap<String, (String, ServerSpec)>,
    /// Patches for rows that are not there, with the name of their layer.
    pub strays: Vec<(String, Error)>,
    /// How many bundles have been applied.
    pub bundle_count: usize,
    /// The profile's bundles and the installed ones come first, so any other patch ends them.
    pub has_other_patch: bool,
}

impl Composition {
    pub fn apply(&mut self, layer: &Layer, workspace: &Path) {
        let patch = match &layer.patch {
            Ok(patch) => patch,
            // A bundle that cannot be read stands as one failed row, and stops nothing else.
            Err(error) => {
                return self.insert(
                    &layer.name,
                    Err(error.clone()),
                    layer.root.describe(""),
                    &layer.name,
                    BundleOptions::default(),
                );
            }
        };
        let bundle = self.bundle_options(patch);
        self.model = patch.model.clone().or(self.model.take());
        self.permissions = patch.permissions.or(self.permissions);
        if let Some(more) = patch.sandbox.clone() {
            let own = &mut self.sandbox;
            own.writable.extend(more.writable);
            own.secrets.extend(more.secrets);
            own.private_hosts.extend(more.private_hosts);
            (own.network, own.confine) =
                (more.network.or(own.network), more.confine.or(own.confine));
        }
        for (name, over) in &patch.mcp {
            let (_, spec) = self
                .servers
                .entry(name.clone())
                .or_insert((layer.name.clone(), ServerSpec::default()));
            *spec = std::mem::take(spec).under(over.clone());
        }
        let base = if let Root::Folder(folder) = &layer.root { folder } else { workspace };
        for row in &patch.row {
            if let Some(plugin) = &row.plugin {
                let is_taken = self.rows.iter().any(|other| *other.id == row.id && !other.fallback);
                if is_taken && row.fallback == Some(true) {
                    continue;
                }
                let location = locate(layer, patch.bundle.is_some(), base, plugin);
                let path = location
                    .as_ref()
                    .map_or_else(|_| base.join(plugin).display().to_string(), Location::path);
                self.insert(&row.id, location, path, &layer.name, bundle);
            }
            self.change(row, layer, base);
        }
    }

    fn bundle_options(&mut self, patch: &Patch) -> BundleOptions {
        let Some(bundle) = &patch.bundle else {
            self.has_other_patch = true;
            return BundleOptions::default();
        };
        self.bundle_count += 1;
        BundleOptions {
            position: (!self.has_other_patch).then_some(self.bundle_count),
            weak_fallbacks: bundle.weak_fallbacks,
            plain_errors: bundle.plain_errors,
        }
    }

    fn insert(
        &mut self,
        id: &str,
        location: Result<Location>,
        path: String,
        layer: &str,
        bundle: BundleOptions,
    ) {
        // The newcomer is another plugin, so it inherits none of a fallback's config and limits.
        self.rows.retain(|row| *row.id != *id || !row.fallback);
        let set_by = BTreeMap::from([("plugin", layer.to_owned())]);
        match self.rows.iter_mut().find(|row| *row.id == *id) {
            Some(row) => {
                (row.location, row.path) = (location, path);
                row.bundle = bundle;
                row.set_by.extend(set_by);
            }
            None => self.rows.push(Spec {
                id: id.into(),
                location,
                path,
                config: serde_json::json!({}),
                is_users_config: false,
                base: PathBuf::from("/"),
                disabled: false,
                required: false,
                fallback: false,
                limits: Limits::default(),
                bundle,
                set_by,
            }),
        }
    }

    fn change(&mut self, patch: &RowPatch, from: &Layer, base: &Path) {
        let layer = from.name.as_str();
        let Some(row) = self.rows.iter_mut().find(|row| *row.id == patch.id) else {
            let advice = suggest(&patch.id, self.rows.iter().map(|row| &*row.id));
            let error = error!(
                NotFound,
                "there is no row `{}` to change, and a new one needs a `plugin`{advice}", patch.id
            );
            return self.strays.push((layer.to_owned(), error));
        };
        if patch.config.is_some() || patch.plugin.is_some() && !row.set_by.contains_key("config") {
            base.clone_into(&mut row.base);
        }
        if patch.config.is_some() {
            row.is_users_config = from.is_users();
        }
        let changed = [
            patch.config.clone().map(|config| row.config = config.into()).map(|()| "config"),
            patch.disabled.map(|flag| row.disabled = flag).map(|()| "disabled"),
            patch.required.map(|flag| row.required = flag).map(|()| "required"),
            patch.fallback.map(|flag| row.fallback = flag).map(|()| "fallback"),
            patch.memory_mb.map(|mb| row.limits.memory_mb = mb).map(|()| "memory_mb"),
            patch.cpu_ms.map(|ms| row.limits.cpu_ms = ms).map(|()| "cpu_ms"),
        ];
        row.set_by.extend(changed.into_iter().flatten().map(|key| (key, layer.to_owned())));
    }
}

fn locate(layer: &Layer, in_bundle: bool, base: &Path, plugin: &str) -> Result<Location> {
    let home =
        plugin.strip_prefix("~/").zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
    let location = match in_bundle {
        true => Location::within(layer.root.clone(), plugin)?,
        false => Location::of(&home.unwrap_or_else(|| base.join(plugin)))?,
    };
    if let (Some(fence), Root::Folder(folder)) = (&layer.fence, &location.root)
        && !folder.starts_with(fence)
    {
        bail!(Denied, "the plugin `{plugin}` is outside {}; move it there", fence.display());
    }
    Ok(location)
}
