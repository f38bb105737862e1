//! Which addresses a plugin may reach.

use std::net::IpAddr;

use url::Url;

use crate::kernel::{Result, bail, error};

#[derive(Clone)]
enum Rule {
    Any,
    Prefix(Url),
    Host { name: String, subdomains: bool, port: Option<u16> },
}

#[derive(Clone)]
pub struct Hosts(Vec<Rule>);

impl Rule {
    fn new(text: &str) -> Result<Self> {
        let parse = |url: &str| {
            Url::parse(url)
                .map_err(|cause| error!(Invalid, "`{text}` is not a host or URL: {cause}"))
        };
        if text == "*" {
            return Ok(Self::Any);
        }
        if text.contains("://") {
            return parse(text).map(Self::Prefix);
        }
        let host = text.strip_prefix("*.").unwrap_or(text);
        // Under a scheme with no default port, an explicit 80 or 443 is kept.
        let port = parse(&format!("host://{host}"))?.port();
        let name = parse(&format!("http://{host}"))?.host_str().unwrap_or_default().to_owned();
        Ok(Self::Host { name, subdomains: host != text, port })
    }

    fn allows(&self, url: &Url) -> bool {
        match self {
            Self::Any => true,
            Self::Prefix(prefix) => {
                let rest = url.path().strip_prefix(prefix.path().trim_end_matches('/'));
                prefix.origin() == url.origin()
                    && rest.is_some_and(|it| it.is_empty() || it.starts_with('/'))
            }
            Self::Host { name, subdomains, port } => {
                let rest = url.host_str().and_then(|host| host.strip_suffix(name));
                rest.is_some_and(
                    |rest| if *subdomains { rest.ends_with('.') } else { rest.is_empty() },
                ) && port.is_none_or(|port| url.port_or_known_default() == Some(port))
            }
        }
    }
}

impl Hosts {
    pub fn new(rules: &[String]) -> Result<Self> {
        rules.iter().map(|text| Rule::new(text)).collect::<Result<_>>().map(Self)
    }

    pub fn allows(&self, url: &Url) -> bool {
        self.0.iter().any(|rule| rule.allows(url))
    }

    /// Whether a rule gives this very host, and not a wildcard that covers it.
    pub fn names(&self, url: &Url) -> bool {
        let is_exact = |rule: &&Rule| matches!(rule, Rule::Host { subdomains: false, .. });
        self.0.iter().filter(is_exact).any(|rule| rule.allows(url))
    }

    /// The host and port of each rule that names a port of this machine's loopback.
    pub fn local_services(&self) -> impl Iterator<Item = (&str, u16)> {
        let services = self.0.iter().filter_map(|rule| match rule {
            Rule::Host { name, subdomains: false, port } => Some((name.as_str(), (*port)?)),
            Rule::Prefix(url) => url.host_str().zip(url.port_or_known_default()),
            _ => None,
        });
        services
            .filter(|(name, port)| ["localhost", "127.0.0.1", "[::1]"].contains(name) && *port != 0)
    }

    /// For rules that judge connections, of which only the host and port can be seen.
    pub fn without_paths(rules: &[String]) -> Result<Self> {
        if let Some(rule) = rules.iter().find(|rule| rule.contains('/')) {
            bail!(Invalid, "`{rule}` must be a host, such as example.com or localhost:5432");
        }
        Self::new(rules)
    }

    pub fn is_unlimited(&self) -> bool {
        self.0.iter().any(|rule| matches!(rule, Rule::Any))
    }
}

/// The port is left out where it is the scheme's own.
pub fn host_and_port(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default();
    url.port().map_or(host.to_owned(), |port| format!("{host}:{port}"))
}

/// Whether an address is this machine's or a local network's, rather than the internet's.
pub fn is_private(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => {
            let [first, second, ..] = v4.octets();
            let carrier = first == 100 && second & 0xc0 == 64;
            v4.is_private()
                || v4.is_loopback()
                || v4.is_link_local()
                || carrier
                || first == 0
                || first >= 224
        }
        // Only 2000::/3 is routed on the internet.
        IpAddr::V6(v6) => v6.segments()[0] & 0xe000 != 0x2000,
    }
}
