//! Changes to rows that plugins ask for: switching, attaching, detaching and keeping.

use std::{path::PathBuf, rc::Rc};

use super::{Composer, patch::check_name, testing};
use crate::{
    agent::{Agent, Approval, Authority},
    files::DirEntryRef,
    host::{Attachment, Blueprint, Claim, Claims, Manager, Plugin, Switch},
    kernel::{Audience, Effect, Mount, Result, State, Task, bail, detached, error, text},
    sandbox::{PermissionMode, Power},
    script::{Limits, Source},
};

const MAX_SOURCE: usize = 256 << 10;
const MAX_ATTACHED: usize = 100;

pub(super) struct Attached {
    pub attachment: Attachment,
    agent: Rc<str>,
    /// The rights that the user has agreed to under this name.
    granted: Vec<String>,
    claims: Rc<Claims>,
    /// Unmounts it when its session ends.
    tie: Effect,
}

impl Manager for Composer {
    fn provenance(&self, id: &str) -> Option<(String, String)> {
        let of_files = self
            .tried
            .borrow()
            .get(id)
            .map(|tried| (tried.spec.layer().to_owned(), tried.spec.path.clone()));
        of_files.or_else(|| Some(("session".to_owned(), format!("{id}.luau"))))
    }

    fn switch(self: Rc<Self>, id: String, switch: Switch) -> Task<Result<()>> {
        Box::pin(detached(async move {
            if !self.tried.borrow().contains_key(id.as_str()) {
                bail!(Invalid, "`{id}` is attached to a session; attach it again, or detach it");
            }
            if switch != Switch::Reload {
                self.disabled.borrow_mut().insert(id.clone(), switch == Switch::Disable);
            }
            self.reconcile((switch == Switch::Reload).then_some(&id)).await
        }))
    }

    fn attach(self: Rc<Self>, agent: Rc<Agent>, attachment: Attachment) -> Task<Result<()>> {
        Box::pin(async move {
            let claims = self.claims_of(&agent, &attachment.name);
            let (plugin, granted) = self.vet(&agent, &attachment, &claims).await?;
            loop {
                claims.take_refused();
                let mounting = self.clone().mount(
                    agent.clone(),
                    attachment.clone(),
                    plugin.clone(),
                    granted.clone(),
                    claims.clone(),
                );
                let composer = self.clone();
                let name = attachment.name.clone();
                let outcome = detached(async move {
                    let outcome = mounting.await;
                    composer.restore_fallback_row(&name).await;
                    outcome
                });
                match (outcome.await, claims.take_refused()) {
                    (Err(_), Some(claim)) => self.ask_to_take(&attachment, &claim, &claims).await?,
                    (outcome, _) => return outcome,
                }
            }
        })
    }

    fn detach(self: Rc<Self>, agent: Rc<Agent>, name: String) -> Task<Result<()>> {
        Box::pin(detached(async move {
            self.own(&agent, &name)?;
            self.unmount(&name).await;
            self.restore_fallback_row(&name).await;
            Ok(())
        }))
    }

    fn keep(
        self: Rc<Self>,
        agent: Rc<Agent>,
        name: String,
        in_project: bool,
    ) -> Task<Result<String>> {
        Box::pin(async move {
            let attachment = self.own(&agent, &name)?;
            let folder =
                if in_project { &self.project.folder } else { &self.setup.places.wrench_home }
                    .join("plugins");
            if in_project && self.skips_project() || self.setup.safe {
                bail!(
                    Denied,
                    "{} is not in use in this run, so a plugin kept there would not load",
                    folder.display()
                );
            }
            let test = attachment.test.map(|test| (folder.join(format!("{name}.test.luau")), test));
            let files: Vec<_> = [(folder.join(format!("{name}.luau")), attachment.source)]
                .into_iter()
                .chain(test)
                .collect();
            self.ask_to_keep(&agent, &name, &files).await?;
            detached(async move { self.save(&name, &files, in_project).await }).await
        })
    }

    fn attached(&self, agent: &Agent) -> Vec<Attachment> {
        self.attached
            .borrow()
            .iter()
            .filter(|it| it.agent == agent.id)
            .map(|it| it.attachment.clone())
            .collect()
    }
}

impl Composer {
    fn own(&self, agent: &Agent, name: &str) -> Result<Attachment> {
        let own = Manager::attached(self, agent);
        let unknown = || {
            error!(
                NotFound,
                "this session has attached no plugin `{name}`{}",
                text::suggest(name, own.iter().map(|it| &it.name))
            )
        };
        own.iter().find(|it| it.name == name).cloned().ok_or_else(unknown)
    }

    /// What has been approved for the plugin of that name, in this session.
    fn claims_of(&self, agent: &Agent, name: &str) -> Rc<Claims> {
        let attached = self.attached.borrow();
        let earlier = attached.iter().find(|it| it.agent == agent.id && it.attachment.name == name);
        earlier.map(|it| it.claims.clone()).unwrap_or_default()
    }

    async fn ask_to_take(
        &self,
        attachment: &Attachment,
        claim: &Claim,
        claims: &Claims,
    ) -> Result<()> {
        let approval = Approval {
            kind: "plugin",
            subject: attachment.name.clone(),
            title: format!("attach the plugin `{}`", attachment.name),
            detail: attachment.source.clone(),
            reason: Some(format!(
                "it replaces the {} `{}` of `{}`",
                claim.noun, claim.name, claim.holder
            )),
            plugin: attachment.name.as_str().into(),
            authority: Authority::Flag,
        };
        self.shared.runtime.approve(approval).await?;
        claims.approve(claim);
        Ok(())
    }

    /// The claim to the id of a fallback row, if one has that id. A row that is required stays.
    fn row_claim(&self, name: &str) -> Option<Claim> {
        let tried = self.tried.borrow();
        let spec = &tried.get(name)?.spec;
        let is_required = self.shared.runtime.kernel.row(name)?.required.get();
        (spec.fallback && !is_required).then(|| Claim {
            noun: "row",
            name: name.to_owned(),
            holder: spec.layer().to_owned(),
        })
    }

    /// Mounts the fallback row that an attached plugin had displaced, once that is gone.
    async fn restore_fallback_row(&self, name: &str) {
        let kernel = &self.shared.runtime.kernel;
        let is_wanted =
            self.composition.borrow().rows.iter().any(|row| *row.id == *name && row.fallback);
        if is_wanted
            && self.started.get()
            && kernel.row(name).is_none()
            && let Err(error) = self.reconcile(None).await
        {
            kernel.report(name, error);
        }
    }

    fn require_free_name(&self, agent: &Agent, name: &str) -> Result<()> {
        if self.shared.runtime.kernel.row(name).is_some() && self.own(agent, name).is_err() {
            bail!(
                Exists,
                "`{name}` is a plugin that this session did not attach; choose another name"
            );
        }
        Ok(())
    }

    /// Everything that comes before mounting. Returns the plugin and all rights granted so far.
    async fn vet(
        &self,
        agent: &Rc<Agent>,
        attachment: &Attachment,
        claims: &Rc<Claims>,
    ) -> Result<(Rc<Plugin>, Vec<String>)> {
        let Attachment { name, source, test } = attachment;
        check_name(name)?;
        let row_claim = self.row_claim(name);
        if row_claim.is_none() {
            self.require_free_name(agent, name)?;
        }
        if source.len() + test.as_ref().map_or(0, String::len) > MAX_SOURCE
            || self.attached.borrow().len() >= MAX_ATTACHED
        {
            bail!(Limit, "at most {MAX_ATTACHED} plugins of 256 KB each can be attached");
        }
        let blueprint = Blueprint {
            id: name.as_str().into(),
            source: Source::inline(&format!("{name}.luau"), source),
            config: serde_json::json!({}),
            base: self.setup.places.workspace.clone(),
            limits: Limits::default(),
            data: format!("{name}@{}", agent.id),
            is_users_config: false,
            fallback: false,
            bundle: Default::default(),
            claims: Some(claims.clone()),
        };
        let plugin = Plugin::load(&self.shared, blueprint).await?;
        if let Some(test) = test.as_ref().filter(|test| !test.trim().is_empty()) {
            testing::vet(self, attachment, test, Manager::attached(self, agent)).await?;
        }

        let mut granted = self
            .attached
            .borrow()
            .iter()
            .find(|it| it.attachment.name == *name)
            .map_or(Vec::new(), |it| it.granted.clone());
        let rights = plugin.rights().declared.items();
        if rights.iter().any(|right| !granted.contains(right)) {
            let exceeds = self.shared.runtime.sandbox.exceeds(plugin.rights(), agent.permissions());
            let approval = Approval {
                kind: "plugin",
                subject: name.clone(),
                title: format!("attach the plugin `{name}`"),
                detail: source.clone(),
                reason: Some(format!("it asks for: {}", rights.join(", "))),
                plugin: name.as_str().into(),
                authority: if exceeds { Authority::PromptOnly } else { Authority::Flag },
            };
            self.shared.runtime.approve(approval).await?;
            granted.extend(rights);
        }
        if let Some(claim) = row_claim {
            self.ask_to_take(attachment, &claim, claims).await?;
        }
        Ok((plugin, granted))
    }

    async fn mount(
        self: Rc<Self>,
        agent: Rc<Agent>,
        attachment: Attachment,
        plugin: Rc<Plugin>,
        granted: Vec<String>,
        claims: Rc<Claims>,
    ) -> Result<()> {
        let agent = &agent;
        let (kernel, name) = (&self.shared.runtime.kernel, attachment.name.clone());
        let _turn = self.known.lock().await;
        if self.row_claim(&name).is_some_and(|claim| claims.is_approved(&claim)) {
            self.tried.borrow_mut().remove(name.as_str());
            self.remove_row(&name).await;
        }
        self.require_free_name(agent, &name)?;
        agent.scope.require_open()?;
        let previous = kernel.row(&name).and_then(|row| row.program::<Plugin>());
        let Err(error) = self.swap(agent, plugin).await else {
            let (composer, own) = (Rc::downgrade(&self), name.clone());
            let tie = agent.scope.slow_effect("", async move {
                if let Some(composer) = composer.upgrade() {
                    composer.unmount(&own).await;
                    composer.restore_fallback_row(&own).await;
                }
            })?;
            self.forget(&name);
            self.attached.borrow_mut().push(Attached {
                attachment,
                agent: agent.id.clone(),
                granted,
                claims,
                tie,
            });
            return Ok(());
        };
        let is_restored = kernel.row(&name).is_some_and(|row| row.is_active());
        match previous {
            Some(previous) if !is_restored => drop(self.swap(agent, previous).await),
            Some(_) => {}
            None => self.remove_row(&name).await,
        }
        Err(error)
    }

    async fn swap(&self, agent: &Agent, plugin: Rc<Plugin>) -> Result<()> {
        let (kernel, id) = (&self.shared.runtime.kernel, plugin.blueprint.id.clone());
        let audience = Some(Audience { agent: agent.id.clone(), subagents: true });
        let queue = kernel.queue().await;
        let required = plugin.rights().has(Power::Guard)
            || kernel.row(&id).is_some_and(|row| row.required.get());
        queue.mount(Mount { id: id.clone(), program: Some(Ok(plugin)), required, audience }).await;
        queue.settle().await;
        let row = kernel.row(&id).ok_or_else(|| error!(Gone, "`{id}` was unloaded meanwhile"))?;
        row.required
            .set(row.program::<Plugin>().is_some_and(|plugin| plugin.rights().has(Power::Guard)));
        match (kernel.state(&row), row.reload_error.take()) {
            (State::Failed(error), _) | (_, Some(error)) => Err(error),
            (State::Pending(services), _) => {
                bail!(
                    NotFound,
                    "it would be {}, which nothing provides",
                    self.waiting_for(&services)
                )
            }
            _ => Ok(()),
        }
    }

    fn forget(&self, name: &str) {
        self.attached
            .borrow_mut()
            .extract_if(.., |it| it.attachment.name == name)
            .for_each(|it| it.tie.forget());
    }

    async fn remove_row(&self, name: &str) {
        let queue = self.shared.runtime.kernel.queue().await;
        queue.unmount(name).await;
        queue.settle().await;
    }

    async fn unmount(&self, name: &str) {
        self.forget(name);
        self.remove_row(name).await;
    }

    async fn ask_to_keep(
        &self,
        agent: &Agent,
        name: &str,
        files: &[(PathBuf, String)],
    ) -> Result<()> {
        let change = |(path, text): &(PathBuf, String)| {
            format!(
                "--- {}\n{}",
                path.display(),
                text::diff(&std::fs::read_to_string(path).unwrap_or_default(), text)
            )
        };
        let plugin = self.shared.runtime.kernel.row(name).and_then(|row| row.program::<Plugin>());
        let rights = plugin.map_or(Vec::new(), |plugin| plugin.rights().declared.items());
        let rights = if rights.is_empty() { "no rights".to_owned() } else { rights.join(", ") };
        let approval = Approval {
            kind: "write",
            subject: name.to_owned(),
            title: format!("keep the plugin `{name}`"),
            detail: files.iter().map(change).collect(),
            reason: Some(format!("it will load at every start, with: {rights}")),
            plugin: name.into(),
            authority: if agent.permissions() == PermissionMode::Full {
                Authority::Flag
            } else {
                Authority::PromptOnly
            },
        };
        self.shared.runtime.approve(approval).await.map(drop)
    }

    async fn save(
        &self,
        name: &str,
        files: &[(PathBuf, String)],
        in_project: bool,
    ) -> Result<String> {
        // Whatever else is new in the project is judged first, so that only this change is let in.
        self.reconcile(None).await?;
        let (file_mode, folder_mode) = if in_project { (0o666, 0o777) } else { (0o600, 0o700) };
        for (path, text) in files {
            DirEntryRef::make(path, folder_mode)?.replace(text.as_bytes(), file_mode, false)?;
        }
        self.unmount(name).await;
        self.project.expects_change.set(in_project && !self.skips_project());
        self.reconcile(None).await?;
        Ok(files.first().map(|(path, _)| path.display().to_string()).unwrap_or_default())
    }
}
