//! The loopback on which a command finds its proxy, of whichever kind its back end offers.

use std::{io, net::SocketAddr, sync::Arc};

use tokio::net::TcpSocket;

use super::{Routes, loopback, shared_loopback::SharedLoopback};

pub enum Loopback {
    /// That of a network namespace.
    Own(loopback::Loopback),
    /// The user's, as one command may use it.
    Shared(Arc<SharedLoopback>),
}

impl Loopback {
    /// A socket on it, of the family that `address` needs.
    pub fn socket(&self, address: SocketAddr) -> io::Result<TcpSocket> {
        match self {
            Self::Own(own) => own.socket(address),
            Self::Shared(_) if address.is_ipv4() => TcpSocket::new_v4(),
            Self::Shared(_) => TcpSocket::new_v6(),
        }
    }

    /// Every address that a command listens on, and on a loopback of their own, Wrench too.
    pub fn listeners(&self) -> io::Result<Vec<SocketAddr>> {
        match self {
            Self::Own(own) => own.listeners(),
            Self::Shared(shared) => shared.listeners(),
        }
    }

    pub fn is_shared(&self) -> bool {
        matches!(self, Self::Shared(_))
    }

    /// Without routes, a command on a shared loopback can neither connect nor listen.
    pub fn set_routes(&self, routes: Option<Routes>) {
        if let Self::Shared(shared) = self {
            shared.set_routes(routes);
        }
    }
}
