//! Loads the plugin of a row, without applying it.

use std::{path::Path, rc::Rc};

use super::composition::RowSpec;
use crate::{
    app::App,
    host::Plugin,
    kernel::{Result, text},
    script::Source,
};

pub struct Loaded {
    /// The files that were read, even if loading failed.
    pub source: Option<Rc<Source>>,
    pub plugin: Result<Rc<Plugin>>,
}

#[derive(Clone)]
pub struct Loader {
    app: Rc<App>,
    workspace_tag: String,
}

impl Loader {
    pub fn new(app: &Rc<App>) -> Self {
        let workspace = app.runtime.sandbox.places.project();
        let hash = text::sha256(workspace.as_os_str().as_encoded_bytes());
        Self { app: app.clone(), workspace_tag: text::head(&hash, 12).to_owned() }
    }

    pub fn workspace(&self) -> &Path {
        &self.app.runtime.sandbox.places.workspace
    }

    /// `previous` is the source of the version that it would replace.
    pub async fn load(&self, row: &RowSpec, previous: Option<&Source>) -> Loaded {
        match row.blueprint(&self.workspace_tag) {
            Ok(blueprint) => Loaded {
                source: Some(blueprint.source.clone()),
                plugin: Plugin::load(&self.app, blueprint, previous).await,
            },
            Err(error) => Loaded { source: None, plugin: Err(error) },
        }
    }
}
