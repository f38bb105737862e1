//! The real terminal: its modes, its window, and the lending of it to other programs.

use std::{
    cell::{Cell, RefCell},
    io,
    os::fd::OwnedFd,
    rc::Rc,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use crossterm::terminal::{disable_raw_mode, enable_raw_mode};
use tokio::{sync::mpsc::UnboundedReceiver, task::spawn_blocking};
use tokio_util::sync::CancellationToken;

use super::{keyboard::Keyboard, relay::relay, renderer::Renderer};
use crate::{
    agent::Cue,
    kernel::Task,
    tui::{Device, Frame, Input, Size},
    ui::restore::{REPORTS_OFF, REPORTS_ON, remember_terminal},
};

const SAVE_TITLE: &str = "\x1b[22;2t";
const RESTORE_TITLE: &str = "\x1b[23;2t";
const CLEAR: &str = "\x1b[H\x1b[2J";
/// Undoes what a program may have left on, which could garble or hide an approval.
const PROGRAM_MODES_OFF: &str = concat!(
    "\x1b[0m\x1b(B\x0f",                            // styles and character sets
    "\x1b7\x1b[r\x1b[?6l\x1b8\x1b[?7h\x1b[4l",      // margins, wrapping and insertion
    "\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l", // mouse reports
    "\x1b[?1l",                                     // cursor keys
);

pub struct Terminal {
    keyboard: Keyboard,
    renderer: RefCell<Renderer>,
    has_title: Cell<bool>,
    is_lent: Rc<Cell<bool>>,
}

impl Terminal {
    pub fn open() -> io::Result<(Rc<Self>, UnboundedReceiver<Vec<Input>>)> {
        remember_terminal()?;
        take()?;
        let keyboard = Keyboard::default();
        let inputs = keyboard.listen();
        let terminal = Self {
            keyboard,
            renderer: RefCell::default(),
            has_title: Cell::default(),
            is_lent: Rc::default(),
        };
        Ok((Rc::new(terminal), inputs))
    }

    pub fn is_lent(&self) -> bool {
        self.is_lent.get()
    }

    pub fn close(&self) {
        if self.has_title.take() {
            write(RESTORE_TITLE);
        }
        give_back();
    }

    /// Runs `work` on another thread, while no key is read here.
    fn lend<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Task<io::Result<T>> {
        let keyboard = self.keyboard.clone();
        let is_lent = self.is_lent.clone();
        Box::pin(async move {
            let _paused = keyboard.pause().await;
            is_lent.set(true);
            let result = spawn_blocking(work).await;
            is_lent.set(false);
            Ok(result?)
        })
    }
}

impl Device for Terminal {
    fn size(&self) -> Size {
        match rustix::termios::tcgetwinsize(io::stdout()) {
            Ok(size) if size.ws_col > 0 && size.ws_row > 0 => {
                Size { columns: usize::from(size.ws_col).max(8), rows: size.ws_row.into() }
            }
            _ => Size { columns: 80, rows: 24 },
        }
    }

    fn draw(&self, frame: Frame) {
        write(self.renderer.borrow_mut().render(frame, self.size()).unwrap_or_default());
    }

    fn clear(&self) {
        write(CLEAR);
    }

    fn cue(&self, cue: Cue) {
        match cue {
            _ if self.is_lent() => {}
            Cue::Alert(_) if self.keyboard.has_focus() => {}
            // Digits at the start of a notice would make it another command.
            Cue::Alert(text) if shows_notices() => write(format!("\x1b]9;Wrench: {text}\x07")),
            Cue::Alert(_) => write("\x07"),
            Cue::Title(text) => {
                if !self.has_title.replace(true) {
                    write(SAVE_TITLE);
                }
                write(format!("\x1b]2;{text}\x1b\\"));
            }
            Cue::Copy(text) => write(format!("\x1b]52;c;{}\x1b\\", BASE64_STANDARD.encode(text))),
        }
    }

    fn is_terminal(&self) -> bool {
        true
    }

    fn suspend(&self) {
        give_back();
        rustix::process::kill_current_process_group(rustix::process::Signal::TSTP).ok();
        take().ok();
    }

    fn edit(&self, text: String) -> Task<io::Result<String>> {
        let edited = self.lend(move || {
            give_back();
            let edited = run_editor(&text);
            take().and(edited)
        });
        Box::pin(async { edited.await? })
    }

    fn relay(&self, pty: OwnedFd, ended: CancellationToken) -> Task<Vec<u8>> {
        let shown = self.lend(move || {
            write(REPORTS_OFF);
            let shown = relay(pty, &ended);
            write(tidy_after(&shown));
            write(REPORTS_ON);
            shown
        });
        Box::pin(async { shown.await.unwrap_or_default() })
    }
}

fn take() -> io::Result<()> {
    enable_raw_mode()?;
    write(REPORTS_ON);
    Ok(())
}

fn give_back() {
    write(REPORTS_OFF);
    disable_raw_mode().ok();
}

/// In one piece, where `Stdout` would cut a frame at its last line break.
fn write(bytes: impl AsRef<[u8]>) {
    let mut rest = bytes.as_ref();
    while !rest.is_empty() {
        match rustix::io::retry_on_intr(|| rustix::io::write(io::stdout(), rest)) {
            Ok(written @ 1..) => rest = &rest[written..],
            _ => return,
        }
    }
}

/// Whether the terminal turns OSC 9 into a notice on the desktop.
fn shows_notices() -> bool {
    let is = |variable: &str, names: &[&str]| {
        std::env::var(variable).is_ok_and(|it| names.contains(&&*it))
    };
    is("TERM_PROGRAM", &["iTerm.app", "WezTerm", "ghostty"]) || is("TERM", &["xterm-kitty"])
}

/// Brings the terminal back to the start of a fresh line on the main screen.
fn tidy_after(shown: &[u8]) -> String {
    let last = |code: &str| memchr::memmem::rfind(shown, code.as_bytes());
    let leave = if last("\x1b[?1049h") > last("\x1b[?1049l") { "\x1b[?1049l" } else { "" };
    let is_mid_line = !shown.is_empty() && !shown.ends_with(b"\n") && last("\x1b[?1049h").is_none();
    format!("{leave}{PROGRAM_MODES_OFF}{}", if is_mid_line { "\r\n" } else { "" })
}

fn run_editor(text: &str) -> io::Result<String> {
    let file = tempfile::Builder::new().prefix("wrench-prompt-").suffix(".md").tempfile()?;
    std::fs::write(&file, text)?;
    let script = r#"eval "${VISUAL:-${EDITOR:-vi}}" '"$1"'"#;
    let status = std::process::Command::new("/bin/sh")
        .args(["-c", script, "sh"])
        .arg(file.path())
        .status()?;
    if !status.success() {
        return Err(io::Error::other(format!("it ended with {status}; set $EDITOR")));
    }
    Ok(String::from_utf8_lossy(&std::fs::read(&file)?).into_owned())
}
