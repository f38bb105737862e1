//! Runs Lua tests, each in a kernel of its own with a scratch home and workspace.

use std::{
    path::{Path, PathBuf},
    rc::Rc,
    time::Duration,
};

use super::{
    Composer, Setup, boot,
    harness::{self, Harness, Scripted},
    patch::MANIFEST,
    spec::{Location, has_entry, is_test},
};
use crate::{
    files::{self, state},
    host::{Attachment, Ctx, Identity, SERVICES, View},
    kernel::{
        Callback, Error, Fields, Origin, Result, Scope, State, Value, bail, detached, error, object,
    },
    sandbox::{PermissionMode, Places, Rights},
    script::{Limits, Root, Source, Vm},
};

const PATIENCE: Duration = Duration::from_secs(60);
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

    pub async fn names(&self, composer: &Composer) -> Result<Vec<String>> {
        let id: Rc<str> = ID.into();
        let vm = Vm::new(
            id.clone(),
            self.source.clone(),
            Limits::default(),
            View::new(&composer.shared, &id),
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
        let (suite, name) = (self.clone(), name.to_owned());
        let (waiting, abandoned) = tokio::sync::oneshot::channel::<()>();
        let run = Origin::default().run(async move {
            let scratch = tempfile::TempDir::with_prefix("wrench-test-");
            let scratch = scratch.map_err(|cause| Error::io(&std::env::temp_dir(), cause))?;
            let user = Rc::new(Scripted::default());
            let (scratch_path, scope) =
                (files::resolve(scratch.path())?, Scope::new(ID.into(), None));
            let composer = boot(suite.prepare(&scratch_path)?, user.clone())?;
            let harness = Rc::new(Harness {
                composer: composer.clone(),
                user: user.clone(),
                scratch: scratch_path,
            });
            let late =
                |_| bail!(Timeout, "the test did not finish within {} s", PATIENCE.as_secs());
            let performed = tokio::time::timeout(PATIENCE, suite.perform(&harness, &scope, &name));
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
        let text =
            String::from_utf8_lossy(&self.source.read(&self.source.entry)?.unwrap_or_default())
                .into_owned();
        let directive = |name: &str| {
            text.lines().take(3).find_map(|line| Some(line.split_once(name)?.1.trim()))
        };
        let (mode, profile) = (directive("--!permissions "), directive("--!profile "));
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
            jail: self.setup.jail.clone().map(|(_, outer)| (scratch.to_owned(), outer)),
            profile: profile.unwrap_or(&self.setup.profile).to_owned(),
            places,
            trust: false,
            safe: false,
            yes: false,
            typed: false,
            ..self.setup.clone()
        })
    }

    async fn perform(&self, harness: &Rc<Harness>, scope: &Rc<Scope>, name: &str) -> Result<()> {
        let Composer { shared, setup, .. } = &*harness.composer;
        harness.composer.start().await?;
        for row in shared.runtime.kernel.rows() {
            if let State::Failed(error) = shared.runtime.kernel.state(&row) {
                return Err(error);
            }
        }
        let everything = object! {
            "write": Value::from_iter([harness.scratch.as_path()]),
            "net": Value::from_iter(["*"]),
            "exec": "session", "tools": "session", "steer": true, "guard": true, "approve": true, "mcp": true,
        };
        // What an agent wrote gets no port of its own.
        let everything = everything.merged(&object! { "listen": setup.jail.is_none() });
        let rights = Rights::new(
            everything.decode()?,
            &setup.places,
            setup.places.wrench_home.join("data").join(ID),
        )?;
        let identity = Rc::new(Identity {
            rights: Rc::new(rights),
            limits: Limits::default(),
            weak_fallbacks: false,
            fallback: false,
            claims: None,
            key_commands: Vec::new(),
        });
        let ctx = Ctx::new(
            shared.clone(),
            identity,
            scope.clone(),
            SERVICES.iter().map(|(name, _)| *name),
        );
        let ctx = Rc::new(ctx.connect(shared.runtime.kernel.services.list(None)).await?);
        let view = View::new(shared, &scope.owner);
        view.grant(ctx.clone());
        let vm = Vm::new(
            scope.owner.clone(),
            self.source.clone(),
            Limits { memory_mb: 256, cpu_ms: 20_000 },
            view,
        )?;
        let kept = vm.clone();
        scope.effect("", move || kept.close())?;

        let test = self.tests(&vm).await?.remove(name);
        let run: Callback = vm
            .require("@wrench/testing")
            .await?
            .decode::<Fields>()?
            .remove("run")
            .unwrap_or_default()
            .decode()?;
        run.call(vec![Value::Handle(ctx), harness::METHODS.table(harness, "t"), test.into()])
            .await
            .map(drop)
    }
}

/// Runs the test that came with attached source. Neither is trusted yet, so both are kept to a scratch folder.
pub(super) async fn vet(
    composer: &Composer,
    attachment: &Attachment,
    test: &str,
    mut others: Vec<Attachment>,
) -> Result<()> {
    if composer.setup.jail.is_some() {
        bail!(Limit, "a test of attached source cannot itself attach with a test");
    }
    others.retain(|other| other.name != attachment.name);
    let file = format!("{}.test.luau", attachment.name);
    let jail = Some((PathBuf::new(), composer.shared.runtime.sandbox.clone()));
    let setup = Setup {
        plugins: Vec::new(),
        patches: Vec::new(),
        profile: "repl".into(),
        jail,
        ..composer.setup.clone()
    };
    let attachments = others.into_iter().chain([attachment.clone()]).collect();
    let suite = Suite { source: Source::inline(&file, test), setup, attachments };
    let names = suite.names(composer).await?;
    if names.len() > 100 {
        bail!(Limit, "an attached plugin has at most 100 tests");
    }
    for name in names {
        suite.run(&name).await.map_err(|error| {
            error!(Failed, "the test \"{name}\" failed, so nothing was attached: {error}")
        })?;
    }
    Ok(())
}
