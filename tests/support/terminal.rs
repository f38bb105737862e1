//! The binary in a pseudo-terminal, and what a terminal would show of it.

use std::{
    fs::File,
    io::{Read, Write},
    os::unix::process::CommandExt,
    process::Child,
    sync::{Arc, Mutex},
};

use rustix::{
    fs::{Mode, OFlags},
    pty::{self, OpenptFlags},
    termios::{Winsize, tcsetwinsize},
};

use super::{Scratch, World};

/// Tall enough that nothing scrolls away.
const ROWS: u16 = 300;
const FRAME_START: &[u8] = b"\x1b[?2026h";
const FRAME_END: &[u8] = b"\x1b[?2026l";

pub struct Terminal {
    pub child: Child,
    keyboard: File,
    seen: Arc<Mutex<(vt100::Parser, Vec<u8>)>>,
    _scratch: Scratch,
}

impl Terminal {
    /// Returns once the prompt shows.
    pub fn ready(world: &World, arguments: &[&str]) -> Self {
        let terminal = Self::open(world, arguments, 100);
        terminal.wait_for_prompt();
        terminal
    }

    pub fn open(world: &World, arguments: &[&str], columns: u16) -> Self {
        Self::sized(world, arguments, columns, ROWS)
    }

    pub fn sized(world: &World, arguments: &[&str], columns: u16, rows: u16) -> Self {
        let keyboard = File::from(
            pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap(),
        );
        pty::unlockpt(&keyboard).unwrap();
        tcsetwinsize(&keyboard, size(columns, rows)).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let far =
            rustix::fs::open(pty::ptsname(&keyboard, Vec::new()).unwrap(), flags, Mode::empty())
                .unwrap();
        let mut command = world.command(arguments);
        command.env("TERM", "xterm").envs(world.variables.clone());
        command.stdin(far.try_clone().unwrap()).stdout(far.try_clone().unwrap()).stderr(far);
        // SAFETY: only system calls are made between fork and exec.
        unsafe {
            command.pre_exec(|| {
                Ok(rustix::process::setsid()
                    .and_then(|_| rustix::process::ioctl_tiocsctty(rustix::stdio::stdin()))?)
            })
        };
        let terminal = Self {
            child: command.spawn().unwrap(),
            keyboard,
            seen: Arc::new(Mutex::new((
                vt100::Parser::new(some(rows), some(columns), 1000),
                Vec::new(),
            ))),
            _scratch: world.scratch.clone(),
        };
        let (mut display, seen) = (terminal.keyboard.try_clone().unwrap(), terminal.seen.clone());
        std::thread::spawn(move || {
            let mut block = [0; 4096];
            let mut unshown = Vec::new();
            while let Ok(length @ 1..) = display.read(&mut block) {
                unshown.extend(&block[..length]);
                let last = |code: &[u8]| unshown.windows(code.len()).rposition(|it| it == code);
                // As a terminal does, it shows no half of a frame.
                let open_frame = last(FRAME_START).filter(|start| Some(*start) > last(FRAME_END));
                let whole: Vec<u8> = unshown.drain(..open_frame.unwrap_or(unshown.len())).collect();
                let mut seen = seen.lock().unwrap();
                seen.0.process(&whole);
                seen.1.extend(whole);
            }
        });
        terminal
    }

    pub fn keys(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    pub fn line(&mut self, text: &str) {
        self.keys(&format!("{text}\r"));
    }

    pub fn screen(&self) -> String {
        self.seen.lock().unwrap().0.screen().contents()
    }

    /// What has scrolled away, and then the screen.
    pub fn scrollback(&self) -> String {
        let mut screen = self.seen.lock().unwrap().0.screen().clone();
        screen.set_scrollback(usize::MAX);
        let mut rows = Vec::new();
        for offset in (1..=screen.scrollback()).rev() {
            screen.set_scrollback(offset);
            rows.push(screen.contents().lines().next().unwrap_or_default().to_owned());
        }
        screen.set_scrollback(0);
        rows.join("\n") + "\n" + &screen.contents()
    }

    /// Every byte that it wrote.
    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.seen.lock().unwrap().1).into_owned()
    }

    #[track_caller]
    fn wait_until(&self, what: &str, holds: impl Fn(&str) -> bool) {
        let started = std::time::Instant::now();
        while !holds(&self.screen()) {
            assert!(started.elapsed().as_secs() < 60, "never showed {what:?}:\n{}", self.screen());
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        self.wait_until(text, |screen| screen.contains(text));
    }

    #[track_caller]
    pub fn wait_for_prompt(&self) {
        self.wait_until("an idle prompt", |screen| {
            !screen.contains("s · Ctrl-C") && screen.lines().any(|line| line.trim() == "›")
        });
    }

    pub fn resize(&mut self, columns: u16) {
        self.seen.lock().unwrap().0.screen_mut().set_size(some(ROWS), some(columns));
        tcsetwinsize(&self.keyboard, size(columns, ROWS)).unwrap();
    }

    pub fn is_cooked(&self) -> bool {
        rustix::termios::tcgetattr(&self.keyboard)
            .unwrap()
            .local_modes
            .contains(rustix::termios::LocalModes::ICANON)
    }
}

fn some(count: u16) -> std::num::NonZeroU16 {
    count.try_into().unwrap()
}

fn size(columns: u16, rows: u16) -> Winsize {
    Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if self.child.try_wait().unwrap().is_none() {
            super::signal(&self.child, libc::SIGTERM);
            self.child.wait().unwrap();
        }
    }
}
