//! The checks that stand between a plugin and a file.

use std::path::{Path, PathBuf};

use super::Ctx;
use crate::{
    agent::{Approval, ApprovalKind, Authority},
    kernel::Result,
    sandbox::WriteApproval,
};

impl Ctx {
    /// The real path of what this plugin, and the session's commands, know by `path`.
    pub(super) fn resolve(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        self.sandbox().resolve_for(&self.actor(), path)
    }

    pub(super) fn readable(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        let path = self.resolve(path)?;
        self.sandbox().check_read(&self.actor(), &path)?;
        Ok(path)
    }

    /// Like `resolve`, but a link at the very end is not followed.
    pub(super) fn entry(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        let path = self.sandbox().places.expand(&self.sandbox().places.workspace, path);
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            return self.sandbox().resolve(path);
        };
        let entry = self.resolve(folder)?.join(name);
        Ok(self.sandbox().scratch_entry(&self.actor(), &entry).unwrap_or(entry))
    }

    /// Checks a change to `path`, asking the user where the policy says to.
    pub(super) async fn permit(
        &self,
        verb: &str,
        path: &Path,
        whole: bool,
        detail: impl FnOnce() -> String,
    ) -> Result<()> {
        let (authority, why) = match self.sandbox().check_write(&self.actor(), path, whole)? {
            WriteApproval::None => return Ok(()),
            WriteApproval::Ordinary => (Authority::Anyone, "it is outside the workspace"),
            WriteApproval::Protected => (
                Authority::PromptOnly,
                "it is protected, since Wrench or git runs or obeys what is there",
            ),
        };
        let subject = path.display().to_string();
        let title = format!("{verb} {subject}");
        let approval = Approval {
            kind: ApprovalKind::Write,
            subject,
            title,
            detail: detail(),
            reason: Some(why.to_owned()),
            plugin: self.scope.owner.clone(),
            authority,
            prefix: None,
        };
        self.approve(approval).await.map(drop)
    }

    /// The modes of new files and folders, before the umask.
    pub(super) fn modes(&self, path: &Path) -> (u32, u32) {
        if path.starts_with(&self.sandbox().places.wrench_home) {
            (0o600, 0o700)
        } else {
            (0o666, 0o777)
        }
    }
}
