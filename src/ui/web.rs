//! `--profile web`: the page in `web/`, and the SDK's methods and notifications over HTTP.

use std::{
    rc::Rc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use futures_util::stream;
use hyper::StatusCode;
use tokio::sync::mpsc;

use super::{
    out,
    remote::{Api, Remote},
};
use crate::{
    agent::Opening,
    host::Shared,
    kernel::{Gauge, detached},
    net::{Page, Site, Visit},
    script::shipped,
};

/// A page that is being reloaded has this long to come back before its questions are refused.
const GRACE: Duration = Duration::from_secs(10);
const TICK: Duration = Duration::from_millis(150);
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

pub async fn serve(site: Site, remote: Rc<Remote>, shared: Rc<Shared>, usual: Opening) -> ! {
    let web = Web { api: Api::open(remote, shared, usual), pages: Rc::default() };
    out(&format!("Wrench is at {}", site.url()));
    tokio::select! {
        never = site.serve(async |visit| web.answer(visit).await) => never,
        never = web.watch() => never,
    }
}

impl Web {
    async fn answer(&self, Visit { method, path, body, .. }: Visit) -> Page {
        match (method.as_str(), path.as_str()) {
            ("POST", "/rpc") => {
                // A reload of the page must not stop what it has asked for.
                let (api, lease) = (self.api.clone(), self.api.running.lease());
                let response = detached(async move { (api.answer(&body).await, lease).0 });
                Site::whole("application/json", response.await.unwrap_or_default())
            }
            ("GET", "/events") => self.events(),
            ("GET", "/") => file("/index.html"),
            ("GET", path) => file(path),
            _ => Site::plain(StatusCode::METHOD_NOT_ALLOWED, "only rpc takes a POST"),
        }
    }

    fn events(&self) -> Page {
        let (sender, receiver) = mpsc::channel::<Bytes>(MAX_BACKLOG);
        sender.try_send("retry: 500\n\n".into()).ok();
        self.api.remote.join(move |number, it| {
            sender.try_send(format!("id: {number}\ndata: {it}\n\n").into()).is_ok()
        });
        let next = async |(mut receiver, lease): (mpsc::Receiver<Bytes>, _)| {
            Some((receiver.recv().await?, (receiver, lease)))
        };
        Site::streamed("text/event-stream", stream::unfold((receiver, self.pages.lease()), next))
    }

    /// Tells pages of changes to plugins, and refuses the questions that no page is there for.
    async fn watch(&self) -> ! {
        let (remote, mut known, mut attended) =
            (&self.api.remote, self.api.fingerprint(), Instant::now());
        loop {
            tokio::time::sleep(TICK).await;
            if self.pages.count() > 0 || !remote.is_asking() {
                attended = Instant::now();
            } else if attended.elapsed() > GRACE {
                remote.refuse();
            }
            if self.pages.count() > 0
                && std::mem::replace(&mut known, self.api.fingerprint()) != known
            {
                remote.notify("changed", &serde_json::json!({}));
            }
        }
    }
}

fn file(path: &str) -> Page {
    let media_type = MEDIA_TYPES.iter().find(|(ending, _)| path.ends_with(ending));
    match media_type.zip(shipped::text(&format!("web{path}"))) {
        Some(((_, media_type), text)) => Site::whole(media_type, text),
        None => Site::plain(StatusCode::NOT_FOUND, "there is no such file"),
    }
}
