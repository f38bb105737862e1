//! One Luau VM per plugin: limits, `require`, and the conversion of values.

mod bridge;
mod convert;
mod fault;
mod meter;
pub mod shipped;
mod source;
mod vm;

pub use meter::{Limits, interrupt};
pub use source::{Root, Source};
pub use vm::{Host, Vm, before_exit, frozen};
