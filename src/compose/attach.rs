//! Plugins that are attached to one session: checked, tested and approved before they are mounted.

use std::{cell::RefCell, path::PathBuf, rc::Rc};

use super::{Setup, patch::check_name, rows::Rows, setup::Jail, status::waiting_for};
use crate::{
    agent::{Agent, Approval, ApprovalKind, Authority, approver},
    app::{App, Attachment},
    host::{Blueprint, BundleOptions, Claim, Claims, Plugin},
    kernel::{Audience, Effect, Kernel, Mount, Result, State, Task, bail, detached, error, text},
    sandbox::Power,
    script::{Limits, Source},
};

const MAX_SOURCE: usize = 256 << 10;
const MAX_ATTACHED: usize = 100;

/// A test that came with attached source, and the Wrench to run it in.
pub struct AttachedTest {
    pub setup: Setup,
    pub file: String,
    pub test: String,
    pub plugins: Vec<Attachment>,
}

pub type TestRunner = fn(AttachedTest) -> Task<Result<()>>;

/// Source that may be mounted.
#[derive(Clone)]
struct Vetted {
    attachment: Attachment,
    agent: Rc<Agent>,
    plugin: Rc<Plugin>,
    /// The rights that the user has agreed to under this name.
    granted: Vec<String>,
    claims: Rc<Claims>,
}

struct Attached {
    vetted: Vetted,
    /// Unmounts it when its session ends.
    tie: Effect,
}

pub struct Attachments {
    app: Rc<App>,
    setup: Rc<Setup>,
    rows: Rc<Rows>,
    run_test: TestRunner,
    attached: RefCell<Vec<Attached>>,
}

impl Attachments {
    pub fn new(
        app: &Rc<App>,
        setup: &Rc<Setup>,
        rows: &Rc<Rows>,
        run_test: TestRunner,
    ) -> Rc<Self> {
        Rc::new(Self {
            app: app.clone(),
            setup: setup.clone(),
            rows: rows.clone(),
            run_test,
            attached: RefCell::default(),
        })
    }

    fn kernel(&self) -> &Rc<Kernel> {
        &self.app.runtime.kernel
    }

    fn of(&self, agent: &Agent) -> Vec<Vetted> {
        let attached = self.attached.borrow();
        attached.iter().map(|it| &it.vetted).filter(|it| it.agent.id == agent.id).cloned().collect()
    }

    fn find(&self, agent: &Agent, name: &str) -> Option<Vetted> {
        self.of(agent).into_iter().find(|it| it.attachment.name == name)
    }

    pub fn list(&self, agent: &Agent) -> Vec<Attachment> {
        self.of(agent).into_iter().map(|it| it.attachment).collect()
    }

    pub fn get(&self, agent: &Agent, name: &str) -> Result<Attachment> {
        self.find(agent, name).map(|it| it.attachment).ok_or_else(|| {
            let advice = text::suggest(name, self.list(agent).into_iter().map(|it| it.name));
            error!(NotFound, "this session has attached no plugin `{name}`{advice}")
        })
    }

    pub async fn attach(self: Rc<Self>, agent: Rc<Agent>, attachment: Attachment) -> Result<()> {
        let vetted = self.vet(agent, attachment).await?;
        // Each round either mounts it, or gets one more of the names that it takes approved.
        loop {
            vetted.claims.take_refused();
            let outcome = detached(self.clone().mount_or_restore(vetted.clone())).await;
            match (outcome, vetted.claims.take_refused()) {
                (Err(_), Some(claim)) => self.ask_to_take(&vetted, &claim).await?,
                (outcome, _) => return outcome,
            }
        }
    }

    pub async fn detach(&self, name: &str) {
        self.unmount(name).await;
        self.restore_fallback_row(name).await;
    }

    async fn vet(&self, agent: Rc<Agent>, attachment: Attachment) -> Result<Vetted> {
        let Attachment { name, source, test } = &attachment;
        check_name(name)?;
        let row_claim = self.row_claim(name);
        if row_claim.is_none() {
            self.require_free_name(&agent, name)?;
        }
        let size = source.len() + test.as_ref().map_or(0, String::len);
        if size > MAX_SOURCE || self.attached.borrow().len() >= MAX_ATTACHED {
            bail!(Limit, "at most {MAX_ATTACHED} plugins of 256 KB each can be attached");
        }
        let earlier = self.find(&agent, name);
        let claims = earlier.as_ref().map(|it| it.claims.clone()).unwrap_or_default();
        let blueprint = Blueprint {
            id: name.as_str().into(),
            source: Source::inline(&format!("{name}.luau"), source),
            config: serde_json::json!({}),
            earlier_configs: Vec::new(),
            base: self.setup.places.workspace.clone(),
            limits: Limits::default(),
            data: format!("{name}@{}", agent.id),
            is_users_config: false,
            fallback: false,
            bundle: BundleOptions::default(),
            claims: Some(claims.clone()),
        };
        let plugin = Plugin::load(&self.app, blueprint, None).await?;
        self.test(&agent, &attachment).await?;

        let granted = earlier.map(|it| it.granted).unwrap_or_default();
        let mut vetted = Vetted { attachment, agent, plugin, granted, claims };
        self.ask_for_rights(&mut vetted).await?;
        if let Some(claim) = row_claim {
            self.ask_to_take(&vetted, &claim).await?;
        }
        Ok(vetted)
    }

    async fn test(&self, agent: &Agent, attachment: &Attachment) -> Result<()> {
        let Some(test) = attachment.test.clone().filter(|test| !test.trim().is_empty()) else {
            return Ok(());
        };
        if self.setup.jail.is_some() {
            bail!(Limit, "a test of attached source cannot itself attach with a test");
        }
        let mut plugins = self.list(agent);
        plugins.retain(|other| other.name != attachment.name);
        plugins.push(attachment.clone());
        // Each test fills in its own folder.
        let jail =
            Jail { folder: PathBuf::new(), secrets: self.app.runtime.sandbox.secrets().to_vec() };
        let setup = Setup {
            plugins: Vec::new(),
            patches: Vec::new(),
            profile: "repl".into(),
            jail: Some(jail),
            ..Setup::clone(&self.setup)
        };
        let file = format!("{}.test.luau", attachment.name);
        (self.run_test)(AttachedTest { setup, file, test, plugins }).await
    }

    async fn ask(
        &self,
        attachment: &Attachment,
        reason: String,
        authority: Authority,
    ) -> Result<()> {
        let name = &attachment.name;
        let approval = Approval {
            kind: ApprovalKind::Plugin,
            subject: name.clone(),
            title: format!("attach the plugin `{name}`"),
            detail: attachment.source.clone(),
            reason: Some(reason),
            plugin: name.as_str().into(),
            authority,
            prefix: None,
        };
        approver::approve(&self.app.runtime, approval).await.map(drop)
    }

    async fn ask_for_rights(&self, vetted: &mut Vetted) -> Result<()> {
        let rights = vetted.plugin.rights();
        let wanted = rights.declared.items();
        if wanted.iter().all(|right| vetted.granted.contains(right)) {
            return Ok(());
        }
        let exceeds = self.app.runtime.sandbox.exceeds(rights, vetted.agent.access.permissions());
        // Whoever has the keys can speak for the user, in any permission mode.
        let takes_keys = rights.declared.input && !vetted.granted.iter().any(|it| it == "input");
        let authority = match (takes_keys, exceeds) {
            (true, _) => Authority::PromptInAnyMode,
            (false, true) => Authority::PromptOnly,
            (false, false) => Authority::Flag,
        };
        let warning =
            if takes_keys { ". With input, it sees and changes what you type" } else { "" };
        let reason = format!("it asks for: {}{warning}", wanted.join(", "));
        self.ask(&vetted.attachment, reason, authority).await?;
        vetted.granted.extend(wanted);
        Ok(())
    }

    async fn ask_to_take(&self, vetted: &Vetted, claim: &Claim) -> Result<()> {
        let reason =
            format!("it replaces the {} `{}` of `{}`", claim.noun, claim.name, claim.holder);
        self.ask(&vetted.attachment, reason, Authority::Flag).await?;
        vetted.claims.approve(claim);
        Ok(())
    }

    /// The claim to the id of a fallback row, if one has that id. A row that is required stays.
    fn row_claim(&self, name: &str) -> Option<Claim> {
        let spec = self.rows.spec(name)?;
        let is_required = self.kernel().row(name)?.required.get();
        let claim = Claim { noun: "row", name: name.to_owned(), holder: spec.layer().to_owned() };
        (spec.fallback && !is_required).then_some(claim)
    }

    fn require_free_name(&self, agent: &Agent, name: &str) -> Result<()> {
        if self.kernel().row(name).is_some() && self.find(agent, name).is_none() {
            bail!(
                Exists,
                "`{name}` is a plugin that this session did not attach; choose another name"
            );
        }
        Ok(())
    }

    async fn mount_or_restore(self: Rc<Self>, vetted: Vetted) -> Result<()> {
        let name = vetted.attachment.name.clone();
        let outcome = self.mount(vetted).await;
        self.restore_fallback_row(&name).await;
        outcome
    }

    /// If it fails, the version that was attached before stays.
    async fn mount(self: &Rc<Self>, vetted: Vetted) -> Result<()> {
        let name = vetted.attachment.name.clone();
        let agent = &vetted.agent;
        let _lock = self.rows.lock().await;
        agent.scope.require_open()?;
        if self.row_claim(&name).is_some_and(|claim| vetted.claims.is_approved(&claim)) {
            self.remove_row(&name).await;
        }
        self.require_free_name(agent, &name)?;
        self.rows.reserve(&name);
        let previous = self.find(agent, &name);
        if let Err(error) = self.swap(agent, vetted.plugin.clone()).await {
            let is_restored = self.kernel().row(&name).is_some_and(|row| row.is_active());
            match previous {
                Some(_) if is_restored => {}
                Some(previous) => drop(self.swap(agent, previous.plugin).await),
                None => self.unmount(&name).await,
            }
            return Err(error);
        }
        let this = Rc::downgrade(self);
        let own_name = name.clone();
        let tie = agent.scope.slow_effect("", async move {
            if let Some(this) = this.upgrade() {
                this.detach(&own_name).await;
            }
        })?;
        self.forget(&name);
        self.attached.borrow_mut().push(Attached { vetted, tie });
        Ok(())
    }

    async fn swap(&self, agent: &Agent, plugin: Rc<Plugin>) -> Result<()> {
        let kernel = self.kernel();
        let id = plugin.blueprint.id.clone();
        let audience = Some(Audience { agent: agent.id.clone(), subagents: true });
        let queue = kernel.queue().await;
        let was_required = kernel.row(&id).is_some_and(|row| row.required.get());
        let required = plugin.rights().has(Power::Guard) || was_required;
        queue.mount(Mount { id: id.clone(), program: Some(Ok(plugin)), required, audience }).await;
        queue.settle().await;
        let row = kernel.row(&id).ok_or_else(|| error!(Gone, "`{id}` was unloaded meanwhile"))?;
        row.required.set(row.program::<Plugin>().is_some_and(|it| it.rights().has(Power::Guard)));
        match (kernel.state(&row), row.reload_error.take()) {
            (State::Failed(error), _) | (_, Some(error)) => Err(error),
            (State::Pending(services), _) => {
                bail!(
                    NotFound,
                    "it would be {}, which nothing provides",
                    waiting_for(kernel, &services)
                )
            }
            _ => Ok(()),
        }
    }

    fn forget(&self, name: &str) {
        let mut attached = self.attached.borrow_mut();
        for old in attached.extract_if(.., |it| it.vetted.attachment.name == name) {
            old.tie.forget();
        }
    }

    async fn remove_row(&self, name: &str) {
        let queue = self.kernel().queue().await;
        queue.unmount(name).await;
        queue.settle().await;
    }

    pub async fn unmount(&self, name: &str) {
        self.forget(name);
        self.remove_row(name).await;
        self.rows.release(name);
    }

    /// Mounts the fallback row that an attached plugin had displaced, once that is gone.
    async fn restore_fallback_row(&self, name: &str) {
        let is_wanted =
            self.rows.configuration.composition().rows.iter().any(|row| *row.id == *name);
        if is_wanted
            && self.rows.is_running()
            && self.kernel().row(name).is_none()
            && let Err(error) = self.rows.reconcile(None).await
        {
            self.kernel().report(name, error);
        }
    }
}
