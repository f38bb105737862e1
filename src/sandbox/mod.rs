//! Rights, path checks, confinement of commands, and secrets.

mod archive;
mod child;
mod confine;
mod credentials;
mod environment;
pub mod files;
#[cfg(test)]
mod fuzz;
mod git;
mod globs;
mod key_command;
mod launch;
mod net;
pub mod orphans;
mod policy;
mod rights;
pub mod shell;
pub mod signals;
mod spawn;
pub mod state;
#[cfg(target_os = "linux")]
mod vfork;

pub use archive::{Archive, Content};
pub use child::{Child, Errors, Pipes};
pub use environment::{Environment, is_key};
pub use globs::{Names, glob};
pub use key_command::KeyCommand;
pub use launch::{Launch, Reach};
pub use net::{Hosts, is_private};
pub use policy::{Actor, Consent, Places, Sandbox, Settings};
pub use rights::{Allowed, PermissionMode, Permissions, Power, Rights};
