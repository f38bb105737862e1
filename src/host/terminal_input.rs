//! Who may type on a command's terminal. What is typed can do all that the command can, so it needs
//! what starting the command would need now.

use std::rc::Rc;

use super::Ctx;
use crate::{
    agent::{Approval, ApprovalKind, Authority, Grant},
    kernel::{Result, bail},
    sandbox::{PermissionMode, Reach},
    shell,
};

pub(super) struct InputGuard {
    pub ctx: Rc<Ctx>,
    pub line: String,
    pub reach: Reach,
    /// Whether the command was started with leave to change things.
    pub may_change: bool,
}

impl InputGuard {
    pub async fn check(&self, input: &[u8]) -> Result<()> {
        let actor = self.ctx.actor();
        if self.may_change {
            actor.require_change("type into a command that was started with the right to write")?;
        }
        let is_free = actor.mode == PermissionMode::Full && actor.may_change();
        if self.reach == Reach::Confined || is_free {
            return Ok(());
        }
        let typed = format!("{:?}", String::from_utf8_lossy(input));
        let approval = Approval {
            kind: ApprovalKind::Command,
            // Neither the command's own line nor the input, since an allow for those says nothing
            // of what this program does with this input.
            subject: format!("type-into {} {}", shell::quote(&self.line), shell::quote(&typed)),
            title: "type into a command that runs outside the sandbox".to_owned(),
            detail: format!("# into {}\n{typed}", self.line),
            reason: None,
            plugin: self.ctx.scope.owner.clone(),
            authority: if actor.may_change() { Authority::Anyone } else { Authority::PromptOnly },
            prefix: None,
        };
        let grant = self.ctx.approve(approval).await?;
        let can_confine = self.ctx.sandbox().confinement().is_ok();
        if grant == Grant::Flag && self.reach == Reach::Unconfined && can_confine {
            bail!(
                Denied,
                "--yes does not approve input to a command that can reach secrets and protected \
                 places; start the command again, inside the sandbox"
            );
        }
        Ok(())
    }
}
