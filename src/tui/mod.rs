//! The REPL's screen: an editor under a transcript, with what plugins put around it.
//!
//! It draws on a `Device`, which is the terminal or a test's memory. Three tasks share one `Shell`:
//! `keys` takes what is typed, `messages` prints what happens, and `frames` draws. Only `messages`
//! and each `Drawing` wait for plugins, so typing goes on whatever those do.

mod actions;
mod activity;
mod answering;
mod approval;
mod block;
mod device;
mod editor;
mod frames;
mod frontend;
mod history;
mod input;
mod keys;
mod layout;
mod list;
mod menu;
mod messages;
mod modal;
mod outbox;
mod palette;
mod panels;
mod pastes;
mod picker;
mod question;
mod sending;
mod shell;
mod stops;
mod transcript;

pub use device::{Device, Frame, Position, Row, Size};
pub use frontend::Tui;
pub use history::History;
pub use input::Input;
