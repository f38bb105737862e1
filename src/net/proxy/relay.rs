//! Accepting connections, and passing bytes between two of them.

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    sync::Semaphore,
    task::spawn_local,
};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::sandbox::Loopback;

/// Each takes two of Wrench's descriptors, of which a command must not use up all.
const MAX_CONNECTIONS: usize = 256;
const BACKLOG: u32 = 1024;
const BUFFER_BYTES: usize = 64 << 10;

pub trait Stream: AsyncRead + AsyncWrite + Unpin {}

impl<T: AsyncRead + AsyncWrite + Unpin> Stream for T {}

/// Limits how many connections are served at once. The rest wait.
#[derive(Clone)]
pub struct Acceptor(Arc<Semaphore>);

impl Default for Acceptor {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(MAX_CONNECTIONS)))
    }
}

impl Acceptor {
    /// Listens until the guard is dropped. Connections that are open by then go on.
    pub fn serve<F: Future + 'static>(
        &self,
        listener: TcpListener,
        handle: impl Fn(TcpStream) -> F + 'static,
    ) -> DropGuard {
        let permits = self.0.clone();
        let accepting = async move {
            loop {
                let Ok((stream, _)) = listener.accept().await else {
                    // Out of descriptors, most likely.
                    tokio::time::sleep(Duration::from_millis(50)).await;
                    continue;
                };
                stream.set_nodelay(true).ok();
                let permit = permits.clone().acquire_owned().await;
                let connection = handle(stream);
                spawn_local(async move {
                    connection.await;
                    drop(permit);
                });
            }
        };
        let stop = CancellationToken::new();
        spawn_local(stop.clone().run_until_cancelled_owned(accepting));
        stop.drop_guard()
    }
}

pub fn listen_inside(loopback: &Loopback, address: SocketAddr) -> io::Result<TcpListener> {
    let socket = loopback.socket(address)?;
    socket.set_reuseaddr(address.port() != 0)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// Ends when both sides have closed, or either fails.
pub async fn relay(mut one: impl Stream, mut other: impl Stream) {
    let size = BUFFER_BYTES;
    tokio::io::copy_bidirectional_with_sizes(&mut one, &mut other, size, size).await.ok();
}
