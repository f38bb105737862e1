//! What the parsers import from modules that would bring most of Wrench's dependencies with them.

use serde::{Deserialize, Serialize};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Image {
    pub media_type: String,
    pub data: String,
}

impl Image {
    /// The decoders of images are not ours, and are left out.
    pub fn fit(&mut self) {}
}

pub mod agent {
    #[derive(Clone, Default)]
    pub struct Span {
        pub text: String,
        pub style: Option<String>,
    }
}

pub mod files {
    pub mod state {
        use std::{fs::File, path::Path};

        use crate::kernel::Result;

        pub fn open(_: &Path) -> Result<File> {
            unreachable!("logs are parsed from memory")
        }
    }
}
