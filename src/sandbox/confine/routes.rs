//! What a command may do on a loopback that it shares with the user.

use std::{collections::BTreeMap, net::SocketAddr};

use tokio::sync::mpsc::Sender;

#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub struct Routes {
    /// For a port that the command connects to, the listener of Wrench's that answers.
    pub ports: BTreeMap<u16, SocketAddr>,
    /// The ports that it may not listen on, each with whose it is.
    pub reserved: BTreeMap<u16, String>,
    /// Is told of each server that the command opens.
    pub opened: Sender<SocketAddr>,
}
