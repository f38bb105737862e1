//! Gives the terminal back as it was, from wherever Wrench has to stop.

use std::{
    io::Write,
    os::fd::{AsFd, OwnedFd},
    sync::OnceLock,
};

use rustix::termios::{self, OptionalActions, Termios};

/// Has the terminal mark pastes, tell when its window has the focus, and tell Shift+Enter from Enter.
pub(super) const REPORTS_ON: &str = "\x1b[?2004h\x1b[?1004h\x1b[>1u";
pub(super) const REPORTS_OFF: &str = "\x1b[<u\x1b[?1004l\x1b[?2004l";
/// Ends any style, and shows the cursor.
const RESET: &str = "\x1b[0m\x1b[?25h\r\n";

static ORIGINAL: OnceLock<(OwnedFd, Termios)> = OnceLock::new();

/// Call it before changing the modes of the terminal on stdin.
pub(super) fn remember_terminal() -> std::io::Result<()> {
    let tty = std::io::stdin().as_fd().try_clone_to_owned()?;
    let modes = termios::tcgetattr(&tty)?;
    ORIGINAL.get_or_init(|| (tty, modes));
    Ok(())
}

pub(super) fn restore_modes() {
    if let Some((tty, modes)) = ORIGINAL.get() {
        termios::tcsetattr(tty, OptionalActions::Now, modes).ok();
    }
}

pub fn restore_terminal() {
    restore_modes();
    if ORIGINAL.get().is_some() {
        write!(std::io::stderr(), "{REPORTS_OFF}{RESET}").ok();
    }
}
