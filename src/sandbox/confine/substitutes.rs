//! What a command finds in place of the real thing. Only a back end that can mount provides it.

use std::{ffi::OsString, path::PathBuf};

#[derive(Default)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub struct Substitutes {
    pub links: Vec<Link>,
    /// Inner places come first.
    pub overlays: Vec<Overlay>,
    /// An empty folder, below which the command sees what the overlays cover.
    pub originals: Option<PathBuf>,
}

/// A symbolic link, shown in place of a file.
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub struct Link {
    pub place: PathBuf,
    pub link: PathBuf,
}

/// A writable folder of Wrench's, shown in place of one that commands may not change.
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub struct Overlay {
    pub place: PathBuf,
    pub own: PathBuf,
    /// Where the command sees the real `place`: a child of `Substitutes::originals`.
    pub original: PathBuf,
    /// The folders in `place` that stay where they are.
    pub kept: Vec<OsString>,
    /// False if a kept folder might hold a socket of the host.
    pub allows_sockets: bool,
}
