//! Named things that plugins register. Overrides stack, in an order that never depends on timing.

use std::{cell::RefCell, collections::BTreeMap, ops::Deref, rc::Rc};

use tokio::sync::watch;

use super::{Effect, Result, Scope, bail};

/// Where an entry stands among those of its name, lowest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// A fallback of a bundle with `weak_fallbacks`. It gives way even to other fallbacks.
    Stock,
    /// It gives way to any that is no fallback.
    Fallback,
    /// There is only one such.
    Normal,
    /// Its owner has the right to override.
    Override,
}

pub struct Entry<T> {
    pub name: String,
    pub scope: Rc<Scope>,
    priority: Priority,
    pub item: T,
}

impl<T> Entry<T> {
    pub fn priority(&self) -> Priority {
        self.priority
    }

    pub fn is_fallback(&self) -> bool {
        self.priority <= Priority::Fallback
    }

    pub(super) fn rank(&self) -> (Priority, &str) {
        (self.priority, &self.scope.owner)
    }
}

impl<T> Deref for Entry<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.item
    }
}

pub struct Registry<T> {
    noun: &'static str,
    stacks: RefCell<BTreeMap<String, Vec<Rc<Entry<T>>>>>,
    changed: watch::Sender<()>,
}

impl<T: 'static> Registry<T> {
    pub fn new(noun: &'static str) -> Rc<Self> {
        Rc::new(Self { noun, stacks: RefCell::default(), changed: watch::Sender::default() })
    }

    pub fn noun(&self) -> &'static str {
        self.noun
    }

    pub fn add(
        self: &Rc<Self>,
        scope: &Rc<Scope>,
        name: &str,
        priority: Priority,
        item: T,
    ) -> Result<Effect> {
        let noun = self.noun;
        let agent = |scope: &Scope| scope.audience.as_ref().map(|audience| audience.agent.clone());
        let overlaps = |other: &Scope| {
            other.serves(agent(scope).as_deref()) || scope.serves(agent(other).as_deref())
        };
        let rival = self
            .stack(name)
            .into_iter()
            .find(|it| it.priority == Priority::Normal && overlaps(&it.scope));
        if let Some(rival) = rival.filter(|_| priority == Priority::Normal) {
            bail!(
                Exists,
                "`{}` already has a {noun} named `{name}`\n  choose another name, or add to the \
                 permissions:  override = {{ \"{noun}:{name}\" }}",
                rival.scope.owner
            );
        }
        let entry = Rc::new(Entry { name: name.to_owned(), scope: scope.clone(), priority, item });
        let registry = self.clone();
        let own = entry.clone();
        let effect = scope.effect(format!("{noun}:{name}"), move || {
            registry.change(&own.name, |stack| stack.retain(|other| !Rc::ptr_eq(other, &own)));
        })?;
        self.change(name, |stack| {
            stack.push(entry);
            stack.sort_by(|a, b| a.rank().cmp(&b.rank()));
        });
        Ok(effect)
    }

    fn change(&self, name: &str, change: impl FnOnce(&mut Vec<Rc<Entry<T>>>)) {
        let mut stacks = self.stacks.borrow_mut();
        let stack = stacks.entry(name.to_owned()).or_default();
        change(stack);
        if stack.is_empty() {
            stacks.remove(name);
        }
        self.changed.send_replace(());
    }

    pub fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    /// All entries of that name, the one on top last.
    pub fn stack(&self, name: &str) -> Vec<Rc<Entry<T>>> {
        self.stacks.borrow().get(name).cloned().unwrap_or_default()
    }

    pub fn get(&self, name: &str, agent: Option<&str>) -> Option<Rc<Entry<T>>> {
        top(self.stacks.borrow().get(name)?, agent)
    }

    /// Like `get`, but an unknown name is an error that suggests a known one.
    pub fn find(&self, name: &str, agent: Option<&str>) -> Result<Rc<Entry<T>>> {
        self.get(name, agent).ok_or_else(|| {
            let known = self.list(agent);
            let advice = super::text::suggest(name, known.iter().map(|entry| &entry.name));
            super::error!(NotFound, "there is no {} `{name}`{advice}", self.noun)
        })
    }

    /// What `agent` sees, by name.
    pub fn list(&self, agent: Option<&str>) -> Vec<Rc<Entry<T>>> {
        self.stacks.borrow().values().filter_map(|stack| top(stack, agent)).collect()
    }
}

fn top<T>(stack: &[Rc<Entry<T>>], agent: Option<&str>) -> Option<Rc<Entry<T>>> {
    stack.iter().rev().find(|entry| entry.scope.serves(agent)).cloned()
}
