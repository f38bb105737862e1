//! The REPL and headless output: clients of the agent handle and its events.

mod approval;
mod console;
mod output;
mod repl;

pub use console::Console;
pub use output::{columns, err, json, out};
pub use repl::Repl;
