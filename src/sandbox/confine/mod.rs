//! Confinement of commands by the operating system.

#[cfg(target_os = "linux")]
mod filters;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod mounts;
mod plan;
#[cfg(not(target_os = "linux"))]
mod unsupported;

#[cfg(target_os = "linux")]
pub use linux::Confiner;
pub use plan::Plan;
#[cfg(not(target_os = "linux"))]
pub use unsupported::Confiner;
