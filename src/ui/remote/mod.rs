//! The interface that the SDK and the web page share.

mod api;
mod clients;
mod live;
mod look;
mod methods;
mod panels;
mod picker;
mod plugins;
mod sessions;

pub use api::Api;
pub use clients::Remote;
pub use methods::answer;
