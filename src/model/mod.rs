//! The three wire protocols, retries, and what to do about a refusal.

mod amendment;
mod body;
pub mod call_tool;
mod chat;
mod client;
mod draft;
mod effort;
mod encoder;
mod failure;
#[cfg(test)]
mod fuzz;
mod guesses;
mod messages;
mod remedy;
mod request;
mod responses;
mod schema;
mod settings;
mod stream;
mod wire;

pub use amendment::describe as describe_amendment;
pub use client::{Client, Completion, Monitor};
pub use draft::{Delta, Draft};
pub use failure::{Cause, Failure};
pub use guesses::Refused;
pub use request::Request;
pub use settings::{Endpoint, Model, Price, Protocol, Settings};
