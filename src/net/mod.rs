//! HTTP: the clients that reach other servers, and Wrench's own server on loopback.

mod clients;
mod server;

pub use clients::{Clients, describe, is_loopback};
pub use server::{Page, Site, Visit};
