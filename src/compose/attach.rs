//! Changes to rows that plugins ask for: switching, attaching, detaching and keeping.

use std::{path::PathBuf, rc::Rc};

use super::{Composer, patch::check_name, testing};
use crate::{
    agent::{Agent, Approval, Authority},
    host::{Attachment, Blueprint, Manager, Plugin, Switch},
    kernel::{Audience, Effect, Mount, Result, State, Task, bail, detached, error, text},
    sandbox::{Mode, Power, files::Slot},
    script::{Limits, Source},
};

const MAX_SOURCE: usize = 256 << 10;
const MAX_ATTACHED: usize = 100;

pub(super) struct Attached {
    pub attachment: Attachment,
    agent: Rc<str>,
    /// The rights that the user has agreed to under this name.
    granted: Vec<String>,
    /// Unmounts it when its session ends.
    tie: Effect,
}

impl Manager for Composer {
    fn provenance(&self, id: &str) -> Option<(String, String)> {
        let of_files =
            self.tried.borrow().get(id).map(|tried| (tried.spec.layer().to_owned(), tried.spec.path.clone()));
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
            let (plugin, granted) = self.vet(&agent, &attachment).await?;
            detached(async move { self.mount(&agent, attachment, plugin, granted).await }).await
        })
    }

    fn detach(self: Rc<Self>, agent: Rc<Agent>, name: String) -> Task<Result<()>> {
        Box::pin(detached(async move {
            self.own(&agent, &name)?;
            self.unmount(&name).await;
            Ok(())
        }))
    }

    fn keep(self: Rc<Self>, agent: Rc<Agent>, name: String, in_project: bool) -> Task<Result<String>> {
        Box::pin(async move {
            let attachment = self.own(&agent, &name)?;
            let folder = if in_project { &self.project.folder } else { &self.setup.places.wrench_home }
                .join("plugins");
            if in_project && self.skips_project() || self.setup.safe {
                bail!(
                    Denied,
                    "{} is not in use in this run, so a plugin kept there would not load",
                    folder.display()
                );
            }
            let test = attachment.test.map(|test| (folder.join(format!("{name}.test.luau")), test));
            let files: Vec<_> =
                [(folder.join(format!("{name}.luau")), attachment.source)].into_iter().chain(test).collect();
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

    fn require_free_name(&self, agent: &Agent, name: &str) -> Result<()> {
        if self.shared.runtime.kernel.row(name).is_some() && self.own(agent, name).is_err() {
            bail!(Exists, "`{name}` is a plugin that this session did not attach; choose another name");
        }
        Ok(())
    }

    /// Everything that comes before mounting. Returns the plugin and all rights granted so far.
    async fn vet(&self, agent: &Rc<Agent>, attachment: &Attachment) -> Result<(Rc<Plugin>, Vec<String>)> {
        let Attachment { name, source, test } = attachment;
        check_name(name)?;
        self.require_free_name(agent, name)?;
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
                authority: if exceeds { Authority::Person } else { Authority::Flag },
            };
            self.shared.runtime.approve(approval).await?;
            granted.extend(rights);
        }
        Ok((plugin, granted))
    }

    async fn mount(
        self: Rc<Self>,
        agent: &Rc<Agent>,
        attachment: Attachment,
        plugin: Rc<Plugin>,
        granted: Vec<String>,
    ) -> Result<()> {
        let (kernel, name) = (&self.shared.runtime.kernel, attachment.name.clone());
        let _turn = self.known.lock().await;
        self.require_free_name(agent, &name)?;
        agent.scope.require_open()?;
        let previous = kernel.row(&name).and_then(|row| row.program::<Plugin>());
        let Err(error) = self.swap(agent, plugin).await else {
            let (composer, own) = (Rc::downgrade(&self), name.clone());
            let tie = agent.scope.slow_effect("", async move {
                if let Some(composer) = composer.upgrade() {
                    composer.unmount(&own).await;
                }
            })?;
            self.forget(&name);
            self.attached.borrow_mut().push(Attached { attachment, agent: agent.id.clone(), granted, tie });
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
        let required =
            plugin.rights().has(Power::Guard) || kernel.row(&id).is_some_and(|row| row.required.get());
        queue.mount(Mount { id: id.clone(), program: Some(Ok(plugin)), required, audience }).await;
        queue.settle().await;
        let row = kernel.row(&id).ok_or_else(|| error!(Gone, "`{id}` was unloaded meanwhile"))?;
        row.required.set(row.program::<Plugin>().is_some_and(|plugin| plugin.rights().has(Power::Guard)));
        match (kernel.state(&row), row.reload_error.take()) {
            (State::Failed(error), _) | (_, Some(error)) => Err(error),
            (State::Pending(services), _) => {
                bail!(NotFound, "it would be {}, which nothing provides", self.waiting_for(&services))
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

    async fn ask_to_keep(&self, agent: &Agent, name: &str, files: &[(PathBuf, String)]) -> Result<()> {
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
            authority: if agent.permissions() == Mode::Full { Authority::Flag } else { Authority::Person },
        };
        self.shared.runtime.approve(approval).await.map(drop)
    }

    async fn save(&self, name: &str, files: &[(PathBuf, String)], in_project: bool) -> Result<String> {
        // Whatever else is new in the project is judged first, so that only this change is let in.
        self.reconcile(None).await?;
        let (file_mode, folder_mode) = if in_project { (0o666, 0o777) } else { (0o600, 0o700) };
        for (path, text) in files {
            Slot::make(path, folder_mode)?.replace(text.as_bytes(), file_mode, false)?;
        }
        self.unmount(name).await;
        self.project.expects_change.set(in_project && !self.skips_project());
        self.reconcile(None).await?;
        Ok(files.first().map(|(path, _)| path.display().to_string()).unwrap_or_default())
    }
}
