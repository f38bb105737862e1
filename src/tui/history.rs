//! What was sent before, in this run and in earlier ones.

use std::path::PathBuf;

use rustyline::{
    Config,
    history::{FileHistory, History as _},
};

use crate::{files::state, sandbox::Places};

#[derive(Default)]
pub struct History {
    entries: FileHistory,
    file: Option<PathBuf>,
    /// How far back the user has gone, and the draft that they left to do so.
    browsing: Option<(usize, String)>,
}

impl History {
    pub const MAX_ENTRIES: usize = 2000;

    pub fn open(places: &Places) -> Self {
        let file = places.wrench_home.join("history");
        let mut entries = FileHistory::with_config(&Config::default());
        entries.set_max_len(Self::MAX_ENTRIES).ok();
        entries.load(&file).ok();
        Self { entries, file: Some(file), browsing: None }
    }

    pub fn add(&mut self, line: &str) {
        self.browsing = None;
        self.entries.add(line).ok();
        // Opening it first makes it private.
        if let Some(file) = self.file.as_ref().filter(|file| state::open(file).is_ok()) {
            self.entries.append(file).ok();
        }
    }

    pub fn newest_first(&self) -> impl Iterator<Item = &String> {
        self.entries.iter().rev()
    }

    pub(super) fn earlier(&mut self, draft: String) -> Option<String> {
        let steps = self.browsing.as_ref().map_or(0, |(steps, _)| steps + 1);
        let entry = self.newest_first().nth(steps)?.clone();
        self.browsing.get_or_insert((steps, draft)).0 = steps;
        Some(entry)
    }

    pub(super) fn later(&mut self) -> Option<String> {
        let (steps, draft) = self.browsing.take()?;
        let Some(steps) = steps.checked_sub(1) else { return Some(draft) };
        self.browsing = Some((steps, draft));
        self.newest_first().nth(steps).cloned()
    }

    pub(super) fn stop_browsing(&mut self) {
        self.browsing = None;
    }
}
