//! HTTP: the clients that reach other servers, and Wrench's own server on loopback.

mod clients;
mod headers;
mod server;

pub use clients::{Clients, describe, is_loopback};
pub use headers::{headers_value, parse_headers};
pub use server::{HttpRequest, HttpResponse, HttpServer};
