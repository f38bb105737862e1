//! One running Wrench, in one workspace.

use std::{
    cell::{OnceCell, RefCell},
    collections::HashMap,
    path::PathBuf,
    rc::{Rc, Weak},
    sync::Arc,
};

use tokio::sync::SetOnce;

use super::{
    Manager, PageSpec, Provenance, commands::Commands, controls::Controls, look::Look,
    mcp_servers::McpServers, subcommands::Subcommands,
};
use crate::{
    agent::{Agents, Runtime},
    files::{Watch, Watcher},
    kernel::{
        Callback, EffectList, Level, Registry, Reply, Result, Row, Scope, State, Value, error,
        object, text::suggest,
    },
    snapshot::Store as SnapshotStore,
};

/// For each plugin.
const MAX_WARNINGS: usize = 50;

pub struct App {
    pub runtime: Rc<Runtime>,
    pub agents: Agents,
    pub profile: String,
    /// It runs a plugin's test.
    pub is_test: bool,
    pub commands: Commands,
    pub subcommands: Subcommands,
    pub pages: Rc<Registry<PageSpec>>,
    pub look: Look,
    pub controls: Controls,
    pub mcp_servers: McpServers,
    pub watcher: Watcher,
    /// The status that a plugin asked Wrench to end with.
    pub exit: SetOnce<u8>,
    /// By their folders and workspaces.
    pub snapshot_stores: RefCell<HashMap<(PathBuf, PathBuf), Arc<SnapshotStore>>>,
    manager: OnceCell<Weak<dyn Manager>>,
    warnings: EffectList<String>,
}

impl App {
    pub fn new(runtime: Rc<Runtime>, profile: String, is_test: bool) -> Rc<Self> {
        Rc::new(Self {
            agents: Agents::new(runtime.clone()),
            runtime,
            profile,
            is_test,
            commands: Commands::new(),
            subcommands: Subcommands::new(),
            pages: Registry::new("page"),
            look: Look::default(),
            controls: Controls::default(),
            mcp_servers: McpServers::default(),
            watcher: Watcher::default(),
            exit: SetOnce::new(),
            snapshot_stores: RefCell::default(),
            manager: OnceCell::new(),
            warnings: EffectList::default(),
        })
    }

    pub fn set_manager(&self, manager: Weak<dyn Manager>) {
        self.manager.set(manager).ok();
    }

    pub fn manager(&self) -> Result<Rc<dyn Manager>> {
        self.manager.get().and_then(Weak::upgrade).ok_or_else(|| error!(Gone, "Wrench is ending"))
    }

    /// Tells the user of a probable mistake in a plugin's set-up, once. `doctor` lists it until `scope` ends.
    pub fn warn(&self, scope: &Rc<Scope>, text: String) -> Result<()> {
        let prefix = format!("plugin `{}`: ", scope.owner);
        let text = format!("{prefix}{text}");
        let mut own = self.warnings();
        own.retain(|warning| warning.starts_with(&prefix));
        if own.len() < MAX_WARNINGS && !own.contains(&text) {
            self.runtime.kernel.notify(Level::Warning, &text);
            self.warnings.add(scope, "", Rc::new(text))?;
        }
        Ok(())
    }

    pub fn warnings(&self) -> Vec<String> {
        self.warnings.items().iter().map(ToString::to_string).collect()
    }

    /// Checks `watch` when its files change, and before each step, until `scope` ends.
    pub fn watch(&self, scope: &Rc<Scope>, watch: Rc<Watch>) -> Result<()> {
        self.watcher.add(scope, watch.clone())?;
        let refresh = Callback::new(move |_| {
            let check = watch.clone().check();
            Reply::Later(Box::pin(async move {
                check.await;
                Ok(Vec::new())
            }))
        });
        self.runtime.refreshers.add(scope, "", Rc::new(refresh)).map(drop)
    }

    pub fn provenance(&self, id: &str) -> Provenance {
        self.manager().map(|manager| manager.provenance(id)).unwrap_or_default()
    }

    /// `PluginInfo` in the Lua API.
    pub fn describe_row(&self, row: &Row) -> Value {
        let state = self.runtime.kernel.state(row);
        let Provenance { layer, path, .. } = self.provenance(&row.id);
        let redact = |text: String| self.runtime.sandbox.env.redact(&text).into_owned();
        let info = object! {
            "id": &*row.id,
            "name": &*row.id,
            "state": state.name(),
            "waiting": if let State::Pending(services) = &state { Value::of(services) } else { Value::Nil },
            "error": if let State::Failed(error) = &state { Some(redact(error.to_string())) } else { None },
            "reload_error": row.reload_error.borrow().as_ref().map(|error| redact(error.to_string())),
            "layer": layer,
            "path": path,
            "required": row.required.get(),
            "inject": Value::Array(Rc::default()),
            "permissions": object! {},
            "effects": row.effects().into_iter().collect::<Value>(),
            "memory": row.activity.memory.get(),
            "cpu": row.activity.cpu.get().as_secs_f64() * 1000.0,
        };
        info.merged(&row.description())
    }

    pub fn describe_rows(&self) -> Value {
        self.runtime.kernel.rows().iter().map(|row| self.describe_row(row)).collect()
    }

    pub fn row_info(&self, id: &str) -> Result<Value> {
        let kernel = &self.runtime.kernel;
        let row = kernel.row(id).ok_or_else(|| {
            let advice = suggest(id, kernel.rows().iter().map(|row| row.id.clone()));
            error!(NotFound, "there is no plugin `{id}`{advice}")
        })?;
        Ok(self.describe_row(&row))
    }
}
