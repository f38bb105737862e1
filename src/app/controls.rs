//! What plugins add to the editor: keys, completions and the handling of pastes.

use std::{collections::HashSet, rc::Rc};

use serde::Deserialize;

use super::{
    action::{ACTIONS, Action},
    key::Key,
};
use crate::kernel::{Callback, EffectList, Value, object};

#[derive(Default)]
pub struct Controls {
    pub keys: EffectList<PluginKey>,
    pub bindings: EffectList<Binding>,
    pub completers: EffectList<Completer>,
    pub paste_handlers: EffectList<Callback>,
}

pub struct PluginKey {
    /// What a `Binding` knows it by.
    pub name: String,
    pub key: Key,
    pub description: String,
    pub run: Callback,
    pub plugin: Rc<str>,
    pub is_fallback: bool,
}

/// The keys that an action or a plugin's key has in place of its own.
pub struct Binding {
    pub name: String,
    pub keys: Vec<Key>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Completer {
    pub trigger: String,
    /// A list, or a function that returns one.
    pub items: Value,
    /// The trigger counts only at the start of the draft, and then for the whole line.
    #[serde(default)]
    pub line: bool,
    /// The items fit the query already, and are in their order.
    #[serde(default)]
    pub sorted: bool,
}

impl Controls {
    /// The keys that are in force in one session.
    pub fn keymap(&self, agent: Option<&str>) -> Keymap {
        let mut plugin_keys = self.keys.items_for(agent);
        plugin_keys.reverse();
        plugin_keys.sort_by_key(|it| it.is_fallback);
        let mut bindings = self.bindings.items_for(agent);
        bindings.reverse();
        let mut unbound: HashSet<&str> = ACTIONS.iter().map(|it| it.name).collect();
        unbound.extend(plugin_keys.iter().map(|it| it.name.as_str()));
        bindings.retain(|binding| unbound.remove(binding.name.as_str()));
        Keymap { plugin_keys, bindings }
    }
}

#[derive(Default)]
pub struct Keymap {
    /// The strongest first.
    plugin_keys: Vec<Rc<PluginKey>>,
    /// The newest first, and one for each name.
    bindings: Vec<Rc<Binding>>,
}

impl Keymap {
    /// A key that was bound anew is taken from whatever had it before.
    fn keys_of<'a>(&'a self, name: &str, defaults: &[&'a str]) -> Vec<&'a str> {
        let own = self.bindings.iter().position(|it| it.name == name);
        let mut keys = match own {
            Some(position) => self.bindings[position].keys.iter().map(Key::name).collect(),
            None => defaults.to_vec(),
        };
        let newer = &self.bindings[..own.unwrap_or(self.bindings.len())];
        keys.retain(|key| !newer.iter().flat_map(|it| &it.keys).any(|it| it.name() == *key));
        keys
    }

    pub fn action(&self, key: &Key) -> Option<Action> {
        let mut actions = ACTIONS.iter();
        let found = actions.find(|it| self.keys_of(it.name, it.keys).contains(&key.name()));
        found.map(|spec| spec.action)
    }

    /// The plugins' handlers of that key, the strongest first.
    pub fn handlers(&self, key: &Key) -> Vec<Rc<PluginKey>> {
        let has_key =
            |it: &&Rc<PluginKey>| self.keys_of(&it.name, &[it.key.name()]).contains(&key.name());
        self.plugin_keys.iter().filter(has_key).cloned().collect()
    }

    /// A list of `KeyInfo` in the Lua API.
    pub fn describe(&self) -> Value {
        let of_plugins = self.plugin_keys.iter().map(|it| {
            object! {
                "name": it.name.as_str(),
                "keys": Value::from_iter(self.keys_of(&it.name, &[it.key.name()])),
                "description": it.description.as_str(),
                "plugin": &*it.plugin,
            }
        });
        let of_editor = ACTIONS.iter().map(|it| {
            object! {
                "name": it.name,
                "keys": Value::from_iter(self.keys_of(it.name, it.keys)),
                "description": it.description,
            }
        });
        of_plugins.chain(of_editor).collect()
    }
}
