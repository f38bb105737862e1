//! Modes, and the other limits on what one agent may do.

use std::rc::Rc;

use serde::{Deserialize, Deserializer, de::Error as _};

use super::Agent;
use crate::{
    files::Names,
    kernel::{Entry, Level, Result, Scope, Task, Value, object},
    sandbox::PermissionMode,
};

#[derive(Clone)]
pub struct ToolFilter {
    allow: Option<Names>,
    deny: Names,
}

impl ToolFilter {
    fn permits(&self, tool: &str) -> bool {
        self.allow.as_ref().is_none_or(|allow| allow.contains(tool)) && !self.deny.contains(tool)
    }

    fn read(value: &Value) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Lists {
            allow: Option<Vec<String>>,
            deny: Option<Vec<String>>,
        }
        // An empty table is an empty list, and so allows nothing.
        let lists = match value {
            Value::Object(fields) if !fields.is_empty() => value.decode()?,
            _ => Lists { allow: Some(value.decode()?), deny: None },
        };
        Ok(Self {
            allow: lists.allow.map(|it| Names::new(&it)).transpose()?,
            deny: Names::new(&lists.deny.unwrap_or_default())?,
        })
    }
}

impl<'de> Deserialize<'de> for ToolFilter {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        Self::read(&Value::deserialize(source)?).map_err(|error| D::Error::custom(error.message))
    }
}

type Enter = Box<dyn Fn(Rc<Scope>, Rc<Agent>) -> Task<Result<()>>>;

pub struct Preset {
    pub description: String,
    pub mask: Option<ToolFilter>,
    pub permissions: Option<PermissionMode>,
    pub model: Option<String>,
    pub enter: Option<Enter>,
}

impl Preset {
    pub fn info(entry: &Entry<Self>) -> Value {
        object! {
            "name": entry.name.as_str(),
            "description": entry.description.as_str(),
            "plugin": &*entry.scope.owner,
        }
    }
}

/// Its limits go on holding even if its plugin goes away.
#[derive(Clone)]
pub(super) struct Entered {
    pub preset: Rc<Entry<Preset>>,
    scope: Rc<Scope>,
}

impl Agent {
    pub fn mode(&self) -> Option<String> {
        self.choices.borrow().mode.clone()
    }

    pub fn choices(&self) -> crate::session::Choices {
        self.choices.borrow().clone()
    }

    pub fn permissions(&self) -> PermissionMode {
        let own = |agent: &Agent| match (&*agent.entered.borrow(), &agent.choices.borrow().mode) {
            (Some(entered), _) => {
                entered.preset.permissions.unwrap_or(PermissionMode::Full).min(agent.granted.get())
            }
            // What a missing mode would allow is unknown.
            (None, Some(_)) => PermissionMode::ReadOnly,
            (None, None) => agent.granted.get(),
        };
        self.lineage().map(own).min().unwrap_or(PermissionMode::ReadOnly)
    }

    pub fn granted(&self) -> PermissionMode {
        self.granted.get()
    }

    pub fn set_permissions(&self, mode: PermissionMode) {
        self.granted.set(mode);
    }

    pub fn permits(&self, tool: &str) -> bool {
        self.lineage().all(|agent| {
            let entered = agent.entered.borrow();
            let of_mode = entered.as_ref().and_then(|entered| entered.preset.mask.as_ref());
            agent
                .tool_filters
                .items()
                .iter()
                .map(Rc::as_ref)
                .chain(of_mode)
                .all(|mask| mask.permits(tool))
        })
    }

    /// Whether leaving the present mode could let the agent do more.
    pub fn mode_restricts(&self) -> bool {
        let restricts = |it: &Entered| {
            it.preset.mask.is_some()
                || it.preset.permissions.is_some_and(|mode| mode < self.granted.get())
        };
        self.entered.borrow().as_ref().map_or(self.mode().is_some(), restricts)
    }

    pub async fn set_mode(self: &Rc<Self>, name: Option<&str>) -> Result<()> {
        let preset =
            name.map(|name| self.runtime.presets.find(name, Some(&self.id))).transpose()?;
        let sets_model = preset.as_ref().is_some_and(|preset| preset.model.is_some());
        self.enter(preset).await?;
        self.choose(|choices| {
            choices.mode = name.map(str::to_owned);
            choices.model.take_if(|_| sets_model);
        })
    }

    /// The old mode's limits hold until the new one's do, and for good if that one fails.
    async fn enter(self: &Rc<Self>, preset: Option<Rc<Entry<Preset>>>) -> Result<()> {
        let old = self.entered.borrow().clone();
        if let Some(old) = old {
            old.scope.dispose().await;
        }
        let Some(preset) = preset else {
            self.entered.take();
            return Ok(());
        };
        let scope = self.scope_under(&preset.scope)?;
        if let Some(enter) = &preset.enter
            && let Err(error) = self.origin().run(enter(scope.clone(), self.clone())).await
        {
            scope.dispose().await;
            return Err(error.within(format_args!("mode `{}`", preset.name)));
        }
        self.entered.replace(Some(Entered { preset, scope }));
        Ok(())
    }

    /// Enters the chosen mode again if its plugin was reloaded, or has only now appeared.
    pub(super) async fn follow_mode(self: &Rc<Self>) -> Result<()> {
        let latest = self.mode().and_then(|name| self.runtime.presets.get(&name, Some(&self.id)));
        let is_intact = self
            .entered
            .borrow()
            .as_ref()
            .is_some_and(|entered| entered.scope.require_open().is_ok());
        if latest.is_some() && !is_intact { self.enter(latest).await } else { Ok(()) }
    }

    pub(super) async fn restore_mode(self: &Rc<Self>) {
        let failure = self
            .follow_mode()
            .await
            .err()
            .map_or("it is not mounted".to_owned(), |error| error.to_string());
        if let (Some(name), None) = (self.mode(), &*self.entered.borrow()) {
            let text = format!(
                "this session is in mode `{name}`, but {failure}; it is read-only until you pick a mode"
            );
            self.runtime.kernel.notify(Level::Warning, text);
        }
    }
}
