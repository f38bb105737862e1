//! One Luau VM per plugin: limits, `require`, and the conversion of values.

mod bridge;
mod convert;
mod embedded;
mod fault;
mod machine;
mod meter;
mod modules;
mod root;
pub mod shipped;
mod source;
mod vm;

pub use bridge::keeping_arguments;
pub use convert::LocalTable;
pub use machine::Host;
pub use meter::{Limits, interrupt};
pub use modules::{Literal, literal_calls};
pub use root::Root;
pub use source::Source;
pub use vm::{Vm, before_exit, by_reference, frozen};
