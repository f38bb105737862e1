//! The completions of the word that is being typed.

use std::{cell::RefCell, rc::Rc};

use tokio::task::{AbortHandle, spawn_local};

use super::{
    list::{self, List},
    panels::Surface,
};
use crate::{
    agent::PickItem,
    app::Completer,
    kernel::{Gauge, Value, text::last_word},
    present::{Painter, line::Line},
};

const MAX_ITEMS: usize = 10_000;

/// What to put in the draft.
pub struct Completion {
    /// How many bytes before the cursor it replaces.
    pub replaces: usize,
    pub text: String,
    /// Enter sends the draft too.
    pub sends: bool,
}

#[derive(Default)]
struct Offer {
    /// The draft, up to the cursor, that the items are for.
    typed: String,
    list: List,
    /// The last word is the one with the trigger, and not an argument after it.
    is_triggered: bool,
    has_moved: bool,
}

#[derive(Default)]
pub struct Menu {
    /// It stays while the next is being found, so that the menu does not blink.
    offer: Rc<RefCell<Offer>>,
    search: RefCell<Option<AbortHandle>>,
    pub searches: Rc<Gauge>,
}

impl Menu {
    pub fn close(&self) {
        self.stop_search();
        self.offer.take();
    }

    fn stop_search(&self) {
        if let Some(search) = self.search.take() {
            search.abort();
        }
    }

    pub fn is_open(&self) -> bool {
        self.offer.borrow().list.len() > 0
    }

    /// Looks for the completions of `typed`, the draft up to the cursor.
    pub fn update(&self, surface: &Surface, typed: String) {
        let painter = surface.painter.clone();
        let mut completers = painter.app.controls.completers.items_for(Some(&painter.agent.id));
        completers.retain(|completer| query(completer, &typed).is_some());
        // A `!command` with a plugin's words in it would no longer be the person's own.
        if completers.is_empty() || typed.starts_with('!') {
            return self.close();
        }
        self.stop_search();
        let offer = self.offer.clone();
        let stale = surface.stale.clone();
        let lease = self.searches.lease();
        let search = spawn_local(async move {
            let mut items = Vec::new();
            for completer in &completers {
                items.extend(find(&painter, completer, &typed).await);
            }
            let is_triggered =
                !typed.contains(char::is_whitespace) || completers.iter().any(|it| !it.line);
            offer.replace(Offer { typed, list: List::new(items), is_triggered, has_moved: false });
            stale.notify_one();
            drop(lease);
        });
        self.search.replace(Some(search.abort_handle()));
    }

    pub fn navigate(&self, key: &str) -> bool {
        let mut offer = self.offer.borrow_mut();
        let has_moved = offer.list.navigate(key);
        offer.has_moved |= has_moved;
        has_moved
    }

    /// The selected item, if the menu is for what is typed now.
    pub fn selection(&self, typed: &str) -> Option<Completion> {
        let offer = self.offer.borrow();
        let item = &offer.list.items[offer.list.selected().filter(|_| offer.typed == typed)?];
        let value = item.source.get("value").as_text();
        Some(Completion {
            replaces: last_word(typed).len(),
            text: value.map_or_else(|| item.label.clone(), |value| value.into_owned()),
            sends: item.source.get("send").is_true(),
        })
    }

    /// Like `selection`, but none where Enter more likely means the words as they stand.
    pub fn selection_on_enter(&self, typed: &str) -> Option<Completion> {
        let offer = self.offer.borrow();
        let word = last_word(typed);
        let is_whole = |item: &PickItem| {
            item.label == word || item.source.get("value").as_text().is_some_and(|it| it == word)
        };
        let is_meant =
            offer.has_moved || offer.is_triggered && !offer.list.items.iter().any(is_whole);
        self.selection(typed).filter(|_| is_meant)
    }

    pub fn draw(&self, width: usize, max_rows: usize) -> Vec<Line> {
        self.offer.borrow().list.draw(width, max_rows, |_| Line::new())
    }
}

/// What follows the completer's trigger, if that is being typed.
fn query<'a>(completer: &Completer, typed: &'a str) -> Option<&'a str> {
    match completer.line {
        true => typed.strip_prefix(&completer.trigger).filter(|rest| !rest.contains('\n')),
        false => last_word(typed).strip_prefix(&completer.trigger),
    }
}

async fn find(painter: &Painter, completer: &Completer, typed: &str) -> Vec<PickItem> {
    let query = query(completer, typed).unwrap_or_default();
    let items: Option<Vec<PickItem>> = match &completer.items {
        Value::Function(items) => {
            let what = format!("the completion of `{}`", completer.trigger);
            painter.ask(&what, items, vec![query.into(), painter.agent.value()]).await
        }
        list => list.decode().ok(),
    };
    let mut items = items.unwrap_or_default();
    items.truncate(MAX_ITEMS);
    if completer.sorted {
        return items;
    }
    let ranked = list::rank(&items, last_word(query), false);
    ranked.into_iter().map(|position| items[position].clone()).collect()
}
