//! One Luau VM per plugin: limits, `require`, and the conversion of values.

mod bridge;
mod convert;
mod fault;
#[cfg(wraps_compiler)]
mod memo;
mod meter;
pub mod shipped;
mod source;
pub mod spares;
mod vm;

pub use meter::{Limits, interrupt};
pub use source::{Root, Source};
pub use vm::{Host, Vm, before_exit, frozen};
