//! Files and paths: link-safe access, Wrench's own state files, globs, and watching for saves.

mod globs;
mod link_safe;
mod listing;
mod paths;
mod repository;
pub mod state;
mod walk;
mod watch;

pub use globs::{GLOB_SIGNS, Names, compile_glob, glob};
pub use link_safe::{DirEntryRef, open_plain, resolve};
pub use listing::Listing;
pub use paths::is_within;
pub use repository::Repository;
pub use walk::Tree;
pub use watch::{Watch, Watcher};
