//! The three wire protocols, and retries.

mod chat;
mod client;
mod draft;
mod failure;
#[cfg(test)]
mod fuzz;
mod messages;
mod request;
mod responses;
mod schema;
mod settings;

pub use client::{Client, Clients, describe};
pub use draft::{Delta, Draft};
pub use failure::{Cause, Failure};
pub use request::Request;
pub use settings::{Endpoint, Model, Protocol, Settings};
