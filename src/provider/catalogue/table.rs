//! The catalogue's file format: a header, then one `ID<tab>JSON` line for each model, sorted by id.

use std::{borrow::Cow, cmp::Ordering, collections::BTreeMap};

const MAGIC: &str = "wrench-models";
const VERSION: u32 = 1;

/// Rows stay text until they are asked for, so opening a table costs the same whatever its size.
pub struct Table {
    date: String,
    text: Cow<'static, str>,
    /// Where the first row starts.
    start: usize,
}

impl Table {
    /// The error completes a sentence that starts with the file's name.
    pub fn new(text: Cow<'static, str>) -> Result<Self, &'static str> {
        let header = text.split_inclusive('\n').next().unwrap_or_default();
        let words: Vec<_> = header.trim_start_matches('\u{feff}').split_whitespace().collect();
        let [MAGIC, version, date, ..] = words[..] else { return Err("is damaged") };
        match version.parse::<u32>() {
            Ok(VERSION) => Ok(Self { date: date.to_owned(), start: header.len(), text }),
            Ok(version) if version > VERSION => Err("was written by a newer Wrench"),
            _ => Err("is damaged"),
        }
    }

    pub fn encode(date: &str, rows: &BTreeMap<String, String>) -> String {
        let mut text = format!("{MAGIC} {VERSION} {date}\n");
        text.extend(rows.iter().map(|(id, json)| format!("{id}\t{json}\n")));
        text
    }

    /// As YYYY-MM-DD.
    pub fn date(&self) -> &str {
        &self.date
    }

    fn body(&self) -> &str {
        self.text.split_at(self.start).1
    }

    /// Each id, with its JSON.
    pub fn rows(&self) -> impl Iterator<Item = (&str, &str)> {
        self.body().lines().filter_map(|line| line.split_once('\t'))
    }

    /// The JSON of one row, by bisection.
    pub fn find(&self, wanted: &str) -> Option<&str> {
        let mut rest = self.body();
        while !rest.is_empty() {
            let before_middle = &rest.as_bytes()[..rest.len() / 2];
            let start =
                before_middle.iter().rposition(|byte| *byte == b'\n').map_or(0, |index| index + 1);
            let (before, from_line) = rest.split_at(start);
            let (line, after) = from_line.split_once('\n').unwrap_or((from_line, ""));
            let (id, json) = line.split_once('\t').unwrap_or((line, ""));
            match id.cmp(wanted) {
                Ordering::Equal => return Some(json),
                Ordering::Less => rest = after,
                Ordering::Greater => rest = before,
            }
        }
        None
    }
}
