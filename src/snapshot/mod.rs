//! The store behind undo: snapshots of a folder's files.

mod archive;

pub use archive::{Archive, Content};
