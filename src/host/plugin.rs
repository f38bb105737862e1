//! Loads a plugin: runs its top level with no rights, and checks what it declares.

use std::{cell::RefCell, path::PathBuf, rc::Rc};

use serde::Deserialize;

use super::{
    Allowances, Claims, Ctx, Identity, ListingCache, View, config::Filler, event_names,
    names::is_host_service, services::applying,
};
use crate::{
    agent::schema::Schema,
    app::{App, LayerConfig},
    kernel::{
        Activity, Callback, Json, Program, Result, Scope, Services, Task, Value, bail, object,
    },
    sandbox::{Permissions, Rights},
    script::{Budget, Limits, Source, Vm},
};

const COVERABLE: [&str; 8] =
    ["tool", "page", "service", "command", "subcommand", "section", "preset", "provider"];

/// What a row takes from the bundle that gave its plugin.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct BundleOptions {
    /// Its place among the profile's bundles and the installed ones, if it is one of those.
    pub position: Option<usize>,
    /// Its fallbacks give way even to other fallbacks.
    pub weak_fallbacks: bool,
    /// Its errors of a known kind name no file and line.
    pub plain_errors: bool,
}

/// What a row says about its plugin.
#[derive(Clone)]
pub struct Blueprint {
    pub id: Rc<str>,
    pub source: Rc<Source>,
    pub config: Json,
    /// Those that `config` replaced, whose lists the plugin's schema may ask to keep.
    pub earlier_configs: Vec<LayerConfig>,
    /// The config is from the user's own files, and the plugin is no project's.
    pub is_users_config: bool,
    /// Where relative paths in the config start.
    pub base: PathBuf,
    pub limits: Limits,
    /// The name of its private folder and its store.
    pub data: String,
    /// All that it registers gives way to others of the same name.
    pub fallback: bool,
    pub bundle: BundleOptions,
    /// Set for a plugin that the agent attached.
    pub claims: Option<Rc<Claims>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest {
    name: Option<String>,
    description: Option<String>,
    #[serde(default)]
    inject: Vec<String>,
    #[serde(default)]
    permissions: Value,
    #[serde(default)]
    config: Value,
    apply: Callback,
}

struct Instance {
    vm: Rc<Vm>,
    view: Rc<View>,
    manifest: Manifest,
}

pub struct Plugin {
    pub blueprint: Blueprint,
    name: Option<String>,
    description: Option<String>,
    inject: Vec<String>,
    pub identity: Rc<Identity>,
    app: Rc<App>,
    config: Value,
    /// The VM that was used for checking, which the first `apply` takes over.
    checked: RefCell<Option<Instance>>,
}

impl Instance {
    async fn new(
        Blueprint { id, source, bundle, .. }: &Blueprint,
        budget: &Rc<Budget>,
    ) -> Result<Self> {
        let view = View::new(id);
        let vm = Vm::new(budget.clone(), source.clone(), view.clone())?;
        if bundle.plain_errors {
            vm.use_plain_errors();
        }
        let table = vm.require(&source.entry).await?;
        if !matches!(table, Value::Object(_)) {
            bail!(
                Invalid,
                "the file returns {}; end it with:  return {{ apply = function(ctx) ... end }}",
                table.type_name()
            );
        }
        Ok(Self {
            vm,
            view,
            manifest: table.decode().map_err(|error| error.within("the plugin's table"))?,
        })
    }
}

impl Plugin {
    /// `previous` is the source of the version that it would replace.
    pub async fn load(
        app: &Rc<App>,
        blueprint: Blueprint,
        previous: Option<&Source>,
    ) -> Result<Rc<Self>> {
        let entry = blueprint.source.entry.clone();
        Self::check(app, blueprint, previous).await.map(Rc::new).map_err(|error| error.at(entry))
    }

    async fn check(app: &Rc<App>, blueprint: Blueprint, previous: Option<&Source>) -> Result<Self> {
        let budget = Budget::new(blueprint.id.clone(), blueprint.limits);
        let instance = Instance::new(&blueprint, &budget).await?;
        instance.vm.check_modules(previous)?;
        let manifest = &instance.manifest;
        let sandbox = &app.runtime.sandbox;

        let mut filler = Filler { sandbox, base: &blueprint.base, variables: Vec::new() };
        let config = match &manifest.config {
            Value::Nil => Ok(blueprint.config.clone()),
            schema => Schema::of_object(schema).and_then(|schema| {
                filler.complete(&schema, blueprint.config.clone(), &blueprint.earlier_configs)
            }),
        };
        let config = Value::from(config.map_err(|error| error.within("config"))?);

        let declared = match &manifest.permissions {
            Value::Function(decide) => decide.call(vec![config.clone()]).await?,
            table => table.clone(),
        };
        let data = sandbox.places.wrench_home.join("data").join(&blueprint.data);
        let rights =
            permissions(&declared, filler.variables).and_then(|it| sandbox.rights(it, data));
        let rights = Rc::new(rights.map_err(|error| error.within("permissions"))?);
        Ok(Self {
            name: manifest.name.clone(),
            description: manifest.description.clone(),
            inject: manifest.inject.clone(),
            identity: Rc::new(Identity {
                rights,
                budget,
                weak_fallbacks: blueprint.bundle.weak_fallbacks,
                fallback: blueprint.fallback,
                claims: blueprint.claims.clone(),
                allowances: Allowances::default(),
                listing: ListingCache::default(),
                new_host: View::granted,
                key_commands: if blueprint.is_users_config {
                    key_commands(&blueprint.config)
                } else {
                    Vec::new()
                },
            }),
            app: app.clone(),
            blueprint,
            config,
            checked: RefCell::new(Some(instance)),
        })
    }

    pub fn rights(&self) -> &Rights {
        &self.identity.rights
    }

    /// What its code shows to be probably wrong, without running `apply`.
    pub fn lint(&self) -> Result<Vec<String>> {
        event_names::lint(&self.blueprint.source)
    }

    async fn start(
        &self,
        scope: Rc<Scope>,
        activity: Rc<Activity>,
        services: Services,
    ) -> Result<()> {
        let checked = self.checked.take();
        let Instance { vm, view, manifest } = match checked {
            Some(instance) => instance,
            None => Instance::new(&self.blueprint, &self.identity.budget).await?,
        };
        vm.activity.replace(activity);
        // The first effect is undone last, so the plugin's own undo functions can still run.
        scope.effect("", move || vm.close())?;
        let ctx = Ctx::new(
            self.app.clone(),
            self.identity.clone(),
            scope,
            self.inject.iter().map(String::as_str),
        );
        let ctx = Rc::new(ctx.connect(services).await?);
        view.grant(ctx.clone());
        manifest.apply.call(vec![Value::Handle(ctx), self.config.clone()]).await.map(drop)
    }
}

/// Each `key_command` in a config, at any depth.
fn key_commands(config: &Json) -> Vec<String> {
    match config {
        Json::Array(items) => items.iter().flat_map(key_commands).collect(),
        Json::Object(fields) => {
            let own = fields.get("key_command").and_then(Json::as_str).map(str::to_owned);
            fields.values().flat_map(key_commands).chain(own).collect()
        }
        _ => Vec::new(),
    }
}

fn permissions(declared: &Value, variables: Vec<String>) -> Result<Permissions> {
    let mut permissions = declared.decode::<Option<Permissions>>()?.unwrap_or_default();
    permissions.env.extend(variables);
    permissions.env.sort();
    permissions.env.dedup();
    let is_sound =
        |it: &&String| it.split_once(':').is_some_and(|(noun, _)| COVERABLE.contains(&noun));
    if let Some(unsound) = permissions.r#override.iter().find(|it| !is_sound(it)) {
        bail!(
            Invalid,
            "override: `{unsound}` must start with one of {}, and a colon",
            COVERABLE.join(", ")
        );
    }
    Ok(permissions)
}

impl Program for Plugin {
    fn needs(&self) -> Vec<String> {
        self.inject.iter().filter(|name| !is_host_service(name)).cloned().collect()
    }

    fn describe(&self) -> Value {
        object! {
            "name": self.name.clone(),
            "description": self.description.clone(),
            "inject": Value::of(&self.inject),
            "permissions": self.rights().declared.declared(),
        }
    }

    fn apply_order(&self) -> usize {
        self.blueprint.bundle.position.unwrap_or(usize::MAX)
    }

    fn covers(&self, service: &str) -> bool {
        self.rights().covers("service", service)
    }

    fn apply(
        self: Rc<Self>,
        scope: Rc<Scope>,
        activity: Rc<Activity>,
        services: Services,
    ) -> Task<Result<()>> {
        Box::pin(applying(async move {
            let entry = &self.blueprint.source.entry;
            self.start(scope, activity, services).await.map_err(|error| error.at(entry))
        }))
    }
}
