//! The HTTP clients that models, plugins and MCP servers are reached with.

use std::{cell::RefCell, collections::HashMap, time::Duration};

use url::{Host, Url};

/// Made on first use. Loading certificates takes milliseconds, which plain HTTP is spared.
#[derive(Default)]
pub struct Clients(RefCell<HashMap<(bool, bool), reqwest::Client>>);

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
        let local = match url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            other => other == Some(Host::Domain("localhost")),
        };
        (url.scheme() == "https", local)
    }

    pub fn get(&self, url: &Url) -> reqwest::Result<reqwest::Client> {
        if let Some(client) = self.0.borrow().get(&Self::kind(url)) {
            return Ok(client.clone());
        }
        let client = Self::builder(url).build()?;
        self.0.borrow_mut().insert(Self::kind(url), client.clone());
        Ok(client)
    }
}

/// The innermost cause, which is the one that says what went wrong.
pub fn describe(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |it| it.source());
    causes.last().map_or_else(String::new, ToString::to_string)
}
