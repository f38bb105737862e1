//! Rows as the layers leave them, before anything is loaded.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    rc::Rc,
};

use super::{
    location::Location,
    patch::{Patch, RowPatch},
};
use crate::{
    app::{LayerConfig, ServerSpec},
    host::{Blueprint, BundleOptions},
    kernel::{Error, Json, Result, bail, error, text::suggest},
    sandbox::{PermissionMode, Settings},
    script::{Limits, Root},
};

pub const PROJECT: &str = "project";

#[derive(Clone, PartialEq)]
pub struct RowSpec {
    pub id: Rc<str>,
    pub location: Result<Location>,
    /// Where it is, or would be if its bundle could be read.
    pub path: String,
    pub config: Json,
    /// Every config that it was given, in order. The last one is `config`.
    pub configs: Vec<LayerConfig>,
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

impl RowSpec {
    pub fn layer(&self) -> &str {
        self.set_by.get("plugin").map_or("", String::as_str)
    }

    /// `tag` keeps a project's private folders apart from those of any other plugin of that id.
    pub fn blueprint(&self, tag: &str) -> Result<Blueprint> {
        Ok(Blueprint {
            id: self.id.clone(),
            source: self.location.clone()?.source(),
            config: self.config.clone(),
            earlier_configs: self
                .configs
                .split_last()
                .map_or(Vec::new(), |(_, rest)| rest.to_vec()),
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

/// A patch for a row that is not there.
#[derive(Clone)]
pub struct Stray {
    pub layer: String,
    pub error: Error,
}

#[derive(Clone, Default)]
pub struct Composition {
    pub rows: Vec<RowSpec>,
    pub model: Option<String>,
    pub permissions: Option<PermissionMode>,
    pub sandbox: Settings,
    /// MCP servers, each with the layer that first declared it.
    pub servers: BTreeMap<String, (String, ServerSpec)>,
    pub strays: Vec<Stray>,
    /// The project has changed and is not trusted, so its rows must not be read afresh.
    pub holds_project: bool,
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
            own.memory_mb = more.memory_mb.or(own.memory_mb);
            own.processes = more.processes.or(own.processes);
            own.writable.extend(more.writable);
            own.secrets.extend(more.secrets);
            own.private_hosts.extend(more.private_hosts);
            own.hosts.extend(more.hosts);
            own.network = more.network.or(own.network);
            own.confine = more.confine.or(own.confine);
            own.basic = more.basic.or(own.basic);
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
                row.location = location;
                row.path = path;
                row.bundle = bundle;
                row.set_by.extend(set_by);
            }
            None => self.rows.push(RowSpec {
                id: id.into(),
                location,
                path,
                config: serde_json::json!({}),
                configs: Vec::new(),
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
            return self.strays.push(Stray { layer: layer.to_owned(), error });
        };
        if patch.config.is_some() || patch.plugin.is_some() && !row.set_by.contains_key("config") {
            base.clone_into(&mut row.base);
        }
        if patch.config.is_some() {
            row.is_users_config = from.is_users();
        }
        let mut changed = Vec::new();
        if let Some(config) = &patch.config {
            row.config = config.clone().into();
            row.configs.push(LayerConfig {
                layer: layer.to_owned(),
                config: row.config.clone(),
                base: base.to_owned(),
            });
            changed.push("config");
        }
        let mut set_flag = |key, flag: &mut bool, value: Option<bool>| {
            if let Some(value) = value {
                *flag = value;
                changed.push(key);
            }
        };
        set_flag("disabled", &mut row.disabled, patch.disabled);
        set_flag("required", &mut row.required, patch.required);
        set_flag("fallback", &mut row.fallback, patch.fallback);
        if let Some(megabytes) = patch.memory_mb {
            row.limits.memory_mb = megabytes;
            changed.push("memory_mb");
        }
        if let Some(ms) = patch.cpu_ms {
            row.limits.cpu_ms = ms;
            changed.push("cpu_ms");
        }
        row.set_by.extend(changed.into_iter().map(|key| (key, layer.to_owned())));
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
