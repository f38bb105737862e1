//! Messages, the append-only log, and what is derived from it.

mod cache;
mod catalog;
mod encoded;
pub mod export;
#[cfg(test)]
mod fuzz;
mod history;
mod image;
mod log;
mod message;
mod preamble;
mod record;
mod shed;
mod shorten;

pub use catalog::Catalog;
pub use encoded::Encoded;
pub use history::{History, Item, in_effect};
pub use image::Image;
pub use log::{Contents, Log};
pub use message::{Assistant, Message, ToolCall, ToolResult, ToolSchema, Usage, User};
pub use preamble::{Amendment, PlacedAmendment, Preamble, describe_prompt_change};
pub use record::{Choices, Line, Parameters, Record, Status, VERSION};
pub use shed::Shed;
