//! Owns the terminal's input, on a thread of its own.
//!
//! The line editor reads a pseudo-terminal that stands in for stdin. That lets keys go elsewhere during
//! a turn, lets an unmarked paste be marked as one, and lets the editor be asked to step aside.

use std::{
    fs::File,
    io::{self, Read, Write},
    os::fd::AsFd,
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use rustix::{
    event::{PollFd, PollFlags, poll},
    fs::{Mode, OFlags},
    pty,
    termios::{self, InputModes, LocalModes, OptionalActions, SpecialCodeIndex, Termios},
};
use tokio::sync::{Mutex, mpsc::UnboundedReceiver};

use super::keys::{self, Key};
use crate::{process::signals, ui::restore::remember_terminal};

/// A longer pause than this ends a burst of input.
const BURST: Duration = Duration::from_millis(4);
const MAX_BURST: usize = 16 << 20;

pub struct Terminal {
    /// Ends when the terminal has gone.
    pub keys: UnboundedReceiver<Key>,
    tty: File,
    cooked: Termios,
    to_editor: mpsc::Sender<Vec<u8>>,
    reading: Arc<Mutex<()>>,
}

impl Terminal {
    pub fn open() -> io::Result<Self> {
        // The editor's thread alone takes this signal, since only an interrupted read makes it redraw.
        signals::mask(libc::SIG_BLOCK, libc::SIGWINCH);
        remember_terminal()?;
        let tty = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let cooked = termios::tcgetattr(&tty)?;

        let mut near = File::from(pty::openpt(pty::OpenptFlags::RDWR | pty::OpenptFlags::NOCTTY)?);
        rustix::io::fcntl_setfd(&near, rustix::io::FdFlags::CLOEXEC)?;
        pty::grantpt(&near).and_then(|()| pty::unlockpt(&near))?;
        let far = rustix::fs::open(
            pty::ptsname(&near, Vec::new())?,
            OFlags::RDWR | OFlags::NOCTTY,
            Mode::empty(),
        )?;
        termios::tcsetattr(&far, OptionalActions::Now, &raw(termios::tcgetattr(&far)?))?;
        rustix::stdio::dup2_stdin(far)?;
        let (to_editor, forwarded) = mpsc::channel::<Vec<u8>>();
        thread::spawn(move || forwarded.iter().try_for_each(|bytes| near.write_all(&bytes)));

        let (sender, keys) = tokio::sync::mpsc::unbounded_channel();
        let terminal = Self { keys, tty, cooked, to_editor, reading: Arc::default() };
        terminal.take();
        let mut tty = terminal.tty.try_clone()?;
        let reading = terminal.reading.clone();
        thread::spawn(move || {
            while let Some(burst) = read_burst(&mut tty, &reading) {
                for key in keys::parse(&String::from_utf8_lossy(&burst)) {
                    sender.send(key).ok();
                }
            }
        });
        Ok(terminal)
    }

    pub fn forward(&self, bytes: Vec<u8>) {
        self.to_editor.send(bytes).ok();
    }

    fn take(&self) {
        termios::tcsetattr(&self.tty, OptionalActions::Drain, &raw(self.cooked.clone())).ok();
        write("\x1b[?2004h");
    }

    fn give_back(&self) {
        write("\x1b[?2004l");
        termios::tcsetattr(&self.tty, OptionalActions::Drain, &self.cooked).ok();
    }

    pub fn suspend(&self) {
        self.give_back();
        rustix::process::kill_current_process_group(rustix::process::Signal::TSTP).ok();
        self.take();
    }

    /// Hands the terminal to the user's editor, and returns the text as they leave it.
    pub async fn edit(&self, text: &str) -> io::Result<String> {
        use std::os::unix::process::CommandExt;
        let file = tempfile::Builder::new().prefix("wrench-prompt-").suffix(".md").tempfile()?;
        std::fs::write(&file, text)?;
        let mut command = std::process::Command::new("/bin/sh");
        command
            .args(["-c", r#"eval "${VISUAL:-${EDITOR:-vi}}" '"$1"'"#, "sh"])
            .arg(file.path())
            .stdin(self.tty.try_clone()?);
        // SAFETY: setting the signal mask is allowed between fork and exec.
        unsafe {
            command.pre_exec(|| {
                signals::mask(libc::SIG_UNBLOCK, libc::SIGWINCH);
                Ok(())
            })
        };
        let _paused = self.reading.lock().await;
        self.give_back();
        let status = tokio::task::spawn_blocking(move || command.status()).await;
        self.take();
        match status?? {
            status if status.success() => {
                Ok(String::from_utf8_lossy(&std::fs::read(&file)?).into_owned())
            }
            status => Err(io::Error::other(format!("it ended with {status}; set $EDITOR"))),
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.give_back();
    }
}

pub fn write(text: &str) {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()).ok();
}

/// Columns and rows.
pub fn size() -> (usize, usize) {
    let size =
        termios::tcgetwinsize(io::stdout()).ok().filter(|size| size.ws_col > 0 && size.ws_row > 0);
    size.map_or((80, 24), |size| (usize::from(size.ws_col).max(8), size.ws_row.into()))
}

/// Keys come one at a time and as they are; output is left alone.
fn raw(mut modes: Termios) -> Termios {
    modes.input_modes -=
        InputModes::ICRNL | InputModes::IXON | InputModes::BRKINT | InputModes::ISTRIP;
    modes.local_modes -=
        LocalModes::ECHO | LocalModes::ICANON | LocalModes::IEXTEN | LocalModes::ISIG;
    modes.special_codes[SpecialCodeIndex::VMIN] = 1;
    modes.special_codes[SpecialCodeIndex::VTIME] = 0;
    modes
}

fn is_ready(tty: &File, wait: Option<Duration>) -> bool {
    let wait = wait.and_then(|it| it.try_into().ok());
    poll(&mut [PollFd::new(tty, PollFlags::IN)], wait.as_ref()).is_ok_and(|ready| ready > 0)
}

/// None at the end of input.
fn read_burst(tty: &mut File, reading: &Mutex<()>) -> Option<Vec<u8>> {
    is_ready(tty, None);
    let _turn = reading.blocking_lock();
    let mut burst = Vec::new();
    let mut block = [0; 4096];
    let mut wait = Duration::ZERO;
    while burst.len() < MAX_BURST && is_ready(tty, Some(wait)) {
        match tty.read(&mut block) {
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            Ok(length @ 1..) => burst.extend_from_slice(&block[..length]),
            _ => return None,
        }
        wait = if keys::is_partial(&burst) { Duration::from_secs(1) } else { BURST };
    }
    Some(burst)
}
