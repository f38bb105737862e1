//! What comes from the terminal.

use tokio::time::Instant;

use crate::{app::Key, kernel::Lease};

pub enum Input {
    Key(Key),
    Paste(String),
    Resize,
}

pub struct Pressed {
    pub input: Input,
    pub at: Instant,
    pub _unhandled: Lease,
}
