//! Systems without network namespaces, where no command uses the proxy.

use std::{io, net::SocketAddr};

use tokio::net::TcpSocket;

use super::Routes;

pub enum Loopback {}

impl Loopback {
    pub fn is_shared(&self) -> bool {
        match *self {}
    }

    pub fn set_routes(&self, _: Option<Routes>) {
        match *self {}
    }

    pub fn socket(&self, _: SocketAddr) -> io::Result<TcpSocket> {
        match *self {}
    }

    pub fn listeners(&self) -> io::Result<Vec<SocketAddr>> {
        match *self {}
    }
}
