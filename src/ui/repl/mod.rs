//! The REPL: the screen of `tui`, on the real terminal.

mod keyboard;
mod relay;
mod renderer;
mod terminal;

use std::{io, rc::Rc};

use tokio::{
    signal::unix::{SignalKind, signal},
    task::spawn_local,
};

use crate::{
    agent::Agent,
    app::App,
    kernel::{Result, error},
    sandbox::Places,
    tui::{History, Input, Tui},
};
use terminal::Terminal;

pub struct Repl {
    pub tui: Rc<Tui>,
    terminal: Rc<Terminal>,
}

impl Repl {
    /// Takes over the terminal.
    pub fn open(places: &Places) -> Result<Self> {
        Self::try_open(places).map_err(|cause| {
            error!(Failed, "cannot use this terminal ({cause}); try --plain, or -p")
        })
    }

    fn try_open(places: &Places) -> io::Result<Self> {
        let mut interrupts = signal(SignalKind::interrupt())?;
        let mut resizes = signal(SignalKind::window_change())?;
        let (terminal, mut inputs) = Terminal::open()?;
        let tui = Tui::open(terminal.clone(), History::open(places));
        let screen = tui.clone();
        let device = terminal.clone();
        spawn_local(async move {
            loop {
                tokio::select! {
                    burst = inputs.recv() => match burst {
                        Some(burst) => burst.into_iter().for_each(|input| screen.input(input)),
                        None => return screen.leave(0),
                    },
                    // One that comes while another program has the terminal was meant for that.
                    _ = interrupts.recv() => if !device.is_lent() { screen.interrupt() },
                    _ = resizes.recv() => screen.input(Input::Resize),
                }
            }
        });
        Ok(Self { tui, terminal })
    }

    /// Returns the exit status, once the user leaves.
    pub async fn run(&self, app: &Rc<App>, agent: Rc<Agent>, prompt: Option<String>) -> u8 {
        self.tui.begin(app, agent, prompt);
        self.tui.left().await
    }

    /// Shows what is left to show, and gives the terminal back.
    pub async fn close(&self) {
        self.tui.close().await;
        self.terminal.close();
    }
}
