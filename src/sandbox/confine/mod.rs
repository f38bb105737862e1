//! Confinement of commands by the operating system.

#[cfg(target_os = "linux")]
mod any_loopback;
mod backend;
#[cfg(target_os = "linux")]
mod basic;
#[cfg(target_os = "linux")]
mod basic_filters;
mod choice;
#[cfg(target_os = "linux")]
mod filters;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod loopback;
#[cfg(target_os = "linux")]
mod mounts;
#[cfg(not(target_os = "linux"))]
mod no_loopback;
#[cfg(target_os = "linux")]
mod own_sockets;
mod plan;
mod probe;
mod routes;
#[cfg(target_os = "linux")]
mod saved_place;
mod seatbelt;
#[cfg(target_os = "linux")]
mod servers;
#[cfg(target_os = "linux")]
mod shared_loopback;
#[cfg(target_os = "linux")]
mod substitute_mounts;
mod substitutes;
#[cfg(target_os = "linux")]
mod supervisor;

#[cfg(target_os = "linux")]
pub use any_loopback::Loopback;
pub use backend::{Backend, Description};
pub use choice::Backends;
#[cfg(not(target_os = "linux"))]
pub use no_loopback::Loopback;
pub use plan::Plan;
pub use routes::Routes;
pub use substitutes::{Link, Overlay, Substitutes};
