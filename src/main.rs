//! Wrench: a terminal coding agent that makes its own tools. docs/architecture.md is the map.
//!
//! Each folder imports only from those below it: cli, ui, compose, host, script, agent, model,
//! session, sandbox, kernel.

mod agent;
mod cli;
mod compose;
mod host;
mod kernel;
mod model;
mod sandbox;
mod script;
mod session;
mod ui;

fn main() {
    std::process::exit(cli::main().into())
}
