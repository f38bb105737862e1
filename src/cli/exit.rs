//! Exit statuses, and how an error is told.

use crate::{
    kernel::{Error, Kind, Result},
    ui,
};

pub const DONE: u8 = 0;
pub const FAILED: u8 = 1;
/// An `Err` from a subcommand means this: Wrench was used or configured wrongly.
pub const MISUSED: u8 = 2;

pub fn complain(error: &Error) {
    ui::err(&format!(
        "wrench: {}",
        if error.kind == Kind::Denied { error.to_string() } else { error.plain() }
    ));
}

/// For work that was asked for rightly, but may fail.
pub fn status(outcome: Result<()>) -> u8 {
    outcome.inspect_err(complain).map_or(FAILED, |()| DONE)
}
