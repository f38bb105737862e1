//! A host and port that a command wants to reach.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
};

use url::{Host, Url};

use crate::{
    kernel::{Result, bail, error, text},
    sandbox::is_private,
};

const MAX_NAME_BYTES: usize = 253;

/// In one spelling, so that what is judged is what is reached.
#[derive(Clone, PartialEq)]
pub struct Target {
    pub host: Host,
    pub port: u16,
}

impl Target {
    pub fn new(host: &str, port: u16) -> Result<Self> {
        let invalid = || error!(Invalid, "{:?} is not a host name", text::excerpt(host, 100));
        let parsed = match host.parse::<Ipv6Addr>() {
            Ok(address) => Host::Ipv6(address),
            Err(_) => Host::parse(host).map_err(|_| invalid())?,
        };
        let host = match parsed {
            Host::Domain(name) => {
                let name = name.strip_suffix('.').unwrap_or(&name);
                let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
                let is_label = |label: &str| !label.is_empty() && label.bytes().all(is_plain);
                if name.len() > MAX_NAME_BYTES || !name.split('.').all(is_label) {
                    return Err(invalid());
                }
                Host::Domain(name.to_owned())
            }
            Host::Ipv6(address) => address.to_ipv4_mapped().map_or(Host::Ipv6(address), Host::Ipv4),
            address => address,
        };
        if port == 0 {
            bail!(Invalid, "the address {host} needs a port from 1 to 65535");
        }
        Ok(Self { host, port })
    }

    /// As questions and settings name it. The web's two ports are left out, so that they take one question.
    pub fn name(&self) -> String {
        if matches!(self.port, 80 | 443) { self.host.to_string() } else { self.to_string() }
    }

    pub fn url(&self) -> Result<Url> {
        Url::parse(&format!("http://{self}"))
            .map_err(|cause| error!(Invalid, "{self} is not an address: {cause}"))
    }

    fn literal(&self) -> Option<IpAddr> {
        match self.host {
            Host::Ipv4(address) => Some(address.into()),
            Host::Ipv6(address) => Some(address.into()),
            Host::Domain(_) => None,
        }
    }

    /// Whether it is private on its face, with no lookup.
    pub fn is_private(&self) -> bool {
        self.literal().is_some_and(is_private) || self.host == Host::Domain("localhost")
    }

    /// Empty if the name is unknown here, though the user's proxy may know it.
    pub async fn resolve(&self) -> Vec<SocketAddr> {
        let with_port = |address: IpAddr| SocketAddr::new(address, self.port);
        let Host::Domain(name) = &self.host else {
            return self.literal().into_iter().map(with_port).collect();
        };
        // RFC 6761 fixes the answer for these two, and no name server should be asked.
        match name.rsplit('.').next() {
            Some("localhost") => {
                vec![with_port(Ipv4Addr::LOCALHOST.into()), with_port(Ipv6Addr::LOCALHOST.into())]
            }
            Some("invalid") => Vec::new(),
            _ => {
                let found = tokio::net::lookup_host((name.as_str(), self.port)).await;
                found.into_iter().flatten().collect()
            }
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.host, self.port)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_private_address_is_known_in_every_spelling() {
        let spellings = "localhost LOCALHOST. 127.1 0x7f.0.0.1 2130706433 0.0.0.0 ::1 [::ffff:10.0.0.1] \
            10.1.2.3 192.168.0.1 169.254.0.1 [fe80::1] fd00::1";
        for host in spellings.split_whitespace() {
            assert!(Target::new(host, 80).unwrap().is_private(), "{host}");
        }
        assert!(!Target::new("example.com", 80).unwrap().is_private());
    }

    #[test]
    fn a_host_has_one_name_or_none() {
        assert_eq!(Target::new("Example.COM.", 443).unwrap().name(), "example.com");
        assert_eq!(Target::new("example.com", 22).unwrap().name(), "example.com:22");
        for host in ["", ".", "a..b", "a.com..", "a b", "a\r\nb", "a@b", "a/b", "*.a", "a\0"] {
            assert!(Target::new(host, 80).is_err(), "{host:?}");
        }
    }
}
