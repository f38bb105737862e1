//! Whether a workspace's `.wrench/` and `.mcp.json` may run, and what is remembered about that and about guards.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{
    Composer,
    layers::Reader,
    lock::{tree, tree_hash},
    servers::MCP_JSON,
    spec::{Composition, Layer, is_lua},
};
use crate::{
    agent::{Approval, Authority},
    files::state,
    kernel::{Level, Result, text},
    script::Root,
};

/// `grants.json`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Grants {
    workspaces: BTreeMap<String, Grant>,
    /// The plugins that declared `guard` when they were last loaded, by path.
    pub guards: BTreeSet<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Grant {
    hash: String,
    asks: BTreeSet<String>,
}

impl Grants {
    pub fn path(home: &Path) -> PathBuf {
        home.join("grants.json")
    }
}

pub struct Project {
    /// Its real path at the start, so that a link put in its place later leads nowhere.
    pub folder: PathBuf,
    /// What is trusted in this run, and the layers that were let in under it.
    trusted: RefCell<Option<(Grant, Vec<Layer>)>>,
    /// The version that was last turned down, which is not asked about again.
    refused: RefCell<Option<String>>,
    /// The next change is one that the user has just agreed to.
    pub expects_change: Cell<bool>,
}

fn is_code(path: &Path) -> bool {
    is_lua(path) || path.extension().is_some_and(|extension| extension == "toml")
}

impl Project {
    pub fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            trusted: RefCell::default(),
            refused: RefCell::default(),
            expects_change: Cell::default(),
        }
    }

    pub fn code(&self) -> Vec<PathBuf> {
        tree(&self.folder).unwrap_or_default().into_iter().filter(|path| is_code(path)).collect()
    }

    pub fn is_trusted(&self) -> bool {
        self.trusted.borrow().is_some()
    }

    pub fn is_skipped(&self) -> bool {
        self.refused.borrow().is_some()
    }
}

impl Composer {
    /// The project's layers that may be used, and whether its files may be read afresh.
    pub(super) async fn project_layers(
        &self,
        reader: &mut Reader<'_>,
        before: &Composition,
    ) -> Result<(Vec<Layer>, bool)> {
        let (project, places) = (&self.project, &self.setup.places);
        if self.setup.safe || project.folder == places.wrench_home {
            return Ok((Vec::new(), true));
        }
        let faults = reader.faults.len();
        let mut layers = reader.project(&project.folder);
        layers.iter_mut().flatten().for_each(|layer| layer.fence = Some(project.folder.clone()));
        let was_expected = project.expects_change.take();
        if self.setup.trust || layers.as_ref().is_ok_and(Vec::is_empty) {
            project.refused.take();
            return Ok((layers?, true));
        }

        let hash =
            self.project_hash().unwrap_or_else(|error| format!("{error} {}", fastrand::u64(..)));
        let (key, grants) =
            (places.workspace.to_string_lossy().into_owned(), Grants::path(&places.wrench_home));
        let current = project.trusted.borrow().clone();
        let stored =
            state::load::<Grants>(&grants).ok().and_then(|mut it| it.workspaces.remove(&key));
        if let Some(grant) =
            current.iter().map(|(grant, _)| grant).chain(&stored).find(|grant| grant.hash == hash)
        {
            project.refused.take();
            return Ok((
                project.trusted.borrow_mut().insert((grant.clone(), layers?)).1.clone(),
                true,
            ));
        }

        let is_interactive = self.shared.runtime.frontend.is_interactive();
        let is_new = project.refused.replace(Some(hash.clone())) != Some(hash.clone());
        let mut problem = layers.as_ref().err().map(|error| format!(" ({error})"));
        if let (Ok(layers), true) =
            (layers, is_new && (is_interactive || current.is_some() || was_expected))
        {
            let asks: BTreeSet<String> =
                self.survey(before, &layers).await.asks.into_iter().collect();
            let granted = current.as_ref().map(|(grant, _)| grant.asks.clone());
            let is_covered =
                was_expected || granted.as_ref().is_some_and(|granted| asks.is_subset(granted));
            if is_covered || self.ask_trust(&asks, granted.as_ref(), stored.is_some()).await {
                // What was approved is what was shown; a save during the question is looked at again.
                if self.project_hash().as_ref() != Ok(&hash) {
                    return Box::pin(self.project_layers(reader, before)).await;
                }
                let grant = Grant {
                    hash,
                    asks: asks.into_iter().chain(granted.into_iter().flatten()).collect(),
                };
                state::update(&grants, |grants: &mut Grants| {
                    grants.workspaces.insert(key, grant.clone());
                    Ok(())
                })?;
                project.refused.take();
                project.trusted.replace(Some((grant, layers.clone())));
                return Ok((layers, true));
            }
            problem = None;
        }
        if current.is_none() {
            reader.faults.truncate(faults);
        }
        if is_new {
            let what = if current.is_some() {
                "wants more than it was granted, so the change is not loaded"
            } else {
                "is not trusted, so it is skipped"
            };
            let text = format!(
                "{} {what}{}; answer in the REPL, or pass --trust",
                self.project_name(),
                problem.unwrap_or_default()
            );
            self.shared.runtime.kernel.notify(Level::Warning, text);
        }
        Ok((current.map(|(_, layers)| layers).unwrap_or_default(), false))
    }

    /// Of all that trust is about: the code and TOML under `.wrench/`, and `.mcp.json` if there is one.
    fn project_hash(&self) -> Result<String> {
        let Project { folder, .. } = &self.project;
        let own = folder.exists().then(|| tree_hash(folder, is_code)).transpose()?;
        let servers = Root::Folder(self.setup.places.workspace.clone()).read(MCP_JSON)?;
        Ok(own
            .into_iter()
            .chain(servers.map(|bytes| text::sha256(&bytes)))
            .collect::<Vec<_>>()
            .join("+"))
    }

    pub fn project_name(&self) -> String {
        let parts = [self.project.folder.clone(), self.setup.places.workspace.join(MCP_JSON)];
        parts
            .iter()
            .filter(|path| path.exists())
            .map(|path| path.to_string_lossy())
            .collect::<Vec<_>>()
            .join(" with ")
    }

    async fn ask_trust(
        &self,
        asks: &BTreeSet<String>,
        granted: Option<&BTreeSet<String>>,
        was_trusted: bool,
    ) -> bool {
        let files = self
            .project
            .code()
            .into_iter()
            .filter(|_| granted.is_none())
            .map(|path| format!("loads .wrench/{}", path.display()));
        let new = asks.iter().filter(|ask| granted.is_none_or(|granted| !granted.contains(*ask)));
        let reason = match (granted, was_trusted) {
            (Some(_), _) => "it now wants more",
            (None, true) => "it has changed since you trusted it",
            (None, false) => "it has plugins or settings of its own",
        };
        let approval = Approval {
            kind: "trust",
            subject: String::new(),
            title: format!("trust {}", self.project_name()),
            detail: files.chain(new.cloned()).collect::<Vec<_>>().join("\n"),
            reason: Some(reason.to_owned()),
            plugin: "wrench".into(),
            authority: Authority::PromptOnly,
        };
        self.shared.runtime.approve(approval).await.is_ok()
    }
}
