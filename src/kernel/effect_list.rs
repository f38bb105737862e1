//! Unnamed things that plugins add, oldest first.

use std::{cell::RefCell, rc::Rc};

use tokio::sync::watch;

use super::{Effect, Result, Scope};

struct Added<T> {
    scope: Rc<Scope>,
    item: Rc<T>,
}

pub struct EffectList<T> {
    added: Rc<RefCell<Vec<Added<T>>>>,
    changed: watch::Sender<()>,
}

impl<T> Default for EffectList<T> {
    fn default() -> Self {
        Self { added: Rc::default(), changed: watch::Sender::default() }
    }
}

impl<T: 'static> EffectList<T> {
    pub fn add(&self, scope: &Rc<Scope>, label: &str, item: Rc<T>) -> Result<Effect> {
        let added = self.added.clone();
        let changed = self.changed.clone();
        let own = item.clone();
        let effect = scope.effect(label, move || {
            added.borrow_mut().retain(|other| !Rc::ptr_eq(&other.item, &own));
            changed.send_replace(());
        })?;
        self.added.borrow_mut().push(Added { scope: scope.clone(), item });
        self.changed.send_replace(());
        Ok(effect)
    }

    pub fn items(&self) -> Vec<Rc<T>> {
        self.added.borrow().iter().map(|added| added.item.clone()).collect()
    }

    /// The items that are meant for that agent; with None, those that are meant for all.
    pub fn items_for(&self, agent: Option<&str>) -> Vec<Rc<T>> {
        let added = self.added.borrow();
        added.iter().filter(|it| it.scope.serves(agent)).map(|it| it.item.clone()).collect()
    }

    pub fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }
}
