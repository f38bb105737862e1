//! `wrench plugin`.

use std::{
    path::{Path, PathBuf},
    rc::Rc,
};

use tokio::sync::Notify;

use super::{
    arguments::{Global, PluginCommand},
    exit::{DONE, FAILED, status},
    scaffold,
    signals::Signals,
    supervise::with_plugins,
};
use crate::{
    compose::{self, Composer, Setup, install, testing},
    files::Watch,
    kernel::{Error, Result, Scope, State, Task, bail, error},
    ui::{self, Console},
};

pub async fn run(command: PluginCommand, setup: Setup, global: &Global) -> Result<u8> {
    if let PluginCommand::List { json } = command {
        return with_plugins(setup, Console::mute(), async |composer| list(composer, json)).await;
    }
    // The rest mount nothing, so they work however broken the installed plugins are.
    let composer = compose::boot(setup.clone(), Console::asking_only())?;
    let existing = |path: &Path| {
        path.metadata()
            .map_err(|cause| Error::io(path, cause))
            .and_then(|_| composer.app.runtime.sandbox.resolve(path))
    };
    let report = |outcome: Result<String>| status(outcome.map(|text| ui::out(&text)));
    let work = async {
        match command {
            PluginCommand::List { .. } => Ok(DONE),
            PluginCommand::New { name } => Ok(report(scaffold::new(&name))),
            PluginCommand::Remove { name } => {
                Ok(report(install::remove(&composer, &name, global.profile.as_deref())))
            }
            PluginCommand::Test { paths, filter, watch } => {
                let paths = paths.iter().map(|path| existing(path)).collect::<Result<Vec<_>>>()?;
                let tests = Tests {
                    composer: &composer,
                    setup: &setup,
                    paths,
                    filter: filter.unwrap_or_default(),
                };
                if watch { tests.watch().await } else { tests.run().await }
            }
            PluginCommand::Check { path } => check(&composer, &existing(&path)?).await,
            PluginCommand::Add { source } => {
                composer.plan().await?;
                Ok(report(install::add(&composer, &source, global.profile.clone()).await))
            }
            PluginCommand::Update { name } => {
                composer.plan().await?;
                let mut worst = DONE;
                for name in name.map_or_else(|| install::names(&composer), |name| Ok(vec![name]))? {
                    worst = worst.max(report(
                        install::update(&composer, &name, |changes| ui::out(&changes)).await,
                    ));
                }
                Ok(worst)
            }
        }
    };
    let mut signals = Signals::all()?;
    tokio::select! {
        status = signals.next() => Ok(status),
        status = work => status,
    }
}

fn list(composer: &Composer, json: bool) -> Result<u8> {
    let app = &composer.app;
    let kernel = &app.runtime.kernel;
    for warning in composer
        .warnings()
        .into_iter()
        .chain(composer.skips_project().then(|| super::doctor::UNTRUSTED.to_owned()))
    {
        ui::err(&format!("warning: {warning}"));
    }
    if json {
        ui::json(&app.describe_rows().to_json()?);
        return Ok(DONE);
    }
    ui::columns(kernel.rows().iter().map(|row| {
        let state = kernel.state(row);
        let info = app.describe_row(row);
        let field = |key: &str| info.get(key).as_text().unwrap_or_default().into_owned();
        let detail = match &state {
            State::Failed(_) => field("error"),
            State::Pending(services) => compose::waiting_for(kernel, services),
            _ => field("description"),
        };
        vec![row.id.to_string(), state.name().to_owned(), field("layer"), detail]
    }));
    Ok(DONE)
}

async fn check(composer: &Composer, path: &Path) -> Result<u8> {
    composer.plan().await?;
    let plugins = match composer.inspect(path).await {
        Ok(survey) if survey.plugins.is_empty() => {
            return Ok(status(Err(error!(Invalid, "{} would mount nothing", path.display()))));
        }
        Ok(survey) => survey.plugins,
        Err(error) => return Ok(status(Err(error))),
    };
    let mut worst = DONE;
    for (id, plugin) in plugins {
        let plugin = match plugin {
            Ok(plugin) => plugin,
            Err(error) => {
                ui::err(&format!("{id}: {error}"));
                worst = FAILED;
                continue;
            }
        };
        match plugin.rights().declared.items().join(", ").as_str() {
            "" => ui::out(&format!("{id}: ok, and needs no rights")),
            rights => ui::out(&format!("{id}: ok, and may: {rights}")),
        }
        for warning in plugin.lint()? {
            ui::err(&format!("warning: {warning}"));
        }
    }
    Ok(worst)
}

struct Tests<'a> {
    composer: &'a Composer,
    setup: &'a Setup,
    paths: Vec<PathBuf>,
    filter: String,
}

impl Tests<'_> {
    async fn run(&self) -> Result<u8> {
        let mut passed = 0;
        let mut failed = 0;
        for path in self.paths.iter().flat_map(|path| testing::find(path)) {
            let file = path.strip_prefix(&self.setup.places.workspace).unwrap_or(&path).display();
            let mut tally = |name: &str, outcome: Result<()>| {
                *(if outcome.is_ok() { &mut passed } else { &mut failed }) += 1;
                ui::out(&outcome.map_or_else(
                    |error| format!("FAIL  {file}: {name}\n      {error}"),
                    |()| format!("ok    {file}: {name}"),
                ));
            };
            let opened = async {
                let suite = testing::Suite::open(&path, self.setup)?;
                Ok((suite.names().await?, suite))
            };
            match opened.await {
                Err(error) => tally("loading", Err(error)),
                Ok((names, suite)) => {
                    for name in names.iter().filter(|name| name.contains(&self.filter)) {
                        tally(name, suite.run(name).await);
                    }
                }
            }
        }
        if passed + failed == 0 && !self.filter.is_empty() {
            bail!(NotFound, "no test has `{}` in its name", self.filter);
        }
        if passed + failed == 0 {
            bail!(
                NotFound,
                "there are no tests to run; a plugin's are in NAME.test.luau beside it"
            );
        }
        ui::out(&format!("{passed} passed, {failed} failed"));
        Ok(if failed == 0 { DONE } else { FAILED })
    }

    async fn watch(&self) -> Result<u8> {
        let roots = self.paths.clone();
        let saved = Rc::new(Notify::new());
        let folders = move || {
            let walks = roots.iter().flat_map(|root| {
                ignore::Walk::new(if root.is_file() { root.parent().unwrap_or(root) } else { root })
            });
            walks
                .flatten()
                .map(ignore::DirEntry::into_path)
                .filter(|path| path.is_dir())
                .take(1000)
                .collect()
        };
        let tell = saved.clone();
        let changed = move || -> Task<()> {
            tell.notify_one();
            Box::pin(async {})
        };
        self.composer
            .app
            .watch(&Scope::new("wrench".into(), None), Watch::new(folders, changed))?;
        let rounds = async {
            loop {
                self.run().await.inspect_err(super::exit::complain).ok();
                ui::out("waiting for a save; Ctrl-C ends");
                saved.notified().await;
            }
        };
        tokio::select! {
            status = rounds => status,
            never = self.composer.follow() => never,
        }
    }
}
