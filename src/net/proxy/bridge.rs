//! What Wrench listens on inside the sandbox, for as long as commands run there.
//!
//! Each command has a proxy on a port of its own, which tells whose connection it is. Named services
//! and forwarded ports have fixed numbers, so all commands share them.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    rc::Rc,
    time::Duration,
};

use tokio::{net::TcpStream, task::spawn_local};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{
    Policy, Target,
    forwards::{Change, Forwards},
    http,
    relay::{Acceptor, listen_inside, relay},
    routing::Routing,
    socks::{self, Status},
    upstream,
};
use crate::{
    kernel::{Kind, Level},
    sandbox::Loopback,
};

const SCAN_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Clone)]
struct Command {
    policy: Rc<dyn Policy>,
    proxy: SocketAddr,
    ended: CancellationToken,
}

struct Service {
    target: Target,
    /// By the address inside.
    listeners: BTreeMap<SocketAddr, DropGuard>,
}

#[derive(Default)]
pub struct Bridge {
    /// Oldest first.
    commands: RefCell<Vec<Command>>,
    services: RefCell<BTreeMap<u16, Service>>,
    forwards: RefCell<Forwards>,
    acceptor: Acceptor,
    is_watching: Cell<bool>,
}

/// One command's proxy. Dropping it ends the connections and withdraws their questions.
pub struct Proxy {
    pub address: SocketAddr,
    bridge: Rc<Bridge>,
    _routing: Option<Routing>,
    _listening: DropGuard,
    _ended: DropGuard,
}

impl Drop for Proxy {
    fn drop(&mut self) {
        let mut commands = self.bridge.commands.borrow_mut();
        commands.retain(|command| command.proxy != self.address);
        if commands.is_empty() {
            self.bridge.forwards.borrow_mut().close_all();
        }
    }
}

impl Bridge {
    /// Opens a proxy for a command that is about to start. `services` are on the user's loopback.
    pub fn open(
        self: &Rc<Self>,
        loopback: &Rc<Loopback>,
        services: &[Target],
        policy: Rc<dyn Policy>,
    ) -> io::Result<Proxy> {
        if !loopback.is_shared() {
            self.offer_services(loopback, services, &*policy);
        }
        let listener = listen_inside(loopback, (Ipv4Addr::LOCALHOST, 0).into())?;
        let address = listener.local_addr()?;
        let ended = CancellationToken::new();
        let route = || Routing::open(loopback, address, services, &policy, &self.acceptor, &ended);
        let routing = loopback.is_shared().then(route).transpose()?;
        let command = Command { policy, proxy: address, ended: ended.clone() };
        self.commands.borrow_mut().push(command.clone());
        let listening = self.acceptor.serve(listener, move |client| {
            let serving = serve_proxy(client, command.policy.clone());
            command.ended.clone().run_until_cancelled_owned(serving)
        });
        if !loopback.is_shared() && !self.is_watching.replace(true) {
            spawn_local(self.clone().watch_servers(loopback.clone()));
        }
        Ok(Proxy {
            address,
            bridge: self.clone(),
            _routing: routing,
            _listening: listening,
            _ended: ended.drop_guard(),
        })
    }

    fn offer_services(self: &Rc<Self>, loopback: &Loopback, named: &[Target], policy: &dyn Policy) {
        let mut services = self.services.borrow_mut();
        services.retain(|port, _| named.iter().any(|target| target.port == *port));
        for target in named {
            if let Some(service) = services.get_mut(&target.port) {
                if !named.contains(&service.target) {
                    service.target = target.clone();
                }
                continue;
            }
            match self.listen_for_service(loopback, target.port) {
                Ok(listeners) => {
                    services.insert(target.port, Service { target: target.clone(), listeners });
                }
                Err(cause) => {
                    policy.report(format!("the user's {target} is not in the sandbox: {cause}"));
                }
            }
        }
    }

    fn listen_for_service(
        self: &Rc<Self>,
        loopback: &Loopback,
        port: u16,
    ) -> io::Result<BTreeMap<SocketAddr, DropGuard>> {
        let listen = |address: IpAddr| {
            let address = SocketAddr::new(address, port);
            let bridge = Rc::downgrade(self);
            let listening = self.acceptor.serve(listen_inside(loopback, address)?, move |client| {
                let bridge = bridge.upgrade();
                async move { bridge?.serve_service(client, port).await }
            });
            io::Result::Ok((address, listening))
        };
        let ipv4 = listen(Ipv4Addr::LOCALHOST.into())?;
        Ok([ipv4].into_iter().chain(listen(Ipv6Addr::LOCALHOST.into()).ok()).collect())
    }

    /// A shared port does not tell whose connection it is, so the newest command answers for it.
    async fn serve_service(&self, client: TcpStream, port: u16) -> Option<()> {
        let target = self.services.borrow().get(&port)?.target.clone();
        let server = loop {
            let command = self.newest_command()?;
            let connecting = upstream::tunnel(&*command.policy, &target);
            match command.ended.run_until_cancelled(connecting).await {
                Some(Ok(server)) => break server,
                Some(Err(error)) if error.kind == Kind::Failed => {
                    command.policy.report(error.message);
                    return None;
                }
                Some(Err(_refusal)) => return None,
                None => {}
            }
        };
        relay(client, server).await;
        Some(())
    }

    fn newest_command(&self) -> Option<Command> {
        self.commands.borrow().iter().rfind(|command| command.policy.has_network()).cloned()
    }

    async fn watch_servers(self: Rc<Self>, loopback: Rc<Loopback>) {
        while !self.commands.borrow().is_empty() {
            tokio::time::sleep(SCAN_INTERVAL).await;
            self.forward_servers(&loopback);
        }
        self.is_watching.set(false);
    }

    fn is_own(&self, address: &SocketAddr) -> bool {
        self.commands.borrow().iter().any(|command| command.proxy == *address)
            || self.services.borrow().values().any(|it| it.listeners.contains_key(address))
    }

    fn forward_servers(&self, loopback: &Rc<Loopback>) {
        let Some(newest) = self.newest_command() else {
            return self.forwards.borrow_mut().close_all();
        };
        let Ok(mut servers) = loopback.listeners() else { return };
        servers.retain(|address| !self.is_own(address));
        if servers.is_empty() {
            return self.forwards.borrow_mut().close_all();
        }
        let commands = self.commands.borrow().clone();
        let reserved = commands.iter().flat_map(|it| it.policy.reserved_ports()).collect();
        let changes = self.forwards.borrow_mut().update(loopback, servers, &reserved);
        for change in changes {
            match change {
                Change::Opened { port } => {
                    let line = format!("A command's server is open at localhost:{port}");
                    newest.policy.notify(Level::Info, line);
                }
                Change::Refused { port, why } => {
                    let line = format!(
                        "port {port} is open only inside the sandbox, since {why}; \
                         to be reached from outside, a server needs another port"
                    );
                    commands.iter().for_each(|command| command.policy.report(line.clone()));
                    newest.policy.notify(Level::Warning, format!("A command's {line}"));
                }
            }
        }
    }
}

/// The first byte tells SOCKS from HTTP.
async fn serve_proxy(client: TcpStream, policy: Rc<dyn Policy>) -> io::Result<()> {
    let mut first = [0];
    client.peek(&mut first).await?;
    if first == [socks::VERSION] {
        return serve_socks(client, &*policy).await;
    }
    http::serve(client, &*policy).await;
    Ok(())
}

async fn serve_socks(mut client: TcpStream, policy: &dyn Policy) -> io::Result<()> {
    let (host, port) = socks::accept(&mut client).await?;
    let connecting = async { upstream::tunnel(policy, &Target::new(&host, port)?).await };
    match connecting.await {
        Ok(server) => {
            socks::reply(&mut client, Status::Connected).await?;
            relay(client, server).await;
            Ok(())
        }
        Err(error) if error.kind == Kind::Failed => {
            policy.report(error.message);
            socks::reply(&mut client, Status::Unreachable).await
        }
        Err(_refusal) => socks::reply(&mut client, Status::NotAllowed).await,
    }
}
