//! The pseudo-terminal of a command that `exec.spawn` started with `terminal = true`.

use std::{
    io::{self, ErrorKind},
    os::fd::OwnedFd,
    rc::Rc,
};

use rustix::termios::{Winsize, tcsetwinsize};
use tokio::{
    net::unix::pipe::{Receiver, Sender},
    sync::Mutex,
    task::spawn_blocking,
};

use super::{
    capture::Capture,
    emulator::{Emulator, Size},
};
use crate::{
    kernel::{Result, Value, error, object},
    process::Pipes,
};

const BLOCK_BYTES: usize = 4096;

struct Display {
    size: Size,
    /// Absent while another thread works on it, and if that failed.
    emulator: Option<Emulator>,
    scrolled: Capture,
}

impl Display {
    fn emulator(&mut self) -> Emulator {
        self.emulator.take().unwrap_or_else(|| Emulator::new(self.size))
    }

    /// Returns the answers to the program's queries. The work is done on another thread, so that a
    /// flood holds up nothing else, and a fault in the emulator costs only what was on the screen.
    async fn change(&mut self, change: impl FnOnce(&mut Emulator) + Send + 'static) -> String {
        let mut emulator = self.emulator();
        let work = spawn_blocking(move || {
            change(&mut emulator);
            emulator
        });
        let Ok(mut emulator) = work.await else { return String::new() };
        let effects = emulator.take_side_effects();
        self.emulator = Some(emulator);
        self.scrolled.push(effects.scrolled.as_bytes());
        effects.answers
    }
}

pub(super) struct Terminal {
    own_end: OwnedFd,
    display: Mutex<Display>,
    /// How much is kept of what scrolls off between two looks.
    limit: usize,
}

impl Terminal {
    /// Also returns the streams to write and read it by.
    pub fn open(own_end: OwnedFd, size: Size, limit: usize) -> io::Result<(Rc<Self>, Pipes)> {
        rustix::io::ioctl_fionbio(&own_end, true)?;
        set_size(&own_end, size)?;
        let pipes = Pipes {
            input: Some(Sender::from_owned_fd_unchecked(own_end.try_clone()?)?),
            output: Receiver::from_owned_fd_unchecked(own_end.try_clone()?)?,
            errors: None,
        };
        let display = Display { size, emulator: None, scrolled: Capture::new(limit, None) };
        Ok((Rc::new(Self { own_end, display: Mutex::new(display), limit }), pipes))
    }

    /// Draws all that comes and then hands it to `keep`, until no program has the terminal open.
    pub async fn pump(&self, output: Receiver, mut keep: impl FnMut(&[u8])) {
        let mut block = vec![0; BLOCK_BYTES];
        while output.readable().await.is_ok() {
            let bytes = match output.try_read(&mut block) {
                Ok(length @ 1..) => &block[..length],
                Err(cause) if cause.kind() == ErrorKind::WouldBlock => continue,
                _ => return,
            };
            let copy = bytes.to_vec();
            let answers = self.display.lock().await.change(move |it| it.draw(&copy)).await;
            if !answers.is_empty() {
                // A program that asks and never reads loses the answers that do not fit.
                rustix::io::write(&self.own_end, answers.as_bytes()).ok();
            }
            keep(bytes);
        }
    }

    pub async fn screen(&self) -> Result<Value> {
        let mut display = self.display.lock().await;
        let emulator = display.emulator();
        let screen = display.emulator.insert(emulator).screen();
        let mut scrolled = std::mem::replace(&mut display.scrolled, Capture::new(self.limit, None));
        Ok(screen.merged(&object! { "scrolled": scrolled.text() }))
    }

    pub async fn resize(&self, size: Size) -> Result<()> {
        let mut display = self.display.lock().await;
        set_size(&self.own_end, size)
            .map_err(|cause| error!(Failed, "cannot resize the terminal: {cause}"))?;
        display.size = size;
        display.change(move |it| it.resize(size)).await;
        Ok(())
    }
}

fn set_size(terminal: &OwnedFd, size: Size) -> io::Result<()> {
    let size =
        Winsize { ws_row: size.rows.get(), ws_col: size.columns.get(), ws_xpixel: 0, ws_ypixel: 0 };
    Ok(tcsetwinsize(terminal, size)?)
}
