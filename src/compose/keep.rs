//! Saves an attached plugin as a file, once the user agrees.

use std::{path::PathBuf, rc::Rc};

use super::{Setup, attach::Attachments, rows::Rows};
use crate::{
    agent::{Agent, Approval, ApprovalKind, Authority, approver},
    app::KeepIn,
    files::DirEntryRef,
    host::Plugin,
    kernel::{Result, bail, detached, text},
    sandbox::PermissionMode,
};

struct File {
    path: PathBuf,
    text: String,
}

pub struct Keeper {
    pub setup: Rc<Setup>,
    pub rows: Rc<Rows>,
    pub attachments: Rc<Attachments>,
}

impl Keeper {
    /// Returns the plugin's path.
    pub async fn keep(self, agent: Rc<Agent>, name: String, place: KeepIn) -> Result<String> {
        let attachment = self.attachments.get(&agent, &name)?;
        let folder = self.folder(place)?;
        let path = folder.join(format!("{name}.luau"));
        let mut files = vec![File { path: path.clone(), text: attachment.source }];
        if let Some(text) = attachment.test {
            files.push(File { path: folder.join(format!("{name}.test.luau")), text });
        }
        approver::approve(&agent.runtime, question(&agent, &name, &files)).await?;
        detached(async move { self.save(&name, &files, place).await }).await?;
        Ok(path.display().to_string())
    }

    fn folder(&self, place: KeepIn) -> Result<PathBuf> {
        let project = &self.rows.configuration.project;
        let folder = match place {
            KeepIn::Project => project.folder.join("plugins"),
            KeepIn::Home => self.setup.places.wrench_home.join("plugins"),
        };
        if self.setup.safe || place == KeepIn::Project && project.is_skipped() {
            let folder = folder.display();
            bail!(
                Denied,
                "{folder} is not in use in this run, so a plugin kept there would not load"
            );
        }
        Ok(folder)
    }

    async fn save(&self, name: &str, files: &[File], place: KeepIn) -> Result<()> {
        // Whatever else is new in the project is judged first, so that only this change is let in.
        self.rows.reconcile(None).await?;
        let (file_mode, folder_mode) = match place {
            KeepIn::Project => (0o666, 0o777),
            KeepIn::Home => (0o600, 0o700),
        };
        for File { path, text } in files {
            DirEntryRef::make(path, folder_mode)?.replace(text.as_bytes(), file_mode, false)?;
        }
        self.attachments.unmount(name).await;
        if place == KeepIn::Project {
            self.rows.configuration.project.expect_change();
        }
        self.rows.reconcile(None).await
    }
}

fn question(agent: &Agent, name: &str, files: &[File]) -> Approval {
    let change = |File { path, text }: &File| {
        let old = std::fs::read_to_string(path).unwrap_or_default();
        format!("--- {}\n{}", path.display(), text::diff(&old, text))
    };
    let plugin = agent.runtime.kernel.row(name).and_then(|row| row.program::<Plugin>());
    let rights = plugin.map_or(Vec::new(), |plugin| plugin.rights().declared.items());
    let rights = if rights.is_empty() { "no rights".to_owned() } else { rights.join(", ") };
    let is_full = agent.access.permissions() == PermissionMode::Full;
    Approval {
        kind: ApprovalKind::Write,
        subject: name.to_owned(),
        title: format!("keep the plugin `{name}`"),
        detail: files.iter().map(change).collect(),
        reason: Some(format!("it will load at every start, with: {rights}")),
        plugin: name.into(),
        authority: if is_full { Authority::Flag } else { Authority::PromptOnly },
        prefix: None,
    }
}
