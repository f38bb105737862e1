//! What is known of models: the shipped table, and the one that `wrench models --refresh` stores.

mod table;

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, BTreeSet},
    io::ErrorKind,
    num::NonZeroU64,
    path::{Path, PathBuf},
    rc::Rc,
};

use serde::Deserialize;
use table::Table;

use crate::{
    files::state,
    kernel::{Json, Kernel, Level, Result, Value, bail, object},
    model::Price,
};

const SHIPPED: &str = include_str!("../../../catalogue/models.tsv");

/// The settings that describe a model. The others shape requests, which downloaded data must never do.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "decoding it is the check")]
pub struct ModelFacts {
    context_window: Option<NonZeroU64>,
    output_limit: Option<NonZeroU64>,
    price: Option<Price>,
    images: Option<bool>,
    efforts: Option<Vec<String>>,
}

/// An id is `section/model`. A section holds the models of one provider.
pub struct ModelCatalogue {
    kernel: Rc<Kernel>,
    path: PathBuf,
    /// Oldest first. Read on first use.
    tables: RefCell<Option<Rc<[Table]>>>,
    has_warned: Cell<bool>,
}

impl ModelCatalogue {
    pub fn new(kernel: Rc<Kernel>, wrench_home: &Path) -> Self {
        let path = wrench_home.join("models.tsv");
        Self { kernel, path, tables: RefCell::default(), has_warned: Cell::new(false) }
    }

    /// A variant that is not listed, such as `NAME:nitro`, counts as its model.
    pub fn facts(&self, section: &str, model: &str) -> Option<Value> {
        let exact = self.row(&format!("{section}/{model}"));
        exact.or_else(|| self.row(&format!("{section}/{}", model.rsplit_once(':')?.0)))
    }

    pub fn models(&self, section: &str) -> BTreeSet<String> {
        let prefix = format!("{section}/");
        let tables = self.tables();
        let rows = tables.iter().flat_map(Table::rows);
        rows.filter_map(|(id, _)| Some(id.strip_prefix(&prefix)?.to_owned())).collect()
    }

    /// Adds these rows to the stored ones, or changes nothing.
    pub fn update(&self, changes: &BTreeMap<String, Value>) -> Result<()> {
        let stored = self.stored();
        let kept = stored.iter().flat_map(Table::rows).filter(|(_, json)| parse(json).is_some());
        let mut rows: BTreeMap<_, _> =
            kept.map(|(id, json)| (id.to_owned(), json.to_owned())).collect();
        for (id, facts) in changes {
            if !id.contains('/') || id.contains(char::is_control) {
                bail!(Invalid, "{id:?} must be SECTION/MODEL, on one line");
            }
            facts.decode::<ModelFacts>().map_err(|error| error.within(id))?;
            rows.insert(id.clone(), facts.to_json()?.to_string());
        }
        // Even by a clock that is behind, this is newer than what was shipped.
        let today = jiff::Timestamp::now().strftime("%Y-%m-%d").to_string();
        let date = shipped().map_or(today.clone(), |table| today.max(table.date().to_owned()));
        state::write(&self.path, Table::encode(&date, &rows).as_bytes())?;
        self.tables.take();
        Ok(())
    }

    /// The newer table wins, key by key. After an upgrade, that may be the shipped one.
    fn row(&self, id: &str) -> Option<Value> {
        let mut found = None;
        for json in self.tables().iter().filter_map(|table| table.find(id)) {
            match parse(json) {
                Some(facts) => found = Some(found.unwrap_or(object! {}).merged(&facts)),
                None => self.warn(&format!("has a damaged row for {id}")),
            }
        }
        found
    }

    fn tables(&self) -> Rc<[Table]> {
        if let Some(tables) = self.tables.borrow().clone() {
            return tables;
        }
        let mut tables: Vec<_> = shipped().into_iter().chain(self.stored()).collect();
        tables.sort_by(|a, b| a.date().cmp(b.date()));
        self.tables.borrow_mut().insert(tables.into()).clone()
    }

    fn stored(&self) -> Option<Table> {
        match std::fs::read_to_string(&self.path) {
            Ok(text) => Table::new(text.into()).inspect_err(|problem| self.warn(problem)).ok(),
            Err(cause) if cause.kind() == ErrorKind::NotFound => None,
            Err(cause) => {
                self.warn(&format!("cannot be read ({cause})"));
                None
            }
        }
    }

    fn warn(&self, problem: &str) {
        if !self.has_warned.replace(true) {
            let path = self.path.display();
            let hint = "`wrench models --refresh` replaces it";
            let message = format!("{path} {problem}, so the shipped catalogue is used; {hint}");
            self.kernel.notify(Level::Warning, message);
        }
    }
}

fn shipped() -> Option<Table> {
    Table::new(SHIPPED.into()).ok()
}

fn parse(json: &str) -> Option<Value> {
    let facts = Value::from(serde_json::from_str::<Json>(json).ok()?);
    facts.decode::<ModelFacts>().is_ok().then_some(facts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shipped_row_is_sound_and_can_be_found() {
        let table = shipped().unwrap();
        assert!(table.rows().count() > 500);
        for (id, json) in table.rows() {
            assert_eq!(table.find(id), Some(json));
            assert_eq!(table.find(&format!("{id} ")), None);
            assert!(parse(json).is_some(), "{id}");
        }
    }
}
