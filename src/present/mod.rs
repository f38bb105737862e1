//! How things look in every interface: cards, the status line, approvals and Markdown, as styled lines.

pub mod approval;
mod blocks;
pub mod diff;
pub mod drawing;
#[cfg(test)]
mod fuzz;
pub mod highlight;
pub mod line;
pub mod markdown;
mod painter;
mod table;

pub use painter::{Card, Painter, main_argument, status_line};
