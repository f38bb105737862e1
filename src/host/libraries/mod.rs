//! The pure helpers behind `require("@wrench/...")`. They need no rights and keep no state.

mod bigint;
mod data;
#[cfg(test)]
mod fuzz;
mod html;
mod html_converter;
mod path;
mod random;
mod regex;
mod styled;
mod text;
mod time;
mod yaml;

use std::rc::Rc;

pub use html::rendered;
pub use html_converter::run_if_converter;

use super::Methods;
use crate::kernel::{Result, Value, error, text::suggest};

static LIBRARIES: [(&str, Methods<()>); 15] = [
    ("bigint", bigint::METHODS),
    ("diff", text::DIFF),
    ("encoding", data::ENCODING),
    ("hash", data::HASH),
    ("html", html::METHODS),
    ("json", data::json::METHODS),
    ("path", path::METHODS),
    ("random", random::METHODS),
    ("regex", regex::METHODS),
    ("shell", text::SHELL),
    ("styled", styled::METHODS),
    ("text", text::METHODS),
    ("time", time::METHODS),
    ("toml", data::toml::METHODS),
    ("yaml", yaml::METHODS),
];

pub fn open(name: &str) -> Result<Value> {
    let unknown = || {
        error!(
            NotFound,
            "there is no library `{name}` in @wrench{}",
            suggest(name, LIBRARIES.iter().map(|it| it.0))
        )
    };
    Ok(LIBRARIES
        .iter()
        .find(|(known, _)| *known == name)
        .ok_or_else(unknown)?
        .1
        .table(&Rc::new(()), name))
}
