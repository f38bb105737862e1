//! Decides who may read and write which file. Paths given here have been through `files::resolve`.

use std::{
    cell::{Ref, RefCell},
    num::NonZeroU64,
    path::{Path, PathBuf},
    rc::{Rc, Weak},
};

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::{
    Allowed, Ceiling, Environment, PermissionMode, Permissions, Places, Rights, SecretPatterns,
    command_files::CommandFiles, confine::Backends, git, limits::Limits, rights::Region,
};
use crate::{
    files::{is_within, resolve},
    kernel::{Error, Result, bail, error},
    process::watchdog,
};

/// Under the user's home.
const SECRETS: [&str; 12] = [
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".config/gcloud",
    ".config/gh/hosts.yml",
    ".docker/config.json",
    ".cargo/credentials.toml",
    ".git-credentials",
    ".netrc",
    ".pypirc",
];

/// The `[sandbox]` table of the configuration.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub writable: Vec<PathBuf>,
    pub secrets: Vec<PathBuf>,
    pub memory_mb: Option<NonZeroU64>,
    pub processes: Option<NonZeroU64>,
    pub private_hosts: Vec<String>,
    pub hosts: Vec<String>,
    pub network: Option<bool>,
    pub confine: Option<bool>,
    /// Accepts the weaker back end, where the full one does not work.
    pub basic: Option<bool>,
}

/// A plugin at work, with the limits of the call that it serves.
pub struct Actor {
    pub rights: Rc<Rights>,
    pub mode: PermissionMode,
    /// The running tool is declared read-only.
    pub read_only: bool,
}

impl Actor {
    pub fn may_change(&self) -> bool {
        !self.read_only && self.mode != PermissionMode::ReadOnly
    }

    fn shares_tmp(&self) -> bool {
        self.mode != PermissionMode::Full && self.rights.reads_as_session()
    }

    pub fn require_change(&self, action: impl std::fmt::Display) -> Result<()> {
        match (self.mode, self.read_only) {
            (PermissionMode::ReadOnly, _) => {
                bail!(Denied, "cannot {action}: the permission mode is read-only")
            }
            (_, true) => bail!(Denied, "cannot {action}: the running tool is declared read_only"),
            _ => Ok(()),
        }
    }
}

/// What a write that is not refused still needs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum WriteApproval {
    None,
    /// It is outside the workspace.
    Ordinary,
    /// It changes what Wrench or git will run.
    Protected,
}

pub struct Sandbox {
    pub places: Places,
    pub env: Rc<Environment>,
    pub(super) ceiling: Rc<Ceiling>,
    settings: RefCell<Settings>,
    /// The plugins, modules and patches in use.
    pub(super) mounted: Rc<RefCell<Vec<PathBuf>>>,
    /// Found once, since a command could rewrite the files that point to it.
    pub(super) repository: Option<PathBuf>,
    pub(super) backends: Rc<Backends>,
    secrets: RefCell<Option<Rc<[PathBuf]>>>,
    secret_patterns: RefCell<SecretPatterns>,
    temp: Rc<RefCell<Option<(TempDir, PathBuf)>>>,
    pub(super) command_files: Rc<RefCell<CommandFiles>>,
    /// What was undone after commands, until a result tells of it. A job has no result of its own.
    pub(super) review_notes: Rc<RefCell<Vec<String>>>,
    /// The sandbox that this one was narrowed from, and those narrowed from this one.
    outer: Option<Rc<Sandbox>>,
    inner: RefCell<Vec<Weak<Sandbox>>>,
    /// In a worktree, the places that plugins' rights start from.
    counterpart: Option<Places>,
}

impl Sandbox {
    pub fn new(places: Places, env: Environment, ceiling: Ceiling) -> Self {
        Self {
            repository: git::common_folder(&places),
            command_files: Rc::new(RefCell::new(CommandFiles::new(&places))),
            review_notes: Rc::default(),
            backends: Rc::new(Backends::new(&places.wrench_home)),
            places,
            env: Rc::new(env),
            ceiling: Rc::new(ceiling),
            settings: RefCell::default(),
            mounted: Rc::default(),
            secrets: RefCell::default(),
            secret_patterns: RefCell::default(),
            temp: Rc::default(),
            outer: None,
            counterpart: None,
            inner: RefCell::default(),
        }
    }

    /// A sandbox whose workspace is a folder of this one's. What is secret or protected here stays so.
    pub fn narrowed(self: &Rc<Self>, folder: &str) -> Result<Rc<Self>> {
        let folder = self.resolve(folder)?;
        let shown = folder.display();
        if !folder.starts_with(&self.places.workspace) {
            bail!(Denied, "{shown} is outside the workspace; give a folder in it");
        }
        if !folder.is_dir() {
            bail!(NotFound, "the folder {shown} does not exist");
        }
        let places = self.places.within(folder);
        let counterpart = if git::is_counterpart(&places.workspace, places.project()) {
            Some(places.clone())
        } else {
            self.counterpart.clone()
        };
        let is_writable = |it: &PathBuf| self.writable().iter().any(|root| it.starts_with(root));
        let inner = Rc::new(Self {
            repository: git::common_folder(&places).filter(is_writable),
            places,
            env: self.env.clone(),
            ceiling: self.ceiling.clone(),
            mounted: self.mounted.clone(),
            backends: self.backends.clone(),
            temp: self.temp.clone(),
            command_files: self.command_files.clone(),
            review_notes: Rc::default(),
            settings: RefCell::default(),
            secrets: RefCell::default(),
            secret_patterns: RefCell::default(),
            outer: Some(self.clone()),
            counterpart,
            inner: RefCell::default(),
        });
        inner.configure(self.settings().clone());
        let mut siblings = self.inner.borrow_mut();
        siblings.retain(|it| it.strong_count() > 0);
        siblings.push(Rc::downgrade(&inner));
        Ok(inner)
    }

    /// A plugin's rights as they hold here, where `{workspace}` may be its counterpart in a worktree.
    /// In any other folder they stay put, or they would cover files that were never granted.
    pub fn rights_here(&self, rights: &Rc<Rights>) -> Rc<Rights> {
        match &self.counterpart {
            Some(places) => Rc::new(rights.moved_to(places)),
            None => rights.clone(),
        }
    }

    /// What a plugin gets for what it declares. `data` is its private folder.
    pub fn rights(&self, declared: Permissions, data: PathBuf) -> Result<Rights> {
        Rights::new(declared, self.ceiling.clone(), &self.places, data)
    }

    /// The rights with which Wrench reaches the providers and runs the servers that the user has set up.
    pub fn own_rights(&self) -> Result<Rights> {
        let net = Allowed::Listed(vec!["*".to_owned()]);
        let declared = Permissions { exec: Allowed::Session, net, ..Permissions::default() };
        self.rights(declared, self.places.wrench_home.join("data/wrench"))
    }

    pub fn settings(&self) -> Ref<'_, Settings> {
        self.settings.borrow()
    }

    /// Names the files, beyond the folders that are always protected, that decide what runs.
    pub fn protect(&self, mounted: Vec<PathBuf>) {
        self.mounted.replace(mounted);
    }

    pub fn configure(&self, settings: Settings) {
        for inner in self.inner.borrow().iter().filter_map(Weak::upgrade) {
            inner.configure(settings.clone());
        }
        self.secret_patterns.replace(SecretPatterns::new(&settings.secrets, &self.places));
        self.settings.replace(settings);
        self.secrets.take();
    }

    pub fn resolve(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        resolve(&self.places.expand(&self.places.workspace, path))
    }

    /// Like `resolve`, but finds what the actor's commands would: their `/tmp` is not the host's.
    pub fn resolve_for(&self, actor: &Actor, path: impl AsRef<Path>) -> Result<PathBuf> {
        let path = self.places.expand(&self.places.workspace, path);
        let located = actor.shares_tmp().then(|| self.command_files.borrow().locate(&path));
        located.flatten().map_or_else(|| resolve(&path), Ok)
    }

    /// Where a name directly in the commands' `/tmp` really is.
    pub fn scratch_entry(&self, actor: &Actor, path: &Path) -> Option<PathBuf> {
        actor.shares_tmp().then(|| self.command_files.borrow().entry(path))?
    }

    pub fn limits(&self) -> Limits {
        let settings = self.settings.borrow();
        Limits { memory_mb: settings.memory_mb, processes: settings.processes }
    }

    /// This run's private temporary folder.
    pub fn temp(&self) -> Result<PathBuf> {
        let mut temp = self.temp.borrow_mut();
        if let Some((_, path)) = &*temp {
            return Ok(path.clone());
        }
        let base = self.ceiling.folder.clone().unwrap_or_else(std::env::temp_dir);
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let made =
            tempfile::Builder::new().prefix("wrench-").permissions(private).tempdir_in(&base);
        let folder = made.map_err(|cause| Error::io(&base, cause))?;
        let path = resolve(folder.path())?;
        watchdog::remove_after_death(&path);
        Ok(temp.insert((folder, path)).1.clone())
    }

    pub fn remove_temp(&self) {
        self.temp.take();
        self.command_files.borrow_mut().remove_temporary();
    }

    pub fn secrets(&self) -> Rc<[PathBuf]> {
        let gather = || {
            let standard = SECRETS.iter().map(|name| self.places.home.join(name));
            let own = self.places.wrench_home.join("credentials.toml");
            let mut listed = self.settings.borrow().secrets.clone();
            if let Some(origin) = &self.places.origin {
                listed.extend(listed.clone().iter().map(|it| self.places.expand(origin, it)));
            }
            let all = standard.chain([own]).chain(listed);
            all.filter_map(|path| self.resolve(path).ok())
                .chain(self.ceiling.secrets.clone())
                .collect()
        };
        self.secrets.borrow_mut().get_or_insert_with(gather).clone()
    }

    /// The secrets that this actor must not see: all but those that its rights name outright.
    pub fn hidden_from(&self, actor: &Actor) -> Vec<PathBuf> {
        let named = |secret: &Path| actor.rights.readable().any(|it| it.root.starts_with(secret));
        let hidden = |secret: &&PathBuf| {
            self.ceiling.folder.is_some() || actor.mode != PermissionMode::Full && !named(secret)
        };
        self.secrets().iter().filter(hidden).cloned().collect()
    }

    /// Like `hidden_from`, for the secrets that are patterns.
    pub fn patterns_hidden_from(&self, actor: &Actor) -> SecretPatterns {
        let patterns = self.secret_patterns.borrow();
        match actor.mode {
            _ if self.ceiling.folder.is_some() => patterns.clone(),
            PermissionMode::Full => SecretPatterns::default(),
            _ => patterns.except(actor.rights.readable().map(|region| region.root.as_path())),
        }
    }

    pub fn secret_patterns(&self) -> SecretPatterns {
        self.secret_patterns.borrow().clone()
    }

    /// What a walk from `root` must skip. Fails unless all the rest may be read.
    pub fn hidden_below(&self, actor: &Actor, root: &Path) -> Result<Vec<PathBuf>> {
        let rights = &actor.rights;
        let session = rights.reads_as_session();
        let is_whole = |region: &Region| region.glob.is_none() && root.starts_with(&region.root);
        if !session
            && root.is_dir()
            && !root.starts_with(&rights.data)
            && !rights.readable().any(is_whole)
        {
            return Err(rights.missing("search all of", "read", &self.as_declared(root)));
        }
        let mut hidden = self.hidden_from(actor);
        hidden.push("/proc".into());
        hidden.retain(|path| is_within(path, root) || is_within(root, path));
        Ok(hidden)
    }

    /// Where the session may write unasked.
    pub(super) fn writable(&self) -> Vec<PathBuf> {
        let settings = self.settings.borrow();
        let extra = settings.writable.iter().filter_map(|path| self.resolve(path).ok());
        extra.chain([self.places.workspace.clone()]).chain(self.repository.clone()).collect()
    }

    pub(super) fn protected(&self) -> Vec<PathBuf> {
        let projects = [&self.places.workspace, self.places.project()].map(|it| it.join(".wrench"));
        let git = git::control_files(&self.places, self.repository.as_deref());
        let mut all: Vec<PathBuf> =
            git.into_iter().chain(projects).filter_map(|path| resolve(&path).ok()).collect();
        all.push(self.places.wrench_home.clone());
        all.extend(self.mounted.borrow().iter().cloned());
        all.extend(self.outer.iter().flat_map(|outer| outer.protected()));
        all.sort();
        all.dedup();
        all
    }

    pub fn check_read(&self, actor: &Actor, path: &Path) -> Result<()> {
        let rights = &actor.rights;
        if path.starts_with(&rights.data) {
            return Ok(());
        }
        let session = rights.reads_as_session();
        if !session && !rights.readable().any(|region| region.contains(path)) {
            return Err(rights.missing("read", "read", &self.as_declared(path)));
        }
        self.check_reach(actor, path, |secret| is_within(path, secret))
    }

    /// `whole` is for moves, which also change all that is below the path.
    pub fn check_write(&self, actor: &Actor, path: &Path, whole: bool) -> Result<WriteApproval> {
        let rights = &actor.rights;
        if path.starts_with(&rights.data) {
            return Ok(WriteApproval::None);
        }
        let regions: Vec<&Region> =
            rights.write.iter().filter(|region| region.contains(path)).collect();
        if regions.is_empty() && !rights.declared.write.is_session() {
            return Err(rights.missing("write", "write", &self.as_declared(path)));
        }
        actor.require_change(format_args!("write {}", path.display()))?;
        let touches = |place: &Path| is_within(path, place) || whole && is_within(place, path);
        self.check_reach(actor, path, touches)?;
        if whole && !self.patterns_hidden_from(actor).find_below(path, &|| false).is_empty() {
            bail!(Denied, "{} holds a file that is on the list of secret paths", path.display());
        }
        if actor.mode == PermissionMode::Full {
            return Ok(WriteApproval::None);
        }
        let named = |place: &Path| regions.iter().any(|region| region.root.starts_with(place));
        let guarded = self.protected().iter().any(|place| touches(place) && !named(place));
        if guarded
            || git::is_control_file(path)
                && !regions.iter().any(|it| git::is_control_file(&it.root))
        {
            return Ok(WriteApproval::Protected);
        }
        let in_temp = self.temp.borrow().as_ref().is_some_and(|(_, temp)| path.starts_with(temp));
        let free = !regions.is_empty()
            || in_temp
            || self.command_files.borrow().is_scratch(path)
            || self.writable().iter().any(|root| path.starts_with(root));
        Ok(if free { WriteApproval::None } else { WriteApproval::Ordinary })
    }

    fn check_reach(
        &self,
        actor: &Actor,
        path: &Path,
        touches: impl Fn(&Path) -> bool,
    ) -> Result<()> {
        let shown = path.display();
        if !self.ceiling.admits(path) {
            bail!(Denied, "{shown} is outside the test's scratch workspace");
        }
        // A process's environment and memory hold its keys, whatever the mode.
        let is_process =
            path.starts_with("/proc") && ["environ", "mem"].iter().any(|name| path.ends_with(name));
        if is_process
            || self.hidden_from(actor).iter().any(|secret| touches(secret))
            || self.patterns_hidden_from(actor).matches(path)
        {
            return Err(error!(Denied, "{shown} is on the list of secret paths"));
        }
        Ok(())
    }

    /// Whether these rights reach past what `mode` lets the agent do by itself.
    pub fn exceeds(&self, rights: &Rights, mode: PermissionMode) -> bool {
        let declared = &rights.declared;
        let within = |places: &[PathBuf], region: &Region| {
            places.iter().any(|it| region.root.starts_with(it))
        };
        let touches = |places: &[PathBuf], region: &Region| {
            places.iter().any(|it| is_within(&region.root, it))
        };
        let writes_beyond = |region: &Region| {
            let guarded = touches(&self.protected(), region) || git::is_control_file(&region.root);
            !region.root.starts_with(&rights.data) && (guarded || !within(&self.writable(), region))
        };
        let is_secret = |region: &Region| {
            touches(&self.secrets(), region) || self.secret_patterns.borrow().matches(&region.root)
        };
        mode != PermissionMode::Full
            && (declared.approve
                || declared.listen
                || declared.mcp
                || !declared.env.is_empty()
                || !declared.net.list().is_empty()
                || !declared.r#override.is_empty()
                || rights.write.iter().any(writes_beyond)
                || rights.readable().any(is_secret))
    }

    /// A path as a plugin would write it in its permissions.
    fn as_declared(&self, path: &Path) -> String {
        match path.strip_prefix(&self.places.workspace) {
            Ok(rest) => Path::new("{workspace}")
                .join(rest)
                .to_string_lossy()
                .trim_end_matches('/')
                .to_owned(),
            Err(_) => path.to_string_lossy().into_owned(),
        }
    }
}
