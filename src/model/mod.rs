//! The three wire protocols, and retries.

mod chat;
mod client;
mod draft;
mod failure;
#[cfg(test)]
mod fuzz;
mod http;
mod messages;
mod request;
mod responses;
mod schema;
mod settings;
mod stream;

pub use client::Client;
pub use draft::{Delta, Draft};
pub use failure::{Cause, Failure};
pub use http::{Clients, describe, is_loopback};
pub use request::Request;
pub use settings::{Endpoint, Model, Price, Protocol, Settings};
