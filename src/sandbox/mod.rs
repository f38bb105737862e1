//! Rights, path checks, confinement of commands, and secrets.

mod confine;
mod credentials;
mod environment;
#[cfg(test)]
mod fuzz;
mod git;
mod hosts;
mod key_command;
mod launch;
mod policy;
mod rights;

pub use environment::{Environment, is_key};
pub use hosts::{Hosts, is_private};
pub use key_command::KeyCommand;
pub use launch::Reach;
pub use policy::{Actor, Consent, Places, Sandbox, Settings};
pub use rights::{Allowed, PermissionMode, Permissions, Power, Rights};
