//! Opens the ports that confined commands listen on, on the user's loopback.

use std::{
    collections::BTreeMap,
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    rc::Rc,
};

use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::DropGuard;

use super::{
    ReservedPorts,
    relay::{Acceptor, relay},
};
use crate::sandbox::Loopback;

const MAX_OPEN_PORTS: usize = 32;

enum State {
    /// Seen once. A test's server that is gone by the next look is not worth a notice.
    New,
    Open {
        _listeners: Vec<DropGuard>,
    },
    /// It is tried again at each look, and reported again only for another reason.
    Closed {
        why: String,
    },
}

pub enum Change {
    Opened { port: u16 },
    Refused { port: u16, why: String },
}

#[derive(Default)]
pub struct Forwards {
    /// By the address inside. There is one for each port.
    ports: BTreeMap<SocketAddr, State>,
    acceptor: Acceptor,
}

impl Forwards {
    /// `servers` are the addresses that commands listen on now.
    pub fn update(
        &mut self,
        loopback: &Rc<Loopback>,
        mut servers: Vec<SocketAddr>,
        reserved: &ReservedPorts,
    ) -> Vec<Change> {
        servers.sort_by_key(|server| (server.port(), server.ip()));
        servers.dedup_by_key(|server| server.port());
        self.ports.retain(|address, _| servers.contains(address));

        let mut changes = Vec::new();
        for server in servers {
            let port = server.port();
            let opened = match (self.ports.get(&server), reserved.get(&port)) {
                (None, _) => {
                    self.ports.insert(server, State::New);
                    continue;
                }
                (_, Some(owner)) => Err(format!("it belongs to {owner}")),
                (Some(State::Open { .. }), None) => continue,
                (Some(_), None) => self.open(loopback, server),
            };
            let state = match opened {
                Ok(listeners) => {
                    changes.push(Change::Opened { port });
                    State::Open { _listeners: listeners }
                }
                Err(why) => {
                    let known = self.ports.get(&server);
                    if !matches!(known, Some(State::Closed { why: old }) if *old == why) {
                        changes.push(Change::Refused { port, why: why.clone() });
                    }
                    State::Closed { why }
                }
            };
            self.ports.insert(server, state);
        }
        changes
    }

    pub fn close_all(&mut self) {
        self.ports.clear();
    }

    fn open(&self, loopback: &Rc<Loopback>, server: SocketAddr) -> Result<Vec<DropGuard>, String> {
        let open = self.ports.values().filter(|state| matches!(state, State::Open { .. }));
        if open.count() >= MAX_OPEN_PORTS {
            return Err(format!("{MAX_OPEN_PORTS} ports are open already"));
        }
        let listeners = listen_outside(server.port()).map_err(|cause| match cause.kind() {
            io::ErrorKind::AddrInUse => "it is in use there".to_owned(),
            _ => cause.to_string(),
        })?;
        let serve = |listener| {
            let loopback = loopback.clone();
            self.acceptor.serve(listener, move |client| pass_in(client, loopback.clone(), server))
        };
        Ok(listeners.into_iter().map(serve).collect())
    }
}

/// `localhost` stands for two addresses. If either is taken, the other would pose as its server.
fn listen_outside(port: u16) -> io::Result<Vec<TcpListener>> {
    let listen = |address: IpAddr| {
        let listener = std::net::TcpListener::bind((address, port))?;
        listener.set_nonblocking(true)?;
        TcpListener::from_std(listener)
    };
    let ipv6 = match listen(Ipv6Addr::LOCALHOST.into()) {
        Err(cause) if cause.kind() == io::ErrorKind::AddrInUse => return Err(cause),
        other => other.ok(),
    };
    let ipv4 = listen(Ipv4Addr::LOCALHOST.into())?;
    Ok([ipv4].into_iter().chain(ipv6).collect())
}

async fn pass_in(client: TcpStream, loopback: Rc<Loopback>, server: SocketAddr) -> io::Result<()> {
    // Linux takes the unspecified address for the loopback, so it can be connected to as it is.
    let stream = loopback.socket(server)?.connect(server).await?;
    stream.set_nodelay(true)?;
    relay(client, stream).await;
    Ok(())
}
