//! Says which files the sandbox kept from a command, and why.
//!
//! The kernel tells an unprivileged process nothing of what it refuses. So the paths come from the command's error
//! messages, and the reasons from the policy: a path that the policy allows is never blamed on it.

use std::path::Path;

use super::{Actor, Sandbox, WriteApproval};
use crate::files::is_within;

const MAX_REASONS: usize = 3;
const MAX_LINES: usize = 20;
/// What a write to a read-only mount, and the removal of a mount point, fail with.
const WRITE_ERRORS: [&str; 2] = ["read-only file system", "device or resource busy"];
const READ_ERROR: &str = "permission denied";

impl Sandbox {
    pub fn blocked_files(&self, actor: &Actor, cwd: &Path, output: &[u8]) -> Vec<String> {
        let output = String::from_utf8_lossy(output);
        let errors = output.lines().filter_map(|line| {
            let lower = line.to_ascii_lowercase();
            let is_write = WRITE_ERRORS.iter().any(|error| lower.contains(error));
            (is_write || lower.contains(READ_ERROR)).then_some((line, is_write))
        });
        let mut reasons = Vec::new();
        for (line, is_write) in errors.take(MAX_LINES) {
            let Some(path) = named_path(line) else { continue };
            let Ok(path) = self.resolve_for(actor, self.places.expand(cwd, path)) else { continue };
            if let Some(why) = self.why_blocked(actor, &path, is_write) {
                let reason = format!("{} {why}", path.display());
                if !reasons.contains(&reason) {
                    reasons.push(reason);
                }
            }
        }
        reasons.truncate(MAX_REASONS);
        reasons
    }

    fn why_blocked(&self, actor: &Actor, path: &Path, is_write: bool) -> Option<&'static str> {
        let is_listed = self.hidden_from(actor).iter().any(|secret| is_within(path, secret));
        if is_listed || self.patterns_hidden_from(actor).matches(path) {
            return Some("is on the list of secret paths");
        }
        if !is_write {
            return None;
        }
        if !actor.may_change() {
            return Some("cannot be written with read-only permissions");
        }
        match self.check_write(actor, path, true).ok()? {
            WriteApproval::None => None,
            WriteApproval::Ordinary => Some("is outside the workspace, and so read-only"),
            WriteApproval::Protected => {
                Some("is protected, since Wrench or git runs or obeys what is there")
            }
        }
    }
}

/// The last word of an error message that looks like a path, other than the name of the program.
fn named_path(line: &str) -> Option<&str> {
    let (_, message) = line.split_once(": ")?;
    let is_separator = |it: char| it.is_whitespace() || "'\"‘’`:,()".contains(it);
    let is_path = |word: &&str| word.contains('/') || word.starts_with('.') && word.len() > 1;
    message.rsplit(is_separator).find(is_path)
}
