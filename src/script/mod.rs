//! One Luau VM per plugin: limits, `require`, and the conversion of values.

mod bridge;
mod budget;
mod convert;
mod embedded;
mod fault;
mod json;
mod machine;
mod meter;
mod modules;
mod root;
pub mod shipped;
mod source;
mod stretch;
mod vm;
mod worker;

pub use bridge::keeping_arguments;
pub use budget::{Budget, Charge, Limits};
pub use convert::LocalTable;
pub use json::JsonText;
pub use machine::Host;
pub use modules::{Literal, literal_calls};
pub use root::Root;
pub use source::Source;
pub use stretch::charge;
pub use vm::{Vm, before_exit, by_reference, frozen};
pub use worker::{Job, linear, offload};
