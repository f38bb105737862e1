//! The HTTP clients that models, plugins and MCP servers are reached with.

use std::{cell::RefCell, collections::HashMap, time::Duration};

use url::{Host, Origin, Url};

/// Made on first use. Loading certificates takes milliseconds, which plain HTTP is spared.
#[derive(Default)]
pub struct Clients {
    made: RefCell<HashMap<(bool, bool), reqwest::Client>>,
    server_headers: RefCell<HashMap<Origin, String>>,
}

impl Clients {
    /// A client that follows no redirects, and uses no proxy for this machine.
    pub fn builder(url: &Url) -> reqwest::ClientBuilder {
        let (secure, local) = Self::kind(url);
        #[expect(
            deprecated,
            reason = "it lacks post-quantum key exchange, but aws-lc costs 40 ms at start and minutes to build"
        )]
        rustls::crypto::ring::default_provider().install_default().ok();
        let builder = reqwest::Client::builder()
            .user_agent(concat!("wrench/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(10));
        let builder = if secure { builder } else { builder.tls_certs_only([]) };
        if local { builder.no_proxy() } else { builder }
    }

    fn kind(url: &Url) -> (bool, bool) {
        (url.scheme() == "https", is_loopback(url))
    }

    /// Keeps the name that a server on this machine gives itself.
    pub fn note_server(&self, response: &reqwest::Response) {
        let name = response.headers().get("server").and_then(|name| name.to_str().ok());
        if let Some(name) = name.filter(|_| is_loopback(response.url())) {
            self.server_headers.borrow_mut().insert(response.url().origin(), name.to_owned());
        }
    }

    pub fn server_header(&self, url: &Url) -> Option<String> {
        self.server_headers.borrow().get(&url.origin()).cloned()
    }

    pub fn get(&self, url: &Url) -> reqwest::Result<reqwest::Client> {
        if let Some(client) = self.made.borrow().get(&Self::kind(url)) {
            return Ok(client.clone());
        }
        let client = Self::builder(url).build()?;
        self.made.borrow_mut().insert(Self::kind(url), client.clone());
        Ok(client)
    }
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        other => other == Some(Host::Domain("localhost")),
    }
}

/// The innermost cause, which is the one that says what went wrong.
pub fn describe(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |it| it.source());
    causes.last().map_or_else(String::new, ToString::to_string)
}
