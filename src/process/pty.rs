//! A new pseudo-terminal.

use std::{
    ffi::OsString,
    io,
    os::{fd::OwnedFd, unix::ffi::OsStringExt},
    path::PathBuf,
};

use rustix::{
    fs::{Mode, OFlags},
    io::{FdFlags, fcntl_setfd},
    pty::{self, OpenptFlags},
    termios,
};

pub struct Pty {
    pub own_end: OwnedFd,
    pub program_end: OwnedFd,
    /// Of the program's end.
    pub path: PathBuf,
}

impl Pty {
    /// It has the size of Wrench's own terminal, if there is one.
    pub fn open() -> io::Result<Self> {
        let own_end = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        fcntl_setfd(&own_end, FdFlags::CLOEXEC)?;
        pty::grantpt(&own_end)?;
        pty::unlockpt(&own_end)?;
        if let Ok(size) = termios::tcgetwinsize(io::stdout()) {
            termios::tcsetwinsize(&own_end, size)?;
        }
        let name = pty::ptsname(&own_end, Vec::new())?;
        let path = PathBuf::from(OsString::from_vec(name.into_bytes()));
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let program_end = rustix::fs::open(&path, flags, Mode::empty())?;
        Ok(Self { own_end, program_end, path })
    }
}
