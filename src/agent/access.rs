//! What one agent may do: its permission mode, its mode and its filters, all within its parent's.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use super::{Preset, ToolFilter};
use crate::{
    files::Names,
    kernel::{Effect, EffectList, Entry, Result, Scope},
    sandbox::PermissionMode,
};

#[derive(Clone)]
pub(super) enum Mode {
    None,
    /// The session's log names a mode that has not been entered, so what it would allow is unknown.
    Missing,
    /// Its limits go on holding even if its plugin goes away, and `scope` with it.
    Entered {
        preset: Rc<Entry<Preset>>,
        scope: Rc<Scope>,
    },
}

pub struct Access {
    parent: Option<Rc<Access>>,
    granted: Cell<PermissionMode>,
    mode: RefCell<Mode>,
    filters: EffectList<ToolFilter>,
    /// Deferred tools that are shown to the model.
    offers: EffectList<Names>,
}

impl Access {
    pub(super) fn new(parent: Option<Rc<Self>>, granted: PermissionMode, mode: Mode) -> Rc<Self> {
        Rc::new(Self {
            parent,
            granted: Cell::new(granted),
            mode: RefCell::new(mode),
            filters: EffectList::default(),
            offers: EffectList::default(),
        })
    }

    /// What the user chose. A mode or a parent may allow less.
    pub fn granted(&self) -> PermissionMode {
        self.granted.get()
    }

    pub fn grant(&self, mode: PermissionMode) {
        self.granted.set(mode);
    }

    /// The permission mode in force.
    pub fn permissions(&self) -> PermissionMode {
        let of_mode = match &*self.mode.borrow() {
            Mode::None => PermissionMode::Full,
            Mode::Missing => PermissionMode::ReadOnly,
            Mode::Entered { preset, .. } => preset.permissions.unwrap_or(PermissionMode::Full),
        };
        let of_parent = self.parent.as_ref().map_or(PermissionMode::Full, |it| it.permissions());
        self.granted().min(of_mode).min(of_parent)
    }

    pub fn permits(&self, tool: &str) -> bool {
        let preset = self.preset();
        let of_mode = preset.as_ref().and_then(|preset| preset.tools.as_ref());
        of_mode.is_none_or(|filter| filter.permits(tool))
            && self.filters.items().iter().all(|filter| filter.permits(tool))
            && self.parent.as_ref().is_none_or(|parent| parent.permits(tool))
    }

    /// Whether leaving the present mode could let the agent do more.
    pub fn mode_restricts(&self) -> bool {
        match &*self.mode.borrow() {
            Mode::None => false,
            Mode::Missing => true,
            Mode::Entered { preset, .. } => {
                preset.tools.is_some() || preset.permissions.is_some_and(|it| it < self.granted())
            }
        }
    }

    pub fn restrict(&self, scope: &Rc<Scope>, filter: ToolFilter) -> Result<Effect> {
        self.filters.add(scope, "restriction", Rc::new(filter))
    }

    pub fn offer(&self, scope: &Rc<Scope>, tools: Names) -> Result<Effect> {
        self.offers.add(scope, "offer", Rc::new(tools))
    }

    pub(super) fn is_offered(&self, tool: &str) -> bool {
        self.offers.items().iter().any(|names| names.contains(tool))
    }

    pub(super) fn preset(&self) -> Option<Rc<Entry<Preset>>> {
        match &*self.mode.borrow() {
            Mode::Entered { preset, .. } => Some(preset.clone()),
            _ => None,
        }
    }

    pub(super) fn mode(&self) -> Mode {
        self.mode.borrow().clone()
    }

    pub(super) fn set_mode(&self, mode: Mode) {
        self.mode.replace(mode);
    }
}
