//! The store behind undo: snapshots of a folder's files.

mod capture;
mod compare;
mod diff;
mod entry;
mod legacy;
mod objects;
mod prune;
mod revert;
mod store;

pub use capture::Capture;
pub use compare::{Detail, compare};
pub use diff::diff;
pub use entry::path_of;
pub use prune::{DEFAULT_CAP, disk_used, prune_all, prune_if_full};
pub use revert::Revert;
pub use store::Store;
