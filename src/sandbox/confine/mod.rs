//! Confinement of commands by the operating system.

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
#[cfg(target_os = "linux")]
mod saved_place;
mod seatbelt;
#[cfg(target_os = "linux")]
mod substitute_mounts;
mod substitutes;
#[cfg(target_os = "linux")]
mod supervisor;

pub use backend::{Backend, Description};
pub use choice::Backends;
#[cfg(target_os = "linux")]
pub use loopback::Loopback;
#[cfg(not(target_os = "linux"))]
pub use no_loopback::Loopback;
pub use plan::Plan;
pub use substitutes::{Link, Overlay, Substitutes};
