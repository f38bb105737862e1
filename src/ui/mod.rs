//! The REPL, headless output, the SDK, the web page and editors: clients of the agent handle and its events.

mod acp;
mod console;
mod input;
mod jsonrpc;
mod line_editor;
mod lines;
mod output;
mod remote;
mod repl;
mod restore;
mod sdk;
mod secret;
pub mod web;

pub use acp::Acp;
pub use console::Console;
pub use output::{columns, err, json, out};
pub use remote::Remote;
pub use repl::Repl;
pub use restore::restore_terminal;
pub use sdk::Sdk;
