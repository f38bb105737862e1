//! What the proxy needs to know about one command.

use std::{collections::BTreeMap, net::SocketAddr};

use futures_util::future::LocalBoxFuture;

use super::Target;
use crate::{
    kernel::{Level, Result},
    sandbox::Environment,
};

/// Ports of the user's loopback that a command must not pose on, each with whose it is.
pub type ReservedPorts = BTreeMap<u16, String>;

pub trait Policy {
    /// The addresses that were checked, which are the ones to use. It may ask the user.
    fn admit<'a>(&'a self, target: &'a Target) -> LocalBoxFuture<'a, Result<Vec<SocketAddr>>>;

    /// False while the command's session is read-only.
    fn has_network(&self) -> bool;

    fn reserved_ports(&self) -> ReservedPorts;

    /// The user's own variables, which may name a proxy of theirs.
    fn environment(&self) -> &Environment;

    /// Tells whoever reads the command's result what was stopped.
    fn report(&self, line: String);

    /// Tells the user.
    fn notify(&self, level: Level, line: String);
}
