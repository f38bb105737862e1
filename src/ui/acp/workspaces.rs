//! An editor names a folder for each session, and each folder gets a Wrench of its own.

use std::{
    cell::RefCell,
    collections::HashMap,
    path::{Path, PathBuf},
    rc::Rc,
};

use tokio::{sync::Mutex, task::JoinHandle};

use super::editor::Editor;
use crate::{
    agent::Opening,
    app::App,
    compose::{self, Composer, Setup},
    files,
    kernel::{Result, bail},
    sandbox::Places,
};

struct Workspace {
    composer: Rc<Composer>,
    following_files: JoinHandle<()>,
}

pub struct Workspaces {
    pub editor: Rc<Editor>,
    pub setup: Setup,
    /// What the command line chose for every session.
    pub defaults: Opening,
    running: RefCell<HashMap<PathBuf, Workspace>>,
    starting: Mutex<()>,
}

impl Workspaces {
    pub fn new(setup: Setup, defaults: Opening) -> Self {
        Self {
            editor: Rc::default(),
            setup,
            defaults,
            running: RefCell::default(),
            starting: Mutex::default(),
        }
    }

    pub fn places(&self, folder: &Path) -> Result<Places> {
        if !folder.is_absolute() || !folder.is_dir() {
            bail!(
                Invalid,
                "`cwd` must be the absolute path of a folder, and {} is not",
                folder.display()
            );
        }
        Ok(Places { workspace: files::resolve(folder)?, ..self.setup.places.clone() })
    }

    pub async fn app_in(&self, folder: &Path) -> Result<Rc<App>> {
        let places = self.places(folder)?;
        let _lock = self.starting.lock().await;
        if let Some(workspace) = self.running.borrow().get(&places.workspace) {
            return Ok(workspace.composer.app.clone());
        }
        let setup = Setup { places: places.clone(), ..self.setup.clone() };
        let composer = compose::boot(setup, self.editor.clone())?;
        composer.start().await?;
        let app = composer.app.clone();
        let own = composer.clone();
        let following_files = tokio::task::spawn_local(async move { own.follow().await });
        self.running.borrow_mut().insert(places.workspace, Workspace { composer, following_files });
        Ok(app)
    }

    pub async fn stop(&self) {
        for workspace in self.running.take().into_values() {
            workspace.following_files.abort();
            workspace.composer.stop().await;
        }
    }
}
