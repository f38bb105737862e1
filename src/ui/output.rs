//! Plain output. All of it is cleaned of terminal escapes, and a closed pipe is no panic.

use std::io::Write;

use serde::Serialize;
use tokio::sync::SetOnce;
use unicode_width::UnicodeWidthStr;

use crate::{agent::Event, kernel::text::clean};

/// An event as `--json` and the SDK write it.
#[derive(Serialize)]
pub struct Tagged<'a> {
    #[serde(flatten)]
    pub event: &'a Event,
    pub session: &'a str,
}

fn write(mut stream: impl Write, mut text: String) -> std::io::Result<()> {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    stream.write_all(text.as_bytes())
}

/// Set once nobody reads stdout any more.
pub static UNREAD: SetOnce<()> = SetOnce::const_new();

fn write_out(text: String) {
    write(std::io::stdout(), text).unwrap_or_else(|_| UNREAD.set(()).unwrap_or_default());
}

pub fn out(text: &str) {
    write_out(clean(text));
}

pub fn err(text: &str) {
    write(std::io::stderr(), clean(text)).ok();
}

pub fn json(value: &impl Serialize) {
    write_out(serde_json::to_string(value).unwrap_or_default());
}

/// Lines up the cells of each row. The last may have several lines.
pub fn columns(rows: impl Iterator<Item = Vec<String>>) {
    let rows: Vec<Vec<String>> = rows.collect();
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.width()).max().unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let line = |row: &Vec<String>| {
        let Some((last, cells)) = row.split_last() else { return String::new() };
        let lead: String = cells
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell}{}", " ".repeat(width + 2 - cell.width())))
            .collect();
        format!("{lead}{}", last.replace('\n', &format!("\n{}", " ".repeat(lead.width()))))
            .trim_end()
            .to_owned()
            + "\n"
    };
    out(&rows.iter().map(line).collect::<String>());
}
