//! `--profile web`: the page in `web/`, and the SDK's methods and notifications over HTTP.

use std::{
    rc::Rc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use futures_util::{future::select_all, stream};
use hyper::StatusCode;
use tokio::sync::mpsc;

use super::{
    out,
    remote::{self, Api, Remote},
};
use crate::{
    agent::Opening,
    app::App,
    kernel::{Gauge, detached},
    net::{HttpRequest, HttpResponse, HttpServer},
    script::shipped,
};

/// A page that is being reloaded has this long to come back before its questions are refused.
const GRACE: Duration = Duration::from_secs(10);
/// Changes that come this close together are announced as one.
const BATCH_DELAY: Duration = Duration::from_millis(50);
/// A page that falls this many notifications behind is cut off. It then connects again, and catches up.
const MAX_BACKLOG: usize = 100_000;

const MEDIA_TYPES: [(&str, &str); 4] = [
    (".html", "text/html; charset=utf-8"),
    (".css", "text/css; charset=utf-8"),
    (".js", "text/javascript; charset=utf-8"),
    (".svg", "image/svg+xml"),
];

struct Web {
    api: Rc<Api>,
    pages: Rc<Gauge>,
}

pub async fn serve(server: HttpServer, remote: Rc<Remote>, app: Rc<App>, defaults: Opening) -> ! {
    let web = Web { api: Api::open(remote, app, defaults), pages: Rc::default() };
    out(&format!("Wrench is at {}", server.url()));
    tokio::select! {
        never = server.serve(async |request| web.answer(request).await) => never,
        never = web.announce_changes() => never,
        never = web.refuse_unattended() => never,
    }
}

impl Web {
    async fn answer(&self, HttpRequest { method, path, body, .. }: HttpRequest) -> HttpResponse {
        match (method.as_str(), path.as_str()) {
            ("POST", "/rpc") => {
                // A reload of the page must not stop what it has asked for.
                let api = self.api.clone();
                let lease = api.running.lease();
                let response = detached(async move {
                    let _lease = lease;
                    remote::answer(&api, &body).await
                });
                HttpServer::whole("application/json", response.await.unwrap_or_default())
            }
            ("GET", "/events") => self.events(),
            ("GET", "/") => file("/index.html"),
            ("GET", path) => file(path),
            _ => HttpServer::plain(StatusCode::METHOD_NOT_ALLOWED, "only rpc takes a POST"),
        }
    }

    fn events(&self) -> HttpResponse {
        let (sender, receiver) = mpsc::channel::<Bytes>(MAX_BACKLOG);
        sender.try_send("retry: 500\n\n".into()).ok();
        let client = self.api.remote.join(move |number, it| {
            sender.try_send(format!("id: {number}\ndata: {it}\n\n").into()).is_ok()
        });
        self.api.remote.notify_one(client, "joined", &serde_json::json!({ "client": client }));
        let next = async |(mut receiver, lease): (mpsc::Receiver<Bytes>, _)| {
            Some((receiver.recv().await?, (receiver, lease)))
        };
        HttpServer::streamed(
            "text/event-stream",
            stream::unfold((receiver, self.pages.lease()), next),
        )
    }

    /// Tells pages when a plugin, what it registers or the look has changed.
    async fn announce_changes(&self) -> ! {
        let App { runtime, commands, pages, look, .. } = &*self.api.app;
        let mut sources = [
            runtime.kernel.changes(),
            runtime.tools.changes(),
            runtime.presets.changes(),
            commands.registry.changes(),
            pages.changes(),
            look.themes.changes(),
            look.status.changes(),
        ];
        loop {
            select_all(sources.iter_mut().map(|source| Box::pin(source.changed()))).await.0.ok();
            tokio::time::sleep(BATCH_DELAY).await;
            for source in &mut sources {
                source.mark_unchanged();
            }
            self.api.remote.notify("changed", &serde_json::json!({}));
        }
    }

    /// Refuses the questions that no page is there for.
    async fn refuse_unattended(&self) -> ! {
        let remote = &self.api.remote;
        let mut attended = Instant::now();
        loop {
            tokio::time::sleep(GRACE / 20).await;
            if self.pages.count() > 0 || !remote.is_asking() {
                attended = Instant::now();
            } else if attended.elapsed() > GRACE {
                remote.refuse();
            }
        }
    }
}

fn file(path: &str) -> HttpResponse {
    let media_type = MEDIA_TYPES.iter().find(|(ending, _)| path.ends_with(ending));
    match media_type.zip(shipped::text(&format!("web{path}"))) {
        Some(((_, media_type), text)) => HttpServer::whole(media_type, text),
        None => HttpServer::plain(StatusCode::NOT_FOUND, "there is no such file"),
    }
}
