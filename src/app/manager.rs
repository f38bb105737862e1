//! The changes to rows that plugins and interfaces may ask for.

use std::{path::PathBuf, rc::Rc};

use serde::{Deserialize, Serialize};

use crate::{
    agent::Agent,
    kernel::{Json, Result, Task},
};

/// Where a row comes from.
#[derive(Default)]
pub struct Provenance {
    pub layer: String,
    pub path: String,
    pub configs: Vec<LayerConfig>,
}

/// The `config` that one layer gave a row.
#[derive(Clone, PartialEq, Serialize)]
pub struct LayerConfig {
    pub layer: String,
    pub config: Json,
    /// Where its relative paths start.
    #[serde(skip)]
    pub base: PathBuf,
}

/// Where an attached plugin is kept.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum KeepIn {
    Project,
    Home,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Attachment {
    pub name: String,
    pub source: String,
    pub test: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Switch {
    Enable,
    Disable,
    Reload,
}

/// What the host needs from whoever composes the rows.
pub trait Manager {
    fn provenance(&self, id: &str) -> Provenance;
    fn switch(self: Rc<Self>, id: String, switch: Switch) -> Task<Result<()>>;
    fn attach(self: Rc<Self>, agent: Rc<Agent>, attachment: Attachment) -> Task<Result<()>>;
    fn detach(self: Rc<Self>, agent: Rc<Agent>, name: String) -> Task<Result<()>>;
    fn keep(self: Rc<Self>, agent: Rc<Agent>, name: String, place: KeepIn) -> Task<Result<String>>;
    fn attached(&self, agent: &Agent) -> Vec<Attachment>;
}
