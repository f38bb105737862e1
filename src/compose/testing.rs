//! Runs Lua tests, each in a kernel of its own with a scratch home and workspace.

use std::{
    path::{Path, PathBuf},
    rc::Rc,
    time::Duration,
};

use super::{
    Composer, Setup,
    attach::AttachedTest,
    harness::{self, Harness},
    location::{Location, has_entry, is_test},
    patch::MANIFEST,
    scripted::Scripted,
    setup::Jail,
};
use crate::{
    agent::Consent,
    app::Attachment,
    files::{self, state},
    host::{Allowances, Ctx, Identity, ListingCache, SERVICE_NAMES, View},
    kernel::{
        Callback, Error, Origin, Result, Scope, State, Task, Value, bail, detached, error, object,
        text,
    },
    sandbox::{PermissionMode, Places},
    script::{Budget, Limits, Root, Source, Vm},
};

const TEST_TIMEOUT: Duration = Duration::from_secs(60);
const ID: &str = "test";

/// A test file, and what it is a test of.
#[derive(Clone)]
pub struct Suite {
    source: Rc<Source>,
    setup: Setup,
    /// Sources for the scratch home's `plugins/`.
    attachments: Vec<Attachment>,
}

/// The test files at or below `path`.
pub fn find(path: &Path) -> Vec<PathBuf> {
    let own = path
        .is_file()
        .then(|| ["test.luau", "test.lua"].map(|ending| path.with_extension(ending)))
        .into_iter()
        .flatten();
    let all = ignore::Walk::new(path).flatten().map(ignore::DirEntry::into_path).chain(own);
    let mut files: Vec<PathBuf> = all.filter(|path| is_test(path) && path.is_file()).collect();
    files.sort();
    files
}

impl Suite {
    /// The test belongs to the nearest bundle or plugin folder, or else to the file of the same name.
    pub fn open(path: &Path, setup: &Setup) -> Result<Self> {
        let folder = path.ancestors().skip(1).find(|it| it.join(MANIFEST).is_file()).or(path
            .ancestors()
            .skip(1)
            .take(2)
            .find(|it| has_entry(it)));
        let twins =
            ["luau", "lua"].map(|extension| path.with_extension("").with_extension(extension));
        let Some(subject) =
            folder.map(Path::to_owned).or(twins.iter().find(|it| it.is_file()).cloned())
        else {
            bail!(
                NotFound,
                "{} tests nothing: there is no {}, init.luau or bundle.toml",
                path.display(),
                twins[0].display()
            )
        };
        let source = match folder
            .and_then(|folder| Some((folder, path.strip_prefix(folder).ok()?.to_str()?)))
        {
            Some((folder, entry)) => Source::new(Root::Folder(folder.to_owned()), entry, true),
            None => Location::of(path)?.source(),
        };
        let plugins = setup.plugins.iter().cloned().chain([subject]).collect();
        Ok(Self { source, setup: Setup { plugins, ..setup.clone() }, attachments: Vec::new() })
    }

    pub async fn names(&self) -> Result<Vec<String>> {
        let id: Rc<str> = ID.into();
        let vm = Vm::new(
            Budget::new(id.clone(), Limits::default()),
            self.source.clone(),
            View::new(&id),
        )?;
        let names: Vec<String> = self.tests(&vm).await?.into_keys().collect();
        if names.is_empty() { Err(self.misshapen()) } else { Ok(names) }
    }

    async fn tests(&self, vm: &Rc<Vm>) -> Result<std::collections::BTreeMap<String, Callback>> {
        vm.require(&self.source.entry).await?.decode().map_err(|_| self.misshapen())
    }

    fn misshapen(&self) -> Error {
        error!(
            Invalid,
            "a test file ends with:  return {{ [\"what it shows\"] = function(t) ... end }}"
        )
        .at(&self.source.entry)
    }

    pub async fn run(&self, name: &str) -> Result<()> {
        let suite = self.clone();
        let name = name.to_owned();
        let (waiting, abandoned) = tokio::sync::oneshot::channel::<()>();
        let run = Origin::host().run(async move {
            let scratch = tempfile::TempDir::with_prefix("wrench-test-");
            let scratch = scratch.map_err(|cause| Error::io(&std::env::temp_dir(), cause))?;
            let user = Rc::new(Scripted::default());
            let scratch_path = files::resolve(scratch.path())?;
            let scope = Scope::new(ID.into(), None);
            let composer =
                Composer::new(suite.prepare(&scratch_path)?, user.clone(), test_attachment)?;
            let harness = Rc::new(Harness {
                composer: composer.clone(),
                user: user.clone(),
                scratch: scratch_path,
            });
            let late =
                |_| bail!(Timeout, "the test did not finish within {} s", TEST_TIMEOUT.as_secs());
            let performed =
                tokio::time::timeout(TEST_TIMEOUT, suite.perform(&harness, &scope, &name));
            let result = tokio::select! {
                result = performed => result.unwrap_or_else(late),
                _ = abandoned => Ok(()),
            };
            composer.stop().await;
            scope.dispose().await;
            user.release();
            result
        });
        let result = detached(run).await;
        drop(waiting);
        result
    }

    fn prepare(&self, scratch: &Path) -> Result<Setup> {
        let places = Places {
            workspace: scratch.join("work"),
            origin: None,
            home: scratch.join("home"),
            wrench_home: scratch.join("home/.wrench"),
        };
        state::make_folder(&places.workspace)?;
        state::write(&places.wrench_home.join("config.toml"), b"model = \"scripted/model\"\n")?;
        for Attachment { name, source, .. } in &self.attachments {
            state::write(
                &places.wrench_home.join(format!("plugins/{name}.luau")),
                source.as_bytes(),
            )?;
        }
        let text = text::decode(&self.source.read(&self.source.entry)?.unwrap_or_default())?;
        let directive = |name: &str| {
            text.lines().take(3).find_map(|line| Some(line.split_once(name)?.1.trim()))
        };
        let mode = directive("--!permissions ");
        let profile = directive("--!profile ");
        let kept = self
            .setup
            .variables
            .iter()
            .filter(|(name, _)| name == "PATH" || name == "LANG")
            .cloned();
        Ok(Setup {
            variables: kept.chain([("HOME".into(), places.home.clone().into())]).collect(),
            permissions: Some(
                Value::from(mode).decode::<Option<PermissionMode>>()?.unwrap_or_default(),
            ),
            is_test: true,
            jail: self.setup.jail.clone().map(|jail| Jail { folder: scratch.to_owned(), ..jail }),
            profile: profile.unwrap_or(&self.setup.profile).to_owned(),
            places,
            trust: false,
            safe: false,
            consent: Consent::default(),
            ..self.setup.clone()
        })
    }

    async fn perform(&self, harness: &Rc<Harness>, scope: &Rc<Scope>, name: &str) -> Result<()> {
        let app = &harness.composer.app;
        let sandbox = &app.runtime.sandbox;
        harness.composer.start().await?;
        for row in app.runtime.kernel.rows() {
            if let State::Failed(error) = app.runtime.kernel.state(&row) {
                return Err(error);
            }
        }
        let everything = object! {
            "write": Value::from_iter([harness.scratch.as_path()]),
            "net": Value::from_iter(["*"]),
            "exec": "session", "tools": "session", "steer": true, "guard": true, "approve": true,
            "mcp": true, "listen": true, "input": true,
        };
        let data = sandbox.places.wrench_home.join("data").join(ID);
        let rights = sandbox.rights(everything.decode()?, data)?;
        let identity = Rc::new(Identity {
            rights: Rc::new(rights),
            budget: Budget::new(ID.into(), Limits { memory_mb: 256, cpu_ms: 20_000 }),
            weak_fallbacks: false,
            fallback: false,
            claims: None,
            key_commands: Vec::new(),
            allowances: Allowances::default(),
            listing: ListingCache::default(),
            new_host: View::granted,
        });
        let ctx = Ctx::new(app.clone(), identity, scope.clone(), SERVICE_NAMES);
        let ctx = Rc::new(ctx.connect(app.runtime.kernel.services.list(None)).await?);
        let vm =
            Vm::new(ctx.identity.budget.clone(), self.source.clone(), View::granted(ctx.clone()))?;
        let kept = vm.clone();
        scope.effect("", move || kept.close())?;

        let test = self.tests(&vm).await?.remove(name);
        let run: Callback = vm.require("@wrench/testing").await?.get("run").decode()?;
        run.call(vec![Value::Handle(ctx), harness::METHODS.table(harness, "t"), test.into()])
            .await
            .map(drop)
    }
}

/// Runs the test that came with attached source. Neither is trusted yet, so both are kept to a scratch folder.
pub(super) fn test_attachment(
    AttachedTest { setup, file, test, plugins }: AttachedTest,
) -> Task<Result<()>> {
    let suite = Suite { source: Source::inline(&file, &test), setup, attachments: plugins };
    Box::pin(async move {
        let names = suite.names().await?;
        if names.len() > 100 {
            bail!(Limit, "an attached plugin has at most 100 tests");
        }
        for name in names {
            suite.run(&name).await.map_err(|error| {
                error!(Failed, "the test \"{name}\" failed, so nothing was attached: {error}")
            })?;
        }
        Ok(())
    })
}
