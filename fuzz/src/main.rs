//! Runs the checks of the seeded `fuzz.rs` files under libFuzzer. Start it with `fuzz/run`.
//!
//! The modules below are the parts of `src/` that the parsers need, under the same names.

#![no_main]
#![allow(dead_code, unused_imports, reason = "the rest of Wrench uses what this crate does not")]

mod stand_ins;
mod targets;

use stand_ins::{agent, files};

#[path = "../../src/kernel"]
mod kernel {
    mod error;
    pub mod fuzz;
    pub mod text;

    pub use error::*;
    pub use serde_json::Value as Json;
}

#[path = "../../src/model"]
mod model {
    mod chat {
        mod decode;
        pub use decode::Stream;
    }
    mod messages {
        mod decode;
        pub use decode::Stream;
    }
    mod responses {
        mod decode;
        pub use decode::Stream;
    }
    mod draft;
    mod failure;
    pub mod fuzz;
    mod schema;

    pub use {draft::Draft, failure::*};
}

#[path = "../../src/session"]
mod session {
    mod cache;
    mod encoded;
    mod export;
    pub mod fuzz;
    mod history;
    mod log;
    mod message;
    mod preamble;
    mod record;
    mod shed;
    mod shorten;

    pub use crate::stand_ins::Image;
    pub use {encoded::*, history::*, log::*, message::*, preamble::*, record::*, shed::*};
}

#[path = "../../src/shell/mod.rs"]
mod shell;
#[path = "../../src/shell/fuzz.rs"]
mod shell_fuzz;

#[path = "../../src/present"]
mod present {
    mod blocks;
    pub mod diff;
    pub mod fuzz;
    pub mod highlight;
    pub mod line;
    pub mod markdown;
    mod table;
}
