//! Tells the servers that confined commands opened on the user's loopback from the user's own.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, BufRead, BufReader},
    net::SocketAddr,
    os::fd::BorrowedFd,
};

use super::loopback::listening_address;

/// Each socket is known by its inode. To hold the socket itself would keep its port open.
#[derive(Default)]
pub struct Servers(BTreeMap<SocketAddr, u64>);

#[derive(PartialEq)]
pub enum Owner {
    Nobody,
    Command,
    User,
}

struct Listener {
    address: SocketAddr,
    inode: u64,
}

impl Servers {
    pub fn add(&mut self, address: SocketAddr, socket: BorrowedFd<'_>) -> io::Result<()> {
        self.0.insert(address, rustix::fs::fstat(socket)?.st_ino);
        Ok(())
    }

    /// Those that still listen.
    pub fn open(&self) -> io::Result<Vec<SocketAddr>> {
        let own = listeners()?.into_iter().filter(|it| self.includes(it));
        Ok(own.map(|it| it.address).collect())
    }

    /// A command if it listens at this very address, or else the user if they have the port at any.
    pub fn owner(&self, address: SocketAddr) -> io::Result<Owner> {
        let mut found = listeners()?;
        // The kernel's list can skip a line when another socket closes while it is read.
        if self.0.contains_key(&address) && !found.iter().any(|it| it.address == address) {
            found = listeners()?;
        }
        found.retain(|it| it.address.port() == address.port());
        if found.iter().any(|it| it.address == address && self.includes(it)) {
            return Ok(Owner::Command);
        }
        Ok(if found.iter().all(|it| self.includes(it)) { Owner::Nobody } else { Owner::User })
    }

    fn includes(&self, listener: &Listener) -> bool {
        self.0.get(&listener.address) == Some(&listener.inode)
    }
}

fn listeners() -> io::Result<Vec<Listener>> {
    let ipv4 = File::open("/proc/self/net/tcp")?;
    let ipv6 = File::open("/proc/self/net/tcp6").ok();
    let mut found = Vec::new();
    for table in [ipv4].into_iter().chain(ipv6) {
        // Listening sockets come first, after the heading.
        for line in BufReader::new(table).lines().skip(1) {
            let Some(listener) = parse(&line?) else { break };
            found.push(listener);
        }
    }
    Ok(found)
}

fn parse(line: &str) -> Option<Listener> {
    let inode = line.split_whitespace().nth(9)?.parse().ok()?;
    Some(Listener { address: listening_address(line)?, inode })
}
