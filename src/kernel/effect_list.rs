//! Unnamed things that plugins add, oldest first.

use std::{cell::RefCell, rc::Rc};

use super::{Effect, Result, Scope};

pub struct EffectList<T>(Rc<RefCell<Vec<Rc<T>>>>);

impl<T> Default for EffectList<T> {
    fn default() -> Self {
        Self(Rc::default())
    }
}

impl<T: 'static> EffectList<T> {
    pub fn add(&self, scope: &Rc<Scope>, label: &str, item: Rc<T>) -> Result<Effect> {
        let (items, own) = (self.0.clone(), item.clone());
        let effect = scope
            .effect(label, move || items.borrow_mut().retain(|other| !Rc::ptr_eq(other, &own)))?;
        self.0.borrow_mut().push(item);
        Ok(effect)
    }

    pub fn items(&self) -> Vec<Rc<T>> {
        self.0.borrow().clone()
    }
}
