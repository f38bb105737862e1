//! The options of `exec.run` and `exec.spawn`.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::Deserialize;

use crate::kernel::Callback;

pub(super) const DEFAULT_OUTPUT: usize = 1_000_000;
const MAX_OUTPUT: usize = 16 << 20;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Options {
    pub cwd: Option<String>,
    pub env: BTreeMap<String, String>,
    pub stdin: Option<Bytes>,
    pub timeout: Option<f64>,
    pub merge: bool,
    pub raw: bool,
    pub terminal: bool,
    pub watch: Option<String>,
    pub max_bytes: Option<usize>,
    pub unconfined: Option<String>,
    pub unattended: bool,
    pub output: Option<Callback>,
}

/// What tells programs that nobody can answer an editor, a pager or a password prompt.
const UNATTENDED: [(&str, &str); 12] = [
    ("EDITOR", "true"),
    ("VISUAL", "true"),
    ("GIT_EDITOR", "true"),
    ("GIT_SEQUENCE_EDITOR", "true"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GCM_INTERACTIVE", "never"),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("TERM", "dumb"),
];

impl Options {
    pub fn with(cwd: Option<String>, env: BTreeMap<String, String>) -> Self {
        Self { cwd, env, ..Self::default() }
    }

    pub fn variables(&self) -> BTreeMap<String, String> {
        let mut variables = BTreeMap::new();
        if self.unattended {
            variables.extend(UNATTENDED.map(|(name, value)| (name.to_owned(), value.to_owned())));
        }
        if self.terminal {
            variables.insert("TERM".to_owned(), "xterm-256color".to_owned());
        }
        variables.extend(self.env.clone());
        variables
    }

    /// Whether the line alone decides what the command does.
    pub fn is_plain(&self) -> bool {
        self.cwd.is_none() && self.env.is_empty() && self.stdin.is_none()
    }

    pub fn max_bytes(&self) -> usize {
        self.max_bytes.unwrap_or(DEFAULT_OUTPUT).min(MAX_OUTPUT)
    }
}
