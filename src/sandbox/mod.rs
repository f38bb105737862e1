//! Rights, path checks, confinement of commands, and secrets.

#[cfg(all(test, target_os = "linux"))]
mod allocation_test;
mod blocked;
mod caches;
mod closed_folders;
mod command_files;
mod confine;
mod credentials;
mod environment;
#[cfg(test)]
mod fuzz;
mod git;
mod git_config;
mod git_draft;
mod git_guard;
mod git_review;
mod git_search;
mod hosts;
mod key_command;
mod launch;
mod limits;
mod overlays;
mod places;
mod policy;
mod rights;
mod secret_patterns;
mod status;

pub use confine::{Loopback, Routes};
pub use environment::{Environment, KEY_MASK, is_key};
pub use hosts::{Hosts, host_and_port, is_private};
pub use key_command::KeyCommand;
pub use launch::{Invocation, Reach};
pub use places::Places;
pub use policy::{Actor, Sandbox, Settings, WriteApproval};
pub use rights::{Allowed, Ceiling, HostAccess, PermissionMode, Permissions, Power, Rights};
pub use secret_patterns::{SecretPatterns, check_secret};
