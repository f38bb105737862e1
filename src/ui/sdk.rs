//! `--profile sdk`: JSON-RPC on stdin and stdout.

use std::{cell::RefCell, rc::Rc, time::Duration};

use tokio::sync::mpsc;

use super::{
    lines::{self, Writer},
    output::UNREAD,
    remote::{Api, Remote},
};
use crate::{agent::Opening, host::Shared};

/// How long requests get to finish once the client has gone.
const GRACE: Duration = Duration::from_secs(10);

pub struct Sdk {
    pub remote: Rc<Remote>,
    requests: RefCell<Option<mpsc::Receiver<String>>>,
    writer: Writer,
}

impl Sdk {
    pub fn open() -> Self {
        let (remote, (requests, writer)) = (Remote::new(), lines::open());
        let client = writer.clone();
        remote.join(move |_, notification| {
            client.send(notification.to_owned());
            true
        });
        Self { remote, requests: RefCell::new(Some(requests)), writer }
    }

    /// Returns when the client has gone.
    pub async fn run(&self, shared: &Rc<Shared>, usual: Opening) {
        let (api, Some(mut requests)) =
            (Api::open(self.remote.clone(), shared.clone(), usual), self.requests.take())
        else {
            return;
        };
        while let Some(line) =
            tokio::select! { line = requests.recv() => line, _ = UNREAD.wait() => None }
        {
            let (api, writer, lease) = (api.clone(), self.writer.clone(), api.running.lease());
            tokio::task::spawn_local(async move {
                api.answer(line.as_bytes())
                    .await
                    .into_iter()
                    .for_each(|response| writer.send(response));
                drop(lease);
            });
        }
        // A task of its own comes after those of the last requests, so that their turns are stopped too.
        let own = api.clone();
        tokio::task::spawn_local(async move {
            own.remote.close();
            own.shared
                .runtime
                .agents()
                .iter()
                .filter(|it| it.is_busy())
                .for_each(|agent| own.stop(agent));
        });
        tokio::time::timeout(GRACE, api.running.idle()).await.ok();
    }

    pub async fn close(&self) {
        self.writer.flush().await;
    }
}
