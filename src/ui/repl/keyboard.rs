//! Reads keys and pastes, on a thread of its own.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use rustix::event::{PollFd, PollFlags, poll};
use tokio::sync::{Mutex, OwnedMutexGuard, mpsc};

use crate::{
    app::{Key, Modifiers},
    kernel::text::clean,
    tui::Input,
};

/// A longer pause than this ends a burst of input.
const BURST: Duration = Duration::from_millis(2);
/// More characters than this in one burst were not typed.
const MAX_TYPED: usize = 256;

#[derive(Clone, Default)]
pub struct Keyboard {
    reading: Arc<Mutex<()>>,
    /// The terminal has said that its window has the focus. Not all of them tell.
    has_focus: Arc<AtomicBool>,
}

impl Keyboard {
    /// The channel ends when the terminal has gone.
    pub fn listen(&self) -> mpsc::UnboundedReceiver<Vec<Input>> {
        let (sender, bursts) = mpsc::unbounded_channel();
        let keyboard = self.clone();
        std::thread::spawn(move || {
            while let Ok(burst) = keyboard.read_burst() {
                sender.send(mark_paste(burst)).ok();
            }
        });
        bursts
    }

    /// No key is read until the guard is dropped.
    pub async fn pause(self) -> OwnedMutexGuard<()> {
        self.reading.lock_owned().await
    }

    pub fn has_focus(&self) -> bool {
        self.has_focus.load(Ordering::Relaxed)
    }

    fn read_burst(&self) -> io::Result<Vec<Input>> {
        let stdin = io::stdin();
        let mut waiting = [PollFd::new(&stdin, PollFlags::IN)];
        rustix::io::retry_on_intr(|| poll(&mut waiting, None))?;
        if waiting[0].revents().intersects(PollFlags::HUP | PollFlags::ERR | PollFlags::NVAL) {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let _turn = self.reading.blocking_lock();
        let mut burst = Vec::new();
        while event::poll(BURST)? {
            match event::read()? {
                Event::Key(event) => burst.extend(key(event).map(Input::Key)),
                Event::Paste(text) => burst.push(paste(&text)),
                Event::FocusGained => self.has_focus.store(true, Ordering::Relaxed),
                Event::FocusLost => self.has_focus.store(false, Ordering::Relaxed),
                Event::Mouse(_) | Event::Resize(..) => {}
            }
        }
        Ok(burst)
    }
}

fn paste(text: &str) -> Input {
    Input::Paste(clean(&text.replace("\r\n", "\n").replace('\r', "\n")))
}

/// Nobody types past a line break without a pause, so that is a paste which the terminal did not mark.
fn mark_paste(burst: Vec<Input>) -> Vec<Input> {
    let typed = |input: &Input| match input {
        Input::Key(key) => match key.name() {
            "enter" => Some("\r".to_owned()),
            "ctrl+j" => Some("\n".to_owned()),
            "tab" => Some("\t".to_owned()),
            _ => key.text().map(str::to_owned),
        },
        _ => None,
    };
    match burst.iter().map(typed).collect::<Option<String>>() {
        Some(text) if text.trim_matches(['\r', '\n']).contains(['\r', '\n']) => vec![paste(&text)],
        Some(text) if burst.len() > MAX_TYPED => {
            let line = text.trim_end_matches(['\r', '\n']);
            let enter = burst.into_iter().next_back().filter(|_| line.len() < text.len());
            [paste(line)].into_iter().chain(enter).collect()
        }
        _ => burst,
    }
}

fn key(event: KeyEvent) -> Option<Key> {
    let mut modifiers = Modifiers {
        ctrl: event.modifiers.contains(KeyModifiers::CONTROL),
        alt: event.modifiers.intersects(KeyModifiers::ALT | KeyModifiers::META),
        shift: event.modifiers.contains(KeyModifiers::SHIFT),
    };
    let name = match event.code {
        _ if event.kind == KeyEventKind::Release => return None,
        // One byte stands for all of these, and crossterm calls it Ctrl+7.
        KeyCode::Char('7' | '-' | '_' | '/') if modifiers.ctrl => {
            modifiers.shift = false;
            "_"
        }
        KeyCode::Char(letter) if letter.is_control() => return None,
        KeyCode::Char(letter) => return Some(Key::new(&letter.to_string(), modifiers)),
        KeyCode::F(number) => return Some(Key::new(&format!("f{number}"), modifiers)),
        KeyCode::BackTab => {
            modifiers.shift = true;
            "tab"
        }
        KeyCode::Tab => "tab",
        KeyCode::Enter => "enter",
        KeyCode::Esc => "escape",
        KeyCode::Backspace => "backspace",
        KeyCode::Delete => "delete",
        KeyCode::Insert => "insert",
        KeyCode::Up => "up",
        KeyCode::Down => "down",
        KeyCode::Left => "left",
        KeyCode::Right => "right",
        KeyCode::Home => "home",
        KeyCode::End => "end",
        KeyCode::PageUp => "pageup",
        KeyCode::PageDown => "pagedown",
        _ => return None,
    };
    Some(Key::new(name, modifiers))
}
