//! Reads a secret from standard input, where there is no REPL.

use std::io::{IsTerminal, Read, stdin};

use rustix::termios::{self, LocalModes, OptionalActions, Termios};

use super::{err, input::read_line, restore::remember_terminal};
use crate::kernel::{Result, error, text::without_bom};

const MAX_PIPED: u64 = 64 << 10;

/// Puts the terminal back when it is dropped, as it is on a signal too.
struct EchoOff(Termios);

impl EchoOff {
    fn new() -> std::io::Result<Self> {
        remember_terminal()?;
        let before = termios::tcgetattr(stdin())?;
        let mut quiet = before.clone();
        quiet.local_modes -= LocalModes::ECHO;
        termios::tcsetattr(stdin(), OptionalActions::Now, &quiet)?;
        Ok(Self(before))
    }
}

impl Drop for EchoOff {
    fn drop(&mut self) {
        // Flushing keeps half a key, or the rest of a longer paste, from the shell's prompt.
        termios::tcsetattr(stdin(), OptionalActions::Flush, &self.0).ok();
    }
}

/// One unseen line from a terminal, or all of a file or pipe.
pub async fn read(question: String) -> Result<Option<String>> {
    if stdin().is_terminal() {
        let _echo =
            EchoOff::new().map_err(|cause| error!(Failed, "cannot hide what is typed: {cause}"))?;
        err(&format!("{question}\nIt is not shown. Enter alone cancels."));
        return Ok(read_line().await);
    }
    let read_all = || {
        let mut bytes = Vec::new();
        stdin().take(MAX_PIPED).read_to_end(&mut bytes).map(|_| bytes)
    };
    let bytes =
        tokio::task::spawn_blocking(read_all).await.unwrap_or_else(|cause| Err(cause.into()));
    let bytes = bytes.map_err(|cause| error!(Failed, "cannot read stdin: {cause}"))?;
    Ok(Some(without_bom(&String::from_utf8_lossy(&bytes)).to_owned()))
}
