//! Rights, path checks, confinement of commands, and secrets.

mod archive;
mod child;
mod confine;
mod environment;
pub mod files;
#[cfg(test)]
mod fuzz;
mod git;
mod launch;
mod net;
pub mod orphans;
mod policy;
mod rights;
pub mod shell;
pub mod state;

pub use archive::{Archive, Content};
pub use child::Child;
pub use environment::Environment;
pub use launch::{Launch, Reach};
pub use net::{Hosts, is_private};
pub use policy::{Actor, Consent, Places, Sandbox, Settings};
pub use rights::{Allowed, Mode, Names, Permissions, Power, Rights, glob};
