//! Confinement of commands by the operating system.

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
#[cfg(target_os = "linux")]
mod substitute_mounts;
mod substitutes;
#[cfg(target_os = "linux")]
mod supervisor;
#[cfg(not(target_os = "linux"))]
mod unsupported;

#[cfg(target_os = "linux")]
pub use linux::Confiner;
#[cfg(target_os = "linux")]
pub use loopback::Loopback;
#[cfg(not(target_os = "linux"))]
pub use no_loopback::Loopback;
pub use plan::Plan;
pub use substitutes::{Link, Overlay, Substitutes};
#[cfg(not(target_os = "linux"))]
pub use unsupported::Confiner;
