//! The ways through the wall around confined commands: a proxy out, named services, and forwarded ports.

mod bridge;
mod forwards;
mod http;
mod policy;
mod relay;
mod routing;
mod socks;
mod target;
mod upstream;

pub use bridge::{Bridge, Proxy};
pub use policy::{Policy, ReservedPorts};
pub use target::Target;
pub use upstream::user_proxy_ports;
