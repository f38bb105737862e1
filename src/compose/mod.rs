//! Manifests, profiles, patches, install, trust and hot reload: deciding which rows there are.

mod attach;
mod boot;
mod composer;
mod composition;
mod configuration;
mod dump;
#[cfg(test)]
mod fuzz;
mod grants;
mod harness;
pub mod install;
mod keep;
mod layers;
mod loader;
mod location;
mod lock;
mod mcp_json;
mod patch;
mod rows;
mod scripted;
mod servers;
mod setup;
mod shipped;
mod status;
mod survey;
mod test_screen;
pub mod testing;
mod trust;

pub use boot::boot;
pub use composer::Composer;
pub use dump::dump;
pub use layers::interface;
pub use patch::{Interface, check_name};
pub use setup::Setup;
pub use shipped::shipped_profiles;
pub use status::waiting_for;
