//! Manifests, profiles, patches, install, trust and hot reload: deciding which rows there are.

mod attach;
mod boot;
mod composer;
#[cfg(test)]
mod fuzz;
mod harness;
pub mod install;
mod layers;
mod lock;
mod patch;
mod servers;
mod spec;
mod survey;
pub mod testing;
mod trust;

pub use boot::{Setup, boot};
pub use composer::Composer;
pub use layers::shipped_profiles;
pub use patch::{Interface, check_name};
pub use survey::inspect;
