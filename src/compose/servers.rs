//! Keeps the declared MCP servers in line with the files.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

use futures_util::future::join_all;

use super::composition::Composition;
use crate::{
    app::{App, ServerSpec},
    kernel::{Level, Scope},
};

struct Declared {
    spec: ServerSpec,
    scope: Rc<Scope>,
}

#[derive(Default)]
pub struct Servers(RefCell<BTreeMap<String, Declared>>);

impl Servers {
    /// Changes only the servers that differ.
    pub async fn follow(&self, app: &App, composition: &Composition) {
        let mut wanted = composition.servers.clone();
        wanted.retain(|_, (_, spec)| spec.disabled != Some(true));
        self.remove(|name, old| wanted.get(name).is_none_or(|(_, spec)| spec != old)).await;
        wanted.retain(|name, _| !self.0.borrow().contains_key(name));
        for (name, (layer, spec)) in wanted {
            let scope = Scope::new(layer.into(), None);
            if let Err(error) = app.mcp_servers.declare_own(&scope, &name, spec.clone()) {
                app.runtime.kernel.notify(Level::Error, format!("MCP server `{name}`: {error}"));
            }
            self.0.borrow_mut().insert(name, Declared { spec, scope });
        }
    }

    pub async fn remove(&self, is_stale: impl Fn(&str, &ServerSpec) -> bool) {
        let stale: Vec<_> =
            self.0.borrow_mut().extract_if(.., |name, it| is_stale(name, &it.spec)).collect();
        join_all(stale.iter().map(|(_, it)| it.scope.dispose())).await;
    }
}
