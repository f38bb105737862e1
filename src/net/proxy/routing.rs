//! Leads a command on the user's own loopback to its proxy and to named services, and nowhere else.

use std::{
    collections::BTreeMap,
    io,
    net::{Ipv4Addr, SocketAddr},
    rc::Rc,
    time::Duration,
};

use tokio::{net::TcpStream, sync::mpsc, task::spawn_local};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{
    Policy, Target,
    relay::{Acceptor, listen_inside, relay},
    upstream,
};
use crate::{
    kernel::{Kind, Level},
    sandbox::{Loopback, Routes},
};

const MAX_UNANNOUNCED: usize = 32;
/// A test's server that is gone by then is not worth a notice.
const ANNOUNCE_AFTER: Duration = Duration::from_millis(300);

/// Dropping it withdraws the routes, since anybody may take their ports next.
pub struct Routing {
    loopback: Rc<Loopback>,
    _listening: Vec<DropGuard>,
}

impl Drop for Routing {
    fn drop(&mut self) {
        self.loopback.set_routes(None);
    }
}

impl Routing {
    pub fn open(
        loopback: &Rc<Loopback>,
        proxy: SocketAddr,
        services: &[Target],
        policy: &Rc<dyn Policy>,
        acceptor: &Acceptor,
        ended: &CancellationToken,
    ) -> io::Result<Self> {
        let mut ports = BTreeMap::from([(proxy.port(), proxy)]);
        let mut listening = Vec::new();
        // A service is reached by way of Wrench, so that rules and the session's mode bind it.
        for target in services {
            let listener = listen_inside(loopback, (Ipv4Addr::LOCALHOST, 0).into())?;
            ports.entry(target.port).or_insert(listener.local_addr()?);
            let target = target.clone();
            let policy = policy.clone();
            let ended = ended.clone();
            listening.push(acceptor.serve(listener, move |client| {
                let serving = serve_service(client, target.clone(), policy.clone());
                ended.clone().run_until_cancelled_owned(serving)
            }));
        }
        let (opened, servers) = mpsc::channel(MAX_UNANNOUNCED);
        let announcing = announce(servers, loopback.clone(), policy.clone());
        spawn_local(ended.clone().run_until_cancelled_owned(announcing));
        loopback.set_routes(Some(Routes { ports, reserved: policy.reserved_ports(), opened }));
        Ok(Self { loopback: loopback.clone(), _listening: listening })
    }
}

async fn serve_service(client: TcpStream, target: Target, policy: Rc<dyn Policy>) {
    match upstream::tunnel(&*policy, &target).await {
        Ok(server) => relay(client, server).await,
        Err(error) if error.kind == Kind::Failed => policy.report(error.message),
        Err(_refusal) => {}
    }
}

async fn announce(
    mut servers: mpsc::Receiver<SocketAddr>,
    loopback: Rc<Loopback>,
    policy: Rc<dyn Policy>,
) {
    let mut opened = Vec::new();
    while servers.recv_many(&mut opened, MAX_UNANNOUNCED).await > 0 {
        tokio::time::sleep(ANNOUNCE_AFTER).await;
        let open = loopback.listeners().unwrap_or_default();
        for server in opened.drain(..).filter(|server| open.contains(server)) {
            let line = format!("A command's server is open at localhost:{}", server.port());
            policy.notify(Level::Info, line);
        }
    }
}
