//! Files and paths: link-safe access, Wrench's own state files, globs, and watching for saves.

mod globs;
mod link_safe;
mod paths;
pub mod state;
mod watch;

pub use globs::{GLOB_SIGNS, Names, compile_glob, glob};
pub use link_safe::{DirEntryRef, open_plain, resolve};
pub use paths::is_within;
pub use watch::{Watch, Watcher};
