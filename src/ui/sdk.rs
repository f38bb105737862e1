//! `--profile sdk`: JSON-RPC on stdin and stdout.

use std::{cell::RefCell, rc::Rc, time::Duration};

use tokio::sync::mpsc;

use super::{
    lines::{self, Writer},
    output::UNREAD,
    remote::{self, Api, Remote},
};
use crate::{agent::Opening, app::App};

/// How long requests get to finish once the client has gone.
const GRACE: Duration = Duration::from_secs(10);

pub struct Sdk {
    pub remote: Rc<Remote>,
    requests: RefCell<Option<mpsc::Receiver<String>>>,
    writer: Writer,
}

impl Sdk {
    pub fn open() -> Self {
        let remote = Remote::new();
        let (requests, writer) = lines::open();
        let client = writer.clone();
        remote.join(move |_, notification| {
            client.send(notification.to_owned());
            true
        });
        Self { remote, requests: RefCell::new(Some(requests)), writer }
    }

    /// Returns when the client has gone.
    pub async fn run(&self, app: &Rc<App>, defaults: Opening) {
        let Some(mut requests) = self.requests.take() else { return };
        let api = Api::open(self.remote.clone(), app.clone(), defaults);
        while let Some(line) =
            tokio::select! { line = requests.recv() => line, _ = UNREAD.wait() => None }
        {
            let api = api.clone();
            let writer = self.writer.clone();
            let lease = api.running.lease();
            tokio::task::spawn_local(async move {
                if let Some(response) = remote::answer(&api, line.as_bytes()).await {
                    writer.send(response);
                }
                drop(lease);
            });
        }
        // A task of its own comes after those of the last requests, so that their turns are stopped too.
        let own = api.clone();
        tokio::task::spawn_local(async move {
            own.remote.close();
            for agent in own.app.agents.list().iter().filter(|it| it.is_busy()) {
                own.stop(agent);
            }
        });
        tokio::time::timeout(GRACE, api.running.idle()).await.ok();
    }

    pub async fn close(&self) {
        self.writer.flush().await;
    }
}
