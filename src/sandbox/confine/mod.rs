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
mod plan;
#[cfg(not(target_os = "linux"))]
mod unsupported;

#[cfg(target_os = "linux")]
pub use linux::Confiner;
#[cfg(target_os = "linux")]
pub use loopback::Loopback;
#[cfg(not(target_os = "linux"))]
pub use no_loopback::Loopback;
pub use plan::Plan;
#[cfg(not(target_os = "linux"))]
pub use unsupported::Confiner;
