//! Wrench: a terminal coding agent that makes its own tools. docs/architecture.md is the map.
//!
//! Each folder imports only from those below it: cli, ui, compose, host, tui, present, app, script,
//! agent, provider, model, session, net, snapshot, sandbox, process, shell, files, kernel.

mod agent;
mod app;
mod cli;
mod compose;
mod files;
mod host;
mod kernel;
mod model;
mod net;
mod present;
mod process;
mod provider;
mod sandbox;
mod script;
mod session;
mod shell;
mod snapshot;
mod tui;
mod ui;

fn main() {
    // SAFETY: sets a parameter of the allocator, which would otherwise ask for each VM's memory in several calls.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_TOP_PAD, 16 << 20);
    }
    process::watchdog::take_over_if_asked();
    std::process::exit(cli::main().into())
}
