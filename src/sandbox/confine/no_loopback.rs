//! Systems without network namespaces, where no command uses the proxy.

use std::{io, net::SocketAddr};

use tokio::net::TcpSocket;

pub enum Loopback {}

impl Loopback {
    pub fn socket(&self, _: SocketAddr) -> io::Result<TcpSocket> {
        match *self {}
    }

    pub fn listeners(&self) -> io::Result<Vec<SocketAddr>> {
        match *self {}
    }
}
