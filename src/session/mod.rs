//! Messages, the append-only log, and what is derived from it.

mod catalog;
pub mod export;
#[cfg(test)]
mod fuzz;
mod history;
mod log;
mod message;
mod record;

pub use catalog::Catalog;
pub use history::{History, Item, Offer, in_effect};
pub use log::{Contents, Log};
pub use message::{Assistant, Image, Message, ToolCall, ToolResult, ToolSchema, Usage, User};
pub use record::{Choices, Line, Parameters, Record, Status, VERSION};
