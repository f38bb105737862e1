//! Providers and their models: names, facts, keys, and the way to a reply.

mod catalogue;
mod gateway;
mod login;
mod models;
mod plugin;
mod spec;

pub use catalogue::{ModelCatalogue, ModelFacts};
pub use gateway::{Gateway, Route};
pub use login::LoginAttempt;
pub use models::Models;
pub use plugin::message_value;
pub use spec::{Provider, ProviderSpec};
