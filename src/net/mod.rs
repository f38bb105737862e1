//! HTTP: the clients that reach other servers, Wrench's own server on loopback, and the proxy for commands.

mod clients;
mod headers;
mod proxy;
mod server;

pub use clients::{Clients, describe, is_loopback};
pub use headers::{headers_value, parse_headers};
pub use proxy::{Bridge, Policy, Proxy, ReservedPorts, Target, user_proxy_ports};
pub use server::{HttpRequest, HttpResponse, HttpServer};
