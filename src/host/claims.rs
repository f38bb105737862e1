//! The names of fallbacks, which a plugin that the agent attached may take only with an approval.
//!
//! No approval can be asked from `apply`. So the registration is refused and noted here, and whoever attaches the
//! plugin asks, and applies it again.

use std::{cell::RefCell, collections::BTreeSet};

use crate::kernel::{Entry, Priority, Registry, Result, bail};

#[derive(Default)]
pub struct Claims {
    /// Each as `tool:NAME`.
    approved: RefCell<BTreeSet<String>>,
    refused: RefCell<Option<Claim>>,
}

pub struct Claim {
    pub noun: &'static str,
    pub name: String,
    /// The row that has the name now.
    pub holder: String,
}

impl Claim {
    fn label(&self) -> String {
        format!("{}:{}", self.noun, self.name)
    }
}

impl Claims {
    pub fn is_approved(&self, claim: &Claim) -> bool {
        self.approved.borrow().contains(&claim.label())
    }

    pub fn approve(&self, claim: &Claim) {
        self.approved.borrow_mut().insert(claim.label());
    }

    /// The last claim that `check` refused.
    pub fn take_refused(&self) -> Option<Claim> {
        self.refused.take()
    }

    pub(super) fn check<T: 'static>(
        &self,
        registry: &Registry<T>,
        name: &str,
        plugin: &str,
    ) -> Result<()> {
        let noun = registry.noun();
        // The user's fallback commands, such as prompt templates, give way to any plugin unasked.
        let is_kept = |entry: &Entry<T>| match noun {
            "command" => entry.priority() == Priority::Stock,
            _ => entry.is_fallback(),
        };
        let stack = registry.stack(name);
        let Some(entry) =
            stack.iter().find(|entry| is_kept(entry) && *entry.scope.owner != *plugin)
        else {
            return Ok(());
        };
        let claim = Claim { noun, name: name.to_owned(), holder: entry.scope.owner.to_string() };
        if self.is_approved(&claim) {
            return Ok(());
        }
        self.refused.replace(Some(claim));
        bail!(
            Denied,
            "`{}` has a {noun} named `{name}`, and it takes an approval to replace it\n  choose another name, \
             or add to the permissions:  override = {{ \"{noun}:{name}\" }}",
            entry.scope.owner
        )
    }
}
