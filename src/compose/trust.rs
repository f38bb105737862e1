//! Whether a workspace's `.wrench/` and `.mcp.json` may run.
//!
//! Trust is in one version of those files, told by their hash. A version that is not trusted is let in:
//!
//! 1. unasked, if an earlier version is trusted in this run and the new one wants nothing more;
//! 2. unasked, if the user has just agreed to the change, by keeping a plugin there;
//! 3. otherwise only if the user, shown what it wants, says yes. They are asked once for each version.
//!
//! Until then the version that was last trusted in this run goes on, or the project is skipped.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
    path::{Path, PathBuf},
    rc::Rc,
};

use super::{
    Setup,
    composition::{Composition, Layer},
    grants::{Grant, Grants},
    layers::Reader,
    loader::Loader,
    location::is_lua,
    lock::{tree, tree_hash},
    mcp_json::MCP_JSON,
    survey::survey,
};
use crate::{
    agent::{Approval, ApprovalKind, Authority, Runtime, approver},
    files,
    kernel::{Error, Level, Result, text},
    script::Root,
};

/// The project's layers that may be used.
pub enum ProjectLayers {
    /// They are what the files say now.
    Current(Vec<Layer>),
    /// The files have changed and are not trusted, so the rows must not be read afresh.
    Held(Vec<Layer>),
}

#[derive(Clone)]
struct Trusted {
    grant: Grant,
    layers: Vec<Layer>,
}

pub struct Project {
    /// Its real path at the start, so that a link put in its place later leads nowhere.
    pub folder: PathBuf,
    setup: Rc<Setup>,
    runtime: Rc<Runtime>,
    loader: Loader,
    trusted: RefCell<Option<Trusted>>,
    /// The hash of the version that was last turned down.
    refused: RefCell<Option<String>>,
    expects_change: Cell<bool>,
}

fn is_code(path: &Path) -> bool {
    is_lua(path) || path.extension().is_some_and(|extension| extension == "toml")
}

impl Project {
    pub fn new(setup: &Rc<Setup>, runtime: &Rc<Runtime>, loader: &Loader) -> Result<Self> {
        Ok(Self {
            folder: files::resolve(&setup.places.project().join(".wrench"))?,
            setup: setup.clone(),
            runtime: runtime.clone(),
            loader: loader.clone(),
            trusted: RefCell::default(),
            refused: RefCell::default(),
            expects_change: Cell::default(),
        })
    }

    pub fn is_trusted(&self) -> bool {
        self.setup.trust || self.trusted.borrow().is_some()
    }

    pub fn is_skipped(&self) -> bool {
        self.refused.borrow().is_some()
    }

    /// The next change is one that the user has just agreed to.
    pub fn expect_change(&self) {
        self.expects_change.set(!self.is_skipped());
    }

    /// `before` is what the layers under the project's give.
    pub async fn layers(
        &self,
        reader: &mut Reader<'_>,
        before: &Composition,
    ) -> Result<ProjectLayers> {
        if self.setup.safe || self.folder == self.setup.places.wrench_home {
            return Ok(ProjectLayers::Current(Vec::new()));
        }
        let earlier_faults = reader.faults.len();
        let mut read = reader.project(&self.folder);
        for layer in read.iter_mut().flatten() {
            layer.fence = Some(self.folder.clone());
        }
        let was_expected = self.expects_change.take();
        if self.setup.trust || read.as_ref().is_ok_and(Vec::is_empty) {
            self.refused.take();
            return read.map(ProjectLayers::Current);
        }

        // Files that cannot be hashed match no grant.
        let hash = self.hash().unwrap_or_else(|error| format!("{error} {}", fastrand::u64(..)));
        if let Some(grant) = self.grant_for(&hash) {
            return Ok(self.admit(grant, read?));
        }
        let is_new = self.refused.replace(Some(hash.clone())).as_ref() != Some(&hash);
        if is_new {
            if let Ok(layers) = &read
                && let Some(asks) = self.agreed_asks(before, layers, was_expected).await
            {
                // What was approved is what was shown; a save during the question is looked at again.
                if self.hash().as_ref() != Ok(&hash) {
                    return Box::pin(self.layers(reader, before)).await;
                }
                let grant = Grant { hash, asks };
                self.grants().trust(self.setup.places.project(), grant.clone())?;
                return Ok(self.admit(grant, layers.clone()));
            }
            self.warn_of_refusal(read.as_ref().err());
        }
        let held = self.trusted.borrow().clone();
        if held.is_none() {
            reader.faults.truncate(earlier_faults);
        }
        Ok(ProjectLayers::Held(held.map(|it| it.layers).unwrap_or_default()))
    }

    fn grants(&self) -> Grants {
        Grants::new(&self.setup.places.wrench_home)
    }

    fn grant_for(&self, hash: &str) -> Option<Grant> {
        let in_this_run = self.trusted.borrow().as_ref().map(|it| it.grant.clone());
        let stored = self.grants().trust_in(self.setup.places.project());
        in_this_run.into_iter().chain(stored).find(|grant| grant.hash == hash)
    }

    fn admit(&self, grant: Grant, layers: Vec<Layer>) -> ProjectLayers {
        self.refused.take();
        self.trusted.replace(Some(Trusted { grant, layers: layers.clone() }));
        ProjectLayers::Current(layers)
    }

    /// All that the user has agreed to, if that covers these layers.
    async fn agreed_asks(
        &self,
        before: &Composition,
        layers: &[Layer],
        was_expected: bool,
    ) -> Option<BTreeSet<String>> {
        let granted = self.trusted.borrow().as_ref().map(|it| it.grant.asks.clone());
        if granted.is_none() && !was_expected && !self.runtime.frontend.is_interactive() {
            return None;
        }
        let mut asks: BTreeSet<String> =
            survey(&self.loader, before, layers).await.asks.into_iter().collect();
        let is_covered = was_expected || granted.as_ref().is_some_and(|it| asks.is_subset(it));
        if !is_covered {
            approver::approve(&self.runtime, self.question(&asks, granted.as_ref())).await.ok()?;
        }
        asks.extend(granted.unwrap_or_default());
        Some(asks)
    }

    fn question(&self, asks: &BTreeSet<String>, granted: Option<&BTreeSet<String>>) -> Approval {
        let lines: Vec<String> = match granted {
            Some(granted) => asks.difference(granted).cloned().collect(),
            None => {
                let code =
                    tree(&self.folder).unwrap_or_default().into_iter().filter(|it| is_code(it));
                let files = code.map(|path| format!("loads .wrench/{}", path.display()));
                files.chain(asks.iter().cloned()).collect()
            }
        };
        let reason = match (granted, self.grants().trust_in(self.setup.places.project())) {
            (Some(_), _) => "it now wants more",
            (None, Some(_)) => "it has changed since you trusted it",
            (None, None) => "it has plugins or settings of its own",
        };
        Approval {
            kind: ApprovalKind::Trust,
            subject: String::new(),
            title: format!("trust {}", self.name()),
            detail: lines.join("\n"),
            reason: Some(reason.to_owned()),
            plugin: "wrench".into(),
            authority: Authority::PromptOnly,
            prefix: None,
        }
    }

    fn warn_of_refusal(&self, fault: Option<&Error>) {
        let what = match *self.trusted.borrow() {
            Some(_) => "wants more than it was granted, so the change is not loaded",
            None => "is not trusted, so it is skipped",
        };
        let fault = fault.map(|error| format!(" ({error})")).unwrap_or_default();
        let text = format!("{} {what}{fault}; answer in the REPL, or pass --trust", self.name());
        self.runtime.kernel.notify(Level::Warning, text);
    }

    /// Of all that trust is about: the code and TOML under `.wrench/`, and `.mcp.json` if there is one.
    fn hash(&self) -> Result<String> {
        let mut hashes = Vec::new();
        if self.folder.exists() {
            hashes.push(tree_hash(&self.folder, is_code)?);
        }
        if let Some(servers) = Root::Folder(self.setup.places.project().clone()).read(MCP_JSON)? {
            hashes.push(text::sha256(&servers));
        }
        Ok(hashes.join("+"))
    }

    fn name(&self) -> String {
        let parts = [self.folder.clone(), self.setup.places.project().join(MCP_JSON)];
        let existing = parts.iter().filter(|path| path.exists());
        existing.map(|path| path.to_string_lossy()).collect::<Vec<_>>().join(" with ")
    }
}
