//! Makes the TCP calls of a command that has no network namespace, and keeps them to the loopback.
//!
//! Landlock refuses the command every TCP `bind` and `connect` of its own. So those calls can be left
//! to it for other sockets, even though it could put a TCP socket in their place meanwhile.

use std::{
    collections::BTreeSet,
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    os::fd::{AsFd, AsRawFd, BorrowedFd},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use rustix::{
    io::Errno,
    net::{self, AddressFamily, Shutdown, sockopt},
};

use super::{
    Routes,
    mounts::checked,
    servers::{Owner, Servers},
    supervisor::{Call, Outcome, Performer},
};

pub const CALLS: [libc::c_long; 3] = [libc::SYS_connect, libc::SYS_bind, libc::SYS_listen];
const IPV4: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);
const IPV6: IpAddr = IpAddr::V6(Ipv6Addr::LOCALHOST);
const MAX_NOTES: usize = 20;

/// What all commands have in common.
#[derive(Default)]
pub struct Commons {
    servers: Mutex<Servers>,
    notes: Mutex<BTreeSet<String>>,
}

impl Commons {
    pub fn take_notes(&self) -> BTreeSet<String> {
        std::mem::take(&mut lock(&self.notes))
    }

    fn refuse(&self, errno: Errno, note: String) -> io::Error {
        let mut notes = lock(&self.notes);
        if notes.len() < MAX_NOTES {
            notes.insert(note);
        }
        errno.into()
    }
}

/// One command's use of the loopback.
pub struct SharedLoopback {
    commons: Arc<Commons>,
    routes: Mutex<Option<Arc<Routes>>>,
}

impl Performer for SharedLoopback {
    fn perform(&self, call: &Call) -> io::Result<Outcome> {
        let socket = call.socket.as_fd();
        let is_tcp =
            matches!(sockopt::socket_domain(socket)?, AddressFamily::INET | AddressFamily::INET6);
        match call.number {
            libc::SYS_listen if is_tcp => self.listen(socket, call.backlog)?,
            // Landlock does not see `listen`, which opens an unbound TCP socket to every network.
            libc::SYS_listen => net::listen(socket, call.backlog)?,
            _ if !is_tcp => return Ok(Outcome::LeftToCommand),
            libc::SYS_bind => self.bind(socket, parse(&call.address)?)?,
            _ => self.connect(socket, parse(&call.address)?)?,
        }
        Ok(Outcome::Done)
    }
}

impl SharedLoopback {
    pub fn new(commons: Arc<Commons>) -> Self {
        Self { commons, routes: Mutex::default() }
    }

    pub fn set_routes(&self, routes: Option<Routes>) {
        *lock(&self.routes) = routes.map(Arc::new);
    }

    pub fn listeners(&self) -> io::Result<Vec<SocketAddr>> {
        lock(&self.commons.servers).open()
    }

    fn routes(&self) -> io::Result<Arc<Routes>> {
        Ok(lock(&self.routes).clone().ok_or(Errno::NETUNREACH)?)
    }

    fn connect(&self, socket: BorrowedFd<'_>, asked: SocketAddr) -> io::Result<()> {
        let asked = on_loopback(socket, asked).ok_or(Errno::NETUNREACH)?;
        let address = match self.routes()?.ports.get(&asked.port()) {
            Some(listener) => *listener,
            None => self.require_server(asked)?,
        };
        pin(socket, address.ip())?;
        Ok(net::connect(socket, &in_family_of(socket, address)?)?)
    }

    fn require_server(&self, address: SocketAddr) -> io::Result<SocketAddr> {
        let port = address.port();
        let owner = lock(&self.commons.servers).owner(address)?;
        match owner {
            Owner::Command => Ok(address),
            Owner::Nobody => Err(Errno::CONNREFUSED.into()),
            Owner::User => Err(self.commons.refuse(
                Errno::CONNREFUSED,
                format!(
                    "A command was kept from localhost:{port}, which no command opened. The user \
                     admits it with `hosts = [\"localhost:{port}\"]` under [sandbox] in config.toml"
                ),
            )),
        }
    }

    fn bind(&self, socket: BorrowedFd<'_>, asked: SocketAddr) -> io::Result<()> {
        let address = on_loopback(socket, asked).ok_or(Errno::ADDRNOTAVAIL)?;
        self.require_unreserved(address.port())?;
        // `localhost` stands for two addresses. If either is taken, the other would pose as its server.
        if address.port() != 0 && lock(&self.commons.servers).owner(address)? == Owner::User {
            return Err(Errno::ADDRINUSE.into());
        }
        Ok(net::bind(socket, &in_family_of(socket, address)?)?)
    }

    fn listen(&self, socket: BorrowedFd<'_>, backlog: i32) -> io::Result<()> {
        let routes = self.routes()?;
        let bound = local_address(socket)?;
        if bound.ip().is_unspecified() {
            pin(socket, on_loopback(socket, bound).ok_or(Errno::ADDRNOTAVAIL)?.ip())?;
        }
        self.server_address(socket)?;
        let mut servers = lock(&self.commons.servers);
        net::listen(socket, backlog)?;
        // The kernel may have picked the port only now.
        let address = self.server_address(socket).inspect_err(|_| {
            net::shutdown(socket, Shutdown::Both).ok();
        })?;
        servers.add(address, socket)?;
        routes.opened.try_send(address).ok();
        Ok(())
    }

    /// Where the socket is bound, if a command may listen there.
    fn server_address(&self, socket: BorrowedFd<'_>) -> io::Result<SocketAddr> {
        let address = local_address(socket)?;
        if !address.ip().is_loopback() {
            return Err(Errno::ADDRNOTAVAIL.into());
        }
        self.require_unreserved(address.port())?;
        Ok(address)
    }

    fn require_unreserved(&self, port: u16) -> io::Result<()> {
        let routes = self.routes()?;
        let Some(owner) = routes.reserved.get(&port) else { return Ok(()) };
        let note = format!(
            "A command may not listen on port {port}, since it belongs to {owner}; a server needs \
             another port"
        );
        Err(self.commons.refuse(Errno::ADDRINUSE, note))
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Reads a `sockaddr_in` or a `sockaddr_in6`.
fn parse(bytes: &[u8]) -> io::Result<SocketAddr> {
    fn field<const N: usize>(bytes: &[u8], offset: usize) -> Result<[u8; N], Errno> {
        bytes.get(offset..).and_then(<[u8]>::first_chunk).copied().ok_or(Errno::INVAL)
    }
    let ip = match i32::from(u16::from_ne_bytes(field(bytes, 0)?)) {
        libc::AF_INET => IpAddr::from(field::<4>(bytes, 4)?),
        libc::AF_INET6 => IpAddr::from(field::<16>(bytes, 8)?),
        _ => return Err(Errno::AFNOSUPPORT.into()),
    };
    Ok(SocketAddr::new(ip.to_canonical(), u16::from_be_bytes(field(bytes, 2)?)))
}

fn local_address(socket: BorrowedFd<'_>) -> io::Result<SocketAddr> {
    let address = SocketAddr::try_from(net::getsockname(socket)?)?;
    Ok(SocketAddr::new(address.ip().to_canonical(), address.port()))
}

/// The address of `localhost` that stands for this one. A socket for both families gets the usual one.
fn on_loopback(socket: BorrowedFd<'_>, address: SocketAddr) -> Option<SocketAddr> {
    let ip = match address.ip() {
        ip @ (IPV4 | IPV6) => ip,
        ip if !ip.is_unspecified() => return None,
        IpAddr::V6(_) if sockopt::ipv6_v6only(socket) == Ok(true) => IPV6,
        _ => IPV4,
    };
    Some(SocketAddr::new(ip, address.port()))
}

fn in_family_of(socket: BorrowedFd<'_>, address: SocketAddr) -> io::Result<SocketAddr> {
    match address.ip() {
        IpAddr::V4(ip) if sockopt::socket_domain(socket)? == AddressFamily::INET6 => {
            Ok((ip.to_ipv6_mapped(), address.port()).into())
        }
        _ => Ok(address),
    }
}

/// Binds an unbound socket to `ip`. An address that `connect` chose would lapse with the connection,
/// perhaps just after `listen` has checked it.
fn pin(socket: BorrowedFd<'_>, ip: IpAddr) -> io::Result<()> {
    if !local_address(socket)?.ip().is_unspecified() {
        return Ok(());
    }
    // Otherwise each connection would take a port from the whole machine.
    let option = libc::IP_BIND_ADDRESS_NO_PORT;
    let on: libc::c_int = 1;
    let length = size_of_val(&on) as libc::socklen_t;
    // SAFETY: the call reads `length` bytes of `on`.
    checked(unsafe {
        libc::setsockopt(socket.as_raw_fd(), libc::SOL_IP, option, (&raw const on).cast(), length)
    })?;
    Ok(net::bind(socket, &in_family_of(socket, (ip, 0).into())?)?)
}
